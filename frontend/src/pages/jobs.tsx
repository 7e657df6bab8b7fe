import { useState } from "preact/hooks";
import { call } from "../api";
import { Failure } from "../controls";
import { count } from "../format";
import { isActive, JobStatus } from "../jobs/JobStatus";
import { Workers } from "../jobs/Workers";
import { mount } from "../mount";
import type { Job, Worker } from "../schema";
import { usePolling } from "../usePolling";

const IDLE_MS = 4_000;

interface JobsData {
  jobs: Job[];
  workers: Worker[];
}

function Jobs(initial: JobsData) {
  const [jobs, setJobs] = useState(initial.jobs);
  const [workers, setWorkers] = useState(initial.workers);
  const failure = usePolling(
    true,
    async () => {
      if (document.hidden) return;
      await Promise.all([call<Job[]>("/jobs").then(setJobs), call<Worker[]>("/workers").then(setWorkers)]);
    },
    jobs.some(isActive) ? undefined : IDLE_MS,
  );
  const replace = (changed: Job) =>
    setJobs((all) => all.map((job) => (job.id === changed.id ? changed : job)));

  return (
    <>
      <Failure>{failure}</Failure>
      <Workers workers={workers} />
      {jobs.length === 0 && (
        <p class="lead">
          Nothing has been submitted yet. <a href="/new">Analyse a problem</a>.
        </p>
      )}
      <ul class="rows">
        {jobs.map((job) => (
          <li key={job.id}>
            <a class="row-title" href={`/traces/${job.trace_id}`}>
              {job.title}
            </a>
            <p class="muted">
              {job.model ?? "The default model"} · {new Date(job.created_at * 1000).toLocaleString()}
              {job.state !== "running" && job.tokens > 0 && ` · ${count(job.tokens, "token")}`}
              {job.study_id && (
                <>
                  {" "}
                  · <a href={`/studies/${job.study_id}`}>part of a study</a>
                </>
              )}
            </p>
            <JobStatus job={job} onChange={replace} />
          </li>
        ))}
      </ul>
    </>
  );
}

mount<JobsData>((data) => <Jobs {...data} />);
