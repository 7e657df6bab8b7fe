import { Switch } from "../controls";
import { capitalised } from "../format";
import { useSize } from "../useSize";
import { oneOf } from "../useUrlState";
import { GraphPane } from "./graph/GraphPane";
import { Inspector } from "./inspector/Inspector";
import { SentenceList } from "./list/SentenceList";
import { DEFAULTS, type View } from "./view";

const PANES = ["sentences", "graph", "inspector"] as const;
const WIDTH_FOR = { three: 900, two: 600 };
const GRAPH_SETTINGS = ["view", "links", "per", "min", "noise", "nodes"] as const;

export function Panes({ view, shown = PANES }: { view: View; shown?: readonly string[] }) {
  return (
    <div class="panes" data-panes={shown.length}>
      {shown.includes("sentences") && <SentenceList view={view} />}
      {shown.includes("graph") && <GraphPane view={view} />}
      {shown.includes("inspector") && <Inspector view={view} />}
    </div>
  );
}

/** Where not all fit, the graph comes first if the view's author set it up. */
export function FittedPanes({ view }: { view: View }) {
  const { ref, width } = useSize<HTMLDivElement>();
  const fixed = PANES.slice(0, width >= WIDTH_FOR.three ? 3 : width >= WIDTH_FOR.two ? 1 : 0);
  const options = PANES.slice(fixed.length);
  const isAboutGraph = GRAPH_SETTINGS.some((name) => view.settings[name] !== DEFAULTS[name]);
  const pane =
    oneOf(view.settings.pane, options) ?? (isAboutGraph ? "graph" : fixed[0] ? "inspector" : "sentences");
  return (
    <div class="fitted-panes" ref={ref}>
      {options.length > 0 && (
        <Switch
          kind="tabs"
          label="Pane"
          value={pane}
          options={options.map((name) => [name, capitalised(name)])}
          onChange={(pane) => view.change({ pane })}
        />
      )}
      {width > 0 && <Panes view={view} shown={[...new Set([...fixed, pane])]} />}
    </div>
  );
}
