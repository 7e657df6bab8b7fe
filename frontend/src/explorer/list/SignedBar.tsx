import { NOT_MEASURED } from "../../format";
import type { Importance, Measured } from "../measures";

export function SignedBar({
  measured,
  importance,
}: {
  measured: Measured | null | undefined;
  importance: Importance;
}) {
  if (!measured) return <span class="signed-bar missing">{NOT_MEASURED}</span>;
  const { measure, fullScale } = importance;
  const zero = measure.signed ? 50 : 0;
  const at = (value: number) => Math.max(0, Math.min(100, zero + (value / fullScale) * (100 - zero)));
  const span = (from: number, to: number) => ({
    left: `${Math.min(at(from), at(to))}%`,
    width: `${Math.abs(at(to) - at(from))}%`,
  });
  const tone = measure.signed ? (measured.estimate > 0 ? "rise" : "fall") : "muted";
  return (
    <span class="signed-bar">
      <span class="track" style={{ backgroundPositionX: `${zero}%` }}>
        <i class={`bar ${tone}`} style={span(0, measured.estimate)} />
        {measured.low !== undefined && measured.high !== undefined && (
          <i class="whisker" style={span(measured.low, measured.high)} />
        )}
      </span>
      <span class="amount">{measure.format(measured.estimate)}</span>
    </span>
  );
}
