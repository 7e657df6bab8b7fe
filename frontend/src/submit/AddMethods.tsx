import { useState } from "preact/hooks";
import { post } from "../api";
import { SheetButton } from "../controls";
import { Form } from "../Form";
import { duration, roughTokens, shortModel } from "../format";
import type { Document, Job } from "../schema";
import { EffortChoice } from "./EffortChoice";
import { GradingFields, gradingFields, gradingQuery, NO_GRADING } from "./Grading";
import { DEFAULT_METHODS, METHOD_NAMES, MethodChoice, type MethodName, runnableOn } from "./MethodChoice";
import { ModelField } from "./ModelField";
import { useEstimates } from "./useEstimates";

export function AddMethods({ trace, onStart }: { trace: Document; onStart: (job: Job) => void }) {
  return (
    <SheetButton label="Add methods" title="Add methods to this trace">
      {(close) => (
        <AdditionForm
          trace={trace}
          onStart={(job) => {
            close();
            onStart(job);
          }}
        />
      )}
    </SheetButton>
  );
}

/** Leaves out what the server would refuse, or what would change nothing. */
function offeredFor(trace: Document): MethodName[] {
  const isOurs = (method: MethodName) => trace.provenance[method]?.model_revision !== null;
  const isGraded = trace.reference !== null || trace.answer !== null;
  const can: Partial<Record<MethodName, boolean>> = {
    resampling: (isGraded || trace.graded !== undefined) && isOurs("resampling"),
    forced: isGraded && isOurs("forced") && !trace.cuts.every((cut) => (cut.forced?.rollouts ?? 0) >= 100),
    links: trace.cuts.every((cut) => cut.rollouts === 0 || cut.no_answer !== null),
    tags: trace.sentences.some((sentence) => sentence.tags.length === 0),
  };
  return METHOD_NAMES.filter((method) => can[method] ?? true);
}

function AdditionForm({ trace, onStart }: { trace: Document; onStart: (job: Job) => void }) {
  const [model, setModel] = useState("");
  const offered = runnableOn(model || trace.model, offeredFor(trace));
  const [ticked, setMethods] = useState(
    offered.filter((method) => !trace.provenance[method] && DEFAULT_METHODS.includes(method)),
  );
  const methods = ticked.filter((method) => offered.includes(method));
  const [effort, setEffort] = useState("thorough");
  const [grading, setGrading] = useState(NO_GRADING);
  const asked = grading.by ? [...methods, "behaviour" as const] : methods;
  const estimates = useEstimates({
    model: model.trim() || trace.model,
    trace_id: trace.id,
    methods,
    ...gradingQuery(grading),
  });
  const { seconds, tokens } = estimates.efforts.find((one) => one.effort === effort) ?? {};
  const remark = (method: MethodName) => {
    const made = trace.provenance[method];
    return (
      made &&
      (method === "resampling" ? "(more rollouts)" : `(replaces the result from ${shortModel(made.model)})`)
    );
  };
  const cost = tokens
    ? `About ${roughTokens(tokens)}.`
    : typeof seconds === "number"
      ? `About ${duration(seconds)}, and any download.`
      : "The time is not known yet.";
  const addition = { methods: asked, model, effort, ...gradingFields(grading) };
  return (
    <Form
      button="Run them"
      remark={
        asked.length > 0 ? `${cost} This makes a new revision.` : "Tick a method, or choose a behaviour."
      }
      isReady={asked.length > 0}
      onSubmit={() => post<Job>(`/traces/${trace.id}/jobs`, addition).then(onStart)}
    >
      <MethodChoice offered={offered} chosen={methods} onChoose={setMethods} remark={remark} />
      {methods.includes("resampling") && (
        <EffortChoice estimates={estimates} chosen={effort} onChoose={setEffort} />
      )}
      <ModelField label="Model" value={model} usual={trace.model} onChange={setModel}>
        <p class="hint">
          By default, the one that wrote the trace. Another model shows how that one reads this text, and its
          results are labelled so.
        </p>
      </ModelField>
      <GradingFields
        {...{ grading, estimates }}
        onChange={(changes) => setGrading({ ...grading, ...changes })}
        methods={methods}
      />
    </Form>
  );
}
