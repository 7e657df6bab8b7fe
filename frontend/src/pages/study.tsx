import { useMemo, useState } from "preact/hooks";
import { call } from "../api";
import { Failure, Select, SheetButton, Switch } from "../controls";
import { count, dateOf, shortModel } from "../format";
import { isEmbed, LINK_TARGET } from "../framing";
import { queryOf, type Settings } from "../host";
import { mount } from "../mount";
import type { Report, Study } from "../schema";
import { Addresses } from "../share/Addresses";
import { Audience } from "../share/Audience";
import { Deletion } from "../share/Deletion";
import { Download } from "../share/Download";
import { STEPS } from "../steps";
import { ReportFigure } from "../studies/ReportFigure";
import { StoredStudy } from "../studies/StoredStudy";
import { StudyStatus } from "../studies/StudyStatus";
import { PairTable, TraceTable } from "../studies/TraceTables";
import { useLoaded } from "../useLoaded";
import { usePolling } from "../usePolling";
import { differences, useUrlState } from "../useUrlState";
import "../styles/study.css";

const DEFAULTS = { steps: "sentences", condition: "" };
const POLL_MS = 2_000;

function StudyPage(initial: { study: Study; report: Report }) {
  const [study, setStudy] = useState(initial.study);
  const [settings, change] = useUrlState(DEFAULTS);
  const [path, view] = [`/studies/${study.id}`, differences(settings, DEFAULTS)];
  const lost = usePolling(study.state === "running", async () => setStudy(await call(path)), POLL_MS);

  const key = `${queryOf(view)} ${study.done} ${study.failed}`;
  const [opening] = useState({ key, view, report: initial.report });
  const { latest: shown = opening, failure } = useLoaded(key, async () =>
    key === opening.key
      ? opening
      : { key, view, report: await call<Report>(`${path}/report${queryOf(view)}`) },
  );
  const { report } = shown;
  const sections = useMemo(() => <Sections report={report} studyId={study.id} view={shown.view} />, [shown]);

  return (
    <>
      <header>
        <h1>{study.title}</h1>
        <p class="muted">
          {count(report.traces.length, "trace")} of {count(report.problems, "problem")} ·{" "}
          {dateOf(study.created_at)}
        </p>
      </header>
      <div class="study-controls">
        {study.plan.steps === "sentences" && (
          <Switch
            label="Steps to label"
            value={settings.steps}
            options={STEPS}
            onChange={(steps) => change({ steps })}
          />
        )}
        {study.conditions.length > 1 && (
          <Select
            label="Condition"
            value={settings.condition}
            options={[
              ["", "All conditions"],
              ...study.conditions.map((name) => [name, shortModel(name)] as const),
            ]}
            onChange={(condition) => change({ condition })}
          />
        )}
        {!isEmbed && <Actions {...{ study, view }} />}
      </div>
      <StudyStatus study={study} onChange={setStudy} />
      <Failure>{lost ?? failure}</Failure>
      {report.traces.length === 0 ? (
        <p class="lead">
          {study.state === "running" ? (
            "The report fills in as each trace is finished."
          ) : study.done > 0 ? (
            "None of its traces here is one that you may open. Sign in, or ask their owners to share them."
          ) : (
            <>
              No trace was finished, so there is nothing to report.{" "}
              <a href="/studies/new" target={LINK_TARGET}>
                Start another study
              </a>
              .
            </>
          )}
        </p>
      ) : (
        <p class="notice" aria-busy={shown.key !== key}>
          Large marks are estimates, with 90% intervals from resampling whole problems. Small ones are traces,
          up to 40 in a row, and each opens its own; a hollow one lies past the edge.
          {report.problems < 20 && " With so few problems, the intervals are rough."}
        </p>
      )}
      {sections}
    </>
  );
}

function Actions({ study, view }: { study: Study; view: Settings }) {
  const path = `/studies/${study.id}`;
  return (
    <div class="actions">
      <SheetButton label="Share" title="Share this study">
        {() => (
          <>
            <Audience traceIds={[]} studyId={study.id} />
            <Addresses
              path={path + queryOf(view)}
              citation={{
                title: study.title,
                authors: "",
                key: study.id,
                note: "Anchorscope study",
                date: new Date(study.created_at * 1000),
              }}
            />
          </>
        )}
      </SheetButton>
      <Download
        label="Sentences as Parquet"
        path={`${path}/export${queryOf({ ...view, format: "parquet" })}`}
      />
      {study.can_change && study.done > 0 && (
        <StoredStudy label="Study again…" source={{ study: study.id }} size={study.done} />
      )}
      {study.can_change && (
        <Deletion path={path} title="Delete this study" after="/studies">
          Its report and its address go. Its traces stay in the library.
        </Deletion>
      )}
    </div>
  );
}

function Sections({ report, studyId, view }: { report: Report; studyId: string; view: Settings }) {
  return (
    <>
      {report.sections.map(({ title, finding, figures }) => (
        <section key={title}>
          <h2>{title}</h2>
          <p class={figures.length > 0 ? undefined : "muted"}>{finding}</p>
          <div class="figures">
            {figures.map((figure) => (
              <ReportFigure key={figure.key} traces={report.traces} {...{ figure, studyId, view }} />
            ))}
          </div>
          {figures[0]?.key === "cue" && <PairTable {...report} />}
        </section>
      ))}
      {report.traces.length > 0 && (
        <section>
          <h2>The traces</h2>
          <TraceTable {...report} />
        </section>
      )}
    </>
  );
}

mount<Parameters<typeof StudyPage>[0]>((data) => <StudyPage {...data} />);
