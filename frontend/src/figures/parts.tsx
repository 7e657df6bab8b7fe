import type { ComponentChildren } from "preact";
import type { Document } from "../schema";
import { tagColour, tagName, tagsOf } from "../tags";
import { plain, TEXT, truncated, widthOf } from "./text";

const SWATCH_ROOM = 21;
export function Frame({
  width,
  height,
  title,
  children,
}: {
  width: number;
  height: number;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <svg
      xmlns="http://www.w3.org/2000/svg"
      {...{ width, height }}
      viewBox={`0 0 ${width} ${height}`}
      font-family="'Source Sans 3', Helvetica, Arial, sans-serif"
      font-size={TEXT.size}
      fill="var(--ink)"
    >
      <title>{title}</title>
      <rect {...{ width, height }} fill="var(--paper)" />
      {children}
    </svg>
  );
}

export interface Key {
  label: string;
  /** Within 16 by 12 points. */
  swatch: ComponentChildren;
}

export function square(colour: string): ComponentChildren {
  return (
    <rect
      x={5}
      width={11}
      height={11}
      rx={2}
      fill={`var(${colour})`}
      stroke="var(--rule)"
      stroke-width={0.5}
    />
  );
}

export function tagKeys(trace: Document): Key[] {
  return tagsOf(trace.sentences).map((tag) => ({ label: tagName(tag), swatch: square(tagColour(tag)) }));
}

/** Keys in rows, from `top` down. */
export function legend(keys: readonly Key[], left: number, top: number, width: number) {
  let [x, y] = [0, 0];
  const drawn = keys.map(({ label, swatch }) => {
    const text = truncated(plain(label), 220);
    const room = SWATCH_ROOM + widthOf(text) + 8;
    if (x + room > width) [x, y] = [0, y + TEXT.line];
    x += room;
    return (
      <g key={label} transform={`translate(${left + x - room},${top + y})`}>
        {swatch}
        <text x={SWATCH_ROOM} y={10} fill="var(--muted)">
          {text}
        </text>
      </g>
    );
  });
  return { drawn, bottom: top + (keys.length > 0 ? y + TEXT.line : 0) };
}
