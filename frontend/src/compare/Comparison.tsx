import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { anchorsOf } from "../anchors";
import { ValueChart } from "../chart/ValueChart";
import { Failure, OpenLink } from "../controls";
import { Help } from "../explorer/Help";
import { isTyping } from "../explorer/keys";
import { SentenceRow } from "../explorer/list/SentenceRow";
import { ADVANTAGE, importanceBy } from "../explorer/measures";
import { Credit, HEAD_CHARACTERS, HintFact, Origin } from "../explorer/TraceHead";
import { readRange, writeRange } from "../explorer/view";
import { count, hasOwnName, oneLine, shortModel } from "../format";
import { HostContext } from "../host";
import { Hover } from "../hover";
import { Outcome } from "../Outcome";
import type { Document } from "../schema";
import { MathText } from "../text/MathText";
import { useLoaded } from "../useLoaded";
import { type Change, type Values, wholeNumber } from "../useUrlState";
import { VirtualList } from "../VirtualList";
import { alignedRows } from "./rows";
import type { Setting } from "./settings";
import "../styles/explorer.css";
import "../styles/compare.css";

const NAMES = ["a", "b"] as const;

interface Props {
  left: Document;
  right: Document;
  settings: Values<Setting>;
  change: Change<Setting>;
  /** Whether it may link to a trace's newest results, and not only to the revision that it shows. */
  isLive?: boolean;
  actions?: ComponentChildren;
  notice?: ComponentChildren;
}

export function Comparison({ left, right, settings, change, isLive, actions, notice }: Props) {
  const host = useContext(HostContext);
  const { value: pairs, failure } = useLoaded(`${left.id} ${right.id}`, () => host.pairs(left, right));
  const sides = useMemo(() => {
    const measured = [left, right].map((trace) => {
      const reward = trace.rewards[0] ?? "";
      return { trace, reward, importance: importanceBy(ADVANTAGE, trace, reward), hover: new Hover() };
    });
    // One scale, so that bars can be compared across the page.
    const fullScale = Math.max(...measured.map(({ importance }) => importance.fullScale));
    return measured.map((side, place) => ({
      ...side,
      name: NAMES[place] ?? "a",
      importance: { ...side.importance, fullScale },
    }));
  }, [left, right]);
  const rows = useMemo(
    () => alignedRows(pairs ?? [], left.sentences.length, right.sentences.length),
    [pairs, left, right],
  );

  const opening = sides.flatMap(({ trace, reward, name }) =>
    anchorsOf(trace, reward).map((anchor) => `${name}${anchor}`),
  )[0];
  const chosen = settings.s || opening || "";
  const sentence = wholeNumber(chosen.slice(1), 0, Infinity);
  const selected =
    sentence === undefined
      ? -1
      : rows.findIndex((row) => row.sentences[chosen[0] === "b" ? 1 : 0] === sentence);
  const keys = useMemo(
    () =>
      [...rows.keys()].filter(
        (row) => settings.only !== "pairs" || rows[row]?.similarity || row === selected,
      ),
    [rows, settings.only, selected],
  );
  const [isHelping, setHelping] = useState(false);
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => event.key === "?" && !isTyping(event) && setHelping(true);
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  const selectRow = (row: number, how: "push" | "replace") => {
    const [a, b] = rows[row]?.sentences ?? [];
    change({ s: a === undefined ? `b${b}` : `a${a}` }, how);
  };
  const isOneProblem = oneLine(left.question) === oneLine(right.question);

  return (
    <>
      <header class="trace-head head-line">
        <h1 class="clamped">
          <MathText text={isOneProblem ? left.title : `${left.title} and ${right.title}`} />
        </h1>
        <p class="question clamped">
          {isOneProblem && hasOwnName(left.title, oneLine(left.question)) && (
            <MathText text={oneLine(left.question, HEAD_CHARACTERS)} />
          )}
        </p>
        <div class="actions">{actions}</div>
      </header>
      {notice}
      <Failure>{failure && `Sentences could not be paired. ${failure}`}</Failure>
      <div class="sides">
        {sides.map(({ trace, reward, name, hover }, place) => (
          <section key={name} aria-label={place ? "Second trace" : "First trace"}>
            <p class="facts">
              <strong>{shortModel(trace.model)}</strong>
              <HintFact trace={trace} />
              <Origin trace={trace} />
              <Outcome answer={trace.answer} outcome={trace.outcome} />
              <OpenLink
                address={host.address([isLive ? { id: trace.id } : trace], {
                  s: String(rows[selected]?.sentences[place] ?? ""),
                })}
              />
            </p>
            <p class="finding">{trace.finding[reward]}</p>
            <ValueChart
              {...{ trace, reward, hover }}
              range={readRange(settings[`zoom${name}`], trace.sentences.length)}
              selected={rows[selected]?.sentences[place] ?? null}
              onSelect={(index) => change({ s: `${name}${index}` })}
              onZoom={(range) => change({ [`zoom${name}`]: writeRange(range, trace.sentences.length) })}
            />
          </section>
        ))}
      </div>
      <section
        class={`sentences aligned ${[left, right].some((trace) => trace.sentences[0]?.tags[0]) ? "tagged" : ""}`}
        aria-label="Sentences"
      >
        <div class="toolbar">
          <span class="muted" role="status">
            {pairs
              ? `${count(pairs.length, "pair")} of similar sentences, each marked with its cosine. Bars are advantages, in points.`
              : !failure && "Pairing similar sentences…"}
          </span>
          <label class="check">
            <input
              type="checkbox"
              checked={settings.only === "pairs"}
              onChange={() => change({ only: settings.only ? "" : "pairs" })}
            />
            Only pairs
          </label>
        </div>
        {pairs && keys.length === 0 && (
          <p class="empty">No sentences are alike. Untick “Only pairs” to read both.</p>
        )}
        {keys.length > 0 && (
          <VirtualList
            label="Sentences of both traces"
            keys={keys}
            selected={selected < 0 ? null : selected}
            onSelect={selectRow}
            onHover={(row) => {
              for (const [place, { hover }] of sides.entries())
                hover.set(rows[row ?? -1]?.sentences[place] ?? null);
            }}
            attributes={(row) => ({
              class: "aligned-row",
              "data-paired": rows[row]?.similarity !== undefined,
            })}
          >
            {(row) => {
              const [a, b] = sides.map(({ trace, name, ...side }, place) => {
                const index = rows[row]?.sentences[place] ?? -1;
                const sentence = trace.sentences[index];
                return sentence ? (
                  <SentenceRow key={name} {...side} {...{ index, sentence }} />
                ) : (
                  <span key={name} />
                );
              });
              return (
                <>
                  {a}
                  <span class="likeness">{rows[row]?.similarity?.toFixed(2)}</span>
                  {b}
                </>
              );
            }}
          </VirtualList>
        )}
      </section>
      <footer class="trace-foot">
        <Credit trace={left} />
        {left.credit?.text !== right.credit?.text && <Credit trace={right} />}
      </footer>
      {isHelping && (
        <Help
          shortcuts={[{ keys: ["↓", "↑"], does: "Next and previous row, in the list" }]}
          onClose={() => setHelping(false)}
        />
      )}
    </>
  );
}
