export const NOT_MEASURED = "not measured";

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** A change in a chance, in percentage points. */
export function points(change: number): string {
  return signed(change * 100, 0);
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function duration(seconds: number): string {
  if (seconds < 57) return `${Math.max(5, Math.round(seconds / 5) * 5)} s`;
  if (seconds < 5400) return `${seconds < 180 ? Math.round(seconds / 30) / 2 : Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 1800) / 2} h` : `${Math.round(seconds / 86_400)} days`;
}

export function shortModel(name: string): string {
  return (name.split("/").findLast(Boolean) ?? name).replace(/^DeepSeek-/, "");
}

export function signed(value: number, digits: number): string {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value > 0 ? "+" : "−"}${size}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Only its first `most` characters, where the rest would not be seen. */
export function oneLine(text: string, most = Infinity): string {
  return text.trimStart().slice(0, most).replace(/\s+/g, " ").trim();
}

/** "problem 4682", where a trace was imported from a numbered folder. */
export function problemNumber(source: string | null | undefined): string | undefined {
  return source
    ?.match(/(problem|scenario)_(\w{1,12})$/)
    ?.slice(1)
    .join(" ");
}

/** A share of attention, which is usually far under one percent. */
export function smallPercent(share: number): string {
  return `${(share * 100).toPrecision(2)}%`;
}

/** Whether a title is a name of its own, and not just the start of the question. */
export function hasOwnName(title: string, question: string): boolean {
  return !question.startsWith(title.replace(/…$/, ""));
}

export function dateOf(seconds: number): string {
  return new Date(seconds * 1000).toLocaleDateString("en-GB", { dateStyle: "long" });
}

export function tokenRate(perSecond: number): string {
  const digits = perSecond < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 };
  return `${perSecond.toLocaleString("en", digits)} tokens/s`;
}

/** Two figures, since it is an estimate. */
export function roughTokens(tokens: number): string {
  return `${tokens.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 2 })} tokens`;
}
