import { isBehaviour } from "../anchors";
import type { Document } from "../schema";

const NAMED_ANSWERS = 4;
/** How much of a rollout the whole trace's mix of answers counts for at each cut. */
const PRIOR_WEIGHT = 0.5;

export interface Band {
  label: string;
  /** The CSS class that colours it. */
  tone: string;
  /** At each cut, where it starts and ends among the rollouts that answered. */
  spans: ([number, number] | null)[];
}

/** The rewarded answer lies lowest, up to the pooled value. The others share the rest as they were seen. */
export function answerBands(trace: Document, reward: string): Band[] {
  const rewarded = new Set(isBehaviour(reward) ? [] : trace.rewarded_answers[reward]);
  const seen = trace.cuts.map(
    (cut) =>
      new Map(
        Object.entries(cut.answers).filter(([answer]) => !isBehaviour(reward) && !rewarded.has(answer)),
      ),
  );
  const totals = new Map<string, number>();
  for (const counts of seen)
    for (const [answer, count] of counts) totals.set(answer, (totals.get(answer) ?? 0) + count);
  const named = [...totals].sort((a, b) => b[1] - a[1]).slice(0, NAMED_ANSWERS);
  const total = sum(totals.values());

  const tops = trace.cuts.map((cut, index) => {
    const value = cut.value[reward]?.estimate;
    const counts = seen[index];
    if (value === undefined || !counts) return null;
    const edges = [0, value];
    const weight = sum(counts.values()) + PRIOR_WEIGHT;
    for (const [answer, overall] of named) {
      const share = ((counts.get(answer) ?? 0) + (PRIOR_WEIGHT * overall) / total) / weight;
      edges.push((edges.at(-1) ?? 0) + share * (1 - value));
    }
    return [...edges, 1];
  });

  const bands = [
    { label: rewardedLabel(trace, reward), tone: "rewarded" },
    ...named.map(([label], rank) => ({ label, tone: `answer-${rank}` })),
  ];
  if (totals.size > named.length) bands.push({ label: `${totals.size - named.length} more`, tone: "other" });
  else if (isBehaviour(reward) || !hasAnswers(trace))
    bands.push({ label: isBehaviour(reward) ? `no ${reward}` : "the rest", tone: "other" });
  return bands.map((band, place) => ({
    ...band,
    spans: tops.map((edges) => edges && [edges[place] ?? 0, edges[place + 1] ?? 1]),
  }));
}

function hasAnswers(trace: Document): boolean {
  return trace.cuts.some((cut) => Object.keys(cut.answers).length > 0);
}

function rewardedLabel(trace: Document, reward: string): string {
  if (reward === "correct") return trace.reference === null ? "correct" : `${trace.reference} (correct)`;
  return reward === "same" ? `${trace.answer} (this trace's)` : reward;
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((a, b) => a + b, 0);
}
