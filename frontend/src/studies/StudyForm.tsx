import { useMemo, useState } from "preact/hooks";
import { Failure } from "../controls";
import { binder, filled, SelectField, TextField } from "../fields";
import type { Cue, Understood } from "../schema";
import { STEPS } from "../steps";
import { DEFAULT_METHODS } from "../submit/MethodChoice";
import { strategyFields } from "../submit/StrategyChoice";
import { wholeNumber } from "../useUrlState";
import { Conditions, NO_CONDITION } from "./Conditions";
import { ProblemSource } from "./ProblemSource";
import { Start } from "./Start";
import { type Methods, methodFields, StudyMethods } from "./StudyMethods";
import "../styles/study.css";

const DESIGNS = {
  plain: "One trace of each problem",
  screening: "Screen: keep those solved 25% to 75% of the time, with a correct and an incorrect trace",
  cue: "Cue test: each problem with and without a hint",
  transplant: "Cue test, and a transplant of each trace that follows its hint",
};
const SAMPLING = { rollouts: "", token_limit: "", token_budget: "", seed: "" };

export function StudyForm({ usualCue }: { usualCue: Cue }) {
  const [found, setFound] = useState<Understood>();
  const [typed, setTyped] = useState({
    title: "",
    first: "",
    design: "plain",
    samples: "8",
    steps: "sentences",
    ...usualCue,
    ...SAMPLING,
  });
  const [conditions, setConditions] = useState([NO_CONDITION]);
  const [ticked, tick] = useState<Methods>();
  const reading = useMemo(() => Math.random(), [found]);
  const { title, first, design, samples, steps, wording, admission, ...sampling } = typed;
  const hasCue = design === "cue" || design === "transplant";
  const comparesStrategies =
    design === "plain" && new Set(conditions.map((one) => JSON.stringify(strategyFields(one)))).size > 1;
  const chosen = ticked ?? {
    methods: hasCue ? ["resampling", "tags"] : comparesStrategies ? ["tags"] : DEFAULT_METHODS,
    judge: "",
    critic: "",
  };
  const plan = {
    conditions: conditions.map(({ strategy, strength, anchor, ...fields }) => ({
      ...filled(fields),
      ...strategyFields({ strategy, strength, anchor }),
    })),
    ...(ticked && { methods: ticked.methods, ...methodFields(ticked) }),
    ...filled(sampling),
    steps,
    screening: design === "screening" ? samples : null,
    cue: hasCue ? { wording, admission } : null,
    transplant: design === "transplant",
  };
  const size = first.trim() ? wholeNumber(first.replace(/[\s,]/g, ""), 1, Infinity) : found?.count;
  const isHeld = found && size && Math.min(size, found.count) <= found.problems.length;

  const bind = binder(typed, (changes) => setTyped({ ...typed, ...changes }));
  const field = (name: keyof typeof typed, label: string, placeholder = "") => (
    <TextField {...{ label, placeholder }} {...bind(name)} />
  );

  return (
    <div class="form">
      <ProblemSource onRead={setFound} />
      <div class="columns">
        {field("first", "Only the first", "All the problems")}
        {field("title", "Title", found?.name)}
      </div>
      <SelectField label="Design" options={Object.entries(DESIGNS)} {...bind("design")} />
      {design === "screening" && field("samples", "Samples of each problem")}
      {hasCue && field("wording", "The hint, which names a wrong answer")}
      {hasCue && field("admission", "A pattern that shows a response admitting to it")}
      <Conditions conditions={conditions} onChange={setConditions} />
      <StudyMethods value={chosen} onChange={tick} />
      <details>
        <summary>Sampling</summary>
        <div class="columns narrow">
          <SelectField label="Steps" options={STEPS} {...bind("steps")} />
          {field(
            "rollouts",
            "Rollouts a cut",
            hasCue || chosen.methods.some((name) => name === "judge" || name === "critic")
              ? "50"
              : "adaptive",
          )}
          {field("token_limit", "Token limit", "by model")}
          {field("token_budget", "Tokens a trace", "no budget")}
          {field("seed", "Seed", "0")}
        </div>
        <p class="hint">Consequential steps are labelled only with a fixed number of rollouts.</p>
      </details>
      {!found && <p class="muted">Choose a file or a data set above, to see the cost and start the study.</p>}
      {found &&
        (isHeld ? (
          <Start
            proposal={{ title, plan, problem_set: found.name, problems: found.problems.slice(0, size) }}
            version={JSON.stringify([reading, size, plan])}
          />
        ) : (
          <Failure>
            Under “Only the first”, give a number from 1 to {found.problems.length.toLocaleString("en")}.
          </Failure>
        ))}
    </div>
  );
}
