import { oneLine } from "../format";

export const TEXT = { size: 13, line: 18 };
const SYMBOLS = new Map(
  Object.entries({
    times: "×",
    cdot: "·",
    div: "÷",
    pm: "±",
    le: "≤",
    leq: "≤",
    ge: "≥",
    geq: "≥",
    ne: "≠",
    neq: "≠",
    approx: "≈",
    sqrt: "√",
    pi: "π",
    infty: "∞",
    dots: "…",
    ldots: "…",
    circ: "°",
  }),
);

/** SVG cannot typeset, so maths is written out. */
export function plain(text: string): string {
  const written = text
    .replace(/\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}/g, (_, ...parts: string[]) =>
      parts
        .slice(0, 2)
        .map((part) => (/^\w*$/.test(part) ? part : `(${part})`))
        .join("/"),
    )
    .replace(/\\[()[\],;!]|\\(?:left|right)\b|\$([^$]*[\\^_][^$]*)\$/g, (_, inside = "") => inside)
    .replace(/\\(?:text|mathrm|mathbf|boxed)\{([^{}]*)\}/g, "$1")
    .replace(/\\([a-zA-Z]+)/g, (_, name: string) => SYMBOLS.get(name) ?? name)
    .replace(/\{([^{}]*)\}/g, (_, inside: string) => (/^\w*$/.test(inside) ? inside : `(${inside})`));
  return oneLine(written);
}

/** An estimate that errs on the wide side: nothing here can measure text. */
export function widthOf(text: string, size = TEXT.size): number {
  const ems = (letter: string) =>
    letter > "\u2e7f" ? 1 : /[A-Zmw%@]/.test(letter) ? 0.68 : /[ .,:;'()fijlrt]/.test(letter) ? 0.3 : 0.53;
  return size * [...text].reduce((sum, letter) => sum + ems(letter), 0);
}

export function truncated(text: string, width: number, size = TEXT.size): string {
  const letters = [...text.slice(0, 1000)];
  let used = 0;
  const end = letters.findIndex((letter) => {
    used += widthOf(letter, size);
    return used > width;
  });
  return end < 0
    ? text
    : `${letters
        .slice(0, Math.max(0, end - 2))
        .join("")
        .trimEnd()}…`;
}

export function wrapped(text: string, width: number, size: number, most: number): string[] {
  const lines: string[] = [];
  for (const word of text.slice(0, 1000).split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && (lines.length === most || widthOf(longer, size) <= width))
      lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => truncated(line, width, size));
}
