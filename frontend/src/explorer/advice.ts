import type { Source } from "./source";

/** What to do about a method that has not run. A reader has no “Add methods”. */
export function howToRun({ editor }: Source, method: string): string {
  return editor ? `Run ${method} under “Add methods”.` : `The trace's owner can run ${method}.`;
}

export const LINK_METHODS = "“Resampling links” or “Attention suppression”";
