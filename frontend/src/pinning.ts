import { DEFAULTS as COMPARISON_DEFAULTS } from "./compare/settings";
import { DEFAULTS as TRACE_DEFAULTS } from "./explorer/view";
import type { Settings } from "./host";
import type { Document, PinnedView } from "./schema";
import { differences } from "./useUrlState";

/** Every setting of a view of one trace or two, with `pinned` in place of the defaults that it names. */
export function openingSettings<Name extends string = string>(
  traces: number,
  pinned: Settings | null = null,
): Record<Name, string> {
  const defaults = Object.entries(traces > 1 ? COMPARISON_DEFAULTS : TRACE_DEFAULTS);
  return Object.fromEntries(defaults.map(([name, usual]) => [name, pinned?.[name] ?? usual])) as Record<
    Name,
    string
  >;
}

/** What an address must spell out. */
export function unusualSettings(traces: number, settings: Settings): Settings {
  return differences(settings, openingSettings(traces));
}

/** It holds the defaults too, which a later release may change. Null while a job is adding to a trace. */
export function pin(documents: readonly Document[], settings: Settings): PinnedView | null {
  const traces = documents.flatMap(({ id, revision }) => (revision === null ? [] : [{ id, revision }]));
  return traces.length === documents.length ? { traces, settings } : null;
}
