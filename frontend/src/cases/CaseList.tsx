import { count, dateOf } from "../format";
import type { CaseEntry } from "../schema";
import { MathText } from "../text/MathText";

interface Props {
  cases: readonly CaseEntry[];
  address?: (entry: CaseEntry) => string;
  remark?: (entry: CaseEntry) => string;
}

export function CaseList({ cases, address = ({ id }) => `/cases/${id}`, remark }: Props) {
  return (
    <ul class="rows cases">
      {cases.map((entry) => (
        <li key={entry.id}>
          <a class="row-title" href={address(entry)}>
            <MathText text={entry.title || "Untitled"} />
          </a>
          <p>
            <MathText text={entry.summary} />
          </p>
          <p class="muted">
            {[entry.authors, count(entry.steps, "step"), dateOf(entry.dated), remark?.(entry)]
              .filter(Boolean)
              .join(" · ")}
          </p>
        </li>
      ))}
    </ul>
  );
}
