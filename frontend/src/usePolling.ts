import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api";

/** Repeats `poll` while `active`, and outlasts a restart of the server. Gives the last failure. */
export function usePolling(active: boolean, poll: () => Promise<void>, intervalMs = 700): string | null {
  const [failure, setFailure] = useState<string | null>(null);
  const latest = useRef(poll);
  latest.current = poll;
  useEffect(() => {
    if (!active) return;
    let stopped = false;
    let timer = setTimeout(repeat, intervalMs);
    async function repeat() {
      setFailure(await latest.current().then(() => null, messageOf));
      if (!stopped) timer = setTimeout(repeat, intervalMs);
    }
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [active, intervalMs]);
  return active ? failure : null;
}
