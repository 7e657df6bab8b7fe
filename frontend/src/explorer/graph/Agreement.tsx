import { scaleLinear, scaleLog } from "d3-scale";
import { line } from "d3-shape";
import { useMemo, useState } from "preact/hooks";
import { Pending } from "../../controls";
import { oneLine, signed } from "../../format";
import { readable } from "../../steps";
import { useLoaded } from "../../useLoaded";
import { importanceBy, ranked } from "../measures";
import type { View } from "../view";
import { type Strength, triangle } from "./cells";
import { type Pairs, rankCorrelation, ranks } from "./correlation";
import { type LinkKind, QUESTION } from "./links";

/** One measure for each method, by its short name. */
const COLUMNS = new Map([
  ["advantage", "Advan­tage"],
  ["counterfactual", "Counter­factual"],
  ["forced", "Forced"],
  ["published_forced", "Forced (source)"],
  ["receiver_score", "Receiver"],
  ["suppression_influence", "Suppres­sion"],
  ["link_influence", "Links"],
]);
const FIRST_ROWS = 8;
const MOST_PAIRS = 100_000;
const NOTHING = "–";

const written = (found: { rho: number } | null) => (found ? signed(found.rho, 2) : NOTHING);

export function Agreement({ view, nodes }: { view: View; nodes: readonly number[] }) {
  const matrices = useMemo(() => view.linkKinds.filter((kind) => kind.matrix), [view.linkKinds]);
  return (
    <div class="agreement">
      <SentenceRanks view={view} nodes={nodes} />
      {matrices.length > 1 && <LinkAgreement view={view} kinds={matrices} />}
      {matrices.length > 0 && <h3>Reach: mean link strength by distance</h3>}
      <div class="reaches">
        {matrices.map((kind) => (
          <Reach key={kind.key} kind={kind} />
        ))}
      </div>
    </div>
  );
}

