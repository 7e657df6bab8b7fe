import { useMemo } from "preact/hooks";
import { oneLine } from "../../format";
import { useHovered } from "../../hover";
import { readable } from "../../steps";
import { TagChip, tagName, tagsOf } from "../../tags";
import { useSize } from "../../useSize";
import { howToRun, LINK_METHODS } from "../advice";
import type { View } from "../view";
import { Agreement } from "./Agreement";
import { Drift } from "./Drift";
import { useLayout, useNetwork } from "./drawing";
import { GraphControls } from "./GraphControls";
import { HeadsView } from "./HeadsView";
import type { Network } from "./links";
import { LinkMatrix } from "./Matrix";
import { NodeLink } from "./NodeLink";
import { drawsLinks, type GraphSettings, readGraphSettings } from "./settings";
import "../../styles/graph.css";

export function GraphPane({ view }: { view: View }) {
  const settings = readGraphSettings(view);
  const { graph } = settings;
  const { ref, width, height } = useSize<HTMLDivElement>();
  const { nodes, network } = useNetwork(view, settings);

  return (
    <section class="graph" aria-label="Sentence graph" data-view={graph}>
      <GraphControls view={view} settings={settings} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a tree can be long enough to scroll. */}
      <div class="graph-area" ref={ref} tabIndex={0}>
        {width > 0 && <Drawing {...{ view, settings, nodes, network, width, height }} />}
      </div>
      {drawsLinks(graph) && <Caption view={view} />}
    </section>
  );
}

interface DrawingProps {
  view: View;
  settings: GraphSettings;
  nodes: number[];
  network: Network;
  width: number;
  height: number;
}

function Drawing({ view, settings, nodes, network, width, height }: DrawingProps) {
  const { graph, feeds, threshold } = settings;
  const layout = useLayout(view, settings, nodes, network, width, height);
  if (nodes.length === 0)
    return (
      <p class="empty">
        No sentence passes the filters.{" "}
        <button type="button" class="link" onClick={() => view.change({ q: "", tag: "", zoom: "" })}>
          Clear them
        </button>
      </p>
    );
  if (graph === "methods") return <Agreement view={view} nodes={nodes} />;
  if (graph === "drift") return <Drift {...{ view, width, height }} />;
  if (graph === "heads") {
    const { heads } = view.trace;
    return heads ? (
      <HeadsView {...{ view, heads, nodes, width, height }} />
    ) : (
      <p class="empty">This view draws attention heads. {howToRun(view.source, "“Receiver heads”")}</p>
    );
  }
  if ((graph === "matrix" || graph === "tree") && !view.linkKind)
    return (
      <p class="empty">
        This view draws links, and none were measured. {howToRun(view.source, LINK_METHODS)}
      </p>
    );
  if (graph === "matrix" && view.linkKind)
    return <LinkMatrix kind={view.linkKind} {...{ view, nodes, threshold, width, height }} />;
  if (!layout) return <p class="empty">Choose a sentence to see what it feeds, or what it depends on.</p>;
  return (
    <>
      <NodeLink {...{ view, layout, network, width }} isTree={graph === "tree"} />
      {graph === "tree" && layout.edges.length === 0 && (
        <p class="empty">
          No link that passes the filters leads {feeds ? "from" : "to"} this sentence. Choose another, or
          loosen the filters.
        </p>
      )}
    </>
  );
}

/** The sentence under the pointer, or else what the links mean; and the key to the colours. */
function Caption({ view: { trace, hover, linkKind, settings, change } }: { view: View }) {
  const hovered = useHovered(hover);
  const sentence = hovered === null ? undefined : trace.sentences[hovered];
  const tags = useMemo(() => tagsOf(trace.sentences), [trace]);
  const noise = linkKind?.edges.length && !linkKind.clear ? "None of these links stands out from noise." : "";
  return (
    <div class="graph-caption">
      <p>
        {sentence ? (
          <>
            <strong>{hovered}</strong> <TagChip tag={sentence.tags[0]} /> {oneLine(readable(sentence), 300)}
          </>
        ) : (
          noise || (linkKind?.explanation ?? "No links were measured for this trace.")
        )}
      </p>
      <div class="tag-key">
        {tags.map((tag) => (
          <button
            type="button"
            key={tag}
            aria-pressed={settings.tag === tag}
            onClick={() => change({ tag: settings.tag === tag ? "" : tag })}
          >
            <TagChip tag={tag} />
            {tagName(tag)}
          </button>
        ))}
        {trace.sentences.some((one) => one.tagged_by === "classifier") && <em>Tags are predicted.</em>}
      </div>
    </div>
  );
}
