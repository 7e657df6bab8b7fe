"""Studies: how far each has got, who sees it, and stopping, resuming and deleting it."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from anchorscope.methods.screening import LEAST_SOLVED, MOST_SOLVED
from anchorscope.progress import format_progress
from anchorscope.studies.plan import Plan
from app.store import access, jobs
from app.store.access import Viewer
from app.store.tables import (
    ACTIVE,
    EntryRow,
    JobRow,
    KeyRow,
    ReportRow,
    StudyRow,
    StudyState,
    TraceRow,
    Visibility,
)

_NAMED_FAILURES = 5
_SHARED = ("unlisted", "public")
_HIDDEN = {"private": "private", "unchosen": None}


class StudyEntry(BaseModel):
    id: str
    title: str
    created_at: float
    state: StudyState
    visibility: Visibility
    done: int = Field(description="Traces in the report.")
    left: int = Field(description="Still to come. Screening and transplants add to them.")
    failed: int
    screened_out: int


class ScreeningCounts(BaseModel):
    kept: int
    too_hard: int
    too_easy: int
    never_wrong: int = Field(description="In range, but no sample that missed gave an answer.")


class Study(StudyEntry):
    plan: Plan
    conditions: list[str]
    can_change: bool
    screening: ScreeningCounts | None
    error: str | None = Field(description="Why it stopped. Like the next two, only its owner sees it.")
    failures: dict[str, int] = Field(description="The commonest causes, and how many jobs each ended.")
    activity: str | None


def entries(session: Session, viewer: Viewer, limit: int | None = None, offset: int = 0) -> list[StudyEntry]:
    query = select(StudyRow).where(viewer.lists(StudyRow)).order_by(StudyRow.created_at.desc())
    return [_entry(session, row) for row in session.scalars(query.limit(limit).offset(offset)).all()]


def entries_by_state(session: Session, study_id: str) -> Counter[str]:
    return Counter(_counted(session, study_id, EntryRow.state))


def _entry(session: Session, row: StudyRow) -> StudyEntry:
    counts = entries_by_state(session, row.id)
    return StudyEntry(
        id=row.id,
        title=row.title,
        created_at=row.created_at,
        state=row.state,
        visibility=row.visibility or "private",
        done=counts["done"],
        left=counts["waiting"] + counts["running"],
        failed=counts["failed"],
        screened_out=counts["screened out"],
    )


def _counted(
    session: Session, study_id: str, column: InstrumentedAttribute[Any], *conditions: ColumnElement[bool]
) -> dict[Any, int]:
    query = select(column, func.count()).where(
        EntryRow.study_id == study_id, column.is_not(None), *conditions
    )
    return dict(session.execute(query.group_by(column)).all())


def get(session: Session, viewer: Viewer, study_id: str) -> Study:
    row = access.opened(session, viewer, StudyRow, study_id)
    plan, is_own = Plan.model_validate(row.plan), viewer.may_change(row.owner)
    failures = Counter(
        _counted(session, row.id, EntryRow.error, EntryRow.state == "failed") if is_own else {}
    )
    busiest = select(JobRow.id).filter_by(study_id=row.id).where(JobRow.state.in_(ACTIVE))
    job_id = session.scalar(busiest.order_by(JobRow.stored_at.desc()).limit(1)) if is_own else None
    job = jobs.get(session, job_id) if job_id else None
    return Study(
        **dict(_entry(session, row)),
        plan=plan,
        conditions=sorted(_counted(session, row.id, EntryRow.condition, is_seen_by(session, viewer, row))),
        can_change=is_own,
        screening=_screening(session, row.id, plan.screening) if plan.screening else None,
        error=row.error if is_own else None,
        failures=dict(failures.most_common(_NAMED_FAILURES)),
        activity=_describe_activity(job) if job else None,
    )


def _describe_activity(job: jobs.Job) -> str:
    figures = format_progress(job) if job.tokens_per_second else ""
    return job.unserved or (f"{job.activity} ({figures})" if figures else job.activity)


def is_seen_by(session: Session, viewer: Viewer, row: StudyRow) -> ColumnElement[bool]:
    """Whether an entry is in this viewer's report. A study passes on only its owner's unlisted addresses."""
    may_pass = true() if viewer.may_change(row.owner) else viewer.lists(TraceRow) | _is_own(session, row)
    opens = select(TraceRow.id).where(TraceRow.id == EntryRow.trace_id, viewer.opens(TraceRow), may_pass)
    return EntryRow.digest.is_not(None) & opens.correlate(EntryRow).exists()


def _is_own(session: Session, row: StudyRow) -> ColumnElement[bool]:
    return viewer_of(session, row).made(TraceRow)


def _screening(session: Session, study_id: str, samples: int) -> ScreeningCounts:
    dropped = _counted(session, study_id, EntryRow.solved, EntryRow.state == "screened out")
    hard = sum(count for solved, count in dropped.items() if solved < LEAST_SOLVED * samples)
    easy = sum(count for solved, count in dropped.items() if solved > MOST_SOLVED * samples)
    kept = sum(_counted(session, study_id, EntryRow.solved, EntryRow.state != "screened out").values())
    return ScreeningCounts(
        kept=kept, too_hard=hard, too_easy=easy, never_wrong=sum(dropped.values()) - hard - easy
    )


def owned(session: Session, viewer: Viewer, study_id: str) -> StudyRow:
    """Locked. Whoever changes a study's entries or jobs locks it first."""
    row = access.owned(session, viewer, StudyRow, study_id)
    session.refresh(row, with_for_update=True)
    return row


