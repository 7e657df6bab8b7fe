import { type ScaleLinear, scaleLinear } from "d3-scale";
import type { ComponentChildren } from "preact";
import { legend } from "../figures/parts";
import { TEXT, truncated, widthOf, wrapped } from "../figures/text";
import { NOT_MEASURED, shortModel } from "../format";
import type { Figure, Point, Row } from "../schema";
import { disc } from "../shapes";
import { inUnit } from "./numbers";

type Scale = ScaleLinear<number, number>;
/** Makes a point's mark lead to its trace. */
export type Linked = (point: Point, mark: ComponentChildren) => ComponentChildren;

interface Props {
  figure: Figure;
  width: number;
  linked?: Linked;
}

const COLOURS = ["--rise", "--fall", "--tag-ac", "--tag-um", "--tag-sc", "--tag-fa"];
const SHAPES = [disc({ x: 0, y: 0 }, 4.5), "M0,-5.5L5.5,0L0,5.5L-5.5,0Z", "M-4,-4h8v8h-8Z"];
const AXIS_ROOM = 40;
const PLANE_HEIGHT = 240;
const RIGHT = 16;

function seriesOf(figure: Figure): string[] {
  return [...new Set(figure.rows.map((row) => row.series))];
}

function toneOf(figure: Figure, series: string) {
  const place = seriesOf(figure).indexOf(series);
  return { colour: `var(${COLOURS[place % COLOURS.length]})`, shape: SHAPES[place % SHAPES.length] };
}

/** Single traces can lie far out, and must not squeeze the estimates: those are drawn hollow, at the edge. */
function valueScale({ rows }: Figure, range: [number, number]): Scale {
  const own = rows.flatMap((row) => row.points.map((point) => point.value)).sort((a, b) => a - b);
  const usual = [0.04, 0.96].map((share) => own[Math.floor(share * own.length)] ?? 0);
  const values = [
    0,
    ...usual,
    ...rows.flatMap((row) => [row.low, row.estimate, row.high].map((v) => v ?? 0)),
  ];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return scaleLinear([least, most > least ? most : 0.1], range)
    .nice(5)
    .clamp(true);
}

function Dots({
  row,
  colour,
  values,
  place,
  linked,
}: {
  row: Row;
  colour: string;
  values: Scale;
  place: (point: Point, scatter: number) => [number, number];
  linked: Linked | undefined;
}) {
  const [least = 0, most = 0] = values.domain();
  return (
    <g fill={colour} fill-opacity={0.28} stroke={colour} stroke-opacity={0.5} stroke-width={0}>
      {row.points.map((point, at) => {
        const [cx, cy] = place(point, ((at * 0.618) % 1) * 2 - 1).map((value) => Math.round(value * 10) / 10);
        const beyond =
          point.value < least || point.value > most ? { "fill-opacity": 0, "stroke-width": 1 } : {};
        const mark = <circle key={point.trace} {...{ cx, cy, ...beyond }} r={2.8} />;
        return linked ? linked(point, mark) : mark;
      })}
    </g>
  );
}

function Estimate({
  figure,
  row,
  x,
  y,
  interval,
}: {
  figure: Figure;
  row: Row;
  x: number;
  y: number;
  interval: string;
}) {
  const { colour, shape } = toneOf(figure, row.series);
  // It lies over the points, which must stay within reach.
  return (
    <g pointer-events="none">
      {row.low !== null && <path d={interval} stroke={colour} stroke-width={2} />}
      <path d={shape} transform={`translate(${x},${y})`} fill={colour} stroke="var(--paper)" />
    </g>
  );
}

function BottomAxis({
  scale,
  top,
  bottom,
  name,
  format,
}: {
  scale: Scale;
  top: number;
  bottom: number;
  name: string;
  format: (value: number) => string;
}) {
  const [left = 0, right = 0] = scale.range();
  return (
    <g fill="var(--muted)" text-anchor="middle" font-size={12}>
      {scale.ticks(Math.min(6, (right - left) / 60)).map((tick) => (
        <g key={tick} transform={`translate(${scale(tick)},0)`}>
          <line y1={top} y2={bottom} stroke={tick === 0 ? "var(--muted)" : "var(--rule)"} />
          <text y={bottom + 15}>{format(tick)}</text>
        </g>
      ))}
      <text x={(left + right) / 2} y={bottom + 33}>
        {name}
      </text>
    </g>
  );
}

