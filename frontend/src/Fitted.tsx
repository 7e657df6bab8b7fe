import type { ComponentChildren } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { Comparison } from "./compare/Comparison";
import type { Setting as ComparisonSetting } from "./compare/settings";
import { Explorer } from "./explorer/Explorer";
import { TraceHead } from "./explorer/TraceHead";
import type { Setting } from "./explorer/view";
import { HostContext, type Settings } from "./host";
import type { Document } from "./schema";
import type { Change, Values } from "./useUrlState";
import "./styles/fitted.css";

interface Props {
  documents: readonly Document[];
  /** Every setting, as `openingSettings` gives them. */
  settings: Settings;
  change: Change<string>;
  hasKeys?: boolean;
  actions?: ComponentChildren;
  notice?: ComponentChildren;
}

/** One trace or two, read-only, inside a `.trace.fitted` box. */
export function Fitted({
  documents: [trace, other],
  settings,
  change,
  hasKeys = false,
  actions,
  notice,
}: Props) {
  const host = useContext(HostContext);
  const source = useMemo(() => trace && host.source(trace), [trace]);
  if (!trace || !source) return null;
  if (other) {
    return (
      <Comparison
        left={trace}
        right={other}
        settings={settings as Values<ComparisonSetting>}
        {...{ change, actions, notice }}
      />
    );
  }
  return (
    <>
      <TraceHead trace={trace}>{actions}</TraceHead>
      {notice}
      <Explorer {...{ trace, source, change, hasKeys }} settings={settings as Values<Setting>} isFitted />
    </>
  );
}
