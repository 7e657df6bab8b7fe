import { type ScaleLinear, scaleLinear } from "d3-scale";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { NOT_MEASURED, oneLine, percent } from "../format";
import { type Hover, useHovered } from "../hover";
import type { Document } from "../schema";
import { readable } from "../steps";
import { useSize } from "../useSize";
import { answerBands, type Band } from "./bands";
import { footHeight, legendOf, MARGIN, Plot, titleOf } from "./Plot";
import "../styles/chart.css";

/** The first sentence shown, and the one after the last. */
export type Range = readonly [first: number, end: number];

const DRAG_PIXELS = 6;

interface Props {
  trace: Document;
  reward: string;
  range: Range;
  selected: number | null;
  hover: Hover;
  onSelect: (sentence: number) => void;
  onZoom: (range: Range | null) => void;
  children?: ComponentChildren;
}

export function ValueChart(props: Props) {
  const { trace, reward, range, onZoom } = props;
  const { ref, width, height } = useSize<HTMLDivElement>();
  const [first, end] = range;
  const bands = useMemo(() => answerBands(trace, reward), [trace, reward]);
  const x = useMemo(
    () => scaleLinear([first, end], [MARGIN.left, width - MARGIN.right]),
    [first, end, width],
  );
  const y = useMemo(() => scaleLinear([0, 1], [height - footHeight(trace), MARGIN.top]), [trace, height]);
  const plot = useMemo(
    () => <Plot trace={trace} reward={reward} bands={bands} x={x} y={y} />,
    [trace, reward, bands, x, y],
  );
  const legend = useMemo(() => <Legend {...{ trace, reward, bands }} />, [trace, reward, bands]);
  const title = titleOf(trace, reward);

  return (
    <figure class="chart">
      <figcaption>
        <span class="chart-title">{title}</span>
        {legend}
        {end - first < trace.sentences.length && (
          <button type="button" class="link" onClick={() => onZoom(null)}>
            Sentences {first} to {end - 1}: show all
          </button>
        )}
        {props.children}
      </figcaption>
      <div ref={ref} class="chart-area">
        {width > 0 && (
          <>
            <svg width={width} height={height} role="img" aria-label={`${title}, after each sentence`}>
              {plot}
            </svg>
            <Pointer {...props} x={x} top={y(1)} height={y(0) - y(1)} />
          </>
        )}
      </div>
    </figure>
  );
}

function Legend({ trace, reward, bands }: { trace: Document; reward: string; bands: Band[] }) {
  return (
    <ul class="legend">
      {legendOf(trace, reward, bands).map(({ tone, label }) => (
        <li key={tone} title={label}>
          <i class={`swatch ${tone}`} style={{ "--tone": `var(--${tone})` }} />
          {label}
        </li>
      ))}
    </ul>
  );
}

/** The cursors and the drag, on a layer of their own: the plot under it is never painted again. */
function Pointer(props: Props & { x: ScaleLinear<number, number>; top: number; height: number }) {
  const { trace, reward, range, selected, hover, x, top, height } = props;
  const hovered = useHovered(hover);
  const [drag, setDrag] = useState<{ from: number; to: number } | null>(null);
  const [isInside, setInside] = useState(false);
  const offset = (event: PointerEvent) =>
    event.clientX - (event.currentTarget as Element).getBoundingClientRect().left;
  const sentenceAt = (pixel: number) =>
    Math.min(range[1] - 1, Math.max(range[0], Math.floor(x.invert(pixel))));
  const box = (kind: string, from: number, to: number) => (
    <i
      class={kind}
      style={{
        left: `${from}px`,
        width: `${Math.max(3, to - from)}px`,
        top: `${top}px`,
        height: `${height}px`,
      }}
    />
  );
  const cursor = (sentence: number | null, kind: string) =>
    sentence !== null &&
    range[0] <= sentence &&
    sentence < range[1] &&
    box(kind, x(sentence), x(sentence + 1));
  const isDragging = drag !== null && Math.abs(drag.to - drag.from) > DRAG_PIXELS;
  const value = (cut: number) => {
    const estimate = trace.cuts[cut]?.value[reward];
    return estimate ? percent(estimate.estimate) : NOT_MEASURED;
  };

  return (
    <div
      class="chart-pointer"
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag({ from: offset(event), to: offset(event) });
      }}
      onPointerMove={(event) => {
        const to = offset(event);
        setInside(true);
        hover.set(sentenceAt(to));
        setDrag((old) => old && { ...old, to });
      }}
      onPointerUp={(event) => {
        if (!drag) return;
        const [from, to] = [drag.from, offset(event)];
        const [first, last] = [sentenceAt(Math.min(from, to)), sentenceAt(Math.max(from, to))];
        if (Math.abs(to - from) > DRAG_PIXELS && first < last) props.onZoom([first, last + 1]);
        else props.onSelect(sentenceAt(to));
        setDrag(null);
      }}
      onPointerCancel={() => setDrag(null)}
      onPointerLeave={() => {
        setInside(false);
        hover.set(null);
      }}
    >
      {cursor(hovered, "hover-cursor")}
      {cursor(selected, "cursor")}
      {isDragging && box("brush", Math.min(drag.from, drag.to), Math.max(drag.from, drag.to))}
      {isInside && !isDragging && hovered !== null && (
        <p
          class="tooltip"
          data-side={hovered < (range[0] + range[1]) / 2 ? "right" : "left"}
          style={{ left: `${x(hovered + 0.5)}px`, top: `${top + 8}px` }}
        >
          <strong>
            {hovered}: {value(hovered)} → {value(hovered + 1)}
          </strong>
          <span class="clamped">{oneLine(readable(trace.sentences[hovered]) ?? "", 300)}</span>
        </p>
      )}
    </div>
  );
}
