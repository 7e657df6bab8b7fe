import { post } from "../api";
import { Failure } from "../controls";
import { count, duration, roughTokens } from "../format";
import type { Cost, Study } from "../schema";
import { useAction } from "../useAction";
import { useLoaded } from "../useLoaded";

const TYPING_PAUSE_MS = 300;

function inWords({ traces, seconds, sampled_tokens, endpoint_tokens }: Cost): string {
  if (!sampled_tokens) return `${count(traces, "trace")}. No language model is run.`;
  const paid = endpoint_tokens ? `, ${roughTokens(endpoint_tokens)} through an endpoint` : "";
  const time = seconds ? `About ${duration(seconds)}.` : "The time is known after this model's first job.";
  return `Up to ${count(traces, "trace")}: the work of about ${roughTokens(sampled_tokens)}${paid}. ${time}`;
}

/** The cost, and a button that works only once it is shown. `version` changes whenever `proposal` does. */
export function Start({ proposal, version }: { proposal: object; version: string }) {
  const cost = useLoaded(version, () => post<Cost>("/studies/estimates", proposal), TYPING_PAUSE_MS);
  const { run, failure, isBusy } = useAction();
  const start = async () => location.assign(`/studies/${(await post<Study>("/studies", proposal)).id}`);
  return (
    <>
      <Failure>{cost.failure ?? failure}</Failure>
      {!cost.failure && <p role="status">{cost.value ? inWords(cost.value) : "Working out the cost…"}</p>}
      <p>
        <button type="button" class="primary" disabled={!cost.value || isBusy} onClick={() => run(start)}>
          Start the study
        </button>
      </p>
    </>
  );
}
