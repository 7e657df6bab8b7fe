import katex from "katex";
import "katex/dist/katex.min.css";

/** Replaces the element's text with typeset maths. Broken LaTeX keeps its source. */
export function typeset(element: HTMLElement, latex: string, displayMode: boolean): void {
  const typesetElement = document.createElement("span");
  try {
    katex.render(latex, typesetElement, {
      displayMode,
      trust: false,
      strict: "ignore",
      maxSize: 8,
      maxExpand: 200,
    });
  } catch {
    return;
  }
  element.replaceChildren(typesetElement);
}
