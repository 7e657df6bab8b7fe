import { useState } from "preact/hooks";
import { isBehaviour } from "../../anchors";
import { Failure, Pending, Sheet } from "../../controls";
import { count } from "../../format";
import { Answer } from "../../Outcome";
import type { Rollout, WhatIf } from "../../schema";
import { MathText } from "../../text/MathText";
import { useAction } from "../../useAction";
import { useLoaded } from "../../useLoaded";
import type { View } from "../view";

interface Props {
  view: View;
  /** The sentence that they stand in place of. */
  sentence: number;
  indices: number[];
  /** By default, they are the resampled ones. */
  of?: WhatIf | "resilience";
  onClose: () => void;
}

export function RolloutReader({ view: { trace, source }, sentence, indices, of, onClose }: Props) {
  const [place, setPlace] = useState(0);
  const branching = useAction();
  const index = indices[place] ?? 0;
  const made = typeof of === "object" ? of : undefined;
  const series = of === "resilience" ? of : "resampling";
  const cut = made ? sentence + 1 + (made.edit.keep ?? 0) : sentence;
  const { value: rollout, failure } = useLoaded(`${cut} ${index}`, async () => {
    const found = await source.rollout?.(made ? `edit:${made.id}` : series, cut, index);
    if (!found) throw new Error("This library does not hold that rollout. Try another.");
    return found;
  });
  const lead = trace.sentences.slice(Math.max(0, sentence - 2), sentence).map(({ text }) => text);
  const move = (by: number, text: string) => (
    <button type="button" onClick={() => setPlace((place + by + indices.length) % indices.length)}>
      {text}
    </button>
  );
  const branch = async () => source.branch?.({ cut, index, series, edit: made?.id });
  return (
    <Sheet
      title={`${made ? "After the edit of" : "Instead of"} sentence ${sentence}: rollout ${place + 1} of ${indices.length}`}
      onClose={onClose}
    >
      <p class="actions">
        {indices.length > 1 && move(-1, "Previous")}
        {indices.length > 1 && move(1, "Next")}
        {rollout?.text && source.branch && (
          <button type="button" disabled={branching.isBusy} onClick={() => branching.run(branch)}>
            Analyse as a trace
          </button>
        )}
        {rollout &&
          (rollout.outcome.kind !== "no_answer" || trace.rewards.some((reward) => !isBehaviour(reward))) && (
            <Ending rollout={rollout} givenUpAt={trace.sentences[sentence]?.resilience?.counts.length} />
          )}
      </p>
      <Failure>{branching.failure}</Failure>
      {!rollout && <Pending failure={failure} />}
      <p class="rollout">
        <span class="muted">
          {sentence > lead.length && "… "}
          <MathText text={lead.join("").trimStart()} />
        </span>
        {made && (
          <mark>
            <MathText text={made.written} />
          </mark>
        )}
        {rollout &&
          (rollout.text === null ? (
            " (The source does not keep its text.)"
          ) : (
            <MathText text={rollout.text} />
          ))}
      </p>
    </Sheet>
  );
}

function Ending({
  rollout: { outcome, replaced },
  givenUpAt,
}: {
  rollout: Rollout;
  givenUpAt: number | undefined;
}) {
  if (replaced && replaced === givenUpAt) return <span>It could not be kept out</span>;
  if (!outcome.answer)
    return <span>{outcome.kind === "cut_off" ? "Cut off at the token limit" : "No answer"}</span>;
  return (
    <span>
      Answered{" "}
      <strong>
        <Answer text={outcome.answer} />
      </strong>
      {outcome.asked && " when asked"}
      {replaced && `, after ${count(replaced, "replacement")}`}
    </span>
  );
}
