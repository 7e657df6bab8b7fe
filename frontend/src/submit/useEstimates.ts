import { useEffect, useState } from "preact/hooks";
import { post } from "../api";
import type { EstimateQuery, Estimates } from "../schema";
import { useLoaded } from "../useLoaded";
import { usePolling } from "../usePolling";

const TYPING_PAUSE_MS = 300;
const UNKNOWN: Estimates = {
  model: null,
  device: null,
  from_earlier_jobs: false,
  token_budget: null,
  efforts: [],
};

export function useEstimates(query: Partial<EstimateQuery>, initial = UNKNOWN): Estimates {
  const [estimates, setEstimates] = useState(initial);
  const ask = () => post<Estimates>("/estimates", query);
  usePolling(estimates.device === null, () => ask().then(setEstimates));
  const key = JSON.stringify({
    ...query,
    prompt_characters: Math.round((query.prompt_characters ?? 0) / 200),
  });
  // Whatever is wrong here is named when the form is submitted.
  const { value: fresh } = useLoaded(key, ask, TYPING_PAUSE_MS);
  useEffect(() => fresh && setEstimates(fresh), [fresh]);
  return estimates;
}
