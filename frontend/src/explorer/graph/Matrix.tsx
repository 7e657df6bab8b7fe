import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Pending } from "../../controls";
import { NOT_MEASURED } from "../../format";
import { useHovered } from "../../hover";
import { useLoaded } from "../../useLoaded";
import type { View } from "../view";
import { type Colour, useColours } from "./Canvas";
import { type Binned, bin, fromEdges, keysOf, type Strength, ticksOf, triangle } from "./cells";
import { nodeName } from "./layouts";
import { type LinkKind, QUESTION } from "./links";

export const MATRIX_MARGIN = { left: 44, top: 6, bottom: 36, right: 8 };

interface Props {
  view: View;
  nodes: readonly number[];
  threshold: number;
  width: number;
  height: number;
}

export function LinkMatrix({ kind, ...props }: Props & { kind: LinkKind }) {
  const { value, failure } = useLoaded(`${kind.key} ${kind.matrix}`, async () =>
    kind.matrix ? triangle(await props.view.source.array(kind.matrix)) : fromEdges(kind),
  );
  return value ? <Matrix {...props} strength={value} format={kind.format} /> : <Pending failure={failure} />;
}

/** A row for each later sentence, and a column for each earlier one. */
export function Matrix(
  props: Props & { strength: Strength; format: (strength: number) => string; scaleFrom?: number },
) {
  const { view, nodes, threshold, strength, format, scaleFrom = 0 } = props;
  const side = Math.min(
    props.width - MATRIX_MARGIN.left - MATRIX_MARGIN.right,
    props.height - MATRIX_MARGIN.top - MATRIX_MARGIN.bottom,
  );
  const cell = side / nodes.length;
  const canvas = useRef<HTMLCanvasElement>(null);
  const colour = useColours();
  const binned = useMemo(() => bin(nodes, strength, scaleFrom), [nodes, strength, scaleFrom]);
  const keys = useMemo(() => keysOf(binned, format), [binned, format]);
  useLayoutEffect(() => {
    canvas.current?.getContext("2d")?.putImageData(paint(binned, threshold, colour), 0, 0);
  }, [binned, threshold, colour]);

  const hovered = useHovered(view.hover);
  const [pair, setPair] = useState<[number, number] | null>(null);
  const pairAt = (event: PointerEvent): [number, number] | null => {
    const [source, target] = [event.offsetX, event.offsetY].map((pixel) => nodes[Math.floor(pixel / cell)]);
    return source !== undefined && target !== undefined && source < target ? [source, target] : null;
  };
  const cross = (node: number | null, kind: string) => {
    const place = node === null ? -1 : nodes.indexOf(node);
    const [start, thickness] = [place * cell, Math.max(2, cell)];
    return (
      place >= 0 && (
        <>
          <i
            class={kind}
            style={{ left: 0, top: `${start}px`, width: `${start}px`, height: `${thickness}px` }}
          />
          <i
            class={kind}
            style={{ left: `${start}px`, top: `${start + cell}px`, bottom: 0, width: `${thickness}px` }}
          />
        </>
      )
    );
  };
  const ticks = ticksOf(nodes, cell).map(({ node, at }) => ({ node, at: `${at}px` }));
  const shown = pair && strength(...pair);

  return (
    <div
      class="matrix"
      data-nodes={nodes.length}
      style={{
        left: `${MATRIX_MARGIN.left}px`,
        top: `${MATRIX_MARGIN.top}px`,
        width: `${side}px`,
        height: `${side}px`,
      }}
    >
      <canvas
        ref={canvas}
        width={binned.size}
        height={binned.size}
        onPointerMove={(event) => {
          const found = pairAt(event);
          setPair(found);
          view.hover.set(found && found[0] !== QUESTION ? found[0] : null);
        }}
        onPointerLeave={() => {
          setPair(null);
          view.hover.set(null);
        }}
        onPointerUp={(event) => {
          const found = pairAt(event);
          if (found) view.select(found[0] === QUESTION ? found[1] : found[0]);
        }}
      />
      {cross(hovered, "hover-cursor")}
      {cross(view.selected, "cursor")}
      {ticks.flatMap(({ node, at }) => [
        <span key={`row ${node}`} class="row-tick" style={{ top: at }}>
          {nodeName(node)}
        </span>,
        <span key={`column ${node}`} class="column-tick" style={{ left: at }}>
          {nodeName(node)}
        </span>,
      ])}
      <span class="row-axis">later sentence</span>
      <span class="column-axis">earlier sentence</span>
      <div class="matrix-key">
        <ul class="legend">
          {keys.map(({ colour, label }) => (
            <li key={colour}>
              <i class="swatch" style={{ "--tone": `var(${colour})` }} />
              {label}
            </li>
          ))}
        </ul>
        {pair && shown !== null && (
          <strong>
            {nodeName(pair[0])} → {pair[1]}:{" "}
            {Number.isNaN(shown) ? NOT_MEASURED : format(shown) || (shown ? "linked" : "not linked")}
          </strong>
        )}
      </div>
    </div>
  );
}

function paint({ size, cells, fullScale }: Binned, threshold: number, colour: Colour): ImageData {
  const channels = (property: string) =>
    [1, 3, 5].map((at) => Number.parseInt(colour(property).slice(at, at + 2), 16));
  const [rise, fall, gap] = [channels("--rise"), channels("--fall"), channels("--rule")];
  const image = new ImageData(size, size);
  cells.forEach((value, at) => {
    image.data.set(Number.isNaN(value) ? gap : value < 0 ? fall : rise, 4 * at);
    image.data[4 * at + 3] = Number.isNaN(value)
      ? 255
      : Math.abs(value) < threshold
        ? 0
        : (255 * Math.abs(value)) / fullScale;
  });
  return image;
}