function SentenceRanks({ view, nodes }: { view: View; nodes: readonly number[] }) {
  const { trace, reward, measures, importance, selected } = view;
  const [rowCount, setRowCount] = useState(FIRST_ROWS);
  const columns = useMemo(
    () =>
      measures.flatMap((measure) => {
        const sizes = importanceBy(measure, trace, reward).sizes.map((size) => size ?? Number.NaN);
        const places = ranks(sizes.map((size) => (Number.isNaN(size) ? Infinity : -size)));
        const measured = sizes.filter((size) => !Number.isNaN(size)).length;
        return COLUMNS.has(measure.key) && measured > 0 ? [{ measure, sizes, places, measured }] : [];
      }),
    [measures, trace, reward],
  );
  const order = ranked(
    nodes.filter((node) => node !== QUESTION),
    importance,
  );
  const rows = [...new Set([...order.slice(0, rowCount), ...(selected === null ? [] : [selected])])];
  const against = (sizes: number[]) =>
    rankCorrelation([sizes.map((size, at) => [size, importance.sizes[at] ?? Number.NaN])]);

  return (
    <>
      <table>
        <caption>Each sentence's rank under each method</caption>
        <thead>
          <tr>
            <th scope="col">Sentence</th>
            {columns.map(({ measure }) => (
              <th key={measure.key} scope="col">
                <button
                  type="button"
                  title={`Rank by this. ${measure.explanation}`}
                  aria-pressed={measure.key === importance.measure.key}
                  onClick={() => view.change({ rank: measure.key })}
                >
                  {COLUMNS.get(measure.key)}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((node) => (
            <tr
              key={node}
              class={node === selected ? "chosen" : ""}
              onPointerEnter={() => view.hover.set(node)}
              onPointerLeave={() => view.hover.set(null)}
            >
              <th scope="row">
                <button type="button" onClick={() => view.select(node)}>
                  <span class="number">{node}</span>{" "}
                  {oneLine(trace.sentences[node]?.label ?? readable(trace.sentences[node]) ?? "", 100)}
                </button>
              </th>
              {columns.map(({ measure, sizes, places, measured }) => {
                const place = Number.isNaN(sizes[node]) ? undefined : places[node];
                return (
                  <td
                    key={measure.key}
                    style={{ "--share": `${place ? 36 * (1 - (place - 1) / measured) ** 6 : 0}%` }}
                  >
                    {place ? Math.round(place) : NOTHING}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
        <tfoot>
          <tr>
            <th scope="row">ρ with {importance.measure.name.toLowerCase()}</th>
            {columns.map(({ measure, sizes }) => (
              <td key={measure.key}>
                {measure.key === importance.measure.key ? "" : written(against(sizes))}
              </td>
            ))}
          </tr>
        </tfoot>
      </table>
      <p class="hint">
        Below the anchors, ranks by advantage are mostly noise. Chance alone gives ρ within ±
        {Math.min(1, 1.645 / Math.sqrt(trace.sentences.length - 1)).toFixed(2)} or wider.{" "}
        {rowCount < order.length && (
          <button type="button" class="link" onClick={() => setRowCount(rowCount * 4)}>
            More rows
          </button>
        )}
      </p>
    </>
  );
}

/** For each distance, every pair of sentences that far apart; on a long trace, an even sample of them. */
function pairsByDistance(size: number, a: Strength, b: Strength): Pairs[] {
  const stride = Math.ceil((size * size) / 2 / MOST_PAIRS);
  return Array.from({ length: size - 1 }, (_, gap) => {
    const pairs: Pairs = [];
    for (let source = gap % stride; source + gap + 1 < size; source += stride)
      pairs.push([a(source, source + gap + 1), b(source, source + gap + 1)]);
    return pairs;
  });
}

function LinkAgreement({ view, kinds }: { view: View; kinds: LinkKind[] }) {
  const { value: rows, failure } = useLoaded(kinds.map((kind) => kind.matrix).join(), async () => {
    const loaded = await Promise.all(
      kinds.map(async (kind) => ({ kind, strength: triangle(await view.source.array(kind.matrix ?? "")) })),
    );
    return loaded.flatMap((a, place) =>
      loaded.slice(place + 1).map((b) => {
        const groups = pairsByDistance(view.trace.sentences.length, a.strength, b.strength);
        return {
          name: `${a.kind.name} and ${b.kind.name.toLowerCase()}`,
          all: rankCorrelation([groups.flat()]),
          within: rankCorrelation(groups),
        };
      }),
    );
  });
  if (!rows) return <Pending failure={failure} />;
  return (
    <table class="link-agreement">
      <caption>Rank correlation between link sources</caption>
      <thead>
        <tr>
          <th scope="col">Sources</th>
          <th scope="col">All pairs</th>
          <th scope="col" title="Near sentences are linked under every source. This takes that out.">
            At equal distance
          </th>
          <th scope="col">Pairs</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, all, within }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td>{written(all)}</td>
            <td>{written(within)}</td>
            <td>{all?.n.toLocaleString("en") ?? NOTHING}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Reach({ kind: { name, reach, format } }: { kind: LinkKind }) {
  const known = reach.filter((mean) => mean !== null);
  if (known.length < 2) return null;
  const x = scaleLog([1, reach.length], [4, 124]);
  const y = scaleLinear([Math.min(0, ...known), Math.max(0, ...known)], [44, 4]);
  const curve = line<number | null>()
    .defined((mean) => mean !== null)
    .x((_, at) => x(at + 1))
    .y((mean) => y(mean ?? 0));
  return (
    <figure>
      <svg width="132" height="62" role="img" aria-label={`${name} links by distance`}>
        <g class="axis">
          <line x1="4" x2="124" y1={y(0)} y2={y(0)} />
          {[1, 4, 16, 64].map(
            (distance) =>
              distance <= reach.length && (
                <text key={distance} x={x(distance)} y="59" text-anchor="middle">
                  {distance}
                </text>
              ),
          )}
        </g>
        <path class="pooled" d={curve(reach) ?? ""} />
      </svg>
      <figcaption>
        {name}: {format(known[0] ?? 0)} at 1
      </figcaption>
    </figure>
  );
}
