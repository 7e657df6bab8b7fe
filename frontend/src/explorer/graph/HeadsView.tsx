import { useMemo } from "preact/hooks";
import { Failure, Pending, Select } from "../../controls";
import { count, NOT_MEASURED, smallPercent } from "../../format";
import type { Heads } from "../../schema";
import { disc } from "../../shapes";
import { useLoaded } from "../../useLoaded";
import { wholeNumber } from "../../useUrlState";
import { ActionLink } from "../ActionLink";
import type { View } from "../view";
import { Canvas, type Mark } from "./Canvas";
import type { Strength } from "./cells";
import { QUESTION } from "./links";
import { MATRIX_MARGIN, Matrix } from "./Matrix";

const MAP = { left: 44, height: 108 };
const BARS_HEIGHT = 40;
// Every head attends to its neighbours, which would wash out the columns that make a receiver.
const VERTICAL_GAP = 4;

interface Props {
  view: View;
  heads: Heads;
  nodes: readonly number[];
  width: number;
  height: number;
}

export function HeadsView({ view, heads, nodes, width, height }: Props) {
  const { source, settings, change } = view;
  const [askedLayer = "", askedHead = ""] = settings.head.split(".");
  const layer = wholeNumber(askedLayer, 0, heads.layers - 1) ?? heads.receivers[0]?.[0] ?? 0;
  const head = wholeNumber(askedHead, 0, heads.heads - 1) ?? heads.receivers[0]?.[1] ?? 0;
  const choose = (toLayer: number | string, toHead: number | string) =>
    change({ head: `${toLayer}.${toHead}` });
  const { value: kurtosis, failure } = useLoaded(heads.kurtosis, () => source.array(heads.kurtosis));
  const own = kurtosis?.[layer * heads.heads + head];
  const rank = heads.receivers.findIndex(([l, h]) => l === layer && h === head);
  const numbered = (size: number, noun: string) =>
    Array.from({ length: size }, (_, at) => [String(at), `${noun} ${at}`] as const);

  return (
    <div class="heads">
      <Ranking view={view} heads={heads} />
      <Failure>{failure}</Failure>
      {kurtosis && <KurtosisMap {...{ heads, kurtosis, layer, head, width }} onChoose={choose} />}
      <div class="toolbar minor">
        <Select
          label="Layer"
          value={String(layer)}
          options={numbered(heads.layers, "Layer")}
          onChange={(to) => choose(to, head)}
        />
        <Select
          label="Head"
          value={String(head)}
          options={numbered(heads.heads, "Head")}
          onChange={(to) => choose(layer, to)}
        />
        <span>
          {own !== undefined && `Kurtosis ${Number.isNaN(own) ? NOT_MEASURED : own.toFixed(1)}`}
          {rank >= 0 && `; receiver head ${rank + 1}`}
          {heads.cell > 1 && `; ${heads.cell} sentences to a cell`}
        </span>
      </div>
      <OneHead
        {...{ view, heads, layer, head, nodes, width }}
        height={Math.max(240, height - MAP.height - 84)}
      />
    </div>
  );
}

function Ranking({ view: { trace, source }, heads }: { view: View; heads: Heads }) {
  const { editor } = source;
  const model = trace.provenance.attention?.model ?? trace.model;
  const { value: now } = useLoaded(`${model} ${heads.traces} ${!editor}`, async () =>
    editor?.headRanking(model),
  );
  const basis =
    heads.traces === 1 && trace.sentences.length >= 8
      ? "this trace alone"
      : `${count(heads.traces, "trace")} of this model`;
  return (
    <p class="hint">
      {heads.traces === 0
        ? "Ranking heads takes a trace of 8 sentences or more. "
        : `Shade is kurtosis; dots are the receiver heads, from ${basis}. `}
      {editor && now && now.traces > heads.traces && (
        <ActionLink action={editor.rankHeadsAgain}>{`Rank over all ${now.traces}`}</ActionLink>
      )}
    </p>
  );
}

interface MapProps {
  heads: Heads;
  kurtosis: Float32Array;
  layer: number;
  head: number;
  width: number;
  onChoose: (layer: number, head: number) => void;
}

