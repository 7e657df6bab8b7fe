import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren, HTMLAttributes } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useRedraw } from "./useRedraw";

const USUAL_ROW_HEIGHT = 24;
const PAGE_ROWS = 15;

interface Props {
  label: string;
  /** A number for each row that stays the same when the rows are filtered or sorted. */
  keys: readonly number[];
  selected: number | null;
  onSelect: (key: number, how: "push" | "replace") => void;
  onHover: (key: number | null) => void;
  attributes: (key: number) => HTMLAttributes<HTMLDivElement> & Record<`data-${string}`, unknown>;
  children: (key: number) => ComponentChildren;
}

/** The row `by` places after the selected one, or the nearest end. */
export function stepThrough(
  keys: readonly number[],
  selected: number | null,
  by: number,
): number | undefined {
  const row = selected === null ? -1 : keys.indexOf(selected);
  return keys[Math.max(0, Math.min(keys.length - 1, row + by))];
}

const STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
  ["PageDown", PAGE_ROWS],
  ["PageUp", -PAGE_ROWS],
  ["End", Infinity],
  ["Home", -Infinity],
]);

/** Only the rows in view exist, so that a list of thousands is as quick as a short one. */
export function VirtualList({ label, keys, selected, onSelect, onHover, attributes, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const redraw = useRedraw();
  const options = {
    count: keys.length,
    getItemKey: useCallback((row: number) => keys[row] ?? row, [keys]),
    getScrollElement: () => scroller.current,
    estimateSize: () => USUAL_ROW_HEIGHT,
    overscan: 6,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: redraw,
  };
  const [rows] = useState(() => new Virtualizer<HTMLElement, HTMLElement>(options));
  rows.setOptions(options);
  useLayoutEffect(() => rows._didMount(), [rows]);
  useLayoutEffect(() => rows._willUpdate());

  const selectedRow = selected === null ? -1 : keys.indexOf(selected);
  const order = `${keys.length} ${keys[0]} ${keys.at(-1)}`;
  const shown = useRef({ order, selected });
  useLayoutEffect(() => {
    const { startIndex = 0, endIndex = 0 } = rows.calculateRange() ?? {};
    const isNear = startIndex - 1 <= selectedRow && selectedRow <= endIndex + 1;
    const isByPosition = keys.every((key, row) => key === row);
    // A new ranking or search is read from its top.
    if (shown.current.order !== order && shown.current.selected === selected && !isByPosition)
      rows.scrollToOffset(0);
    else if (selectedRow >= 0) rows.scrollToIndex(selectedRow, { align: isNear ? "auto" : "center" });
    shown.current = { order, selected };
  }, [selected, order]);

  const onKeyDown = (event: KeyboardEvent) => {
    const by = STEPS.get(event.key);
    const key = by && stepThrough(keys, selected, by);
    if (by === undefined || key === undefined) return;
    event.preventDefault();
    onSelect(key, "replace");
  };
  const items = rows.getVirtualItems();
  return (
    <div
      class="scroller"
      ref={scroller}
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={items.some((item) => item.index === selectedRow) ? `row-${selected}` : undefined}
      onKeyDown={onKeyDown}
      onPointerLeave={() => onHover(null)}
    >
      <div style={{ height: `${rows.getTotalSize()}px` }}>
        {items.map(({ index, start }) => {
          const key = keys[index] ?? 0;
          return (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list holds the focus and takes the keys.
            <div
              key={key}
              id={`row-${key}`}
              ref={rows.measureElement}
              role="option"
              aria-selected={key === selected}
              aria-posinset={index + 1}
              aria-setsize={keys.length}
              style={{ transform: `translateY(${start}px)` }}
              data-index={index}
              onClick={() => onSelect(key, "push")}
              onPointerEnter={() => onHover(key)}
              {...attributes(key)}
            >
              {children(key)}
            </div>
          );
        })}
      </div>
    </div>
  );
}
