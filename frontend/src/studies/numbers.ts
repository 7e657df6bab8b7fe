import { NOT_MEASURED } from "../format";
import type { Figure, Row } from "../schema";

// Made once: `toLocaleString` would make one for each of a report's thousands of points.
const FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });

export function inUnit(value: number, unit: Figure["unit"]): string {
  const shown = Number((unit === "number" ? value : 100 * value).toPrecision(Math.abs(value) < 0.1 ? 2 : 3));
  return `${FORMAT.format(shown).replace("-", "−")}${unit === "share" ? "%" : ""}`;
}

export function withInterval({ estimate, low, high }: Row, unit: Figure["unit"]): string {
  if (estimate === null) return NOT_MEASURED;
  const interval = low === null || high === null ? "" : ` [${inUnit(low, unit)}, ${inUnit(high, unit)}]`;
  return inUnit(estimate, unit) + interval;
}
