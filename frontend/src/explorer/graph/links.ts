import { points, signed, smallPercent } from "../../format";
import type { Document } from "../../schema";
import { byOtherModel } from "../measures";

export const QUESTION = -1;
export const MOST_PER_NODE = 8;

export interface Edge {
  source: number;
  target: number;
  strength: number;
  /** Whether it stands out from noise. */
  clear: boolean;
}

interface Wording {
  name: string;
  explanation: string;
  format: (strength: number) => string;
}

export interface LinkKind extends Wording {
  key: string;
  /** Strongest first. */
  edges: Edge[];
  matrix: string | null;
  reach: (number | null)[];
  clear: number;
  largest: number;
}

const WORDINGS = new Map<string, Wording>([
  [
    "resampling",
    {
      name: "Resampling",
      explanation: "How much more often the later sentence is said once the earlier one has been.",
      format: (strength) => `${points(strength)} points`,
    },
  ],
  [
    "suppression",
    {
      name: "Suppression",
      explanation:
        "How far hiding the earlier sentence moves the later one's predictions, against the other sources.",
      format: (strength) => `${signed(strength, 1)} log KL`,
    },
  ],
  [
    "attention",
    {
      name: "Attention",
      explanation:
        "The mean attention from the later sentence's tokens to the earlier one's, over all heads.",
      format: smallPercent,
    },
  ],
  [
    "dependencies",
    {
      name: "Model-labelled",
      explanation: "What a model that read the text said each sentence depends on. These were not measured.",
      format: () => "",
    },
  ],
]);

export function linkKindsOf(trace: Document): LinkKind[] {
  const stored = new Map(Object.entries(trace.links));
  return [...new Set([...WORDINGS.keys(), ...stored.keys()])].flatMap((key) => {
    const links = stored.get(key);
    if (!links) return [];
    const edges = links.edges.map(([source, target, strength, clear]) => ({
      source,
      target,
      strength,
      clear,
    }));
    edges.sort((a, b) => Math.abs(b.strength) - Math.abs(a.strength));
    const wording = WORDINGS.get(key) ?? {
      name: key,
      explanation: "",
      format: (strength) => signed(strength, 2),
    };
    const clear = edges.filter((edge) => edge.clear).length;
    const other = byOtherModel(trace, key);
    const explanation = other ? `Measured ${other}. ${wording.explanation}` : wording.explanation;
    return [
      {
        ...wording,
        explanation,
        key,
        edges,
        matrix: links.matrix,
        reach: links.reach,
        clear,
        largest: Math.abs(edges[0]?.strength ?? 1),
      },
    ];
  });
}

export function edgesPassing(kind: LinkKind | undefined, threshold: number, withNoise: boolean): Edge[] {
  return (
    kind?.edges.filter(({ clear, strength }) => (clear || withNoise) && Math.abs(strength) >= threshold) ?? []
  );
}

/** Each sentence's strongest links, in and out. */
export class Network {
  private readonly incoming = new Map<number, Edge[]>();
  private readonly outgoing = new Map<number, Edge[]>();

  constructor(edges: readonly Edge[], perNode: number) {
    const keep = (lists: Map<number, Edge[]>, node: number, edge: Edge) => {
      const list = lists.get(node) ?? [];
      if (list.length < perNode) lists.set(node, [...list, edge]);
    };
    for (const edge of edges) {
      keep(this.incoming, edge.target, edge);
      keep(this.outgoing, edge.source, edge);
    }
  }

  into(node: number): Edge[] {
    return this.incoming.get(node) ?? [];
  }

  outOf(node: number): Edge[] {
    return this.outgoing.get(node) ?? [];
  }

  around(node: number | null): Edge[] {
    return node === null ? [] : [...this.into(node), ...this.outOf(node)];
  }

  /** What is drawn when nothing is singled out. */
  get edges(): Edge[] {
    return [...this.incoming.values()].flat();
  }
}
