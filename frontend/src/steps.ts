import { capitalised } from "./format";
import type { Document, PlanStep, Sentence } from "./schema";

export type Strategy = NonNullable<Document["strategy"]>;

export const STEPS = [
  ["sentences", "Sentences"],
  ["paragraphs", "Paragraphs"],
] as const;

export const STRATEGIES: Record<Strategy, string> = {
  cot: "Chain of thought",
  "plan-and-solve": "Plan and solve",
  "re-read": "Re-read the question",
  "self-anchor-prompt": "SELF-ANCHOR's prompt alone",
  "self-anchor": "SELF-ANCHOR, steered",
};

/** Without the JSON of SELF-ANCHOR's form. */
export function readable(sentence: Sentence): string;
export function readable(sentence: Sentence | undefined): string | undefined;
export function readable(sentence: Sentence | undefined): string | undefined {
  return sentence?.step?.text ?? sentence?.text;
}

export function stepName({ kind, number }: PlanStep): string {
  return kind === "prose" ? "Outside the form" : `${capitalised(kind)} ${number ?? ""}`.trim();
}
