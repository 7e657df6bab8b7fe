import { binder, TextField } from "../fields";
import { STRATEGIES } from "../steps";
import { ModelField } from "../submit/ModelField";
import { PLAIN, StrategyChoice } from "../submit/StrategyChoice";

export const NO_CONDITION = { name: "", model: "", temperature: "", system: "", ...PLAIN };
type Condition = typeof NO_CONDITION;

interface Props {
  conditions: Condition[];
  onChange: (conditions: Condition[]) => void;
}

export function Conditions({ conditions, onChange }: Props) {
  const [first = NO_CONDITION] = conditions;
  const isOne = conditions.length === 1;
  const add = () =>
    onChange(
      [...conditions, NO_CONDITION].map((one, at) => ({
        ...one,
        name: one.name || String.fromCharCode(65 + at),
      })),
    );
  const compareStrategies = () =>
    onChange(Object.keys(STRATEGIES).map((name) => ({ ...first, name, strategy: name })));
  // A lone condition has no field for its name, so it must not keep one.
  const removeLast = () =>
    onChange(conditions.length === 2 ? [{ ...first, name: "" }] : conditions.slice(0, -1));
  return (
    <div class="stack">
      {conditions.map((condition, at) => {
        const change = (changes: Partial<Condition>) =>
          onChange(conditions.with(at, { ...condition, ...changes }));
        const bind = binder(condition, change);
        return (
          <fieldset
            key={at}
            class={isOne ? "condition" : "condition named"}
            aria-label={`Condition ${at + 1}`}
          >
            {!isOne && <TextField label="Condition" {...bind("name")} />}
            <ModelField label="Model" usual="The default" {...bind("model")} />
            <TextField label="Temperature" placeholder="0.6" {...bind("temperature")} />
            <TextField label="System prompt" placeholder="The model's own" {...bind("system")} />
            <StrategyChoice value={condition} model={condition.model} onChange={change} />
          </fieldset>
        );
      })}
      <p class="actions">
        <button type="button" onClick={add}>
          Add a condition
        </button>
        <button type="button" onClick={isOne ? compareStrategies : removeLast}>
          {isOne ? "Compare the five strategies" : "Remove the last"}
        </button>
      </p>
    </div>
  );
}
