import { useMemo, useState } from "preact/hooks";
import { call } from "../api";
import { Failure, SheetButton } from "../controls";
import { Explorer } from "../explorer/Explorer";
import { Siblings } from "../explorer/Siblings";
import { serverEditor, serverSource } from "../explorer/source";
import { TraceHead } from "../explorer/TraceHead";
import type { Setting } from "../explorer/view";
import { isActive, JobStatus } from "../jobs/JobStatus";
import { mount } from "../mount";
import { openingSettings } from "../pinning";
import type { Document, Job } from "../schema";
import { Deletion } from "../share/Deletion";
import { Exports } from "../share/Exports";
import { PinNotice, type ViewData } from "../share/PinNotice";
import { ViewActions } from "../share/ViewActions";
import { AddMethods } from "../submit/AddMethods";
import { usePolling } from "../usePolling";
import { useUrlState } from "../useUrlState";

function TracePage(initial: ViewData) {
  const [job, setJob] = useState(initial.job);
  const [trace, setTrace] = useState(initial.documents[0]);
  const [shownVersion, setShownVersion] = useState(versionOf(initial.job));
  const [settings, change] = useUrlState(useMemo(() => openingSettings<Setting>(1, initial.pinned), []));
  const failure = usePolling(isActive(job) || versionOf(job) !== shownVersion, async () => {
    const fresh = await call<Job>(`/jobs/${job?.id}`);
    if (fresh.updates > 0 && versionOf(fresh) !== shownVersion)
      setTrace(await call<Document>(`/traces/${fresh.trace_id}`));
    setJob(fresh);
    setShownVersion(versionOf(fresh));
  });
  const canRevise = !isActive(job) && !initial.pinned && (initial.sharings[0]?.can_change ?? true);
  const source = useMemo(() => {
    const reload = () => call<Document>(`/traces/${trace?.id}`).then(setTrace);
    return trace && serverSource(trace, canRevise ? serverEditor(trace.id, reload, setJob) : undefined);
  }, [trace, canRevise]);
  const deletion = canRevise && (
    <Deletion path={`/traces/${trace?.id ?? job?.trace_id}`} title="Delete this trace" after="/">
      Its revisions, rollouts and jobs go with it.
    </Deletion>
  );

  return (
    <>
      {trace ? (
        <TraceHead trace={trace}>
          <Siblings traceId={trace.id} siblings={initial.siblings} />
          {canRevise && <AddMethods trace={trace} onStart={setJob} />}
          <ViewActions documents={[trace]} settings={settings} />
          <SheetButton label="Export">{() => <Exports trace={trace} settings={settings} />}</SheetButton>
          {deletion}
        </TraceHead>
      ) : (
        <header class="trace-head head-line">
          <h1 class="clamped">{job?.title}</h1>
          <div class="actions">{deletion}</div>
        </header>
      )}
      <PinNotice data={initial} settings={settings} />
      {job && job.state !== "done" && <JobStatus job={job} onChange={setJob} />}
      <Failure>{failure && `${failure} This page goes on by itself once it is back.`}</Failure>
      {trace && source ? (
        <Explorer {...{ trace, source, settings, change }} />
      ) : (
        <p class="partial-text">{job?.partial_text}</p>
      )}
    </>
  );
}

function versionOf(job: Job | null): string {
  return `${job?.id} ${job?.updates}`;
}

mount<ViewData>((data) => <TracePage {...data} />);
