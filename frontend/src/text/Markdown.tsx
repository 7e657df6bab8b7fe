import markdownIt, { type StateBlock, type StateInline, type Token } from "markdown-it";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { MATHS, Maths } from "./MathText";

const MATHS_HERE = new RegExp(MATHS.source, "y");
const DISPLAY = /^(\$\$|\\\[)/;
const SAFE_ADDRESS = /^(https?:\/\/|mailto:|#|\/(?![/\\]))/i;

function mathsAt(text: string, start: number): RegExpExecArray | null {
  MATHS_HERE.lastIndex = start;
  return MATHS_HERE.exec(text);
}

function inlineMaths(state: StateInline, isSilent: boolean): boolean {
  const match = mathsAt(state.src, state.pos);
  if (!match || state.pos + match[0].length > state.posMax) return false;
  if (!isSilent)
    Object.assign(state.push("maths", "", 0), { markup: match[0], content: match.slice(1).find(Boolean) });
  state.pos += match[0].length;
  return true;
}

/** A formula on lines of its own, where a leading minus is not a bullet. */
function displayMaths(state: StateBlock, first: number, end: number, isSilent: boolean): boolean {
  const start = (state.bMarks[first] ?? 0) + (state.tShift[first] ?? 0);
  const match = state.level === 0 ? mathsAt(state.src, start) : null;
  if (!match || !DISPLAY.test(match[0])) return false;
  const next = first + match[0].split("\n").length;
  if (next > end || state.src.slice(start + match[0].length, state.eMarks[next - 1]).trim()) return false;
  if (isSilent) return true;
  Object.assign(state.push("maths", "", 0), { markup: match[0], content: match.slice(1).find(Boolean) });
  state.line = next;
  return true;
}

const parser = markdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false });
parser.validateLink = (address) => SAFE_ADDRESS.test(address);
parser.inline.ruler.before("escape", "maths", inlineMaths);
parser.block.ruler.before("table", "maths", displayMaths, { alt: ["paragraph"] });

function leaf({ type, tag, content, markup, children, attrs }: Token): ComponentChildren {
  if (type === "inline") return elements(children ?? []);
  if (type === "maths") return <Maths source={markup} latex={content} isDisplay={DISPLAY.test(markup)} />;
  // An image would be loaded from another site, so it shows as a link.
  if (type === "image") return <a href={String(attrs?.[0]?.[1])}>{content || "image"}</a>;
  if (type === "code_inline") return <code>{content}</code>;
  if (type === "fence" || type === "code_block") return <pre>{content}</pre>;
  if (type === "softbreak") return " ";
  return tag ? h(tag, null) : content;
}

/** Tokens become elements, so no text is ever read as HTML. */
function elements(tokens: readonly Token[]): ComponentChildren[] {
  const open: { token?: Token; children: ComponentChildren[] }[] = [{ children: [] }];
  for (const token of tokens) {
    if (token.hidden) continue;
    if (token.nesting > 0) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting < 0 ? open.pop() : undefined;
    const tag = token.tag === "h1" ? "h2" : token.tag; // The title is the page's only h1.
    open
      .at(-1)
      ?.children.push(
        closed ? h(tag, Object.fromEntries(closed.token?.attrs ?? []), closed.children) : leaf(token),
      );
  }
  return open[0]?.children ?? [];
}

/** In a table's row, the bar of $P(a|b)$ would end a cell. */
function withBarsKept(text: string): string {
  return text.replace(/^\|.*/gm, (row) => row.replace(MATHS, (maths) => maths.replaceAll("|", "\\|")));
}

export function Markdown({ text }: { text: string }) {
  return <div class="prose">{useMemo(() => elements(parser.parse(withBarsKept(text), {})), [text])}</div>;
}
