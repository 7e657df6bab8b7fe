import { post } from "../api";
import { Failure, Progress } from "../controls";
import { count } from "../format";
import type { Study, StudyEntry } from "../schema";
import { useAction } from "../useAction";

export function standing({ state, done, left, failed, screened_out }: StudyEntry): string {
  const others = { "to come": left, failed, "screened out": screened_out };
  const parts = Object.entries(others).flatMap(([name, size]) =>
    size ? `${size.toLocaleString("en")} ${name}` : [],
  );
  return [`${state === "stopped" ? "Stopped, with " : ""}${count(done, "trace")}`, ...parts].join(", ");
}

export function StudyStatus({ study, onChange }: { study: Study; onChange: (study: Study) => void }) {
  const { run, failure } = useAction();
  const { state, screening, left } = study;
  const ended = study.done + study.failed + study.screened_out;
  const [action, label] =
    state === "running"
      ? ["stop", "Stop"]
      : ["resume", state === "stopped" ? "Resume" : "Retry those that failed"];
  return (
    <>
      {(state !== "done" || study.failed > 0) && (
        <div class="job" data-state={state}>
          {state === "running" && <Progress share={ended / (ended + left || 1)} />}
          <span role="status">{standing(study)}</span>
          <span class="muted">{study.activity}</span>
          {study.can_change && (
            <span class="actions">
              <button
                type="button"
                onClick={() => run(() => post<Study>(`/studies/${study.id}/${action}`).then(onChange))}
              >
                {label}
              </button>
            </span>
          )}
          <Failure>{failure ?? study.error}</Failure>
        </div>
      )}
      {Object.entries(study.failures).map(([cause, times]) => (
        <p key={cause} class="notice">
          {count(times, "job")} failed: {cause}
        </p>
      ))}
      {screening && (
        <p class="notice">
          Screening, with {study.plan.screening} samples each, kept {count(screening.kept, "problem")}. Too
          hard: {screening.too_hard}. Too easy: {screening.too_easy}.
          {screening.never_wrong > 0 && ` With no wrong answer to study: ${screening.never_wrong}.`}
        </p>
      )}
    </>
  );
}
