import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { isBehaviour } from "../../anchors";
import { capitalised, count, NOT_MEASURED, percent, points, shortModel, smallPercent } from "../../format";
import { Answer } from "../../Outcome";
import { unansweredIn } from "../../rollouts";
import type { Estimate, Likelihood, Tally, WhatIf } from "../../schema";
import { MathText } from "../../text/MathText";
import type { View } from "../view";
import { EditButton, KINDS } from "./EditForm";
import { RolloutReader } from "./RolloutReader";

const ANSWERS_SHOWN = 4;

export function WhatIfs({ view, index }: { view: View; index: number }) {
  const { trace, settings, source } = view;
  const edits = (trace.edits ?? []).filter(({ edit }) => edit.sentence === index).toReversed();
  const open = edits.find(({ id }) => id === settings.edit) ?? edits[0];
  if (!open && !source.editor) return null;
  return (
    <section aria-label="What if">
      <div class="what-if-head">
        <h3>What if</h3>
        {(Object.keys(KINDS) as (keyof typeof KINDS)[]).map((kind) => (
          <EditButton key={kind} {...{ view, index, kind }} />
        ))}
      </div>
      {edits.map((made) => {
        const change = made.change[view.reward];
        return (
          <div key={made.id} data-edit={made.id}>
            <button
              type="button"
              class="entry what-if"
              aria-expanded={made === open}
              onClick={() => view.change({ s: String(index), edit: made.id })}
            >
              <span class="clamped">
                <Described made={made} />
              </span>
              <span class="amount">{change ? `${points(change.estimate)} points` : NOT_MEASURED}</span>
            </button>
            {made === open && <Outcomes view={view} made={made} />}
          </div>
        );
      })}
    </section>
  );
}

function Described({ made: { edit } }: { made: WhatIf }) {
  return (
    <>
      <strong>{KINDS[edit.kind].done}</strong>
      {edit.kind === "strengthen" && ` by ${edit.strength ?? 2}`}
      {edit.keep ? `, keeping ${count(edit.keep, "more sentence")}` : ""}
      {edit.text && (
        <>
          : <MathText text={edit.text} />
        </>
      )}
    </>
  );
}

export function changeInWords(change: Estimate): string {
  return `${points(change.estimate)} points [${points(change.low)}, ${points(change.high)}]`;
}

function Outcomes({ view, made }: { view: View; made: WhatIf }) {
  const { trace, reward, source } = view;
  const [isReading, setReading] = useState(false);
  const sides = [made.original, made.edited];
  const [from, to] = sides.map((tally) => tally.value[reward]);
  const change = made.change[reward];
  const share = (tally: Tally, answer: string) => (tally.answers[answer] ?? 0) / (tally.rollouts || 1);
  const answers = [...new Set(sides.flatMap((tally) => Object.keys(tally.answers)))].sort(
    (a, b) => Math.max(...sides.map((one) => share(one, b))) - Math.max(...sides.map((one) => share(one, a))),
  );
  const row = (key: string, name: string | JSX.Element, counted: (tally: Tally) => number) =>
    sides.some(counted) && (
      <tr key={key}>
        <th scope="row">{name}</th>
        {sides.map((tally, side) => (
          <td key={side} style={{ "--share": percent(counted(tally) / (tally.rollouts || 1)) }}>
            {counted(tally)}
          </td>
        ))}
      </tr>
    );
  return (
    <div class="outcomes">
      <p aria-live="polite">
        {from && to && change ? (
          <>
            {capitalised(trace.chance_of[reward] ?? "")} goes from {percent(from.estimate)} to{" "}
            {percent(to.estimate)}: <strong>{changeInWords(change)}</strong>
            {change.low <= 0 && change.high >= 0 && ", which is within noise"}.
          </>
        ) : (
          `The change is ${NOT_MEASURED}: too few rollouts ${isBehaviour(reward) ? "were graded" : "answered"}.`
        )}
      </p>
      {answers.length > 0 && (
        <table>
          <thead>
            <tr>
              <th scope="col">Answer</th>
              <th scope="col">Original, of {made.original.rollouts}</th>
              <th scope="col">Edited, of {made.edited.rollouts}</th>
            </tr>
          </thead>
          <tbody>
            {answers
              .slice(0, ANSWERS_SHOWN)
              .map((answer) =>
                row(`=${answer}`, <Answer text={answer} />, (tally) => tally.answers[answer] ?? 0),
              )}
            {row("others", "Others", (tally) =>
              answers.slice(ANSWERS_SHOWN).reduce((sum, answer) => sum + (tally.answers[answer] ?? 0), 0),
            )}
            {row("none", "None", unansweredIn)}
          </tbody>
        </table>
      )}
      <Naturalness made={made} />
      <p class="aside">
        {made.model !== trace.model && (
          <span>Both by {shortModel(made.model)}, not the trace's own model.</span>
        )}
        {source.rollout && (
          <button type="button" class="link" onClick={() => setReading(true)}>
            Read {count(made.edited.rollouts, "edited rollout")}
          </button>
        )}
      </p>
      {isReading && (
        <RolloutReader
          view={view}
          sentence={made.edit.sentence}
          of={made}
          indices={[...Array(made.edited.rollouts).keys()]}
          onClose={() => setReading(false)}
        />
      )}
    </div>
  );
}

function perToken({ log_probability, tokens }: Likelihood): string {
  const each = Math.exp(log_probability / tokens);
  return each < 0.1 ? smallPercent(each) : percent(each);
}

function Naturalness({ made: { likelihood, original_likelihood, edit } }: { made: WhatIf }) {
  if (!likelihood)
    return edit.text ? <p class="note">How likely the model was to write this is {NOT_MEASURED}.</p> : null;
  return (
    <p class="note">
      The model gives {edit.text ? "the new text" : "the next sentence"}{" "}
      <strong>{perToken(likelihood)}</strong> a token
      {original_likelihood && `, and what stood there ${perToken(original_likelihood)}`}.{" "}
      {!likelihood.could_be_sampled && (
        <span class="fall">
          Sampling would never write it, so some of the change may come from its oddness.
        </span>
      )}
    </p>
  );
}
