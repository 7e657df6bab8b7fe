import { dateOf } from "../format";
import { mount } from "../mount";
import type { StudyEntry } from "../schema";
import { standing } from "../studies/StudyStatus";
import { visitor } from "../visitor";

mount<{ studies: StudyEntry[]; older: number | null }>(({ studies, older }) => (
  <>
    <h1>Studies</h1>
    <p class="lead">
      One report on many traces, whose every point opens its trace.{" "}
      {studies.length === 0 && "There is none yet. "}
      {!visitor.can_write && (
        <>
          <a href="/sign-in">Sign in</a> to start one.
        </>
      )}
    </p>
    {visitor.can_write && (
      <p class="actions">
        <a class="button primary" href="/studies/new">
          Run a file of problems
        </a>
        <a href="/">Or study traces from the library</a>
      </p>
    )}
    <ul class="rows">
      {studies.map((study) => (
        <li key={study.id}>
          <a class="row-title" href={`/studies/${study.id}`}>
            {study.title}
          </a>
          <p class="muted">
            {standing(study)} · {dateOf(study.created_at)}
          </p>
        </li>
      ))}
    </ul>
    {older && <a href={`?offset=${older}`}>Older ones</a>}
  </>
));
