import { post } from "../api";
import { Failure, Progress } from "../controls";
import { count, duration, tokenRate } from "../format";
import type { Job } from "../schema";
import { useAction } from "../useAction";

export function isActive(job: Job | null): boolean {
  return job?.state === "queued" || job?.state === "running";
}

export function JobStatus({ job, onChange }: { job: Job; onChange: (job: Job) => void }) {
  const { run, failure } = useAction();
  const act = (action: string) => () => run(() => post<Job>(`/jobs/${job.id}/${action}`).then(onChange));
  const done = `${job.rollouts_done.toLocaleString("en")} of ${job.rollouts_planned.toLocaleString("en")} rollouts`;

  return (
    <div class="job" data-state={job.state}>
      {isActive(job) && <Progress share={job.progress} />}
      <span role="status" class={job.unserved ? "fall" : ""}>
        {job.unserved ?? job.activity}
      </span>
      {job.rollouts_planned > 0 && <span class="muted">{done}</span>}
      {job.state === "running" && job.tokens > 0 && <span class="muted">{count(job.tokens, "token")}</span>}
      {job.tokens_per_second !== null && <span class="muted">{tokenRate(job.tokens_per_second)}</span>}
      {job.seconds_left !== null && <span class="muted">about {duration(job.seconds_left)} left</span>}
      <span class="actions">
        {isActive(job) && (
          <button type="button" onClick={act("cancel")}>
            Cancel
          </button>
        )}
        {(job.state === "failed" || job.state === "cancelled") && (
          <>
            <button type="button" onClick={act("resume")}>
              {job.state === "failed" ? "Retry" : "Resume"}
            </button>
            {!job.is_addition && !job.study_id && (
              <a class="button" href={`/new?from=${job.id}`}>
                Edit and resubmit
              </a>
            )}
          </>
        )}
      </span>
      <Failure>{failure ?? job.error}</Failure>
    </div>
  );
}
