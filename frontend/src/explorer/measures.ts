import { percent, points, shortModel, signed, smallPercent } from "../format";
import type { Document, Sentence } from "../schema";

/** An estimate; one that a source published has no interval. */
export interface Measured {
  estimate: number;
  low?: number;
  high?: number;
  n?: number;
  shuffled?: number;
}

interface Unit {
  format: (value: number) => string;
  suffix: string;
  signed: boolean;
  /** A value below zero means less effect, and not an opposite one. */
  rankedWithSign?: boolean;
  /** The least that a full bar stands for, so that noise is never drawn large. */
  fullScale: number;
}

export interface Measure extends Unit {
  key: string;
  name: string;
  explanation: string;
  of: (sentence: Sentence, reward: string) => Measured | null | undefined;
  /** Shown as "not measured" even where no sentence of the trace has it. */
  always?: boolean;
}

const POINTS: Unit = { format: points, suffix: " points", signed: true, fullScale: 0.5 };
const NATS: Unit = { format: (value) => value.toFixed(2), suffix: " nats", signed: false, fullScale: 1 };
const SHARE: Unit = { format: percent, suffix: "", signed: false, fullScale: 1 };

const ATTENTION: Unit = {
  format: smallPercent,
  suffix: "",
  signed: false,
  fullScale: 1e-9,
};

const NUMBER: Unit = {
  format: (value) => String(Number(value.toPrecision(3))).replace("-", "−"),
  suffix: "",
  signed: true,
  rankedWithSign: true,
  fullScale: 1e-9,
};

const bare = (estimate: number | null | undefined) => (typeof estimate === "number" ? { estimate } : null);

export const ADVANTAGE: Measure = {
  ...POINTS,
  key: "advantage",
  name: "Advantage",
  explanation: "The chance after it minus the chance before, pooled with neighbours.",
  of: (sentence, reward) => sentence.advantage[reward],
  always: true,
};

const OTHER_MEASURES: readonly Measure[] = [
  {
    ...POINTS,
    key: "counterfactual",
    name: "Counterfactual",
    explanation: "The chance after it minus the chance after a different sentence.",
    of: (sentence, reward) => sentence.counterfactual[reward],
    always: true,
  },
  {
    ...POINTS,
    key: "forced",
    name: "Forced answer",
    explanation: "The change when the model must answer at once, before and after it.",
    of: (sentence, reward) => sentence.forced[reward],
  },
  {
    ...NATS,
    key: "kl",
    name: "KL of the answers",
    explanation: "How far all the answers before it lie from those after it.",
    of: (sentence) => sentence.kl,
  },
  {
    ...NATS,
    key: "counterfactual_kl",
    name: "Counterfactual KL",
    explanation: "The same KL, from only the rollouts that said something else.",
    of: (sentence) => sentence.counterfactual_kl,
  },
  {
    ...NATS,
    key: "forced_kl",
    name: "Forced KL",
    explanation: "How far the forced answers before it lie from those after it.",
    of: (sentence) => sentence.forced_kl,
  },
  {
    ...SHARE,
    key: "different_share",
    name: "Different share",
    explanation: "How often the model said something of different meaning here.",
    of: (sentence) => sentence.different_share,
    always: true,
  },
  {
    ...SHARE,
    key: "overdetermination",
    name: "Overdetermination",
    explanation: "How often a replacement repeated another one word for word.",
    of: (sentence) => sentence.overdetermination,
    always: true,
  },
  {
    format: (value) => value.toFixed(1),
    suffix: " replacements",
    signed: false,
    fullScale: 7,
    key: "resilience",
    name: "Resilience",
    explanation: "How often its meaning had to be replaced before it stayed out; 7 if it never did.",
    of: (sentence) => sentence.resilience?.replacements,
  },
  {
    ...SHARE,
    key: "confidence",
    name: "Confidence",
    explanation:
      "The harmonic mean of its tokens' probabilities. A less sure step steers the next one harder.",
    of: (sentence) => bare(sentence.step?.confidence),
  },
  {
    format: (value) => value.toFixed(2),
    suffix: "",
    signed: false,
    fullScale: 2,
    key: "strength",
    name: "Strength",
    explanation: "The ω that it was steered with. 1 is no steering.",
    of: (sentence) => bare(sentence.step?.strength),
  },
  {
    ...ATTENTION,
    key: "receiver_score",
    name: "Receiver score",
    explanation: "The attention that receiver heads pay each of its tokens, from 4 or more sentences on.",
    of: (sentence) => bare(sentence.receiver_score),
  },
  {
    format: (value) => signed(value, 1),
    suffix: " log KL",
    signed: true,
    rankedWithSign: true,
    fullScale: 1,
    key: "suppression_influence",
    name: "Suppression influence",
    explanation: "Its mean link to later sentences, beyond the usual at each distance.",
    of: (sentence) => bare(sentence.influence.suppression),
  },
  {
    ...POINTS,
    key: "link_influence",
    name: "Resampling influence",
    explanation: "Its mean link to later sentences, beyond the usual at each distance.",
    of: (sentence) => bare(sentence.influence.resampling),
  },
  {
    ...NATS,
    key: "published_kl",
    name: "Published KL",
    explanation: "The source's KL, before against after; one stray rollout can dominate it.",
    of: (sentence) => bare(sentence.published?.kl),
  },
  {
    ...NATS,
    key: "published_counterfactual_kl",
    name: "Published counterfactual KL",
    explanation: "What the source ranks by: that KL, from the differing replacements.",
    of: (sentence) => bare(sentence.published?.counterfactual_kl),
  },
  {
    ...POINTS,
    key: "published_forced",
    name: "Published forced answer",
    explanation: "The source's change when the model must answer at once.",
    of: (sentence) => bare(sentence.published?.forced),
  },
  {
    ...NATS,
    key: "published_forced_kl",
    name: "Published forced KL",
    explanation: "The source's KL between those forced answers.",
    of: (sentence) => bare(sentence.published?.forced_kl),
  },
];

