import { binder, SelectField, TextField } from "../fields";
import { STRATEGIES } from "../steps";
import { isRemote } from "./MethodChoice";

/** As typed. */
export const PLAIN = { strategy: "cot", strength: "", anchor: "plan" };
export type Strategised = typeof PLAIN;

const STEERED_TOWARD = {
  plan: "The question and the current plan",
  question: "The question only",
  plans: "The question and all plans",
};

export function strategyFields({ strategy, strength, anchor }: Strategised): object {
  return {
    strategy,
    anchoring: strategy === "self-anchor" ? { strength: strength.trim() || null, anchor } : null,
  };
}

interface Props {
  value: Strategised;
  model: string;
  onChange: (changes: Partial<Strategised>) => void;
}

/** Its fields lie side by side, in the grid around it. */
export function StrategyChoice({ value, model, onChange }: Props) {
  const bind = binder(value, onChange);
  const strategies = Object.entries(STRATEGIES).map(([name, text]) =>
    name === "self-anchor" && isRemote(model)
      ? ([name, `${text}: not through an endpoint`, true] as const)
      : ([name, text] as const),
  );
  return (
    <>
      <SelectField label="Strategy" options={strategies} {...bind("strategy")} />
      {value.strategy === "self-anchor" && (
        <>
          <SelectField label="Steer toward" options={Object.entries(STEERED_TOWARD)} {...bind("anchor")} />
          <TextField
            label="Strength"
            inputmode="decimal"
            placeholder="From confidence"
            {...bind("strength")}
          />
        </>
      )}
    </>
  );
}
