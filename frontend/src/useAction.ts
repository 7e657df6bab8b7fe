import { useState } from "preact/hooks";
import { messageOf } from "./api";

/** Runs what a button does, one at a time, and keeps why it failed. */
export function useAction() {
  const [failure, setFailure] = useState<string | null>(null);
  const [isBusy, setBusy] = useState(false);
  const run = async (action: () => Promise<unknown>) => {
    if (isBusy) return;
    setBusy(true);
    setFailure(null);
    await action().catch((error) => setFailure(messageOf(error)));
    setBusy(false);
  };
  return { run, failure, isBusy };
}
