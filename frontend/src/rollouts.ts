import type { Cut, Document } from "./schema";

export function rolloutsIn(trace: Document): number {
  return trace.cuts.reduce((sum, cut) => sum + cut.rollouts, 0);
}

export function unansweredIn({ no_answer, cut_off }: Pick<Cut, "no_answer" | "cut_off">): number {
  return (no_answer ?? 0) + (cut_off ?? 0);
}
