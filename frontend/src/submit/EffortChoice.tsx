import { duration, roughTokens } from "../format";
import type { Estimates } from "../schema";

const NAMES = { quick: "Quick", standard: "Standard", thorough: "Thorough" };
const FINDS = {
  quick: "Finds the largest changes",
  standard: "Finds most large changes",
  thorough: "Also narrows every interval",
};

interface Props {
  estimates: Estimates;
  chosen: string | null;
  onChoose: (effort: string) => void;
}

export function EffortChoice({ estimates, chosen, onChoose }: Props) {
  return (
    <fieldset>
      <legend>Effort</legend>
      <div class="efforts">
        {estimates.efforts.map(({ effort, rollouts, sampled_tokens, seconds, tokens }) => (
          <label key={effort}>
            <input type="radio" name="effort" checked={effort === chosen} onChange={() => onChoose(effort)} />
            <strong>{NAMES[effort]}</strong>
            <span class="time">
              {tokens
                ? `about ${roughTokens(tokens)}`
                : seconds === null
                  ? `about ${roughTokens(sampled_tokens)}`
                  : `about ${duration(seconds)}`}
            </span>
            <span class="muted">
              {FINDS[effort]}, usually with {rollouts} rollouts a cut.
            </span>
          </label>
        ))}
      </div>
      <p class="hint">{basis(estimates)}</p>
    </fieldset>
  );
}

function basis({ device, from_earlier_jobs, efforts }: Estimates): string {
  if (efforts[0]?.tokens)
    return "Tokens sent to the endpoint and sampled there. Twice the trace takes about four times as many.";
  if (device === null) return "The worker is measuring this machine.";
  if (efforts[0]?.seconds === null) return "This model's speed is known after its first job.";
  const source = from_earlier_jobs
    ? "this model's earlier jobs"
    : "the model's size, not counting its download,";
  return `Estimated from ${source} on ${device}. Twice the trace takes about four times as long.`;
}
