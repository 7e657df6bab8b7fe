import { useState } from "preact/hooks";
import { post } from "../api";
import { Form } from "../Form";
import { binder, SelectField, TextArea, TextField } from "../fields";
import type { Estimates, Job, ReadyProblem, Request } from "../schema";
import { STEPS, type Strategy } from "../steps";
import { visitor } from "../visitor";
import { EffortChoice } from "./EffortChoice";
import { GradingFields, gradingQuery } from "./Grading";
import { DEFAULT_METHODS, METHOD_NAMES, MethodChoice, runnableOn } from "./MethodChoice";
import { ModelField } from "./ModelField";
import { StrategyChoice } from "./StrategyChoice";
import { asRequest, chosenMethods, useDraft } from "./useDraft";
import { useEstimates } from "./useEstimates";

export interface SubmitData {
  request: Request;
  examples: ReadyProblem[];
  estimates: Estimates;
  usual_instruction: string;
}

const ORIGINS = {
  any: "The first that the model finishes",
  first: "The first, even if it is cut off",
  correct: "Draw until one is correct",
  incorrect: "Draw until one is incorrect",
  paste: "Paste one that I have",
};

export function SubmitForm({ request, examples, estimates: initial, usual_instruction }: SubmitData) {
  const [draft, change] = useDraft(request);
  const [isPasting, setPasting] = useState(draft.trace !== "");
  const trace = isPasting ? draft.trace : "";
  const model = draft.model || (initial.model ?? "");
  const methods = runnableOn(model, chosenMethods(draft));
  // With a behaviour as the only outcome, the usual request for a boxed answer is left out.
  const asksForNoBox =
    draft.by !== "" && draft.answer.trim() === "" && draft.instruction === usual_instruction;
  const estimates = useEstimates(
    {
      model: draft.model.trim(),
      trace,
      methods,
      strategy: draft.strategy as Strategy,
      token_limit: Number(draft.token_limit) || null,
      ...gradingQuery(draft),
      prompt_characters: draft.question.length + draft.system.length,
    },
    initial,
  );

  const bind = binder(draft, change);

  async function submit() {
    if (isPasting && trace.trim() === "")
      throw new Error("The trace is empty. Paste the model's response, or let the model write one.");
    if (methods.length === 0) throw new Error("No method is chosen. Tick at least one.");
    const job = await post<Job>(
      "/jobs",
      asRequest({
        ...draft,
        trace,
        want: isPasting ? "any" : draft.want,
        methods: draft.methods && methods.join(),
        instruction: asksForNoBox ? "" : draft.instruction,
      }),
    );
    location.assign(`/traces/${job.trace_id}`);
  }

  return (
    <Form button="Find the anchors" onSubmit={submit}>
      <TextArea label="Question" rows={3} {...bind("question")}>
        <p class="examples">
          <span class="muted">Or try</span>
          {examples.map(({ name, question, answer }) => (
            <button type="button" key={name} onClick={() => change({ question, answer })}>
              {name}
            </button>
          ))}
        </p>
      </TextArea>
      <div class="columns">
        <TextField label="Reference answer (optional)" {...bind("answer")} />
        <ModelField
          label={visitor.models ? "Model" : "Model: a Hugging Face name, a folder, or name@endpoint"}
          usual={visitor.models?.[0] ?? ((draft.model === "" && estimates.model) || "")}
          {...bind("model")}
        />
      </div>
      <SelectField
        label="Trace"
        value={isPasting ? "paste" : draft.want}
        options={Object.entries(ORIGINS)}
        onChange={(origin) => {
          setPasting(origin === "paste");
          if (origin !== "paste") change({ want: origin });
        }}
      />
      <div class="columns narrow">
        <StrategyChoice value={draft} model={model} onChange={change} />
      </div>
      {isPasting && (
        <TextArea
          label="The model's response, with its thinking"
          rows={8}
          spellcheck={false}
          {...bind("trace")}
        />
      )}
      <MethodChoice
        offered={runnableOn(model, METHOD_NAMES)}
        chosen={methods}
        onChoose={(chosen) => {
          // Links are found in the rollouts, so the two come and go together.
          const hasLinks =
            chosen.includes("links") && (chosen.includes("resampling") || !methods.includes("links"));
          const kept = METHOD_NAMES.filter((name) =>
            name === "links" ? hasLinks : chosen.includes(name) || (name === "resampling" && hasLinks),
          );
          change({
            methods: kept.join() === runnableOn(model, DEFAULT_METHODS).join() ? "" : kept.join() || "none",
          });
        }}
      />
      <GradingFields grading={draft} onChange={change} methods={methods} estimates={estimates} />
      <EffortChoice
        estimates={estimates}
        chosen={draft.rollouts === "" ? draft.effort : null}
        onChoose={(effort) => change({ effort, rollouts: "" })}
      />
      <details>
        <summary>Sampling and prompt</summary>
        <div class="columns narrow">
          <SelectField label="Steps" options={STEPS} {...bind("steps")} />
          <TextField label="Temperature" {...bind("temperature")} />
          <TextField label="Top-p" {...bind("top_p")} />
          <TextField label="Seed" {...bind("seed")} />
          <TextField label="Token limit" placeholder="by model" {...bind("token_limit")} />
          <TextField label="Rollouts a cut" placeholder="adaptive" {...bind("rollouts")} />
        </div>
        <TextArea label="System prompt" rows={2} placeholder="The model's own" {...bind("system")} />
        <TextField label="Instruction after the question" {...bind("instruction")} />
      </details>
    </Form>
  );
}
