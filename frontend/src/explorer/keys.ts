import { useLayoutEffect, useRef } from "preact/hooks";
import { stepThrough } from "../VirtualList";
import { GRAPHS, type View } from "./view";

export interface Shortcut {
  keys: string[];
  does: string;
  /** `place` says which of its keys was pressed. */
  act: (view: View, place: number) => void;
}

function step(view: View, keys: readonly number[], by: number): void {
  const next = stepThrough(keys, view.selected, by);
  if (next !== undefined) view.select(next, "replace");
}

function stepToAnchor(view: View, forward: boolean): void {
  const anchors = view.anchors.toSorted((a, b) => (forward ? a - b : b - a));
  const from = view.selected ?? (forward ? -1 : Infinity);
  const next = anchors.find((anchor) => (forward ? anchor > from : anchor < from)) ?? anchors[0];
  if (next !== undefined) view.select(next);
}

function zoomBy({ range: [first, end], selected, trace, zoom }: View, factor: number): void {
  const count = trace.sentences.length;
  const width = Math.min(count, Math.max(4, Math.round((end - first) * factor)));
  const start = Math.max(0, Math.min(count - width, Math.round((selected ?? (first + end) / 2) - width / 2)));
  zoom([start, start + width]);
}

export const SHORTCUTS: Shortcut[] = [
  {
    keys: ["j", "k"],
    does: "Next and previous sentence",
    act: (view, place) => step(view, view.listed, place ? -1 : 1),
  },
  { keys: ["↓", "↑"], does: "The same", act: (view, place) => step(view, view.listed, place ? -1 : 1) },
  { keys: ["n", "p"], does: "Next and previous anchor", act: (view, place) => stepToAnchor(view, !place) },
  {
    keys: GRAPHS.map((_, place) => String(place + 1)),
    does: `The graph as ${GRAPHS.join(", ")}`,
    act: (view, place) => view.change({ view: GRAPHS[place] }),
  },
  {
    keys: ["+", "-", "0"],
    does: "Zoom in on the selection, out, and to the whole trace",
    act: (view, place) => zoomBy(view, [0.5, 2, Infinity][place] ?? 1),
  },
  {
    keys: ["r"],
    does: "Switch the reward",
    act: ({ trace: { rewards }, reward, change }) =>
      change({ reward: rewards[rewards.indexOf(reward) + 1] ?? "" }),
  },
  {
    keys: ["/"],
    does: "Search the sentences",
    act: () => document.getElementById("sentence-search")?.focus(),
  },
];
const KEY_NAMES: Record<string, string> = { ArrowDown: "↓", ArrowUp: "↑", "=": "+" };

export function isTyping({ target, key }: KeyboardEvent): boolean {
  const takers = key.startsWith("Arrow") ? "input, select" : "[type=search], [type=text]";
  return target instanceof Element && target.closest(`${takers}, textarea, dialog`) !== null;
}

export function useKeys(view: View, isOn: boolean, onHelp: () => void): void {
  const latest = useRef({ view, onHelp });
  latest.current = { view, onHelp };
  useLayoutEffect(() => {
    if (!isOn) return;
    const onKeyDown = (event: KeyboardEvent) => {
      const key = KEY_NAMES[event.key] ?? event.key;
      const target = event.target instanceof Element ? event.target : null;
      const isScrolling = event.key.startsWith("Arrow") && target?.closest(".inspector, .graph-area");
      const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
      if (isTaken || isScrolling || isTyping(event)) return;
      const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(key));
      if (key === "?") latest.current.onHelp();
      else if (shortcut) shortcut.act(latest.current.view, shortcut.keys.indexOf(key));
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [isOn]);
}
