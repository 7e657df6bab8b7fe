import { useEffect, useState } from "preact/hooks";
import { call, post } from "../api";
import { Failure } from "../controls";
import { filled, TextField } from "../fields";
import { capitalised, count, oneLine } from "../format";
import type { Understood } from "../schema";
import { useLoaded } from "../useLoaded";

const NO_COLUMNS = { question: "", answer: "", trace: "", domain: "", difficulty: "", hint: "" };
const PREVIEWED = 4;
const TYPING_PAUSE_MS = 400;
const COLUMN_OPTION = /with --(\w+)-column/;

function read(source: File | string, columns: Record<string, string>): Promise<Understood> {
  return typeof source === "string"
    ? post("/problems/hub", { name: source, ...columns })
    : call(`/problems?${new URLSearchParams({ name: source.name, ...columns })}`, {
        method: "POST",
        body: source,
      });
}

export function ProblemSource({ onRead }: { onRead: (found: Understood | undefined) => void }) {
  const [{ source, turn }, setChosen] = useState<{ source: File | string; turn: number }>({
    source: "",
    turn: 0,
  });
  const [name, setName] = useState("");
  const [columns, setColumns] = useState(NO_COLUMNS);
  const { value: found, failure } = useLoaded(
    JSON.stringify([turn, columns]),
    async () => (source ? read(source, filled(columns)) : undefined),
    TYPING_PAUSE_MS,
  );
  useEffect(() => onRead(found), [found]);
  const [isAsking, setAsking] = useState(false);
  useEffect(() => void (COLUMN_OPTION.test(failure ?? "") && setAsking(true)), [failure]);
  const choose = (chosen: File | string) => setChosen({ source: chosen, turn: turn + 1 });

  return (
    <>
      <div class="sources">
        <div>
          <label for="file">A file of problems</label>
          <input id="file" type="file" onChange={(event) => choose(event.currentTarget.files?.[0] ?? "")} />
          <p class="hint">
            JSON, JSON Lines, CSV, TSV, xlsx or Parquet, with a question and an answer in each row.
          </p>
        </div>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            choose(name.trim());
          }}
        >
          <TextField
            label="Or a Hugging Face data set"
            placeholder="openai/gsm8k/main/test"
            value={name}
            onChange={setName}
          />
          <button type="submit">Read it</button>
        </form>
      </div>
      <Failure>{failure?.replace(COLUMN_OPTION, "below, as the $1's column")}</Failure>
      {source && !found && !failure && <p role="status">Reading it…</p>}
      {found && <Preview {...found} />}
      {source && (
        <details open={isAsking} onToggle={(event) => setAsking(event.currentTarget.open)}>
          <summary>Choose the columns</summary>
          <div class="columns narrow">
            {Object.entries(columns).map(([part, value]) => (
              <TextField
                key={part}
                label={capitalised(part)}
                placeholder={found?.columns[part]}
                value={value}
                onChange={(column) => setColumns({ ...columns, [part]: column })}
              />
            ))}
          </div>
        </details>
      )}
    </>
  );
}

function shortened(value: string | number | null | undefined): string {
  const line = oneLine(String(value ?? "–"));
  return line.length > 200 ? `${line.slice(0, 120)} … ${line.slice(-77)}` : line;
}

function Preview({ count: size, columns, problems }: Understood) {
  const parts = (["question", "answer", "trace", "domain", "difficulty", "hinted_answer"] as const).filter(
    (part) => problems.some((problem) => problem[part] !== null),
  );
  const origins = Object.entries(columns).map(([part, column]) => `the ${part} from “${column}”`);
  return (
    <div class="preview">
      <p role="status">
        <strong>{count(size, "problem")}</strong>, with {origins.join(", ")}.
        {!columns.answer && " It has no answers, so nothing is graded as correct."}
      </p>
      <table class="trace-table">
        <thead>
          <tr>
            {parts.map((part) => (
              <th key={part}>{capitalised(part.replace("_", " "))}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {problems.slice(0, PREVIEWED).map((problem) => (
            <tr key={problem.place}>
              {parts.map((part) => (
                <td key={part}>{shortened(problem[part])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
