"""`anchorscope study`: preview a study, or run it to its end and print its report."""

import json
import sys
from pathlib import Path
from typing import Any

from anchorscope.errors import AnchorscopeError, InputError
from anchorscope.formats.exporters.studies import as_text
from anchorscope.formats.problems import ProblemSet, fetch_problems, read_problems
from anchorscope.formats.report import Report
from anchorscope.formats.table import one_line
from anchorscope.progress import format_approximate_count, format_duration
from anchorscope.validation import validated
from app.cli.following import INTERRUPTED, Status, follow
from app.settings import Settings, load_settings
from app.shipped.stocking import open_library
from app.store import studies
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.jobs import WAITING
from app.store.studies import Study
from app.store.tables import StudyRow
from app.studies import starting
from app.studies.advancing import running_studies
from app.studies.reporting import ReportQuery, report_json
from app.studies.starting import Cost, Proposal
from app.supervisor import running_jobs

LIBRARY = "library"
_PREVIEWED = 5


def run_study(
    source: str,
    plan: dict[str, Any],
    *,
    title: str,
    first: int | None,
    selection: dict[str, str | None],
    columns: dict[str, str | None],
    preview: bool,
    as_json: bool,
) -> None:
    settings = load_settings()
    database, path = open_library(settings), Path(source)
    with database.read() as session:
        is_study = not path.is_file() and session.get(StudyRow, source) is not None
    is_library = source == LIBRARY and not path.is_file()
    if any(selection.values()) and not is_library:
        raise InputError(
            "--search, --written-by and --outcome select from the library. Give `library` as the source."
        )
    if (is_study or is_library) and (first or any(columns.values())):
        raise InputError(
            "--first and the columns are for a file of problems, and this is a set of stored traces."
        )
    if is_study and not (plan or title or preview):
        with database.write() as session:
            studies.resume(session, OPERATOR, studies.owned(session, OPERATOR, source))
        return follow_study(database, settings, source, as_json=as_json)

    found = None
    fields: dict[str, Any] = {"study": source} if is_study else {"library": selection}
    if not (is_study or is_library):
        found = (
            read_problems(path, None, **columns)
            if path.is_file()
            else fetch_problems(source, signed_in=True, **columns)
        )
        found = found._replace(problems=found.problems[:first])
        fields = {"problems": found.problems, "problem_set": found.name}
    proposal = validated(Proposal, title=title, plan=plan, **fields)
    if preview:
        return _preview(database, settings, proposal, found, as_json=as_json)
    database.keep_reserve()
    with database.read() as session:
        print(_in_words(starting.cost_of(session, settings, OPERATOR, proposal)), file=sys.stderr)
    with database.write() as session:
        study_id = starting.start(session, settings, OPERATOR, proposal)
    return follow_study(database, settings, study_id, as_json=as_json)


def _preview(
    database: Database, settings: Settings, proposal: Proposal, found: ProblemSet | None, *, as_json: bool
) -> None:
    if found and as_json:
        shown = [
            {"question": p.question, "answer": p.answer} | ({"trace": p.trace} if p.trace else {})
            for p in found.problems
        ]
        print(json.dumps(shown))
        return
    if found:
        parts = ", ".join(f"the {part} from {column!r}" for part, column in found.columns.items())
        print(one_line(f"Problems: {len(found.problems):,}, with {parts}."), end="\n\n")
        for problem in found.problems[:_PREVIEWED]:
            print(problem.place)
            for part in ("question", "answer", "trace", "domain", "difficulty", "hinted_answer"):
                if (value := getattr(problem, part)) is not None:
                    text = one_line(str(value))
                    print(f"  {part}: {text if len(text) <= 200 else f'{text[:120]} … {text[-77:]}'}")
        print(flush=True)
    with database.read() as session:
        cost = starting.cost_of(session, settings, OPERATOR, proposal)
    print(cost.model_dump_json() if as_json else _in_words(cost))


def _in_words(cost: Cost) -> str:
    if not cost.sampled_tokens:
        return f"Traces: {cost.traces:,}. No language model is run."
    paid = (
        f", {format_approximate_count(cost.endpoint_tokens)} through an endpoint"
        if cost.endpoint_tokens
        else ""
    )
    time = (
        f"about {format_duration(cost.seconds)}"
        if cost.seconds
        else "a time that is known after this model's first job"
    )
    token_count = format_approximate_count(cost.sampled_tokens)
    return f"Up to {cost.traces:,} traces: the work of about {token_count} sampled tokens{paid}, in {time}."


def follow_study(database: Database, settings: Settings, study_id: str, *, as_json: bool) -> None:
    print(f"Study {study_id}. `anchorscope serve` shows it at /studies/{study_id}", file=sys.stderr)
    with running_jobs(database, study_id) as stuck, running_studies(database, settings, study_id):
        study = follow(
            database,
            stuck,
            read=lambda session: studies.get(session, OPERATOR, study_id),
            status=_status,
            stop=lambda session: studies.stop(session, studies.owned(session, OPERATOR, study_id)),
        )
    again = f"`anchorscope study {study_id}`"
    if study.state == "stopped" and not study.error:
        print(f"Stopped, with {study.done:,} traces done. {again} goes on.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    content = report_json(database, OPERATOR, study_id, ReportQuery(steps=study.plan.steps))
    report = Report.model_validate_json(content)
    print(report.model_dump_json(ensure_ascii=True) if as_json else as_text(report))
    if counts := study.screening:
        print(
            f"Screening kept {counts.kept:,}. Too hard: {counts.too_hard:,}. Too easy: {counts.too_easy:,}. "
            f"With no wrong answer to study: {counts.never_wrong:,}.",
            file=sys.stderr,
        )
    for cause, count in study.failures.items():
        print(f"Failed, {count:,}×: {one_line(cause)}", file=sys.stderr)
    if study.error or (study.failed and not study.done):
        raise AnchorscopeError(f"{study.error or 'Every job failed.'} {again} tries again.")


def _status(study: Study) -> Status | None:
    """None once it has ended, and so have its jobs."""
    if study.state != "running" and not study.activity:
        return None
    ended = study.done + study.failed + study.screened_out
    total = ended + study.left
    activity = study.activity or (WAITING if study.left else "summing up")
    # A log gets a line for each stage, so waiting is one of its own.
    stage = activity if activity.startswith(WAITING) else f"Running: {activity}"
    return stage, ended / (total or 1), f"{ended:,} of {total:,}"
