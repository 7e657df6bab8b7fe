import { useState } from "preact/hooks";
import { Failure } from "../../controls";
import { count, percent } from "../../format";
import { Answer } from "../../Outcome";
import type { Alternative } from "../../schema";
import { MathText } from "../../text/MathText";
import { useLoaded } from "../../useLoaded";
import type { View } from "../view";
import { EditButton } from "./EditForm";
import { RolloutReader } from "./RolloutReader";

const FIRST_SHOWN = 4;
// Grouping costs the server a tenth of a second, so a sentence that is only passed over skips it.
const PAUSE_MS = 120;

export function Alternatives({ view, index }: { view: View; index: number }) {
  const drawn = view.trace.cuts[index]?.rollouts ?? 0;
  const { value, failure } = useLoaded(`${index} ${drawn}`, () => view.source.alternatives(index), PAUSE_MS);
  const [showAll, setShowAll] = useState(false);
  const [reading, setReading] = useState<number[] | null>(null);
  const groups = value?.groups ?? [];
  const total = groups.reduce((sum, group) => sum + group.count, 0);

  return (
    <section class="alternatives" aria-label="Said instead" aria-busy={!value && !failure}>
      <h3>
        Said instead{" "}
        {total > 0 && (
          <span class="muted">
            {count(total, "rollout")}
            {!value?.warning && ", grouped by meaning"}
          </span>
        )}
      </h3>
      <Failure>{failure}</Failure>
      {value?.warning && <p class="note">{value.warning}</p>}
      {!value && !failure && <p class="note">Grouping by meaning…</p>}
      {value && total === 0 && (
        <p class="note">
          {drawn ? "This library does not hold what the model said here." : "No rollouts were drawn here."}
        </p>
      )}
      {groups.slice(0, showAll ? undefined : FIRST_SHOWN).map((group) => (
        <Group
          key={group.wordings[0]?.[0]}
          group={group}
          view={view}
          index={index}
          onRead={() => setReading(group.rollouts)}
        />
      ))}
      {groups.length > FIRST_SHOWN && (
        <button type="button" class="link" onClick={() => setShowAll(!showAll)}>
          {showAll ? "Show fewer" : `Show all ${groups.length} groups`}
        </button>
      )}
      {groups[0]?.answers === null && (
        <p class="note">The source keeps no rollouts or answers, so what followed these is not known.</p>
      )}
      {reading && (
        <RolloutReader view={view} sentence={index} indices={reading} onClose={() => setReading(null)} />
      )}
    </section>
  );
}

function Wording({ text }: { text: string }) {
  return text ? <MathText text={text} /> : <em>It stopped reasoning.</em>;
}

function Group({
  group,
  view,
  index,
  onRead,
}: {
  group: Alternative;
  view: View;
  index: number;
  onRead: () => void;
}) {
  const [[commonest] = [""], ...others] = group.wordings;
  const value = group.value[view.reward];
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="entry alternative">
      <span class="number">{group.count}×</span>
      <div>
        <p class={isOpen ? "" : "clamped"}>
          <Wording text={commonest} />
        </p>
        <div class="aside">
          {group.same_meaning && <strong>same meaning</strong>}
          {value && (
            <span>
              {view.reward === "same" ? "same answer" : view.reward}{" "}
              <strong>{percent(value.estimate)}</strong> [{percent(value.low)}, {percent(value.high)}]
            </span>
          )}
          {group.answers?.slice(0, 3).map(([answer, times]) => (
            <span key={answer}>
              “<Answer text={answer} />” {times}×
            </span>
          ))}
          {others.length > 0 && (
            <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              {group.wordings.length} wordings
            </button>
          )}
          {group.rollouts.length > 0 && view.source.rollout && (
            <button type="button" class="link" onClick={onRead}>
              Read {count(group.rollouts.length, "rollout")}
            </button>
          )}
          {commonest && (
            <EditButton {...{ view, index }} kind="rewrite" text={commonest} label="What if it had?" />
          )}
        </div>
        {isOpen &&
          others.map(([text, times]) => (
            <p key={text} class="wording">
              <Wording text={text} /> <span class="muted">{times}×</span>
            </p>
          ))}
      </div>
    </div>
  );
}
