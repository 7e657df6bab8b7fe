import { useState } from "preact/hooks";
import { ValueChart } from "../chart/ValueChart";
import { Switch } from "../controls";
import { capitalised, count } from "../format";
import { rolloutsIn } from "../rollouts";
import type { Document } from "../schema";
import type { Change, Values } from "../useUrlState";
import { howToRun } from "./advice";
import { Help } from "./Help";
import { SHORTCUTS, useKeys } from "./keys";
import { byOtherModel } from "./measures";
import { FittedPanes, Panes } from "./Panes";
import type { Source } from "./source";
import { Credit } from "./TraceHead";
import { type Setting, useView } from "./view";
import "../styles/explorer.css";

interface Props {
  trace: Document;
  source: Source;
  settings: Values<Setting>;
  change: Change<Setting>;
  /** It fills a box of fixed size, and shows only the panes that fit. */
  isFitted?: boolean;
  /** Off where the keys belong to a text around it. */
  hasKeys?: boolean;
}

function Caveats({ trace, source }: Pick<Props, "trace" | "source">) {
  const others = new Map<string, string[]>();
  for (const method of Object.keys(trace.provenance)) {
    const by = byOtherModel(trace, method);
    if (by) others.set(by, [...(others.get(by) ?? []), method]);
  }
  const linked = trace.links.resampling?.rollouts ?? Infinity;
  const areLinksOld = trace.revision !== null && linked < rolloutsIn(trace);
  const notes = [
    ...(areLinksOld ? [`Resampling links are from only the first ${count(linked, "rollout")}.`] : []),
    ...[...others].map(([by, methods]) => `${capitalised(methods.join(", "))}: measured ${by}.`),
    ...Object.keys(trace.failures).map((method) =>
      trace.provenance[method]
        ? `The last run of ${method} stopped early.`
        : `${capitalised(method)} failed, and is missing. ${howToRun(source, "it again")}`,
    ),
  ];
  return notes.length > 0 ? (
    <p class="caveats" title={Object.values(trace.failures).join(" ")}>
      {notes.join(" ")}
    </p>
  ) : null;
}

export function Explorer({ trace, source, settings, change, isFitted, hasKeys = true }: Props) {
  const view = useView(trace, source, settings, change);
  const { reward, range, selected, hover } = view;
  const [isHelping, setHelping] = useState(false);
  useKeys(view, hasKeys, () => setHelping(true));

  return (
    <>
      <p class="finding">
        {trace.finding[reward] ??
          "With no answer and no reference answer, no sentence can be scored. Submit it again with a reference answer, or a behaviour to grade."}
      </p>
      <Caveats trace={trace} source={source} />
      <ValueChart {...{ trace, reward, range, selected, hover }} onSelect={view.select} onZoom={view.zoom}>
        {trace.rewards.length > 1 && (
          <Switch
            label="Reward"
            value={reward}
            options={trace.rewards.map((name) => [name, name === "same" ? "Same answer" : capitalised(name)])}
            onChange={(name) => change({ reward: name === trace.rewards[0] ? "" : name })}
          />
        )}
      </ValueChart>
      {isFitted ? <FittedPanes view={view} /> : <Panes view={view} />}
      <footer class="trace-foot">
        <Credit trace={trace} />
        <button type="button" class="link" onClick={() => setHelping(true)}>
          How to read this, and keys <kbd>?</kbd>
        </button>
      </footer>
      {isHelping && <Help shortcuts={SHORTCUTS} onClose={() => setHelping(false)} />}
    </>
  );
}
