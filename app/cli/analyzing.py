"""`anchorscope analyze`: queue the job, start a runner for it, and follow it to its end."""

import shutil
import sys
from collections.abc import Callable
from typing import Any

from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError
from anchorscope.formats.table import as_table, edit_as_text
from anchorscope.progress import format_approximate_count, format_duration, format_progress
from anchorscope.request import Request
from anchorscope.validation import validated
from app.admission import admit, with_defaults
from app.cli.following import INTERRUPTED, Status, follow
from app.estimates import EstimateQuery, Estimates, estimate
from app.revising import Addition, Branch, add_methods, branch
from app.settings import Settings, load_settings
from app.shipped.stocking import open_library
from app.store import jobs, traces, workers
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.jobs import Job
from app.supervisor import running_jobs


def run_job(request: Request, *, as_json: bool, only_estimate: bool) -> None:
    settings = load_settings()
    _submit(
        settings,
        lambda session: jobs.submit(session, with_defaults(request, settings)),
        as_json=as_json,
        only_estimate=only_estimate,
    )


def add_to_trace(trace_id: str, *, as_json: bool, only_estimate: bool, **fields: Any) -> None:
    settings, addition = load_settings(), validated(Addition, **fields)
    _submit(
        settings,
        lambda session: add_methods(session, trace_id, addition, settings.judge),
        as_json=as_json,
        only_estimate=only_estimate,
    )


def branch_trace(trace_id: str, *, as_json: bool, **fields: Any) -> None:
    chosen = validated(Branch, **fields)
    _submit(
        load_settings(),
        lambda session: branch(session, OPERATOR, trace_id, chosen),
        as_json=as_json,
        only_estimate=False,
    )


def retry_job(job_id: str) -> None:
    database = open_library()
    database.keep_reserve()
    with database.write() as session:
        job, is_attended = jobs.resume(session, job_id), bool(database.doorbell or workers.alive(session))
    if is_attended or not job.is_active:
        print(job.activity)
    else:
        _run(database, job, as_json=False)


def _submit(
    settings: Settings, submit: Callable[[Session], Job], *, as_json: bool, only_estimate: bool
) -> None:
    database = open_library(settings)
    database.keep_reserve()
    with database.write() as session:
        job = submit(session)
        admit(session, settings, OPERATOR, job.id)
        request = jobs.request_of(session, job.id)
        query = EstimateQuery.of(request, job.trace_id if job.is_addition else None)
        if only_estimate and not (query.model or settings.model or workers.latest(session)):
            query.model = _find_default_model()
        found = estimate(session, settings, query)
        if only_estimate:
            session.rollback()
    words = _in_words(found, request, is_written=job.is_addition or request.trace is not None)
    if only_estimate:
        print(found.at(request.effort).model_dump_json(exclude={"effort"}) if as_json else words)
        return
    if found.at(request.effort).tokens:
        print(words, file=sys.stderr)
    _run(database, job, as_json=as_json)


def _find_default_model() -> str:
    """Return the model that a worker on this machine would choose."""
    from anchorscope.engine import hardware  # Loads torch.

    return hardware.default_model(hardware.best_device())


def _in_words(found: Estimates, request: Request, *, is_written: bool) -> str:
    cost, parts = found.at(request.effort), []
    if cost.tokens:
        parts.append(f"About {format_approximate_count(cost.tokens)} tokens through the endpoint.")
    elif cost.sampled_tokens:
        parts.append(f"About {format_approximate_count(cost.sampled_tokens)} sampled tokens.")
    else:
        parts.append(f"No sampling: the work of about {format_approximate_count(cost.cost)} sampled tokens.")
    if cost.seconds:
        parts.append(f"About {format_duration(cost.seconds)}.")
    if not is_written:
        parts.append("That is for a trace of the usual length.")
    if cost.seconds is None and not cost.tokens:
        parts.append("This model's speed is known after its first job.")
    if budget := min(filter(None, [request.token_budget, found.token_budget]), default=None):
        parts.append(f"It stops at {budget:,} tokens.")
    return " ".join(parts)


def _run(database: Database, job: Job, *, as_json: bool) -> None:
    with running_jobs(database, job.id) as stuck:
        job = follow(
            database,
            stuck,
            read=lambda session: jobs.get(session, job.id),
            status=_status,
            stop=lambda session: jobs.cancel(session, job.id),
        )
    if job.error and not job.updates:  # There is no trace to show.
        raise AnchorscopeError(job.error)
    if job.state == "cancelled":
        print(
            f"Cancelled, with {job.rollouts_done:,} rollouts kept. To go on: anchorscope jobs retry {job.id}",
            file=sys.stderr,
        )
        sys.exit(INTERRUPTED)
    with database.read() as session:
        document, edit = traces.document(session, job.trace_id), jobs.request_of(session, job.id).edit
    made = next((made for made in reversed(document.edits) if made.edit == edit), None)
    if as_json:
        print(document.model_dump_json(ensure_ascii=True))
    elif made:
        print(edit_as_text(document, made))
    elif not edit:
        print(as_table(document, shutil.get_terminal_size((120, 0)).columns))
    address = f"/traces/{job.trace_id}{f'?s={made.edit.sentence}&edit={made.id}' if made else ''}"
    print(f"Stored as {job.trace_id}. `anchorscope serve` shows it at {address}", file=sys.stderr)
    if job.error:
        raise AnchorscopeError(job.error)


def _status(job: Job) -> Status | None:
    return (job.unserved or job.activity, job.progress, format_progress(job)) if job.is_active else None
