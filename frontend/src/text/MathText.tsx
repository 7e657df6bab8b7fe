import { useLayoutEffect, useRef } from "preact/hooks";

// The same rule for dollars as the sentence splitter's: "$5 and $6" is two prices.
export const MATHS =
  /\$\$([^$]{1,4000})\$\$|\\\[([\s\S]{1,4000}?)\\\]|\\\(([\s\S]{1,2000}?)\\\)|(?<!\\)\$(?!\s|\d[^$\n]*?[.!?] [A-Z][a-z])((?:\\\$|[^$\n]){1,500}?)(?<![\s\\])\$(?!\d)|(?<!\d )\$ ([^$\n]{1,500}?) \$(?! ?\d)|(\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\}){1,500}\})/g;

const PAINT_MS = 40;
let loading: Promise<typeof import("./typeset")> | undefined;
let typesetter: typeof import("./typeset") | undefined;

/** Text from a person or a model. It stays text; only its maths is typeset. */
export function MathText({ text, highlight = "" }: { text: string; highlight?: string }) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(MATHS)) {
    const latex = match.slice(1).find(Boolean) ?? "";
    pieces.push(
      marked(text.slice(end, match.index), highlight),
      <Maths key={`${match.index}${latex}`} source={match[0]} latex={latex} />,
    );
    end = match.index + match[0].length;
  }
  return (
    <>
      {pieces}
      {marked(text.slice(end), highlight)}
    </>
  );
}

function marked(text: string, highlight: string) {
  if (highlight === "") return text;
  const pattern = new RegExp(`(${highlight.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")})`, "i");
  return text.split(pattern).map((piece, place) => (place % 2 ? <mark key={place}>{piece}</mark> : piece));
}

/** The second frame starts once the first is on the screen. */
function afterFirstPaint(): Promise<void> {
  return new Promise((done) =>
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, PAINT_MS))),
  );
}

export function Maths({
  source,
  latex,
  isDisplay = false,
}: {
  source: string;
  latex: string;
  isDisplay?: boolean;
}) {
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const span = element.current;
    if (!span) return;
    span.textContent = source;
    if (typesetter) return typesetter.typeset(span, latex, isDisplay);
    // KaTeX is larger than the rest of the page, so the text does not wait for it.
    loading ??= afterFirstPaint().then(() => import("./typeset"));
    loading.then(
      (loaded) => {
        typesetter = loaded;
        loaded.typeset(span, latex, isDisplay);
      },
      () => {}, // Without it, maths shows as its source.
    );
  }, [source, latex]);
  return <span class="maths" ref={element} />;
}
