import { scaleLinear } from "d3-scale";
import type { ComponentChildren } from "preact";
import { answerBands } from "../chart/bands";
import { footHeight, legendOf, MARGIN, Plot, titleOf } from "../chart/Plot";
import type { View } from "../explorer/view";
import { NOT_MEASURED, shortModel } from "../format";
import { Frame, legend, square, tagKeys } from "./parts";
import { plain, truncated, wrapped } from "./text";

const WIDTH = 720;
const PLOT_HEIGHT = 220;
const CARD = { width: 800, height: 420, padding: 32 };
const SWATCHES: Record<string, ComponentChildren> = {
  pooled: [
    <path key="band" class="interval" d="M0,2h16v8h-16z" />,
    <path key="line" class="pooled" d="M0,6h16" />,
  ],
  dot: <circle cx={11} cy={6} r={2.5} fill="var(--muted)" />,
  forced: <path class="forced" d="M0,6h16" />,
  unanswered: <path class="unanswered" d="M9,2h4v8h-4z" />,
};

function Chart({
  view,
  left,
  right,
  top,
  bottom,
}: { view: View } & Record<"left" | "right" | "top" | "bottom", number>) {
  const { trace, reward, range, selected, anchors } = view;
  const x = scaleLinear(range, [left + MARGIN.left, right - MARGIN.right]);
  const y = scaleLinear([0, 1], [bottom - footHeight(trace), top + MARGIN.top]);
  // An anchor has its pin already.
  const isMarked =
    selected !== null && !anchors.includes(selected) && range[0] <= selected && selected < range[1];
  return (
    <>
      <Plot {...{ trace, reward, x, y }} bands={answerBands(trace, reward)} />
      {isMarked && (
        <rect
          x={x(selected)}
          width={x(1) - x(0)}
          y={y(1)}
          height={y(0) - y(1)}
          fill="none"
          stroke="var(--ink)"
          stroke-opacity={0.55}
        />
      )}
    </>
  );
}

export function ChartFigure({ view }: { view: View }) {
  const { trace, reward } = view;
  const keys = legendOf(trace, reward, answerBands(trace, reward)).map(({ tone, label }) => ({
    label,
    swatch: SWATCHES[tone] ?? square(`--${tone}`),
  }));
  if (trace.sentences.some(({ advantage }) => !advantage[reward]))
    keys.push({ label: NOT_MEASURED, swatch: <rect x={2} width={14} height={11} fill="url(#hatch)" /> });
  const marks = legend(keys, MARGIN.left - 5, 27, WIDTH - MARGIN.left);
  const bottom = marks.bottom + PLOT_HEIGHT;
  const tags = legend(tagKeys(trace), MARGIN.left - 5, bottom + 22, WIDTH - MARGIN.left);
  return (
    <Frame width={WIDTH} height={tags.bottom + 2} title={`${titleOf(trace, reward)}: ${trace.title}`}>
      <text x={MARGIN.left} y={17} font-size={15} font-weight={600}>
        {titleOf(trace, reward)}
      </text>
      {marks.drawn}
      <Chart view={view} left={0} right={WIDTH - 6} top={marks.bottom} bottom={bottom} />
      <text x={(WIDTH + MARGIN.left) / 2} y={bottom + 12} text-anchor="middle" fill="var(--muted)">
        sentence
      </text>
      {tags.drawn}
    </Frame>
  );
}

export function CardFigure({ view }: { view: View }) {
  const { trace, reward } = view;
  const { width, height, padding } = CARD;
  const room = width - 2 * padding;
  return (
    <Frame {...{ width, height }} title={trace.title}>
      <text x={padding} y={52} font-size={27} font-weight={600}>
        {truncated(plain(trace.title), room, 28)}
      </text>
      {wrapped(trace.finding[reward] ?? "", room, 19, 2).map((line, row) => (
        <text key={line} x={padding} y={84 + 25 * row} font-size={19}>
          {line}
        </text>
      ))}
      <Chart view={view} left={padding - 4} right={width - padding} top={126} bottom={height - 44} />
      <text x={padding} y={height - 20} font-size={15} fill="var(--muted)">
        {truncated(
          `${titleOf(trace, reward)}, after each sentence · ${shortModel(trace.model)}`,
          room - 100,
          15,
        )}
      </text>
      <text x={width - padding} y={height - 20} font-size={15} font-weight={600} text-anchor="end">
        Anchorscope
      </text>
    </Frame>
  );
}
