import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";

export type Values<Name extends string> = Record<Name, string>;
/** `replace` is for a change that comes in runs, such as typing: Back undoes the whole run. */
export type Change<Name extends string> = (changes: Partial<Values<Name>>, how?: "push" | "replace") => void;

// Safari refuses more than a hundred changes of the address in ten seconds.
const SETTLE_MS = 120;
let pending: { timer: number; address: string } | null = null;
/** The settings that the run now under way is changing. */
let run: string | null = null;

function settle(): void {
  if (!pending) return;
  clearTimeout(pending.timer);
  history.replaceState(null, "", pending.address);
  pending = null;
}

/** State that lives in the query string. A value at its default is left out of the address. */
export function useUrlState<Name extends string>(defaults: Values<Name>): [Values<Name>, Change<Name>] {
  const [search, setSearch] = useState(location.search);
  useLayoutEffect(() => {
    const restore = () => {
      clearTimeout(pending?.timer);
      pending = run = null;
      setSearch(location.search);
    };
    addEventListener("popstate", restore);
    return () => removeEventListener("popstate", restore);
  }, []);

  const change = useCallback<Change<Name>>(
    (changes, how = "push") => {
      const before = new URL(pending?.address ?? location.href);
      const address = new URL(before);
      for (const [name, value] of Object.entries(changes) as [Name, string][]) {
        if (value === defaults[name]) address.searchParams.delete(name);
        else address.searchParams.set(name, value);
      }
      if (address.href === before.href) return;
      const continues = how === "replace" && run === Object.keys(changes)[0];
      run = how === "replace" ? (Object.keys(changes)[0] ?? null) : null;
      if (!continues) {
        settle();
        history.pushState(null, "", address);
      } else {
        clearTimeout(pending?.timer);
        pending = { timer: setTimeout(settle, SETTLE_MS), address: address.href };
      }
      setSearch(address.search);
    },
    [defaults],
  );

  const values = useMemo(() => {
    const query = new URLSearchParams(search);
    const entries = Object.entries(defaults).map(([name, usual]) => [name, query.get(name) ?? usual]);
    return Object.fromEntries(entries) as Values<Name>;
  }, [search, defaults]);
  return [values, change];
}

export function oneOf<Option extends string>(value: string, options: readonly Option[]): Option | undefined {
  return options.find((option) => option === value);
}

export function wholeNumber(value: string, low: number, high: number): number | undefined {
  return /^\d+$/.test(value) && low <= Number(value) && Number(value) <= high ? Number(value) : undefined;
}

/** The same, for a view that has no address of its own. It starts again when `defaults` changes. */
export function useLocalState<Name extends string>(defaults: Values<Name>): [Values<Name>, Change<Name>] {
  const [state, setState] = useState({ defaults, values: defaults });
  const change = useCallback<Change<Name>>(
    (changes) =>
      setState((old) => ({
        defaults,
        values: { ...(old.defaults === defaults ? old.values : defaults), ...changes },
      })),
    [defaults],
  );
  return [state.defaults === defaults ? state.values : defaults, change];
}

export function differences(values: Values<string>, from: Values<string>): Values<string> {
  return Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== from[name]));
}