function KurtosisMap({ heads, kurtosis, layer, head, width, onChoose }: MapProps) {
  const size = { width: width - MAP.left - MATRIX_MARGIN.right, height: MAP.height };
  const [across, down] = [size.width / heads.layers, size.height / heads.heads];
  const box = (l: number, h: number) =>
    `M${l * across},${h * down}h${across - 0.7}v${down - 0.7}h${0.7 - across}z`;
  const marks = useMemo(() => {
    const known = kurtosis.filter((value) => !Number.isNaN(value)).sort();
    const [low = 0, high = 1] = [known[0], known.at(-1)];
    const cells = [...kurtosis].map((value, at): Mark => {
      const d = box(Math.floor(at / heads.heads), at % heads.heads);
      return Number.isNaN(value)
        ? { d, fill: "--rule" }
        : { d, fill: "--rise", opacity: 0.05 + (0.85 * (value - low)) / (high - low || 1) };
    });
    const dots = heads.receivers.map(([l, h]) => ({
      d: disc({ x: (l + 0.5) * across - 0.3, y: (h + 0.5) * down - 0.3 }, 2),
      fill: "--paper",
      stroke: "--ink",
      width: 0.8,
    }));
    return [...cells, ...dots, { d: box(layer, head), stroke: "--ink", width: 1.6 }];
  }, [kurtosis, heads, layer, head, width]);
  return (
    <div
      class="kurtosis-map"
      style={{ marginLeft: `${MAP.left}px`, width: `${size.width}px` }}
      onPointerUp={({ offsetX, offsetY }) =>
        onChoose(Math.floor(offsetX / across), Math.floor(offsetY / down))
      }
    >
      <Canvas marks={marks} {...size} />
      <span class="map-heads">heads</span>
      <p>
        <span>layer 0</span>
        <span>{heads.layers - 1}</span>
      </p>
    </div>
  );
}

function OneHead({
  view,
  heads,
  layer,
  head,
  nodes: withQuestion,
  width,
  height,
}: Props & { layer: number; head: number }) {
  const names = [heads.vertical[layer] ?? "", heads.matrices[layer] ?? ""];
  const { value, failure } = useLoaded(names.join(), () => Promise.all(names.map(view.source.array)));
  const [vertical, matrices] = value ?? [];
  const nodes = useMemo(() => withQuestion.filter((node) => node !== QUESTION), [withQuestion]);
  const strength = useMemo((): Strength | undefined => {
    const offset = matrices && (head * matrices.length) / heads.heads;
    if (offset === undefined) return undefined;
    return (source, target) => {
      const row = Math.floor(target / heads.cell);
      return matrices?.[offset + (row * (row + 1)) / 2 + Math.floor(source / heads.cell)] ?? Number.NaN;
    };
  }, [matrices, head, heads]);
  if (!vertical || !strength) return <Pending failure={failure} />;

  const { left, right, top, bottom } = MATRIX_MARGIN;
  const side = Math.min(width - left - right, height - BARS_HEIGHT - top - bottom);
  const scores = nodes.map((node) => vertical[head * view.trace.sentences.length + node] || 0);
  const [highest, step] = [Math.max(...scores), side / nodes.length];
  const bars = scores.map(
    (score, place) =>
      `M${place * step},${BARS_HEIGHT}v${(-BARS_HEIGHT * score) / (highest || 1)}h${Math.max(1, step * 0.8)}V${BARS_HEIGHT}z`,
  );
  return (
    <>
      <div class="vertical-scores" style={{ marginLeft: `${left}px` }}>
        <svg width={side} height={BARS_HEIGHT} role="img" aria-label="Vertical scores">
          <path d={bars.join("")} />
        </svg>
        <span>
          {highest > 0
            ? `Vertical scores, up to ${smallPercent(highest)} at sentence ${nodes[scores.indexOf(highest)]}`
            : "No vertical scores"}
        </span>
      </div>
      <div class="head-matrix" style={{ height: `${side + top + bottom}px` }}>
        <Matrix
          {...{ view, nodes, strength, width }}
          height={height - BARS_HEIGHT}
          threshold={0}
          scaleFrom={VERTICAL_GAP}
          format={smallPercent}
        />
      </div>
    </>
  );
}
