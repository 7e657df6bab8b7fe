import { type ComponentChild, render } from "preact";

export function embeddedData(): string {
  return document.getElementById("page-data")?.textContent ?? "";
}

/** Replaces the static text with the live page. */
export function show(page: ComponentChild): void {
  const root = document.getElementById("app");
  if (!root) throw new Error("The page has no #app.");
  root.replaceChildren();
  render(page, root);
}

export function mount<Data>(page: (data: Data) => ComponentChild): void {
  show(page(JSON.parse(embeddedData())));
}