function listed({ figure, width, linked }: Props, top: number) {
  const labels = [...new Set(figure.rows.map((row) => row.label))];
  const left = Math.min(0.45 * width, Math.max(...labels.map((label) => widthOf(label))) + 14);
  const x = valueScale(figure, [left, width - RIGHT]);
  let bottom = top;
  const groups = labels.map((label) => {
    const rows = figure.rows.filter((row) => row.label === label);
    const [start, step] = [bottom + 4, rows.length > 1 ? 15 : 19];
    bottom += rows.length * step + 8;
    // Models' names differ at their ends, which is what a cut would lose.
    const lines = wrapped(widthOf(label) > left - 8 ? shortModel(label) : label, left - 8, TEXT.size, 2);
    const middle = start + (rows.length * step) / 2 + 4;
    return (
      <g key={label}>
        {lines.map((line, at) => (
          <text key={line} x={left - 10} y={middle + (at - (lines.length - 1) / 2) * 12} text-anchor="end">
            <title>{label}</title>
            {line}
          </text>
        ))}
        {rows.map((row, at) => {
          const y = start + (at + 0.5) * step;
          return row.estimate === null ? (
            <text key={row.series} x={left + 6} y={y + 4} fill="var(--muted)">
              {NOT_MEASURED}
            </text>
          ) : (
            <g key={row.series}>
              <Dots
                {...{ row, linked }}
                colour={toneOf(figure, row.series).colour}
                values={x}
                place={(point, scatter) => [x(point.value), y + scatter * (step / 2 - 3)]}
              />
              <Estimate
                {...{ figure, row, y }}
                x={x(row.estimate)}
                interval={`M${x(row.low ?? 0)},${y}H${x(row.high ?? 0)}`}
              />
            </g>
          );
        })}
      </g>
    );
  });
  const axis = (
    <BottomAxis
      scale={x}
      {...{ top, bottom }}
      name={figure.axis}
      format={(tick) => inUnit(tick, figure.unit)}
    />
  );
  return { drawn: [axis, ...groups], bottom };
}

function plane({ figure, width, linked }: Props, above: number) {
  const [left, top] = [46, above + 22];
  const bottom = top + PLANE_HEIGHT;
  const rows = figure.rows.filter((row) => row.estimate !== null);
  const places = rows.flatMap((row) => [row.x ?? 0, ...row.points.map((point) => point.x ?? row.x ?? 0)]);
  const span = figure.is_curve ? [0, 100] : [Math.min(...places), Math.max(...places) + 1e-6];
  const x = scaleLinear(span, [left + 14, width - RIGHT - 10]).nice(5);
  const y = valueScale(figure, [bottom - 6, top]);
  const names = seriesOf(figure);
  const across = (row: Row) => x(row.x ?? 0) + (names.indexOf(row.series) - (names.length - 1) / 2) * 12;
  const drawn = (
    <>
      <BottomAxis
        scale={x}
        {...{ top, bottom }}
        name={figure.x_axis ?? ""}
        format={(tick) => inUnit(tick, "number")}
      />
      <g fill="var(--muted)" font-size={12}>
        <text y={top - 12}>{figure.axis}</text>
        {y.ticks(5).map((tick) => (
          <g key={tick} transform={`translate(0,${y(tick)})`}>
            <line x1={left} x2={width - RIGHT} stroke="var(--rule)" />
            <text x={left - 6} y={4} text-anchor="end">
              {inUnit(tick, figure.unit)}
            </text>
          </g>
        ))}
      </g>
      {rows.map((row) => (
        <Dots
          key={row.label + row.series}
          {...{ row, linked }}
          colour={toneOf(figure, row.series).colour}
          values={y}
          place={(point, scatter) => [
            point.x === null ? across(row) + 3 * scatter : x(point.x),
            y(point.value),
          ]}
        />
      ))}
      {figure.is_curve &&
        names.map((series) => (
          <polyline
            key={series}
            points={rows
              .flatMap((row) => (row.series === series ? `${across(row)},${y(row.estimate ?? 0)}` : []))
              .join(" ")}
            fill="none"
            stroke={toneOf(figure, series).colour}
            pointer-events="none"
          />
        ))}
      {rows.map((row, at) => {
        const [cx, cy] = [across(row), y(row.estimate ?? 0)];
        const isClear = rows
          .slice(0, at)
          .every((one) => Math.abs(y(one.estimate ?? 0) - cy) > 12 || Math.abs(across(one) - cx) > 130);
        const side = cx > width / 2 ? -1 : 1;
        return (
          <g key={row.label + row.series}>
            <Estimate
              {...{ figure, row }}
              x={cx}
              y={cy}
              interval={`M${cx},${y(row.low ?? 0)}V${y(row.high ?? 0)}`}
            />
            {!figure.is_curve && isClear && (
              <text
                x={cx + 8 * side}
                y={cy + 4}
                text-anchor={side > 0 ? "start" : "end"}
                font-size={12}
                pointer-events="none"
              >
                {truncated(row.label, 130, 12)}
              </text>
            )}
          </g>
        );
      })}
    </>
  );
  return { drawn, bottom };
}

/** The same marks serve the page and the exported file. */
export function studyPlot(props: Props): { drawn: ComponentChildren; height: number } {
  const { figure, width } = props;
  const keys = seriesOf(figure).flatMap((series) => {
    const { colour, shape } = toneOf(figure, series);
    return series
      ? { label: series, swatch: <path d={shape} transform="translate(10,6)" fill={colour} /> }
      : [];
  });
  const key = legend(keys, 0, 2, width);
  const { drawn, bottom } = (figure.x_axis ? plane : listed)(props, key.bottom + 2);
  return { drawn: [key.drawn, drawn], height: bottom + AXIS_ROOM };
}
