import type { ScaleLinear } from "d3-scale";
import { area, line } from "d3-shape";
import { anchorsOf } from "../anchors";
import { capitalised, percent, points } from "../format";
import { unansweredIn } from "../rollouts";
import type { Document, Estimate } from "../schema";
import { disc } from "../shapes";
import { tagColour } from "../tags";
import type { Band } from "./bands";

type Scale = ScaleLinear<number, number>;
export const MARGIN = { top: 20, right: 6, left: 38 };
const STRIP = { gap: 3, height: 6 };
const PIN_WIDTH = { number: 38, words: 120 };

interface Props {
  trace: Document;
  reward: string;
  bands: Band[];
  /** From the first sentence shown to just past the last. */
  x: Scale;
  y: Scale;
}

/** The room that the strips and the axis take below the plot. */
export function footHeight(trace: Document): number {
  const strips = Number(hasUnanswered(trace)) + Number(trace.sentences.some(({ tags }) => tags.length > 0));
  return 18 + strips * (STRIP.gap + STRIP.height);
}

export function titleOf(trace: Document, reward: string): string {
  return capitalised((trace.chance_of[reward] ?? "nothing was measured").replace(/^the /, ""));
}

export function legendOf(trace: Document, reward: string, bands: Band[]): { tone: string; label: string }[] {
  return [
    ...bands,
    { tone: "pooled", label: "pooled, with 90% interval" },
    { tone: "dot", label: "observed" },
    ...(trace.cuts.some((cut) => cut.forced?.value[reward])
      ? [{ tone: "forced", label: "if made to answer" }]
      : []),
    ...(hasUnanswered(trace) ? [{ tone: "unanswered", label: "no answer" }] : []),
  ];
}

function hasUnanswered(trace: Document): boolean {
  return trace.cuts.some(unansweredIn);
}

export function Plot({ trace, reward, bands, x, y }: Props) {
  const [first = 0, end = 0] = x.domain();
  const cuts = trace.cuts.slice(first, end + 1);
  const sentences = trace.sentences.slice(first, end);
  const at = (place: number) => x(first + place);
  const step = x(1) - x(0);
  const radius = Math.max(0.8, Math.min(3, step / 4.5));
  const values = cuts.map((cut) => cut.value[reward] ?? null);

  const band = area<[number, number] | null>()
    .digits(1)
    .defined(Boolean)
    .x((_, place) => at(place))
    .y0((span) => y(span?.[0] ?? 0))
    .y1((span) => y(span?.[1] ?? 0));
  const curve = line<Estimate | null>()
    .digits(1)
    .defined(Boolean)
    .x((_, place) => at(place))
    .y((value) => y(value?.estimate ?? 0));
  const dots = cuts.map((cut, place) => {
    const observed = cut.observed[reward];
    return observed?.trials ? disc({ x: at(place), y: y(observed.successes / observed.trials) }, radius) : "";
  });
  const gaps = runs(sentences, (sentence) => !sentence.advantage[reward]).filter((run) => run.value);

  const unansweredBase = y(0) + STRIP.gap + STRIP.height;
  const unanswered = cuts.map((cut, place) => {
    const missing = unansweredIn(cut);
    const height = Math.max(1, (missing / cut.rollouts) * STRIP.height);
    return missing ? `M${at(place) - radius},${unansweredBase}v${-height}h${2 * radius}v${height}z` : "";
  });
  const tagTop = (hasUnanswered(trace) ? unansweredBase : y(0)) + STRIP.gap;
  const ticks = x
    .ticks(Math.min(sentences.length, (x(end) - x(first)) / 64))
    .filter((tick) => Number.isInteger(tick) && tick < end);

  return (
    <g>
      <pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <line class="hatch" y2="7" />
      </pattern>
      {gaps.map(({ start, length }) => (
        <g key={start} class="unmeasured" data-from={first + start} data-to={first + start + length}>
          <rect fill="url(#hatch)" x={at(start)} width={step * length} y={y(1)} height={y(0) - y(1)} />
          {step * length > 110 && (
            <text x={at(start + length / 2)} y={y(0.5) - 6} text-anchor="middle">
              not measured
            </text>
          )}
        </g>
      ))}
      {bands.map(({ tone, spans }) => (
        <path
          key={tone}
          class={`band ${tone}`}
          style={{ fill: `var(--${tone})` }}
          d={band(spans.slice(first, end + 1)) ?? ""}
        />
      ))}
      {[0, 0.5, 1].map((share) => (
        <g key={share} class="axis">
          <line x1={x(first)} x2={x(end)} y1={y(share)} y2={y(share)} />
          <text x={x(first) - 7} y={y(share)} dy="0.32em" text-anchor="end">
            {percent(share)}
          </text>
        </g>
      ))}
      <path class="interval" d={band(values.map((value) => value && [value.low, value.high])) ?? ""} />
      <path class="forced" d={curve(cuts.map((cut) => cut.forced?.value[reward] ?? null)) ?? ""} />
      <path class="dots" d={dots.join("")} />
      <path class="pooled" d={curve(values) ?? ""} />
      <path class="unanswered" d={unanswered.join("")} />
      <TagStrip runs={runs(sentences, ({ tags }) => tags[0])} at={at} top={tagTop} />
      <g class="axis">
        {ticks.map((tick) => (
          <text key={tick} x={x(tick + 0.5)} y={y(0) + footHeight(trace) - 4} text-anchor="middle">
            {tick}
          </text>
        ))}
      </g>
      <Pins trace={trace} reward={reward} x={x} y={y} />
    </g>
  );
}

