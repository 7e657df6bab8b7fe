import { createContext } from "preact";
import { call } from "./api";
import { type Source, serverSource } from "./explorer/source";
import type { Document, Pair, TraceRevision } from "./schema";

export type Settings = Record<string, string>;
/** With no revision, a trace's newest results. */
type TraceName = { id: string; revision?: number | null };

/** Where traces come from: the server, or the page itself. */
export interface Host {
  document: (trace: TraceRevision) => Promise<Document>;
  source: (trace: Document) => Source;
  pairs: (left: Document, right: Document) => Promise<Pair[]>;
  /** The page for one trace or two. Undefined where this host has none. */
  address: (traces: readonly TraceName[], settings?: Settings) => string | undefined;
}

export function queryOf(values: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export function serverAddress([a, b]: readonly TraceName[], settings: Settings = {}): string {
  return b
    ? `/compare${queryOf({ a: a?.id, b: b.id, revisiona: a?.revision, revisionb: b.revision, ...settings })}`
    : `/traces/${a?.id}${queryOf({ revision: a?.revision, ...settings })}`;
}

const answers = new Map<string, Promise<unknown>>();

/** For what never changes. A failure is asked for again. */
function once<Value>(path: string): Promise<Value> {
  const answer = answers.get(path) ?? call(path);
  answers.set(path, answer);
  answer.catch(() => answers.delete(path));
  return answer as Promise<Value>;
}

export const HostContext = createContext<Host>({
  document: ({ id, revision }) => once(`/traces/${id}?revision=${revision}`),
  source: (trace) => serverSource(trace),
  pairs: (left, right) => once(`/compare?a=${left.id}&b=${right.id}`),
  address: serverAddress,
});
