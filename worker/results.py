"""Store what units produce. Each write first checks that its lease still holds."""

import logging
import time
from collections.abc import Collection, Sequence

from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import Session

from anchorscope import methods
from anchorscope.errors import AnchorscopeError, explain_failure
from anchorscope.facts import Rollout, Trace
from anchorscope.formats.document import Document
from anchorscope.formats.finding import findings
from anchorscope.methods.costs import estimate_adaptive_cost
from anchorscope.methods.steps import Measurement, Result, Subject, Unit
from app.store import jobs, leases, measurements, rollouts, traces
from app.store.database import Database, UnavailableError, clock
from app.store.leases import Lease
from app.store.tables import JobRow, UnitRow
from worker.subjects import load_subject

_log = logging.getLogger(__name__)
_DRAFT_SECONDS = 1.0
_DRAFT_SHARE = 0.04  # Of one worker's time, at most, on a trace that is slow to summarise.
_DRAFT_TURN_SECONDS = 30.0


def explained(error: Exception) -> str:
    if isinstance(error, UnavailableError):  # It is no fault of the job's.
        raise error
    if not isinstance(error, AnchorscopeError):
        _log.error("A unit failed", exc_info=error)
    return explain_failure(error)


def store_trace(session: Session, unit: UnitRow, trace: Trace, names: list[str]) -> None:
    job = unit.job
    if not traces.exists(session, job.trace_id):
        document = Document.of(job.trace_id, trace, jobs.request_of(session, job.id))
        document.finding = findings(document)
        traces.add(session, document, trace, job.owner)
        traces.save_draft(session, document)
    elif trace != traces.facts(session, job.trace_id):
        job.facts = traces.pack(trace)
    job.model, job.methods, job.partial_text = trace.model, names, None
    job.sentences, job.tokens = len(trace.sentences), trace.cuts[-1] - trace.cuts[0]
    job.updates += 1
    jobs.complete_unit(session, unit)


def stored_indices(session: Session, lease: Lease, method: str, work: Unit) -> set[int]:
    if methods.METHODS[method].gives_rollouts:
        return rollouts.stored_indices(session, lease.trace_id, method, work)
    return measurements.numbers(session, lease.job_id, method) & set(range(work.start, work.stop))


def store_results(session: Session, unit: UnitRow, lease: Lease, new: Sequence[Result]) -> None:
    assert lease.method is not None
    assert lease.work is not None
    if drawn := [result for result in new if isinstance(result, Rollout)]:
        stored = rollouts.add(session, lease.trace_id, lease.method, lease.work, drawn)
    else:
        stored = measurements.add(
            session, lease.job_id, lease.method, [m for m in new if isinstance(m, Measurement)]
        )
    unit.job.rollouts_done += stored if lease.method == "resampling" else 0
    unit.job.cost_done += stored * lease.work.cost
    unit.job.stale = sorted({*unit.job.stale, lease.method})


def review(database: Database, lease: Lease) -> None:
    """Plan the job's next units or, if there are none, make its revision. Needs no model."""
    subject = load_subject(database, lease.job_id)
    with database.read() as session:
        job = session.get_one(JobRow, lease.job_id)
    units = [] if job.ending else methods.plan(subject, job.methods)
    if units:
        with database.read() as session:
            repeated = [len(stored_indices(session, lease, method, unit)) for method, unit in units]
        with database.write() as session:
            if unit := leases.holding(session, lease):
                jobs.add_plan(session, unit.job, units, repeated)
                if subject.is_adaptive and any(name == "resampling" for name, _ in units):
                    unit.job.cost_planned = estimate_adaptive_cost(
                        subject, job.methods, unit.job.cost_planned
                    )
                jobs.complete_unit(session, unit)
                unit.job.stale = sorted(
                    {*unit.job.stale, *(n for n in job.methods if methods.METHODS[n].run is None)}
                )
        return
    document, failures = _summarised(subject, job.methods)
    document.failures |= failures | job.failures
    with database.write() as session:
        if unit := leases.holding(session, lease):
            unit.job.failures = failures | job.failures
            jobs.finish(session, unit.job, document)
            _log.info("A job ended", extra={"job": job.id, "state": unit.job.state})


def take_draft_turn(session: Session, job: JobRow) -> list[str]:
    """The methods to summarise, if it is time. However many workers a job has, only one does it."""
    if not job.stale or (now := clock(session)) < job.next_draft_at:
        return []
    # A pattern's grades follow from the rollouts at once.
    due = {*job.stale, *(["behaviour"] if "resampling" in job.stale else [])}
    job.stale, job.next_draft_at = [], now + _DRAFT_TURN_SECONDS
    return [name for name in job.methods if name in due]


def refresh_draft(database: Database, job_id: str, names: Collection[str]) -> None:
    """Derive these methods' estimates again, for the page that is watching."""
    started = time.monotonic()
    try:
        document, _ = _summarised(load_subject(database, job_id), names)
    except NoResultFound:  # It has since ended, and was deleted.
        return
    with database.write() as session:
        job = session.get(JobRow, job_id, with_for_update=True)
        if job and job.state == "running":
            traces.save_draft(session, document)
            job.updates += 1
            job.next_draft_at = clock(session) + max(
                _DRAFT_SECONDS, (time.monotonic() - started) / _DRAFT_SHARE
            )


def _summarised(subject: Subject, names: Collection[str]) -> tuple[Document, dict[str, str]]:
    """The newest document with these methods' results, and why any could not be added."""
    document, failures = subject.document, {}
    for name in names:
        changed = document.model_copy(deep=True)  # So that a failure leaves no half of its work.
        try:
            methods.summarise(changed, subject, name)
            document = changed
        except Exception as error:
            failures[name] = explained(error)
    return document, failures
