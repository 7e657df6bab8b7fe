"""A job's life: submitted, planned, followed, stopped, resumed.

A job starts as one unit that writes its trace, or tokenizes one that exists. Whenever its last unit
is done, a review unit follows, which plans more units or else makes a revision and ends the job.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session, aliased

from anchorscope.engine.endpoints.config import split_name
from anchorscope.formats.document import Document, new_id, title_of
from anchorscope.methods import METHODS
from anchorscope.methods.steps import Unit
from anchorscope.progress import ProgressCounters
from anchorscope.request import Request
from app.store import rollouts, traces, workers
from app.store.access import Viewer
from app.store.database import HAS_NEW_WORK, ConflictError, NotFoundError, take_turn
from app.store.tables import ACTIVE, JobRow, JobState, MeasurementRow, TraceRow, UnitKind, UnitRow

# Both go before any rollouts.
REVIEW_RANK, _WRITE_RANK = -2, -1
_PATIENCE_SECONDS = 20
WAITING = "Waiting for a worker"
_NO_SUCH_JOB = "This library has no such job."


class Job(BaseModel):
    id: str
    trace_id: str
    title: str
    model: str | None
    created_at: float
    is_addition: bool = Field(description="Whether it adds methods to a trace that was already there.")
    study_id: str | None
    state: JobState
    activity: str = Field(description="What is happening now, in words.")
    error: str | None
    partial_text: str | None = Field(description="The trace so far, while the model writes it.")
    updates: int = Field(description="Goes up whenever the trace's document changes; 0 before it exists.")
    rollouts_done: int
    rollouts_planned: int
    progress: float | None = Field(description="The share of the planned work that is done.")
    seconds_left: float | None
    tokens: int = Field(description="Sampled so far, and sent to endpoints.")
    tokens_per_second: float | None
    unserved: str | None = Field(None, description="Why it waits, where no running worker can go on with it.")

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE


def submit(
    session: Session, request: Request, document: Document | None = None, owner: str | None = None
) -> Job:
    """With a `document`, the job adds methods to that trace."""
    row = JobRow(
        id=new_id(),
        trace_id=document.id if document else new_id(),
        title=document.title if document else title_of(request.question),
        owner=session.get_one(TraceRow, document.id).owner if document else owner,
        is_addition=document is not None,
        request=request.model_dump(mode="json"),
        model=request.model,
    )
    session.add(row)
    if document and request.methods and not any(METHODS[name].needs_tokens for name in request.methods):
        row.methods = list(request.methods)
    _add_unit(session, row, "review" if row.methods else "write")
    return _view(row)


def get(session: Session, job_id: str) -> Job:
    return _views(session, [_row(session, job_id)])[0]


def check_own(session: Session, viewer: Viewer, job_id: str) -> None:
    """A job holds its request, so only its owner and the operator learn of it."""
    if not viewer.may_change(_row(session, job_id).owner):
        raise NotFoundError(_NO_SUCH_JOB)


def request_of(session: Session, job_id: str) -> Request:
    return Request.model_validate(_row(session, job_id).request)


def latest_for_trace(session: Session, viewer: Viewer, trace_id: str) -> Job | None:
    query = select(JobRow).filter_by(trace_id=trace_id).where(viewer.changes(JobRow))
    row = session.scalar(query.order_by(JobRow.created_at.desc()))
    return _views(session, [row])[0] if row else None


def first_request(session: Session, trace_id: str) -> Request | None:
    """What made the trace, unless it was imported."""
    fields = session.scalar(select(JobRow.request).filter_by(trace_id=trace_id, is_addition=False))
    return Request.model_validate(fields) if fields else None


def refuse_if_busy(session: Session, trace_id: str) -> None:
    """Each job builds on the revision before it, so a trace has one change under way at a time."""
    take_turn(session, trace_id)
    if session.scalar(select(JobRow.id).filter_by(trace_id=trace_id).where(JobRow.state.in_(ACTIVE))):
        raise ConflictError("A job is still adding to this trace. Wait for it, or cancel it.")


def is_unit_of(job_or_study: str) -> ColumnElement[bool]:
    job = aliased(JobRow)
    of_study = select(job.id).where(job.id == UnitRow.job_id, job.study_id == job_or_study).correlate(UnitRow)
    return (UnitRow.job_id == job_or_study) | of_study.exists()


def recent(session: Session, viewer: Viewer, limit: int) -> list[Job]:
    """Active jobs first, then the newest."""
    query = select(JobRow).order_by(JobRow.state.in_(ACTIVE).desc(), JobRow.created_at.desc())
    return _views(session, session.scalars(query.where(viewer.changes(JobRow)).limit(limit)).all())


def cancel(session: Session, job_id: str) -> Job:
    return _stop(session, job_id, "cancelled", None)


def fail(session: Session, job_id: str, error: str) -> Job:
    return _stop(session, job_id, "failed", error)


def abandon(session: Session, job_id: str, error: str) -> None:
    """Fail at once, where not even a review can run. The trace keeps its draft."""
    row = _row(session, job_id, lock=True)
    if row.state in ACTIVE:
        row.ending, row.error = "failed", error
        _end(session, row)


def resume(session: Session, job_id: str) -> Job:
    """Take up a job that was cancelled or failed. What it finished is kept, and its budget starts anew."""
    row = _row(session, job_id, lock=True)
    if row.state in ("cancelled", "failed"):
        refuse_if_busy(session, row.trace_id)
        if session.scalar(
            select(JobRow.id).filter_by(trace_id=row.trace_id).where(JobRow.created_at > row.created_at)
        ):
            raise ConflictError("A later job has added to this trace. Add the methods again from its page.")
        rollouts.discard_unread_replies(session, row.trace_id)
        row.state, row.error, row.failures, row.tokens_forgiven = "queued", None, {}, row.tokens_spent
        _add_unit(session, row, "review" if row.methods else "write")
    return _view(row)


def add_plan(
    session: Session, row: JobRow, units: Sequence[tuple[str, Unit]], repeated: Sequence[int]
) -> None:
    """`repeated` says how many of each unit's results are already stored."""
    session.add_all(
        UnitRow(
            job_id=row.id,
            kind="sample",
            rank=unit.rank,
            method=method,
            is_stepwise=not METHODS[method].gives_rollouts,
            work=asdict(unit),
            **_needing(unit.judge or (row.model if METHODS[method].needs_tokens else None)),
        )
        for method, unit in units
    )
    session.info[HAS_NEW_WORK] = True
    row.rollouts_planned, row.cost_planned = row.rollouts_done, row.cost_done
    for (method, unit), count in zip(units, repeated, strict=True):
        new = unit.stop - unit.start - count
        row.rollouts_planned += new if method == "resampling" else 0
        row.cost_planned += new * unit.cost


