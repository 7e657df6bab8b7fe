import { type Host, queryOf, type Settings } from "../host";
import type { Alternatives, Case, CaseEntry, Document, Pair, Rollout, TraceEntry } from "../schema";

interface HeldTrace {
  document: Document;
  arrays: Record<string, string>;
  alternatives: Record<number, Alternatives>;
  /** By series and cut. */
  rollouts: Record<string, Record<number, Rollout[]>> | null;
}

export interface HeldLibrary {
  kind: "library";
  entries: TraceEntry[];
  cases: CaseEntry[];
  /** Each trace's words, as the server's search has them. */
  words: Record<string, string>;
}

/** What `anchorscope/formats/exporters/page.py` puts in a page. */
export type Held = {
  /** The way to the top of the static site, if this is a page of one. */
  root: string | null;
  /** "id revision" for each of its traces that has a page there. */
  pages: string[];
  traces?: HeldTrace[];
  pairs?: Record<string, Pair[]>;
} & ({ kind: "trace"; settings: Settings } | { kind: "case"; case: Case } | HeldLibrary);

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export async function unpack(base64: string): Promise<Held> {
  return new Response(
    new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

function present<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Error("This export leaves that out. One with everything holds it.");
  return value;
}

export function hostOf({ root, pages, traces = [], pairs }: Held): Host {
  const held = ({ id, revision }: Pick<Document, "id" | "revision">) =>
    present(traces.find(({ document }) => document.id === id && document.revision === revision));
  return {
    document: async (trace) => held(trace).document,
    source: (trace) => {
      const { arrays, alternatives, rollouts } = held(trace);
      return {
        array: async (name) => new Float32Array(bytesOf(present(arrays[name])).buffer),
        alternatives: async (sentence) => present(alternatives[sentence]),
        rollout: rollouts
          ? async (series, cut, index) => rollouts[series]?.[cut]?.find((one) => one.index === index)
          : undefined,
      };
    },
    pairs: async (left, right) => present(pairs?.[`${left.id} ${right.id}`]),
    address: ([trace, other], settings = {}) =>
      root && trace && !other && (!trace.revision || pages.includes(`${trace.id} ${trace.revision}`))
        ? `${root}traces/${trace.id}.html${queryOf(settings)}`
        : undefined,
  };
}
