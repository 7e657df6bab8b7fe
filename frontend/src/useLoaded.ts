import { useEffect, useState } from "preact/hooks";
import { messageOf } from "./api";

interface Loaded<Value> {
  value?: Value;
  failure?: string;
  /** The last value that arrived, for whatever key: something to show until the next. */
  latest?: Value;
}

/** Loads again whenever `key` changes, after a pause that lets a run of changes pass. */
export function useLoaded<Value>(key: string, load: () => Promise<Value>, pauseMs = 0): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value> & { key?: string }>({});
  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const result = await load().then(
        (value) => ({ value, latest: value }),
        (error) => ({ failure: messageOf(error) }),
      );
      if (current) setLoaded(({ latest }) => ({ key, latest, ...result }));
    }, pauseMs);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [key]);
  return loaded.key === key ? loaded : { latest: loaded.latest };
}