def fail_method(session: Session, row: JobRow, method: str, error: str) -> None:
    """The job goes on with its other methods."""
    row.failures = {method: error} | row.failures
    session.execute(delete(UnitRow).filter_by(job_id=row.id, method=method))
    _review_if_idle(session, row)


def complete_unit(session: Session, unit: UnitRow) -> None:
    row = unit.job
    session.delete(unit)
    _review_if_idle(session, row)


def _review_if_idle(session: Session, row: JobRow) -> None:
    if session.scalar(select(UnitRow.id).filter_by(job_id=row.id).limit(1)) is None:
        _add_unit(session, row, "review")


def finish(session: Session, row: JobRow, document: Document) -> None:
    traces.save_revision(session, document)
    row.updates += 1
    if row.failures and not row.ending:
        row.ending = "failed"
        row.error = " ".join(f"A method failed: {name}. {cause}" for name, cause in row.failures.items())
    if not row.ending:
        session.execute(delete(MeasurementRow).filter_by(job_id=row.id))
    _end(session, row)


def screen_out(session: Session, row: JobRow) -> None:
    """It is done, with no trace."""
    _end(session, row)


def _stop(session: Session, job_id: str, ending: JobState, error: str | None) -> Job:
    row = _row(session, job_id, lock=True)
    if row.state in ACTIVE and row.ending is None:
        row.ending, row.error = ending, error
        if row.methods:
            session.execute(delete(UnitRow).filter_by(job_id=row.id))
            _add_unit(session, row, "review")
        else:
            _end(session, row)
    return _view(row)


def _end(session: Session, row: JobRow) -> None:
    session.execute(delete(UnitRow).filter_by(job_id=row.id))
    row.state, row.ending = row.ending or "done", None
    row.activity, row.partial_text, row.cost_in_flight, row.stale = None, None, 0, []


def _add_unit(session: Session, row: JobRow, kind: UnitKind) -> None:
    rank, model = (REVIEW_RANK, None) if kind == "review" else (_WRITE_RANK, row.model or "")
    session.add(UnitRow(job=row, kind=kind, rank=rank, **_needing(model)))
    session.flush()
    session.info[HAS_NEW_WORK] = True


def _needing(model: str | None) -> dict[str, str | None]:
    return {"model": model, "endpoint": split_name(model)[1]}


def _row(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    row = session.get(JobRow, job_id, with_for_update=lock)
    if row is None:
        raise NotFoundError(_NO_SUCH_JOB)
    return row


def _views(session: Session, rows: Sequence[JobRow]) -> list[Job]:
    active = [row for row in rows if row.state in ACTIVE]
    is_starting = bool(active) and not workers.alive(session)  # The embedded runner takes some seconds.
    waiting = [
        row.id for row in active if not is_starting or time.time() - row.created_at > _PATIENCE_SECONDS
    ]
    reasons = workers.unserved(session, waiting) if waiting else {}
    views = [_view(row).model_copy(update={"unserved": reasons.get(row.id)}) for row in rows]
    for job in views:
        if is_starting and job.activity == WAITING:
            job.activity += " to start, which takes some seconds"
    return views


def _view(row: JobRow) -> Job:
    counters = ProgressCounters(
        tokens=row.tokens_spent,
        writing_tokens=row.writing_tokens,
        writing_seconds=row.writing_seconds,
        method_seconds=row.seconds,
        cost_done=row.cost_done + row.cost_in_flight,
        cost_planned=row.cost_planned,
    )
    is_running = row.state == "running" and not row.ending
    waiting = WAITING if row.state in ACTIVE else row.state.capitalize()
    return Job(
        id=row.id,
        trace_id=row.trace_id,
        title=row.title,
        model=row.model,
        created_at=row.created_at,
        is_addition=row.is_addition,
        study_id=row.study_id,
        state=row.state,
        activity="Stopping, and keeping what is done" if row.ending else row.activity or waiting,
        error=row.error,
        partial_text=row.partial_text,
        updates=row.updates,
        rollouts_done=row.rollouts_done,
        rollouts_planned=row.rollouts_planned,
        progress=counters.progress,
        tokens=row.tokens_spent,
        tokens_per_second=counters.tokens_per_second if is_running else None,
        seconds_left=counters.seconds_left if is_running else None,
    )
