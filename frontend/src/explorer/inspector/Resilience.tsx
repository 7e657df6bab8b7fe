import { useState } from "preact/hooks";
import { count, percent } from "../../format";
import { ActionLink } from "../ActionLink";
import type { View } from "../view";
import { RolloutReader } from "./RolloutReader";
import { changeInWords } from "./WhatIfs";

export function Resilience({ view, index }: { view: View; index: number }) {
  const { trace, source, reward } = view;
  const [isReading, setReading] = useState(false);
  const found = trace.sentences[index]?.resilience;
  const { editor } = source;
  if (!found)
    return editor ? (
      <p class="note">
        <ActionLink action={() => editor.measureResilience(index)}>Measure its resilience</ActionLink>: how
        hard it is to keep out.
      </p>
    ) : null;
  const [value, change] = [found.without.value[reward], found.change[reward]];
  return (
    <div class="note">
      It was kept out of {found.without.rollouts} of {count(found.replacements.n, "rollout")} with up to{" "}
      {found.counts.length - 1} replacements.{" "}
      {value && `There, ${trace.chance_of[reward]} is ${percent(value.estimate)}`}
      {change && `; having it makes ${changeInWords(change)}`}
      {value && ". "}
      {source.rollout && (
        <button type="button" class="link" onClick={() => setReading(true)}>
          Read them
        </button>
      )}
      {isReading && (
        <RolloutReader
          view={view}
          sentence={index}
          of="resilience"
          indices={[...Array(found.replacements.n).keys()]}
          onClose={() => setReading(false)}
        />
      )}
    </div>
  );
}
