import type { ComponentChildren } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { OpenLink, Pending } from "../controls";
import { Fitted } from "../Fitted";
import { HostContext } from "../host";
import { openingSettings, unusualSettings } from "../pinning";
import type { PinnedView, Step } from "../schema";
import { useLoaded } from "../useLoaded";
import { differences, useLocalState } from "../useUrlState";

interface Props {
  steps: readonly Step[];
  active: number;
  withheld: readonly string[];
  hasKeys?: boolean;
  /** The controls above it, given the view as it now stands, and whether the reader has changed it. */
  children: (view: PinnedView | undefined, isChanged: boolean) => ComponentChildren;
}

/** The view of the active step; for a step that has none, of the nearest before it. */
export function LiveFigure({ steps, active, withheld, hasKeys, children }: Props) {
  const host = useContext(HostContext);
  const pins = (step: Step) => Boolean(step.view) || withheld.includes(step.id ?? "");
  const step = steps.slice(0, active + 1).findLast(pins) ?? steps.find(pins);
  const view = withheld.includes(step?.id ?? "") ? undefined : (step?.view ?? undefined);
  const traces = view?.traces ?? [];
  const opening = useMemo(
    () => openingSettings(traces.length, view?.settings),
    [step?.id, JSON.stringify(view)],
  );
  const [settings, change] = useLocalState(opening);
  const { value: documents, failure } = useLoaded(JSON.stringify(traces), () =>
    Promise.all(traces.map(host.document)),
  );
  const isChanged = Object.keys(differences(settings, opening)).length > 0;

  return (
    <aside class="live-figure" aria-label="Figure" data-step={step ? steps.indexOf(step) + 1 : undefined}>
      <div class="figure-bar">
        {children(view && { traces, settings }, isChanged)}
        {isChanged && (
          <button type="button" class="link" onClick={() => change(opening)}>
            Reset
          </button>
        )}
        {view && <OpenLink address={host.address(traces, unusualSettings(traces.length, settings))} />}
      </div>
      <div class="trace fitted" aria-busy={!documents && !failure}>
        {view && !documents && <Pending failure={failure} />}
        {!view && (
          <p class="empty">
            {step
              ? "This step's trace is private, or was deleted. Its author can share it, or pin another view."
              : "No step has a view yet. To add one, open a trace and choose “Add this view”."}
          </p>
        )}
        {documents && <Fitted key={JSON.stringify(traces)} {...{ documents, settings, change, hasKeys }} />}
      </div>
    </aside>
  );
}
