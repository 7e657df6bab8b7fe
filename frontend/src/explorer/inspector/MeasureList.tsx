import { NOT_MEASURED } from "../../format";
import type { Sentence } from "../../schema";
import type { Measure, Measured } from "../measures";

export function MeasureList({
  measures,
  sentence,
  reward,
}: {
  measures: Measure[];
  sentence: Sentence;
  reward: string;
}) {
  return (
    <dl class="measures">
      {measures.map((measure) => {
        const measured = measure.of(sentence, reward);
        const nothingDiffered =
          measure.key.includes("counterfactual") && sentence.different_share?.estimate === 0;
        return (
          <div key={measure.key} data-measure={measure.key}>
            <dt>{measure.name}</dt>
            <dd class="numbers">
              {measured ? (
                <Numbers measured={measured} measure={measure} />
              ) : (
                <span class="missing">
                  {NOT_MEASURED}
                  {nothingDiffered && ": no replacement differed"}
                </span>
              )}
            </dd>
            <dd class="explanation">
              {measure.explanation}
              {measured?.shuffled !== undefined && ` Shuffling gives ${measure.format(measured.shuffled)}.`}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

function Numbers({
  measured: { estimate, low, high, n },
  measure: { format, suffix },
}: {
  measured: Measured;
  measure: Measure;
}) {
  return (
    <>
      <strong>{format(estimate) + suffix}</strong>
      {low !== undefined && high !== undefined && (
        <span class="muted" title="90% interval, and rollouts">
          {" "}
          [{format(low)}, {format(high)}] n = {n}
        </span>
      )}
    </>
  );
}
