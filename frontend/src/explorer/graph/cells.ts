import { NOT_MEASURED } from "../../format";
import { type LinkKind, QUESTION } from "./links";

const MOST_CELLS = 480;

/** NaN where it was not measured. */
export type Strength = (source: number, target: number) => number;

export function triangle(array: Float32Array): Strength {
  return (source, target) => array[(target * (target + 1)) / 2 + source + 1] ?? Number.NaN;
}

export function fromEdges({ edges }: LinkKind): Strength {
  const known = new Map(edges.map((edge) => [edge.target * 1e5 + edge.source, edge.strength]));
  return (source, target) => known.get(target * 1e5 + source) ?? 0;
}

export function ticksOf(nodes: readonly number[], cell: number): { node: number; at: number }[] {
  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000].find((step) => step * cell >= 30) ?? 5000;
  return nodes.flatMap((node, place) =>
    (place - Number(nodes[0] === QUESTION)) % every ? [] : [{ node, at: (place + 0.5) * cell }],
  );
}

export interface Binned {
  size: number;
  cells: Float32Array;
  fullScale: number;
}

/** Where sentences outnumber pixels, a cell shows the strongest link in it.
 * The colour scale is set by the cells at least `scaleFrom` below the diagonal. */
export function bin(nodes: readonly number[], strength: Strength, scaleFrom: number): Binned {
  const size = Math.min(nodes.length, MOST_CELLS);
  const cells = new Float32Array(size * size);
  const isMeasured = new Uint8Array(size * size);
  const bins = nodes.map((_, place) => Math.floor((place * size) / nodes.length));
  nodes.forEach((target, row) => {
    for (let column = 0; column < row; column += 1) {
      const at = (bins[row] ?? 0) * size + (bins[column] ?? 0);
      const value = strength(nodes[column] ?? 0, target);
      if (!isMeasured[at] || Math.abs(value) > Math.abs(cells[at] ?? 0)) cells[at] = value;
      if (!Number.isNaN(value)) isMeasured[at] = 1;
    }
  });
  const sizes = cells
    .map(Math.abs)
    .filter(
      (value, at) => value > 0 && (size <= 2 * scaleFrom || Math.floor(at / size) - (at % size) >= scaleFrom),
    )
    .sort();
  return { size, cells, fullScale: sizes[Math.floor(sizes.length * 0.99)] ?? 1 };
}

/** The colours in use, as custom properties, and what each means. */
export function keysOf({ cells, fullScale }: Binned, format: LinkKind["format"]) {
  return [
    { colour: "--rise", label: format(fullScale) ? `${format(fullScale)} or more` : "linked" },
    ...(cells.some((value) => value < 0)
      ? [{ colour: "--fall", label: `${format(-fullScale)} or less` }]
      : []),
    ...(cells.some(Number.isNaN) ? [{ colour: "--rule", label: NOT_MEASURED }] : []),
  ];
}
