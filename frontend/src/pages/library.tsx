import { useState } from "preact/hooks";
import { call } from "../api";
import { CaseList } from "../cases/CaseList";
import { Failure, Select, SheetButton } from "../controls";
import { capitalised, count, shortModel } from "../format";
import { Card } from "../library/Card";
import { ImportForm, ImportStatus, useImporter } from "../library/Importer";
import { TOUR, Welcome } from "../library/Welcome";
import { mount } from "../mount";
import type { CaseEntry, LibraryPage, ReadyProblem } from "../schema";
import { Download } from "../share/Download";
import { StoredStudy } from "../studies/StoredStudy";
import { useLoaded } from "../useLoaded";
import { useUrlState } from "../useUrlState";
import { visitor } from "../visitor";
import "../styles/library.css";

const DEFAULTS = { q: "", model: "", outcome: "", anchor: "", problem: "", sort: "newest", page: "1" };
const SORTS = [
  ["newest", "Newest first"],
  ["strongest", "Strongest anchor first"],
  ["longest", "Longest first"],
  ["title", "By title"],
] as const;
const TYPING_PAUSE_MS = 100;

const CASES = 4;

interface LibraryData {
  found: LibraryPage;
  cases: CaseEntry[];
  example: ReadyProblem;
}

function Library({ example, ...initial }: LibraryData) {
  const [settings, change] = useUrlState(DEFAULTS);
  const [imports, setImports] = useState(0);
  const [isImporting, setImporting] = useState(false);
  const importer = useImporter(() => setImports((done) => done + 1));

  const key = `${new URLSearchParams(settings)}#${imports}`;
  const [opening] = useState({ key, ...initial });
  const { latest: shown = opening, failure } = useLoaded(
    key,
    async () => {
      if (key === opening.key) return opening;
      const [found, cases] = await Promise.all([
        call<LibraryPage>(`/library?${new URLSearchParams(settings)}`),
        call<CaseEntry[]>(`/cases?${new URLSearchParams({ q: settings.q, limit: String(CASES) })}`),
      ]);
      return { key, found, cases };
    },
    TYPING_PAUSE_MS,
  );
  const { found, cases } = shown;
  const showsCases =
    cases.length > 0 &&
    !(settings.model || settings.outcome || settings.anchor || settings.problem) &&
    settings.page === "1";
  const isEmpty = found.models.length === 0;
  const page = Number(settings.page);
  const filter = (name: keyof typeof DEFAULTS) => (value: string) => change({ [name]: value, page: "1" });
  const turnTo = (number: number, text: string) => (
    <a
      href={`?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), page: String(number) })}`}
      class="button"
    >
      {text}
    </a>
  );

  return (
    <>
      <header class="library-head">
        <h1>Library</h1>
        {visitor.can_write && (
          <div class="actions">
            {found.traces > 0 && (
              <StoredStudy label="Study these…" source={{ library: settings }} size={found.studied} />
            )}
            {!isEmpty && (
              <SheetButton label="Export…" title="Export the library as a static site">
                {() => (
                  <div class="stack">
                    <p>
                      A ZIP of pages that work from any folder of any file host, with{" "}
                      {visitor.is_shared ? "the public" : "all the"} traces and published case studies. The
                      first export takes some seconds for each trace.
                    </p>
                    <Download label="Download the site" path="/site" />
                  </div>
                )}
              </SheetButton>
            )}
            <button type="button" aria-expanded={isImporting} onClick={() => setImporting(!isImporting)}>
              Import…
            </button>
          </div>
        )}
      </header>
      {isImporting && <ImportForm importer={importer} />}
      <ImportStatus report={importer.report} />
      <Failure>{failure}</Failure>
      {found.has_only_examples && visitor.can_write && (
        <Welcome
          example={example}
          importer={importer}
          isEmpty={isEmpty}
          hasTour={initial.cases.some(({ id }) => id === TOUR)}
        />
      )}
      {isEmpty && !visitor.can_write && (
        <p class="lead">
          No trace here is public yet. <a href="/sign-in">Sign in</a> to see your own.
        </p>
      )}
      {!isEmpty && (
        <>
          <search class="filters">
            <input
              type="search"
              placeholder="Search questions and sentences"
              aria-label="Search questions and sentences"
              maxLength={500}
              value={settings.q}
              onInput={(event) => change({ q: event.currentTarget.value, page: "1" }, "replace")}
            />
            <Select
              label="Model"
              value={settings.model}
              options={[
                ["", "Any model"],
                ...found.models.map((model) => [model, shortModel(model)] as const),
              ]}
              onChange={filter("model")}
            />
            <Select
              label="Outcome"
              value={settings.outcome}
              options={[
                ["", "Any outcome"],
                ...found.outcomes.map((outcome) => [outcome, capitalised(outcome)] as const),
              ]}
              onChange={filter("outcome")}
            />
            <Select label="Sort" value={settings.sort} options={SORTS} onChange={filter("sort")} />
            <label class="check">
              <input
                type="checkbox"
                checked={settings.anchor === "true"}
                onChange={() => filter("anchor")(settings.anchor === "true" ? "" : "true")}
              />
              Has an anchor
            </label>
          </search>
          {showsCases && (
            <section aria-label="Case studies">
              <h2 class="kicker">Case studies {cases.length === CASES && <a href="/cases">All</a>}</h2>
              <CaseList cases={cases} />
            </section>
          )}
          <p class="muted totals" role="status" aria-busy={shown.key !== key}>
            {found.traces === 0
              ? "No trace matches."
              : `${count(found.traces, "trace")} of ${count(found.problems, "problem")}`}{" "}
            {(settings.problem || found.cards.length === 0) && <a href="/">Show all</a>}
          </p>
          <ul class="cards">
            {found.cards.map((card) => (
              <Card key={card.id} card={card} search={settings.q.trim()} isAlone={settings.problem !== ""} />
            ))}
          </ul>
          {found.pages > 1 && (
            <nav class="actions" aria-label="Pages">
              {page > 1 && turnTo(page - 1, "Previous")}
              <span class="muted">
                Page {page} of {found.pages}
              </span>
              {page < found.pages && turnTo(page + 1, "Next")}
            </nav>
          )}
        </>
      )}
    </>
  );
}

mount<LibraryData>((data) => <Library {...data} />);
