import { useMemo } from "preact/hooks";
import { useHovered } from "../../hover";
import { TagChip } from "../../tags";
import { MathText } from "../../text/MathText";
import type { View } from "../view";
import { Canvas } from "./Canvas";
import { labelText, useMarks } from "./drawing";
import { type Label, type Layout, nodeName } from "./layouts";
import { type Network, QUESTION } from "./links";
import { edgeMarks, ringMarks } from "./marks";

const REACH_PIXELS = 16;

interface Props {
  view: View;
  layout: Layout;
  network: Network;
  width: number;
  /** A tree is all about the selection, so none of its links is background. */
  isTree: boolean;
}

export function NodeLink({ view, layout, network, width, isTree }: Props) {
  const { hover } = view;
  const size = { width, height: layout.height };
  const { background, foreground, nodes, labels, linked } = useMarks(view, layout, network, isTree);

  const nodeAt = (event: PointerEvent) => {
    const labelled = (event.target as Element).closest<HTMLElement>("[data-node]")?.dataset.node;
    const frame = (event.currentTarget as Element).getBoundingClientRect();
    let [nearest, distance] = labelled ? [Number(labelled), 0] : [QUESTION, REACH_PIXELS];
    for (const [node, { x, y }] of layout.places) {
      const apart = Math.hypot(event.clientX - frame.left - x, event.clientY - frame.top - y);
      if (apart < distance) [nearest, distance] = [node, apart];
    }
    return nearest === QUESTION ? null : nearest;
  };

  return (
    <div
      class="node-link"
      style={{ height: `${layout.height}px` }}
      data-nodes={layout.places.size}
      data-edges={layout.edges.length}
      onPointerMove={(event) => hover.set(nodeAt(event))}
      onPointerLeave={() => hover.set(null)}
      onPointerUp={(event) => {
        const node = nodeAt(event);
        if (node !== null && event.button === 0) view.select(node);
      }}
    >
      <Canvas marks={background} {...size} />
      <Canvas marks={foreground} {...size} />
      <Canvas marks={nodes} {...size} />
      <Hovered {...{ view, layout, network, width, isTree }} />
      {labels.map((label) => (
        <NodeLabel key={label.node} view={view} label={label} isLinked={isTree || linked.has(label.node)} />
      ))}
    </div>
  );
}

function Hovered({ view, layout, network, width, isTree }: Props) {
  const hovered = useHovered(view.hover);
  const { importance, linkKind } = view;
  const marks = useMemo(
    () => [
      ...edgeMarks(isTree ? [] : network.around(hovered), layout, linkKind?.largest ?? 1, 0.45),
      ...ringMarks(hovered, layout, importance, 0.8),
    ],
    [hovered, layout, network, importance, linkKind, isTree],
  );
  return <Canvas marks={marks} width={width} height={layout.height} />;
}

function NodeLabel({
  view,
  label: { node, x, y, width, edge },
  isLinked,
}: {
  view: View;
  label: Label;
  isLinked: boolean;
}) {
  const sentence = view.trace.sentences[node];
  const kind = `node-label ${width ? "" : "bare"} ${isLinked ? "linked" : ""} ${node === view.selected ? "chosen" : ""}`;
  return (
    <span
      class={kind}
      data-node={node}
      style={{ left: `${x}px`, top: `${y}px`, width: width ? `${width}px` : undefined }}
    >
      <span class="number">{nodeName(node)}</span>
      {width > 0 && (
        <>
          {view.settings.view === "tree" && <TagChip tag={sentence?.tags[0]} />}
          <span class="text">
            <MathText text={labelText(view, node)} />
          </span>
          {edge && <span class="amount">{view.linkKind?.format(edge.strength)}</span>}
        </>
      )}
    </span>
  );
}
