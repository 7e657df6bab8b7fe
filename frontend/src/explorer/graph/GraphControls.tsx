import { Select, Switch } from "../../controls";
import { capitalised, count } from "../../format";
import { DEFAULTS, GRAPHS, type View } from "../view";
import { MOST_PER_NODE } from "./links";
import { DEEPEST, drawsLinks, type GraphSettings } from "./settings";

const TOP_NODES = [100, 50, 20, 10];

const upTo = (last: number, text: (amount: number) => string) =>
  Array.from({ length: last }, (_, place) => [String(place + 1), text(place + 1)] as const);

export function GraphControls({ view, settings }: { view: View; settings: GraphSettings }) {
  const { linkKind, linkKinds, change, trace } = view;
  const { graph, threshold } = settings;
  const tops = TOP_NODES.filter((top) => top < trace.sentences.length);
  return (
    <>
      <div class="toolbar">
        <Switch
          kind="tabs"
          label="View"
          value={graph}
          options={GRAPHS.map((name) => [name, capitalised(name)])}
          onChange={(name) => change({ view: name })}
        />
        {linkKind && drawsLinks(graph) && (
          <Select
            label="Link source"
            value={linkKind.key}
            options={linkKinds.map(({ key, name }) => [key, name])}
            onChange={(links) => change({ links, min: DEFAULTS.min })}
          />
        )}
      </div>
      <div class="toolbar minor" hidden={!drawsLinks(graph)}>
        {graph === "tree" && linkKind && (
          <>
            <Select
              label="Direction"
              value={settings.feeds ? "feeds" : "depends"}
              options={[
                ["feeds", "Feeds"],
                ["depends", "Depends on"],
              ]}
              onChange={(tree) => change({ tree })}
            />
            <Select
              label="Depth"
              value={String(settings.depth)}
              options={upTo(DEEPEST, (depth) => `Depth ${depth}`)}
              onChange={(depth) => change({ depth })}
            />
          </>
        )}
        {tops.length > 0 && (
          <Select
            label="Node filter"
            value={String(settings.topNodes ?? "")}
            options={[["", "All nodes"], ...tops.map((top) => [String(top), `Top ${top}`] as const)]}
            onChange={(nodes) => change({ nodes })}
          />
        )}
        {linkKind && graph !== "matrix" && (
          <Select
            label="Links per node"
            value={String(settings.perNode)}
            options={upTo(MOST_PER_NODE, (per) => `${count(per, "link")} each`)}
            onChange={(per) => change({ per })}
          />
        )}
        {linkKind?.format(0) && (
          <label class="slider">
            <input
              type="range"
              aria-label="Threshold"
              max={linkKind.largest}
              step={linkKind.largest / 50}
              value={threshold}
              onInput={(event) =>
                change({ min: String(Number(event.currentTarget.valueAsNumber.toPrecision(3))) }, "replace")
              }
            />
            {threshold ? `≥ ${linkKind.format(threshold).replace("+", "")}` : "Threshold"}
          </label>
        )}
        {linkKind && graph !== "matrix" && linkKind.clear < linkKind.edges.length && (
          <label class="check" title="Also draw links that cannot be told from noise">
            <input
              type="checkbox"
              checked={settings.withNoise}
              onChange={() => change({ noise: settings.withNoise ? "" : "1" })}
            />
            Noise too
          </label>
        )}
      </div>
    </>
  );
}
