import type { ComponentChildren } from "preact";
import type { Mark } from "../explorer/graph/Canvas";
import { bin, fromEdges, keysOf, ticksOf, triangle } from "../explorer/graph/cells";
import { labelText, useLayout, useMarks, useNetwork } from "../explorer/graph/drawing";
import { type Layout, nodeName } from "../explorer/graph/layouts";
import type { LinkKind, Network } from "../explorer/graph/links";
import { drawsLinks, readGraphSettings } from "../explorer/graph/settings";
import type { View } from "../explorer/view";
import { Frame, type Key, legend, square, tagKeys } from "./parts";
import { plain, TEXT, truncated, wrapped } from "./text";

const [WIDTH, HEIGHT, PADDING] = [640, 600, 10];
const MATRIX = { left: 52, side: 560, shades: 32 };

/** Why this view has no figure, in words for the user. */
export class NoFigure extends Error {}

export function GraphFigure({ view, arrays }: { view: View; arrays: Map<string, Float32Array> }) {
  const asked = readGraphSettings(view);
  const settings = drawsLinks(asked.graph) ? asked : { ...asked, graph: "arcs" as const };
  const { nodes, network } = useNetwork(view, settings);
  const layout = useLayout(view, settings, nodes, network, WIDTH - 2 * PADDING, HEIGHT);
  const { linkKind: kind } = view;
  if (nodes.length === 0) throw new NoFigure("No sentence passes this view's filters.");
  if (layout) return <NodeLinks {...{ view, layout, network }} isTree={settings.graph === "tree"} />;
  if (settings.graph === "tree") throw new NoFigure("A tree needs a chosen sentence, such as s=3.");
  if (!kind) throw new NoFigure("This view draws links, and none were measured for this trace.");
  const array = arrays.get(kind.matrix ?? "");
  if (kind.matrix && !array) throw new NoFigure("This trace was imported without its matrices.");
  return <Cells {...{ view, kind, array, nodes }} threshold={settings.threshold} />;
}

function Captioned({
  view,
  height,
  keys,
  note = "",
  children,
}: {
  view: View;
  height: number;
  keys: Key[];
  note?: string;
  children: ComponentChildren;
}) {
  const title = view.linkKind ? `${view.linkKind.name} links` : "Sentences";
  const lines = wrapped(
    `${view.linkKind?.explanation ?? ""} ${note}`.trim(),
    WIDTH - 2 * PADDING,
    TEXT.size,
    4,
  );
  const top = 28 + lines.length * TEXT.line;
  const { drawn, bottom } = legend(keys, PADDING - 5, top + height + 6, WIDTH - PADDING);
  return (
    <Frame width={WIDTH} height={bottom + 4} title={`${title}: ${view.trace.title}`}>
      <text x={PADDING} y={19} font-size={15} font-weight={600}>
        {title}
      </text>
      {lines.map((line, row) => (
        <text key={line} x={PADDING} y={37 + row * TEXT.line} fill="var(--muted)">
          {line}
        </text>
      ))}
      <g transform={`translate(${PADDING},${top})`}>{children}</g>
      {drawn}
    </Frame>
  );
}

function Shape({ d, fill, stroke, width, opacity, dashed }: Mark) {
  return (
    <path
      d={d.replace(/\.\d{3,}/g, (digits) => digits.slice(0, 3))}
      fill={fill ? `var(${fill})` : "none"}
      stroke={stroke && `var(${stroke})`}
      stroke-width={width?.toFixed(2)}
      stroke-dasharray={dashed ? "4 3" : undefined}
      stroke-opacity={stroke && opacity?.toFixed(2)}
      fill-opacity={fill && opacity?.toFixed(2)}
    />
  );
}

function NodeLinks({
  view,
  layout,
  network,
  isTree,
}: {
  view: View;
  layout: Layout;
  network: Network;
  isTree: boolean;
}) {
  const { background, foreground, nodes, labels, linked } = useMarks(view, layout, network, isTree);
  const hasNegative = [...background, ...foreground].some((mark) => mark.dashed);
  const note = `A node's area follows its ${view.importance.measure.name.toLowerCase()}.${hasNegative ? " Dashed links are negative." : ""}`;
  return (
    <Captioned view={view} height={layout.height} keys={tagKeys(view.trace)} note={note}>
      {[...background, ...foreground, ...nodes].map((mark) => (
        <Shape key={mark.d} {...mark} />
      ))}
      {labels.map(({ node, x, y, width, edge }) => (
        <g
          key={node}
          transform={`translate(${x},${y + 4})`}
          fill={isTree || linked.has(node) ? "var(--ink)" : "var(--muted)"}
          font-weight={node === view.selected ? 600 : 400}
        >
          <text text-anchor={width ? "start" : "middle"}>
            {nodeName(node)}
            {width > 0 && (
              <tspan dx={6}>{truncated(plain(labelText(view, node)), width - (edge ? 110 : 34))}</tspan>
            )}
          </text>
          {edge && (
            <text x={width} text-anchor="end" fill="var(--muted)">
              {view.linkKind?.format(edge.strength)}
            </text>
          )}
        </g>
      ))}
    </Captioned>
  );
}

function Cells({
  view,
  kind,
  array,
  nodes,
  threshold,
}: {
  view: View;
  kind: LinkKind;
  array: Float32Array | undefined;
  nodes: number[];
  threshold: number;
}) {
  const binned = bin(nodes, array ? triangle(array) : fromEdges(kind), 0);
  const { size, cells, fullScale } = binned;
  const { left, side, shades } = MATRIX;
  // One path for each shade keeps the file small.
  const paths = new Map<number, string[]>();
  cells.forEach((value, at) => {
    const shade = Math.round(shades * Math.max(-1, Math.min(1, value / fullScale)));
    if (shade === 0 || Math.abs(value) < threshold) return;
    if (!paths.has(shade)) paths.set(shade, []);
    paths.get(shade)?.push(`M${at % size},${Math.floor(at / size)}h1v1h-1z`);
  });
  const keys = keysOf(binned, kind.format).map(({ colour, label }) => ({ label, swatch: square(colour) }));
  return (
    <Captioned view={view} height={side + 44} keys={keys}>
      <g transform={`translate(${left},6)`} fill="var(--muted)" text-anchor="middle">
        <g transform={`scale(${side / size})`} shape-rendering="crispEdges">
          {[...paths].map(([shade, boxes]) => (
            <Shape
              key={shade}
              d={boxes.join("")}
              fill={Number.isNaN(shade) ? "--rule" : shade < 0 ? "--fall" : "--rise"}
              opacity={Math.abs(shade) / shades || 1}
            />
          ))}
        </g>
        <Shape d={`M0,0V${side}H${side}`} stroke="--rule" />
        {ticksOf(nodes, side / nodes.length).map(({ node, at }) => (
          <g key={node}>
            <text x={-6} y={at + 4} text-anchor="end">
              {nodeName(node)}
            </text>
            <text x={at} y={side + 15}>
              {nodeName(node)}
            </text>
          </g>
        ))}
        <text x={side / 2} y={side + 33}>
          earlier sentence
        </text>
        <text transform={`translate(-40,${side / 2}) rotate(-90)`}>later sentence</text>
      </g>
    </Captioned>
  );
}
