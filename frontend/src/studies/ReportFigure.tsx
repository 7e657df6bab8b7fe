import { useState } from "preact/hooks";
import { capitalised } from "../format";
import { LINK_TARGET } from "../framing";
import { queryOf, type Settings, serverAddress } from "../host";
import type { Cited, Figure } from "../schema";
import { Download } from "../share/Download";
import { useSize } from "../useSize";
import { inUnit, withInterval } from "./numbers";
import { type Linked, studyPlot } from "./StudyPlot";

interface Props {
  figure: Figure;
  traces: Cited[];
  studyId: string;
  view: Settings;
}

export function ReportFigure({ figure, traces, studyId, view }: Props) {
  const { ref, width } = useSize<HTMLDivElement>();
  const [showsTable, setShowsTable] = useState(false);
  const linked: Linked = (point, mark) => {
    const trace = traces[point.trace];
    return (
      trace && (
        // The list of traces serves the keyboard, which hundreds of stops here would not.
        <a
          href={serverAddress([trace], { s: String(point.sentence ?? "") })}
          target={LINK_TARGET}
          {...{ tabindex: -1 }}
        >
          <title>{`${inUnit(point.value, figure.unit)} · ${trace.outcome} · ${trace.title}`}</title>
          {mark}
        </a>
      )
    );
  };
  const plot = width > 0 ? studyPlot({ figure, width, linked }) : null;
  const download = (format: string) => (
    <Download
      label={format.toUpperCase()}
      name={`${figure.title} as ${format.toUpperCase()}`}
      path={`/studies/${studyId}/export${queryOf({ ...view, format, figure: figure.key })}`}
    />
  );
  return (
    <figure id={figure.key}>
      <figcaption>
        <h3>{figure.title}</h3>
        <p class="muted">{figure.caption}</p>
      </figcaption>
      <div ref={ref}>
        <svg {...{ width }} height={plot?.height} fill="var(--ink)" font-size={13} aria-label={figure.title}>
          {plot?.drawn}
        </svg>
      </div>
      <div class="figure-actions">
        <button type="button" aria-expanded={showsTable} onClick={() => setShowsTable(!showsTable)}>
          Table
        </button>
        {download("svg")}
        {download("csv")}
      </div>
      {showsTable && (
        <table>
          <thead>
            <tr>
              <td />
              <th>{figure.axis} [90%]</th>
              <th>{capitalised(figure.counts)}</th>
              <th>Problems</th>
            </tr>
          </thead>
          <tbody>
            {figure.rows.map((row) => (
              <tr key={row.label + row.series}>
                <th scope="row">{[row.label, row.series].filter(Boolean).join(", ")}</th>
                <td>{withInterval(row, figure.unit)}</td>
                <td>{row.n.toLocaleString("en")}</td>
                <td>{row.problems.toLocaleString("en")}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </figure>
  );
}
