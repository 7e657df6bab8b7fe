const TEX = new Map([
  ["\\", "\\textbackslash{}"],
  ["{", "\\textbraceleft{}"],
  ["}", "\\textbraceright{}"],
  ["~", "\\textasciitilde{}"],
  ["^", "\\textasciicircum{}"],
  ["<", "\\textless{}"],
  [">", "\\textgreater{}"],
  ["@", "{@}"],
]);

export interface Citation {
  key: string;
  title: string;
  /** As typed: names between commas, or "and". */
  authors: string;
  note: string;
  url: string;
  date: Date;
}

/** So that a title can run nothing in a paper. BibTeX counts even escaped braces. */
function asTex(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\{}~^<>@#$%&_]/g, (mark) => TEX.get(mark) ?? `\\${mark}`);
}

export function bibtex({ key, title, authors, note, url, date }: Citation): string {
  // With "and" alone between them, a comma is BibTeX's own "Surname, Name".
  const isList = authors.split(/\sand\s/).some((part) => /^\s*\S+\s+[^,]+,|,.*,/.test(part));
  const names = authors.split(isList ? /,\s*and\s|\sand\s|[,;]/ : /\sand\s|;/).map((name) => name.trim());
  const fields = {
    title: `{${asTex(title)}}`,
    author: names.filter(Boolean).map(asTex).join(" and "),
    year: String(date.getFullYear()),
    howpublished: `\\url{${url.replace(/[{}\\]/g, encodeURIComponent)}}`,
    note: asTex(note),
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? `  ${name} = {${value}},` : []));
  return [`@misc{anchorscope-${key},`, ...lines, "}"].join("\n");
}

export function embedCode(url: string, title: string): string {
  const frame = Object.assign(document.createElement("iframe"), {
    src: url,
    title,
    width: "100%",
    height: "680",
  });
  frame.setAttribute("loading", "lazy");
  frame.setAttribute("style", "border: 1px solid #dfe3e7");
  return frame.outerHTML;
}
