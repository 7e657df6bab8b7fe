import { scaleLinear } from "d3-scale";
import { line } from "d3-shape";
import { NOT_MEASURED, smallPercent } from "../../format";
import { useHovered } from "../../hover";
import { howToRun } from "../advice";
import type { View } from "../view";

const SERIES = [
  { key: "question", name: "the question", colour: "var(--rise)", dashes: undefined },
  { key: "plan", name: "the current plan", colour: "var(--fall)", dashes: "5 3" },
] as const;
const [LEFT, TOP, BOTTOM] = [40, 10, 34];
const TEXT_ROOM = 84;
const MOST_DOTS = 60;

/** The share of attention on the question and on the current plan, along the trace. */
export function Drift({ view, width, height: room }: { view: View; width: number; height: number }) {
  const { trace, range, selected, hover } = view;
  const hovered = useHovered(hover);
  if (!trace.sentences[0]?.focus)
    return (
      <p class="empty">
        This view follows attention along the trace. {howToRun(view.source, "“Receiver heads”")}
      </p>
    );

  const shown = [...trace.sentences.keys()].slice(...range);
  const share = (index: number, key: "question" | "plan") => trace.sentences[index]?.focus?.[key] ?? null;
  const height = Math.max(140, Math.min(340, room - TEXT_ROOM));
  const most = Math.max(0.01, ...shown.flatMap((index) => SERIES.map(({ key }) => share(index, key) ?? 0)));
  const x = scaleLinear([range[0] - 0.5, range[1] - 0.5], [LEFT, width - 8]);
  const y = scaleLinear([0, most], [height - BOTTOM, TOP]).nice(4);
  const pointedAt = (event: MouseEvent) =>
    Math.max(range[0], Math.min(range[1] - 1, Math.round(x.invert(event.offsetX))));
  const read = hovered ?? selected;
  const plan = read === null ? null : (trace.sentences[read]?.focus?.plan_sentence ?? null);

  return (
    <div class="drift">
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the arrow keys choose a sentence in every view. */}
      <svg
        {...{ width, height }}
        role="img"
        aria-label="Attention on the question and on the current plan, by sentence"
        onPointerMove={(event) => hover.set(pointedAt(event))}
        onPointerLeave={() => hover.set(null)}
        onClick={(event) => view.select(pointedAt(event))}
      >
        <g class="axis">
          {y.ticks(4).map((tick) => (
            <g key={tick} transform={`translate(0,${y(tick)})`}>
              <line x1={LEFT} x2={width - 8} />
              <text x={LEFT - 6} y={4} text-anchor="end">
                {Number((tick * 100).toPrecision(3))}%
              </text>
            </g>
          ))}
          {x
            .ticks(Math.min(8, width / 60))
            .filter(Number.isInteger)
            .map((tick) => (
              <text key={tick} x={x(tick)} y={height - BOTTOM + 15} text-anchor="middle">
                {tick}
              </text>
            ))}
          <text x={(LEFT + width) / 2} y={height - 3} text-anchor="middle">
            Sentence
          </text>
        </g>
        {read !== null && shown.includes(read) && (
          <line x1={x(read)} x2={x(read)} y1={TOP} y2={height - BOTTOM} stroke="var(--muted)" />
        )}
        {SERIES.map(({ key, colour, dashes }) => {
          const path = line<number>(x, (index) => y(share(index, key) ?? 0)).defined(
            (index) => share(index, key) !== null,
          );
          return (
            <g key={key} fill={colour}>
              <path
                d={path(shown) ?? ""}
                fill="none"
                stroke={colour}
                stroke-width={1.6}
                stroke-dasharray={dashes}
              />
              {shown.length <= MOST_DOTS &&
                shown.map((index) => {
                  const value = share(index, key);
                  return value !== null && <circle key={index} cx={x(index)} cy={y(value)} r={2.5} />;
                })}
            </g>
          );
        })}
      </svg>
      {SERIES.map(({ key, name, colour, dashes }) => {
        const value = read === null ? null : share(read, key);
        return (
          <p key={key}>
            <svg width={22} height={8} aria-hidden="true">
              <path d="M0,4H22" stroke={colour} stroke-width={1.6} stroke-dasharray={dashes} />
            </svg>{" "}
            On {name}
            {key === "plan" && plan !== null && `, sentence ${plan}`}
            {read !== null && (
              <>
                :{" "}
                <strong>
                  {value !== null ? smallPercent(value) : key === "plan" ? "none yet" : NOT_MEASURED}
                </strong>
              </>
            )}
          </p>
        );
      })}
      <p class="note">
        The share of each sentence's attention, over all heads{trace.anchoring && ", before steering"}.
        {!trace.sentences[0].step && " The current plan is the last sentence that is tagged as one."}
      </p>
    </div>
  );
}
