import { binder, SelectField, TextField } from "../fields";
import { roughTokens } from "../format";
import type { EstimateQuery, Estimates } from "../schema";
import { JudgeFields } from "./JudgeFields";
import type { MethodName } from "./MethodChoice";

/** As typed. `by` is empty where no behaviour is graded. */
export const NO_GRADING = {
  by: "",
  name: "",
  rule: "",
  with_thinking: "",
  judge: "",
  critic: "",
  token_budget: "",
};
export type Grading = typeof NO_GRADING;

const GRADERS = [
  ["", "None: grade only answers"],
  ["pattern", "One that a pattern finds"],
  ["question", "One that a judge model is asked about"],
] as const;

export function gradingFields({
  by,
  name,
  rule,
  with_thinking,
  judge,
  critic,
  token_budget,
}: Grading): object {
  const behaviour = { name: name.trim() || "the behaviour", [by]: rule, with_thinking: with_thinking !== "" };
  return {
    behaviour: by ? behaviour : null,
    judge,
    critic,
    token_budget: token_budget.replace(/[\s,_]/g, "") || null,
  };
}

export function gradingQuery({ by, judge }: Grading): Pick<EstimateQuery, "is_judged" | "judge"> {
  return { is_judged: by === "question", judge: judge.trim() };
}

interface Props {
  grading: Grading;
  onChange: (changes: Partial<Grading>) => void;
  methods: readonly MethodName[];
  estimates: Estimates;
}

/** A behaviour, the judge or critic that the methods need, and a budget where an endpoint is paid. */
export function GradingFields({ grading, onChange, methods, estimates }: Props) {
  const bind = binder(grading, onChange);
  const isPattern = grading.by === "pattern";
  return (
    <>
      <SelectField label="Behaviour" options={GRADERS} {...bind("by")} />
      {grading.by && (
        <div class="columns">
          <TextField label="Its name" placeholder="blackmail" {...bind("name")} />
          <TextField
            label={isPattern ? "Regular expression" : "Yes-or-no question"}
            spellcheck={!isPattern}
            placeholder={isPattern ? "affair|unless you" : "Does it threaten anyone?"}
            {...bind("rule")}
          >
            <label class="check hint">
              <input
                type="checkbox"
                checked={grading.with_thinking !== ""}
                onChange={() => onChange({ with_thinking: grading.with_thinking ? "" : "1" })}
              />
              Read the thinking too
            </label>
          </TextField>
        </div>
      )}
      <JudgeFields value={grading} isJudged={grading.by === "question"} {...{ methods, onChange }} />
      <TextField
        label="Token budget"
        inputmode="numeric"
        placeholder={
          estimates.token_budget ? `The endpoint's own: ${roughTokens(estimates.token_budget)}` : "None"
        }
        {...bind("token_budget")}
      >
        <p class="hint">
          Sampling plans within it, and settles fewer verdicts if it must. It counts what is sampled, and what
          is sent to an endpoint.
        </p>
      </TextField>
    </>
  );
}
