import { CaseList } from "../cases/CaseList";
import { Select } from "../controls";
import { capitalised, count, shortModel } from "../format";
import { Card } from "../library/Card";
import type { ProblemCard } from "../schema";
import { useUrlState } from "../useUrlState";
import type { HeldLibrary } from "./held";
import "../styles/library.css";

const DEFAULTS = { q: "", model: "", outcome: "" };
const MOST_CARDS = 100;

function termsOf(text: string): string[] {
  const folded = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|(?<=\d),(?=\d{3})/gu, "")
    .toLowerCase();
  return folded.match(/[\u3040-\u30ff\u3400-\u9fff]|\d+\.\d+|[\p{L}\p{N}]+/gu) ?? [];
}

export function StaticLibrary({ entries, cases, words }: HeldLibrary) {
  const [{ q, model, outcome }, change] = useUrlState(DEFAULTS);
  const terms = termsOf(q);
  const holdsAll = (spaced: string) =>
    terms.every((term) => ` ${spaced} `.includes(/^\d|^.{1,2}$/u.test(term) ? ` ${term} ` : ` ${term}`));
  const found = entries.filter(
    (entry) =>
      (!model || entry.model === model) &&
      (!outcome || entry.outcome === outcome) &&
      holdsAll(words[entry.id] ?? ""),
  );
  const cards = new Map<string, ProblemCard>();
  for (const entry of found.toSorted(
    (a, b) => a.model.localeCompare(b.model) || a.outcome.localeCompare(b.outcome),
  )) {
    const card = cards.get(entry.problem) ?? { ...entry, id: entry.problem, traces: [], count: 0 };
    cards.set(entry.problem, { ...card, traces: [...card.traces, entry] });
  }
  const filter = (name: "model" | "outcome", value: string, text: (value: string) => string) => (
    <Select
      label={capitalised(name)}
      value={value}
      options={[
        ["", `Any ${name}`],
        ...[...new Set(entries.map((entry) => entry[name]))].sort().map((one) => [one, text(one)] as const),
      ]}
      onChange={(to) => change({ [name]: to })}
    />
  );
  const stories = cases.filter(({ title, summary }) => holdsAll(termsOf(`${title} ${summary}`).join(" ")));
  return (
    <>
      <h1>Library</h1>
      <search class="filters">
        <input
          type="search"
          placeholder="Search questions and sentences"
          aria-label="Search questions and sentences"
          value={q}
          onInput={(event) => change({ q: event.currentTarget.value }, "replace")}
        />
        {filter("model", model, shortModel)}
        {filter("outcome", outcome, capitalised)}
      </search>
      {stories.length > 0 && (
        <section aria-label="Case studies">
          <h2 class="kicker">Case studies</h2>
          <CaseList cases={stories} address={({ id }) => `cases/${id}.html`} />
        </section>
      )}
      <p class="muted totals" role="status">
        {count(found.length, "trace")} of {count(cards.size, "problem")}
        {found.length === 0 && entries.length > 0 && (
          <>
            .{" "}
            <button type="button" class="link" onClick={() => change(DEFAULTS)}>
              Show all
            </button>
          </>
        )}
        {cards.size > MOST_CARDS &&
          `. The first ${MOST_CARDS} problems are shown; search to find the others.`}
      </p>
      <ul class="cards">
        {[...cards.values()].slice(0, MOST_CARDS).map((card) => (
          <Card key={card.id} card={card} search={q.trim()} isAlone />
        ))}
      </ul>
    </>
  );
}