const METHOD_OF: Record<string, string> = {
  forced: "forced",
  forced_kl: "forced",
  receiver_score: "attention",
  suppression_influence: "suppression",
};

/** "by X", where another model than the trace's own gave a method's results. */
export function byOtherModel(trace: Document, methodOrMeasure: string): string {
  const method = METHOD_OF[methodOrMeasure] ?? methodOrMeasure;
  const model = ["links", "tags", "behaviour", "labels", "edit"].includes(method)
    ? undefined
    : trace.provenance[method]?.model;
  return model && model !== trace.model ? `by ${shortModel(model)}, not the trace's own model` : "";
}

export function measuresOf(trace: Document, reward: string): Measure[] {
  const scores = Object.entries(trace.provenance).flatMap(([key, { score }]) =>
    score
      ? {
          ...(score.unit === "points" ? POINTS : NUMBER),
          ...score,
          key,
          of: (sentence: Sentence) => bare(sentence.scores?.[key]),
        }
      : [],
  );
  const others = OTHER_MEASURES.filter(
    (measure) => measure.always || trace.sentences.some((one) => measure.of(one, reward)),
  ).map((measure) => {
    const other = byOtherModel(trace, measure.key);
    return other ? { ...measure, explanation: `${measure.explanation} Measured ${other}.` } : measure;
  });
  return [ADVANTAGE, ...scores, ...others];
}

/** One measure over a whole trace. */
export interface Importance {
  measure: Measure;
  /** Each sentence's size under it; null where it was not measured. */
  sizes: (number | null)[];
  fullScale: number;
}

export function importanceBy(measure: Measure, trace: Document, reward: string): Importance {
  const sizes = trace.sentences.map((sentence) => {
    const measured = measure.of(sentence, reward);
    return measured
      ? measure.signed && !measure.rankedWithSign
        ? Math.abs(measured.estimate)
        : measured.estimate
      : null;
  });
  return { measure, sizes, fullScale: Math.max(measure.fullScale, ...sizes.map((size) => size ?? 0)) };
}

/** Largest first; what was not measured comes last. */
export function ranked(indices: readonly number[], { sizes }: Importance): number[] {
  return indices.toSorted((a, b) => (sizes[b] ?? -1e30) - (sizes[a] ?? -1e30) || a - b);
}
