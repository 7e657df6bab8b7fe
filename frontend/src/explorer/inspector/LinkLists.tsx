import { useMemo } from "preact/hooks";
import { oneLine } from "../../format";
import { readable } from "../../steps";
import { MathText } from "../../text/MathText";
import { howToRun, LINK_METHODS } from "../advice";
import { nodeName } from "../graph/layouts";
import { type Edge, edgesPassing, MOST_PER_NODE, Network, QUESTION } from "../graph/links";
import { readGraphSettings } from "../graph/settings";
import type { View } from "../view";

export function LinkLists({ view, index }: { view: View; index: number }) {
  const { linkKind } = view;
  const { withNoise, threshold, perNode } = readGraphSettings(view);
  const network = useMemo(
    () => new Network(edgesPassing(linkKind, threshold, withNoise), MOST_PER_NODE),
    [linkKind, withNoise, threshold],
  );
  if (!linkKind)
    return (
      <p class="note">No links between sentences were measured. {howToRun(view.source, LINK_METHODS)}</p>
    );

  const list = (title: string, edges: Edge[], end: "source" | "target") => (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{linkKind.name.toLowerCase()} links</span>
      </h3>
      {edges.length === 0 && (
        <p class="note">
          {linkKind.clear < linkKind.edges.length && !withNoise
            ? "None that stands out from noise."
            : "None."}
        </p>
      )}
      {edges.slice(0, perNode).map((edge) => (
        <SentenceButton
          key={edge[end]}
          view={view}
          node={edge[end]}
          amount={linkKind.format(edge.strength) + (edge.clear ? "" : ", within noise")}
        />
      ))}
    </section>
  );
  return (
    <>
      {list("Depends on", network.into(index), "source")}
      {list("Feeds", network.outOf(index), "target")}
    </>
  );
}

export function SentenceButton({ view, node, amount }: { view: View; node: number; amount: string }) {
  return (
    <button
      type="button"
      class="entry"
      disabled={node === QUESTION}
      onClick={() => view.select(node)}
      onPointerEnter={() => view.hover.set(node === QUESTION ? null : node)}
      onPointerLeave={() => view.hover.set(null)}
    >
      <span class="number">{nodeName(node)}</span>
      <span class="clamped">
        <MathText text={oneLine(readable(view.trace.sentences[node]) ?? view.trace.question, 1000)} />
      </span>
      <span class="amount">{amount}</span>
    </button>
  );
}
