import type { Document } from "../../schema";
import { disc } from "../../shapes";
import { tagColour } from "../../tags";
import type { Importance } from "../measures";
import type { Mark } from "./Canvas";
import type { Label, Layout } from "./layouts";
import { type Edge, QUESTION } from "./links";

const LARGEST_RADIUS = 10;

/** Area grows with importance, from a floor that keeps every node in sight. */
function radiusOf(node: number, layout: Layout, { sizes, fullScale }: Importance): number {
  const floor = Math.max(1.2, Math.min(4, layout.spacing / 2.4));
  const share = Math.max(0, sizes[node] ?? 0) / fullScale;
  return Math.sqrt(floor ** 2 + share * (LARGEST_RADIUS ** 2 - floor ** 2));
}

export function nodeMarks(trace: Document, layout: Layout, importance: Importance): Mark[] {
  return [...layout.places]
    .map(([node, place]) => ({ node, place, radius: radiusOf(node, layout, importance) }))
    .sort((a, b) => a.radius - b.radius)
    .map(({ node, place, radius }) => {
      const colour = node === QUESTION ? "--ink" : tagColour(trace.sentences[node]?.tags[0]);
      return importance.sizes[node] === null
        ? { d: disc(place, radius), fill: "--paper", stroke: colour, width: 0.8 }
        : { d: disc(place, radius), fill: colour, stroke: radius > 3 ? "--paper" : undefined };
    });
}

/** `prominence` runs from 0, for the background, to 1, for the links of the selection. */
export function edgeMarks(
  edges: readonly Edge[],
  layout: Layout,
  largest: number,
  prominence: number,
): Mark[] {
  const crowding = Math.min(1, (120 / edges.length) ** 0.4);
  return edges.flatMap(({ source, target, strength, clear }) => {
    const [from, to] = [layout.places.get(source), layout.places.get(target)];
    if (!from || !to) return [];
    const share = Math.abs(strength) / largest;
    const faint = (0.1 + 0.3 * share) * crowding;
    return {
      d: layout.path(from, to),
      stroke: prominence === 0 ? "--muted" : strength < 0 ? "--fall" : "--rise",
      width: 0.6 + share * (0.7 + 1.9 * prominence),
      opacity: (faint + prominence * (1 - faint)) * (clear ? 1 : 0.5),
      dashed: strength < 0,
    };
  });
}

export function ringMarks(
  node: number | null,
  layout: Layout,
  importance: Importance,
  width: number,
): Mark[] {
  const place = node === null ? undefined : layout.places.get(node);
  return node !== null && place
    ? [{ d: disc(place, radiusOf(node, layout, importance) + 2.5), stroke: "--ink", width }]
    : [];
}

export function leaderMarks(labels: readonly Label[], layout: Layout): Mark[] {
  return labels.flatMap(({ node, x, y, width }) => {
    const place = layout.places.get(node);
    if (!place || width === 0 || x - place.x < 20) return [];
    return { d: `M${place.x},${place.y}h12L${x - 8},${y}h5`, stroke: "--muted", width: 0.6, opacity: 0.55 };
  });
}
