import { useMemo } from "preact/hooks";
import { oneLine } from "../../format";
import { readable } from "../../steps";
import { ranked } from "../measures";
import type { View } from "../view";
import { arcs, circle, type Layout, tree } from "./layouts";
import { edgesPassing, Network, QUESTION } from "./links";
import { edgeMarks, leaderMarks, nodeMarks, ringMarks } from "./marks";
import type { GraphSettings } from "./settings";

/** The sentences and links that pass a view's filters. */
export function useNetwork(view: View, { graph, perNode, threshold, withNoise, topNodes }: GraphSettings) {
  const { linkKind, listed, range, importance } = view;
  const nodes = useMemo(() => {
    const inView = listed.filter((node) => range[0] <= node && node < range[1]);
    const kept = (topNodes ? ranked(inView, importance).slice(0, topNodes) : inView).sort((a, b) => a - b);
    const hasQuestion = kept.length > 0 && linkKind?.edges.some((edge) => edge.source === QUESTION);
    return hasQuestion ? [QUESTION, ...kept] : kept;
  }, [listed, range, topNodes, importance, linkKind]);
  const network = useMemo(() => {
    const shown = new Set(nodes);
    const isShown = (node: number) => shown.has(node) || node === view.selected;
    const edges = edgesPassing(linkKind, threshold, withNoise).filter(
      ({ source, target }) => isShown(source) && isShown(target),
    );
    return new Network(edges, perNode);
  }, [nodes, linkKind, perNode, threshold, withNoise, graph === "tree" && view.selected]);

  return { nodes, network };
}

/** Null for a view that is not of nodes and links. */
export function useLayout(
  view: View,
  { graph, feeds, depth }: GraphSettings,
  nodes: number[],
  network: Network,
  width: number,
  height: number,
): Layout | null {
  const root = graph === "tree" ? view.selected : null;
  return useMemo(() => {
    if (graph === "tree") return root === null ? null : tree(root, network, feeds, depth, width);
    return graph === "arcs" || graph === "circle"
      ? { arcs, circle }[graph](nodes, network, width, height)
      : null;
  }, [graph, root, feeds, depth, nodes, network, width, height]);
}

export function useMarks(view: View, layout: Layout, network: Network, isTree: boolean) {
  const { trace, importance, selected, anchors } = view;
  const largest = view.linkKind?.largest ?? 1;
  const background = useMemo(
    () => edgeMarks(layout.edges, layout, largest, isTree ? 0.7 : 0),
    [layout, largest, isTree],
  );
  const nodes = useMemo(() => nodeMarks(trace, layout, importance), [trace, layout, importance]);
  const byImportance = useMemo(() => ranked([...layout.places.keys()], importance), [layout, importance]);
  const { labels, linked, foreground } = useMemo(() => {
    const edges = isTree ? [] : network.around(selected);
    const linked = new Set([
      ...(selected === null ? [] : [selected]),
      ...edges.flatMap((edge) => [edge.source, edge.target]),
    ]);
    const labels = layout.labels(
      [...new Set([...linked, ...anchors])].filter((node) => layout.places.has(node)),
      byImportance,
    );
    const marks = [
      ...leaderMarks(labels, layout),
      ...edgeMarks(edges, layout, largest, 1),
      ...ringMarks(selected, layout, importance, 1.5),
    ];
    return { labels, linked, foreground: marks };
  }, [layout, network, selected, anchors, byImportance, importance, largest, isTree]);

  return { background, foreground, nodes, labels, linked };
}

/** The tree has room for the sentence itself. */
export function labelText({ trace, settings }: View, node: number): string {
  const sentence = trace.sentences[node];
  const text = (settings.view === "tree" ? null : sentence?.label) ?? readable(sentence) ?? "the question";
  return oneLine(text, 400);
}
