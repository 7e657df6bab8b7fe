import type { Figure } from "../schema";
import { studyPlot } from "../studies/StudyPlot";
import { Frame } from "./parts";
import { TEXT, wrapped } from "./text";

const [WIDTH, MARGIN] = [680, 20];
const KEY = "Large marks are estimates, with 90% intervals over problems. Small ones are traces.";

export function StudyFigure({ figure }: { figure: Figure }) {
  const width = WIDTH - 2 * MARGIN;
  const caption = wrapped(`${figure.caption} ${KEY}`, width, TEXT.size, 5);
  const top = MARGIN + 30 + caption.length * TEXT.line;
  const { drawn, height } = studyPlot({ figure, width });
  return (
    <Frame width={WIDTH} height={top + height + MARGIN} title={figure.title}>
      <text x={MARGIN} y={MARGIN + 12} font-size={17} font-weight={600}>
        {figure.title}
      </text>
      {caption.map((line, at) => (
        <text key={line} x={MARGIN} y={MARGIN + 34 + at * TEXT.line} fill="var(--muted)">
          {line}
        </text>
      ))}
      <g transform={`translate(${MARGIN},${top})`}>{drawn}</g>
    </Frame>
  );
}
