import { CaseList } from "../cases/CaseList";
import { mount } from "../mount";
import type { CaseEntry } from "../schema";
import { visitor } from "../visitor";

function standing({ version, visibility, is_in_progress }: CaseEntry): string {
  return version
    ? `version ${version} is published${is_in_progress ? ", and it has changed since" : ""}${visitor.is_shared ? `, ${visibility}` : ""}`
    : "not published";
}

mount<{ cases: CaseEntry[]; drafts: CaseEntry[]; older: number | null }>(({ cases, drafts, older }) => (
  <>
    <h1>Case studies</h1>
    <p class="lead">
      Stories told in live views of traces. {cases.length === 0 && "None is published yet. "}
      To start one,{" "}
      {!visitor.can_write && (
        <>
          <a href="/sign-in">sign in</a>,{" "}
        </>
      )}
      open a trace from the <a href="/">library</a> and choose “Add this view”.
    </p>
    <CaseList cases={cases} />
    {older && <a href={`?offset=${older}`}>Older ones</a>}
    {drafts.length > 0 && <h2>Your drafts</h2>}
    <CaseList cases={drafts} address={({ id }) => `/cases/${id}/edit`} remark={standing} />
  </>
));