def viewer_of(session: Session, row: StudyRow) -> Viewer:
    """The holder of its key."""
    key = session.get(KeyRow, row.key_id) if row.key_id else None
    return Viewer(key.name, key.is_operator, key.id) if key else access.OPERATOR


def stop(session: Session, row: StudyRow, error: str | None = None) -> None:
    """Its jobs keep what they have finished."""
    if row.state != "running":
        return
    row.state, row.error = "stopped", error
    unfinished = (
        select(EntryRow)
        .filter_by(study_id=row.id, state="running")
        .join(JobRow)
        .where(JobRow.state != "done")
    )
    for entry in session.scalars(unfinished.order_by(JobRow.id)).all():
        jobs.cancel(session, entry.job_id or "")
        entry.state = "waiting"


def resume(session: Session, viewer: Viewer, row: StudyRow) -> None:
    """What failed is tried again. It keeps its error until then, which puts it last."""
    session.execute(update(EntryRow).filter_by(study_id=row.id, state="failed").values(state="waiting"))
    row.state, row.error, row.failures_in_a_row = "running", None, 0
    if viewer.name == row.owner:  # A new key of that name takes over from a revoked one.
        row.key_id = viewer.key_id


def share(session: Session, row: StudyRow, visibility: Visibility) -> None:
    row.visibility = visibility
    if visibility == "private":
        _conceal(session, row)
    else:
        reveal(session, row)


def reveal(session: Session, row: StudyRow, *conditions: ColumnElement[bool]) -> None:
    """In a shared study, its owner's private traces become unlisted."""
    if row.visibility not in _SHARED:
        return
    chosen = [EntryRow.study_id == row.id, EntryRow.digest.is_not(None), *conditions]
    for name, visibility in _HIDDEN.items():
        hidden = [_is_own(session, row), TraceRow.visibility.is_not_distinct_from(visibility)]
        is_hidden = select(TraceRow.id).where(TraceRow.id == EntryRow.trace_id, *hidden).exists()
        session.execute(update(EntryRow).where(*chosen, is_hidden).values(revealed_from=name))
        held = TraceRow.id.in_(select(EntryRow.trace_id).where(*chosen))
        session.execute(update(TraceRow).where(held, *hidden).values(visibility="unlisted"))


def _conceal(session: Session, row: StudyRow) -> None:
    """What it revealed goes back, unless another shared study holds that too."""
    revealed = select(EntryRow.trace_id).filter_by(study_id=row.id).where(EntryRow.revealed_from.is_not(None))
    for name, visibility in _HIDDEN.items():
        held = TraceRow.id.in_(revealed.where(EntryRow.revealed_from == name))
        session.execute(
            update(TraceRow).where(held, TraceRow.visibility == "unlisted").values(visibility=visibility)
        )
    is_revealed = EntryRow.trace_id.in_(revealed.correlate(None))
    holding = StudyRow.id.in_(select(EntryRow.study_id).where(is_revealed))
    for other in session.scalars(select(StudyRow).where(holding, StudyRow.visibility.in_(_SHARED))).all():
        reveal(session, other, is_revealed)
    session.execute(update(EntryRow).filter_by(study_id=row.id).values(revealed_from=None))


def remove(session: Session, row: StudyRow) -> None:
    """Its traces stay in the library."""
    stop(session, row)
    share(session, row, "private")
    session.execute(update(JobRow).filter_by(study_id=row.id).values(study_id=None))
    session.delete(row)


def count_holding(session: Session, trace_id: str) -> int:
    return (
        session.scalar(select(func.count(EntryRow.study_id.distinct())).where(EntryRow.trace_id == trace_id))
        or 0
    )


def forget_reports(session: Session, trace_id: str) -> None:
    session.execute(
        delete(ReportRow).where(
            ReportRow.study_id.in_(select(EntryRow.study_id).filter_by(trace_id=trace_id))
        )
    )
