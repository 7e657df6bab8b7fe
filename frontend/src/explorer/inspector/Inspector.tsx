import { useLayoutEffect, useRef } from "preact/hooks";
import { isBehaviour } from "../../anchors";
import { NOT_MEASURED, percent } from "../../format";
import type { Cut, Document } from "../../schema";
import { stepName } from "../../steps";
import { ActionLink } from "../ActionLink";
import { howToRun } from "../advice";
import { ranked } from "../measures";
import type { View } from "../view";
import { Alternatives } from "./Alternatives";
import { LinkLists, SentenceButton } from "./LinkLists";
import { MeasureList } from "./MeasureList";
import { Resilience } from "./Resilience";
import { TagLabel } from "./TagLabel";
import { WhatIfs } from "./WhatIfs";
import "../../styles/inspector.css";

export function Inspector({ view }: { view: View }) {
  const { selected } = view;
  const pane = useRef<HTMLElement>(null);
  useLayoutEffect(() => pane.current?.scrollTo(0, 0), [selected]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls.
    <section class="inspector" aria-label="Inspector" ref={pane} tabIndex={0}>
      {selected === null ? <Overview view={view} /> : <AboutSentence view={view} index={selected} />}
    </section>
  );
}

function Overview({ view }: { view: View }) {
  const { trace, importance, reward } = view;
  const { measure } = importance;
  const largest = ranked([...trace.sentences.keys()], importance).slice(0, 5);
  return (
    <>
      <h2>{trace.sentences.some(({ verdict }) => verdict[reward]) ? "No anchor" : "Not measured"}</h2>
      <p class="muted">
        Choose a sentence in the list, the chart or the graph to see its measures.{" "}
        {reward &&
          !trace.provenance.resampling &&
          view.source.editor &&
          howToRun(view.source, "“Resampling”")}
      </p>
      {largest.some((index) => importance.sizes[index]) && (
        <h3>Largest by {measure.name.toLowerCase()}, none an anchor</h3>
      )}
      {largest.map((index) => {
        const sentence = trace.sentences[index];
        const measured = sentence && measure.of(sentence, reward);
        return (
          measured && (
            <SentenceButton
              key={index}
              view={view}
              node={index}
              amount={measure.format(measured.estimate) + measure.suffix}
            />
          )
        );
      })}
    </>
  );
}

function AboutSentence({ view, index }: { view: View; index: number }) {
  const { trace, reward } = view;
  const [sentence, before, after] = [trace.sentences[index], trace.cuts[index], trace.cuts[index + 1]];
  if (!sentence || !before || !after) return null;
  const isPublished = ({ key }: { key: string }) => key.startsWith("published");
  const isMain = ({ key }: { key: string }) =>
    ["advantage", "judge", "critic", "counterfactual", "forced"].includes(key) ||
    (key === "resilience" && Boolean(sentence.resilience));
  const published = view.measures.filter(isPublished);
  return (
    <>
      <header>
        <h2>Sentence {index}</h2>
        {sentence.step && <span class="muted">{stepName(sentence.step)}</span>}
        <TagLabel key={index} index={index} sentence={sentence} editor={view.source.editor} />
      </header>
      <p class="verdict-words" aria-live="polite">
        {inWords(trace, index, reward)}
      </p>
      <p class="muted">
        Before: {tally(before, reward)}. After: {tally(after, reward)}.{" "}
        <MeasureMore key={index} view={view} index={index} />
      </p>
      <WhatIfs key={`edits ${index}`} view={view} index={index} />
      <MeasureList measures={view.measures.filter(isMain)} sentence={sentence} reward={reward} />
      <Resilience key={`resilience ${index}`} view={view} index={index} />
      <Alternatives key={index} view={view} index={index} />
      <LinkLists view={view} index={index} />
      <h3>More measures</h3>
      <MeasureList
        measures={view.measures.filter((measure) => !isMain(measure) && !isPublished(measure))}
        sentence={sentence}
        reward={reward}
      />
      {published.length > 0 && (
        <>
          <h3>As the source published</h3>
          <p class="note">
            These have no interval. Their KLs are smoothed differently from ours, and cannot be compared with
            them.
          </p>
          <MeasureList measures={published} sentence={sentence} reward={reward} />
        </>
      )}
      {trace.notes.length > 0 && <p class="note">{trace.notes.join(" ")}</p>}
    </>
  );
}

/** Only where the library drew the rollouts itself: new ones are never mixed with imported ones. */
function MeasureMore({ view: { trace, source }, index }: { view: View; index: number }) {
  const { editor } = source;
  if (!editor || !trace.provenance.resampling?.model_revision) return null;
  return <ActionLink action={() => editor.measureMore(index)}>Measure this sentence more</ActionLink>;
}

function inWords(trace: Document, index: number, reward: string) {
  const [before, after] = [trace.cuts[index], trace.cuts[index + 1]];
  const [from, to] = [before?.value[reward], after?.value[reward]];
  const [seenFrom, seenTo] = [before, after].map((cut) => observedShare(cut, reward));
  if (!from || !to) {
    const [side, cut] = from ? ["after", after] : ["before", before];
    return `Not measured: ${cut?.rollouts ? `no rollout ${isBehaviour(reward) ? "was graded" : "answered"}` : "there are no rollouts"} from ${side} this sentence.`;
  }
  const chance = trace.chance_of[reward];
  const [start, end] = [percent(from.estimate), percent(to.estimate)];
  const move =
    start === end
      ? `stayed at ${end}`
      : `${to.estimate > from.estimate ? "rose" : "fell"} from ${start} to ${end}`;
  const [verdict, reason] = {
    anchor: ["Anchor", ""],
    small: ["No anchor", " A change of 30 points is ruled out."],
    undecided: ["Undecided", " More rollouts would tell that from noise."],
  }[trace.sentences[index]?.verdict[reward] ?? "undecided"];
  return (
    <>
      <strong>{verdict}:</strong> {chance} {move}; observed {seenFrom} to {seenTo}.{reason}
    </>
  );
}

function observedShare(cut: Cut | undefined, reward: string): string {
  const observed = cut?.observed[reward];
  return observed?.trials ? percent(observed.successes / observed.trials) : NOT_MEASURED;
}

function tally(cut: Cut, reward: string): string {
  const observed = cut.observed[reward];
  const counts = observed?.trials ? `${observed.successes} of ${observed.trials} rollouts` : NOT_MEASURED;
  const left = cut.rollouts - (observed?.trials ?? 0) - (cut.cut_off ?? 0);
  const others = [
    left > 0 && cut.no_answer !== null && `${left} ${isBehaviour(reward) ? "not graded" : "gave no answer"}`,
    cut.cut_off && `${cut.cut_off} cut off`,
  ].filter(Boolean);
  return others.length > 0 ? `${counts} (another ${others.join(", ")})` : counts;
}