interface Run<Value> {
  value: Value;
  start: number;
  length: number;
}

function runs<Item, Value>(items: Item[], of: (item: Item) => Value): Run<Value>[] {
  const found: Run<Value>[] = [];
  items.map(of).forEach((value, start) => {
    const last = found.at(-1);
    if (last && last.value === value) last.length += 1;
    else found.push({ value, start, length: 1 });
  });
  return found;
}

function TagStrip({
  runs,
  at,
  top,
}: {
  runs: Run<string | undefined>[];
  at: (place: number) => number;
  top: number;
}) {
  const paths = new Map<string, string>();
  for (const { value, start, length } of runs) {
    const shape = `M${at(start)},${top}H${at(start + length)}v${STRIP.height}H${at(start)}z`;
    if (value) paths.set(tagColour(value), (paths.get(tagColour(value)) ?? "") + shape);
  }
  return (
    <g class="tag-strip">
      {[...paths].map(([colour, shape]) => (
        <path key={colour} d={shape} style={{ fill: `var(${colour})` }} />
      ))}
    </g>
  );
}

/** Every anchor has a pin. Pins too close for a label each share one, which says as much as fits. */
function Pins({ trace, reward, x, y }: Omit<Props, "bands">) {
  const [first = 0, end = 0] = x.domain();
  const anchors = anchorsOf(trace, reward)
    .filter((index) => first <= index && index < end)
    .sort((a, b) => a - b);
  let unnamed: number[] = [];
  return (
    <g>
      {anchors.map((index, place) => {
        const change = trace.sentences[index]?.advantage[reward]?.estimate ?? 0;
        const centre = x(index + 0.5);
        const room = x((anchors[place + 1] ?? end - 0.5) + 0.5) - centre;
        const named = [...unnamed, index];
        // A cramped label at either end of the row goes to the left, if there is room there.
        const behind = centre - x((anchors[place - 1] ?? -Infinity) + 0.5);
        const isFlipped =
          place === anchors.length - 1
            ? room <= PIN_WIDTH.number && !(behind < 2 * PIN_WIDTH.words)
            : place === 0 && room <= PIN_WIDTH.words && centre - x(first) > PIN_WIDTH.words;
        const fits = isFlipped || room > PIN_WIDTH.number * named.length;
        unnamed = fits || room > PIN_WIDTH.number ? [] : named;
        const reached = trace.cuts[index + 1]?.value[reward]?.estimate ?? 0;
        return (
          <g key={index} class={`pin ${change > 0 ? "rise" : "fall"}`} data-anchor={index}>
            <line x1={centre} x2={centre} y1={y(1) - 5} y2={y(reached - change / 2)} />
            <path d={`M${centre},${y(1) - 10}${change > 0 ? "m0,-4l5,8h-10z" : "m0,4l5,-8h-10z"}`} />
            <text x={centre + (isFlipped ? -12 : 8)} y={y(1) - 6} text-anchor={isFlipped ? "end" : "start"}>
              {fits && named.join(", ")}
              {named.length === 1 && (isFlipped || room > PIN_WIDTH.words) && (
                <tspan dx="6">{points(change)} points</tspan>
              )}
            </text>
          </g>
        );
      })}
    </g>
  );
}
