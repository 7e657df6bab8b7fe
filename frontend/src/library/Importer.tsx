import { useState } from "preact/hooks";
import { Failure, Progress } from "../controls";
import { count } from "../format";
import { type Report, runImport } from "./importing";

export function useImporter(onDone: () => void) {
  const [report, setReport] = useState<Report | null>(null);
  const start = async (files: File[] | "published", problems = "") => {
    const total: Required<Pick<Report, "added" | "present" | "skipped">> = {
      added: [],
      present: [],
      skipped: [],
    };
    const errors = [];
    setReport({ activity: "Starting" });
    for (const file of files === "published" ? [null] : files) {
      const query = new URLSearchParams(file ? { name: file.name, problems } : { problems });
      const result = await runImport(`/imports${file ? "" : "/published"}?${query}`, file, setReport);
      for (const key of ["added", "present", "skipped"] as const) total[key].push(...(result[key] ?? []));
      if (result.error) errors.push(result.error);
    }
    setReport({ ...total, error: errors.join(" "), finished: true });
    onDone();
  };
  return { report, start, isBusy: report !== null && !report.finished };
}

export type Importer = ReturnType<typeof useImporter>;

export function ImportForm({ importer }: { importer: Importer }) {
  const [problems, setProblems] = useState("");
  return (
    <fieldset class="import" disabled={importer.isBusy}>
      <label>
        <strong>Upload</strong> a ZIP of thought-anchors.com data or of math-rollouts, a Parquet file, or
        Anchorscope documents.
        <input
          type="file"
          accept=".zip,.json,.parquet"
          multiple
          onChange={({ currentTarget }) => {
            importer.start([...(currentTarget.files ?? [])], problems);
            currentTarget.value = "";
          }}
        />
      </label>
      <label>
        Only these problems (optional)
        <input
          type="text"
          placeholder="330, 4682"
          value={problems}
          onInput={(event) => setProblems(event.currentTarget.value)}
        />
      </label>
      <button type="button" onClick={() => importer.start("published", problems)}>
        Download the published traces
      </button>
    </fieldset>
  );
}

export function ImportStatus({ report }: { report: Report | null }) {
  if (!report) return null;
  const { added = [], present = [], skipped = [], total, done = 0 } = report;
  if (!report.finished) {
    return (
      <p class="job" role="status">
        <Progress share={total ? done / total : null} />
        {report.activity}
      </p>
    );
  }
  const counts = [
    `Added ${count(added.length, "trace")}.`,
    present.length && `${present.length} already in the library.`,
    skipped.length && `Skipped ${skipped.length}:`,
  ];
  return (
    <div class="import-result" role="status">
      {added.length + present.length + skipped.length > 0 && <p>{counts.filter(Boolean).join(" ")}</p>}
      <ul class="muted">
        {skipped.map((cause) => (
          <li key={cause}>{cause}</li>
        ))}
      </ul>
      <Failure>{report.error}</Failure>
    </div>
  );
}
