import type { Document } from "./schema";

/** Largest change first. */
export function anchorsOf(trace: Document, reward: string): number[] {
  const size = (index: number) => Math.abs(trace.sentences[index]?.advantage[reward]?.estimate ?? 0);
  return trace.sentences
    .flatMap((sentence, index) => (sentence.verdict[reward] === "anchor" ? [index] : []))
    .sort((a, b) => size(b) - size(a));
}

export function isBehaviour(reward: string): boolean {
  return !["correct", "same", ""].includes(reward);
}
