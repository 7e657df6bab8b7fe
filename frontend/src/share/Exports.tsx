import { Facts } from "../controls";
import { queryOf, type Settings } from "../host";
import { unusualSettings } from "../pinning";
import type { Document } from "../schema";
import { Download } from "./Download";
import "../styles/share.css";

export function Exports({ trace, settings }: { trace: Document; settings: Settings }) {
  const view = String(new URLSearchParams(unusualSettings(1, settings)));
  const hasRollouts = trace.cuts.some((cut) => cut.no_answer !== null);
  const row = (name: string, about: string, files: [label: string, query: Settings][]) =>
    [
      name,
      <div key={name} class="downloads">
        {files.map(([label, query]) => (
          <Download
            key={label}
            label={label}
            name={`${name}: ${label}`}
            path={`/traces/${trace.id}/export${queryOf({ revision: trace.revision, view, ...query })}`}
          />
        ))}
        <p class="muted">{about}</p>
      </div>,
    ] as const;
  const figure = (figure: string): [string, Settings][] => [
    ["SVG", { format: "svg", figure }],
    ["PNG", { format: "png", figure }],
  ];
  const withoutRollouts: [string, Settings] = [
    "JSON without rollouts",
    { format: "json", rollouts: "false" },
  ];
  return (
    <Facts
      rows={[
        row(
          "Page",
          "One file with the explorer at this view. It works offline. With everything, it also holds the rollouts and groups every alternative, which takes longer.",
          [
            ["HTML", { format: "html" }],
            ["HTML with everything", { format: "html", rollouts: "true" }],
          ],
        ),
        row("Chart", "With this reward and zoom.", figure("chart")),
        row("Graph", "Arcs, circle, tree or matrix, with these filters.", figure("graph")),
        row("Table", "A row for each sentence.", [["CSV", { format: "csv" }]]),
        row("Document", "For another library, or for Python.", [
          ["JSON", { format: "json" }],
          ...(hasRollouts ? [withoutRollouts] : []),
        ]),
      ]}
    />
  );
}
