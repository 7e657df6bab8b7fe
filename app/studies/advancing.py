"""Move running studies on: take in the jobs that have ended, and queue the next few.

It keeps no state, so any process may do it, and one that is killed loses nothing. It runs beside the
server or the command, and never takes a worker's time.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError, explain_failure
from anchorscope.formats.document import Document
from anchorscope.methods.screening import Screened
from anchorscope.request import Request
from anchorscope.studies.digest import arrays_needed, digest_of
from anchorscope.studies.plan import Plan, transplant_of
from app.admission import admit
from app.revising import Addition, add_methods
from app.settings import Settings
from app.store import attachments, jobs, studies, traces, workers
from app.store.access import OverLimitError, Viewer
from app.store.database import ConflictError, Database, UnavailableError
from app.store.tables import ACTIVE, EntryRow, JobRow, KeyRow, StudyRow, TraceRow
from app.supervisor import in_background

FAILURES_BEFORE_STOPPING = 12
_log = logging.getLogger(__name__)
_LEAST_JOBS, _JOBS_PER_WORKER = 16, 4
_MORE_IF_ONLY_WRITING = 4  # Such a job is one row of a batch.
_PAUSE_SECONDS = 0.5


@contextmanager
def running_studies(database: Database, settings: Settings, only: str | None = None) -> Iterator[None]:
    def keep_advancing(stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                has_moved = advance(database, settings, only)
            except AnchorscopeError as error:  # The database is away, or its disk is full.
                _log.warning("Studies cannot go on just now: %s", error)
                stopping.wait(10 * _PAUSE_SECONDS)
            else:
                stopping.wait(0 if has_moved else _PAUSE_SECONDS)

    with in_background(keep_advancing):
        yield


def advance(database: Database, settings: Settings, only: str | None = None) -> bool:
    """Says whether anything changed."""
    with database.read() as session:
        running = session.scalars(select(StudyRow.id).filter_by(state="running")).all()
    has_moved = False
    for study_id in running if only is None else {only} & {*running}:
        try:
            has_moved |= _take_in(database, study_id) | _queue_more(database, settings, study_id)
        except UnavailableError:
            raise
        except Exception as error:
            _log.exception("A study stopped")
            with database.write() as session:
                if row := _locked(session, study_id):
                    studies.stop(session, row, explain_failure(error))
    return has_moved


def _locked(session: Session, study_id: str) -> StudyRow | None:
    row = session.get(StudyRow, study_id, with_for_update=True)
    return row if row and row.state == "running" else None


def _take_in(database: Database, study_id: str) -> bool:
    ended = select(EntryRow.number).filter_by(study_id=study_id, state="running").outerjoin(JobRow)
    with database.read() as session:
        numbers = session.scalars(ended.where(func.coalesce(JobRow.state, "done").not_in(ACTIVE))).all()
    for number in numbers:
        with database.read() as session:
            entry = session.get(EntryRow, (study_id, number))
            document = _document_of(session, entry) if entry else None
        # This is the slow part, so it holds no lock.
        digest = digest_of(document, entry.condition).pack() if entry and document else None
        with database.write() as session:
            row, entry = _locked(session, study_id), session.get(EntryRow, (study_id, number))
            if row and entry and entry.state == "running":
                _record(session, row, entry, document, digest)
    return bool(numbers)


def _document_of(session: Session, entry: EntryRow) -> Document | None:
    job = session.get(JobRow, entry.job_id) if entry.job_id else None
    trace_id = job.trace_id if job else entry.trace_id
    trace = session.get(TraceRow, trace_id) if trace_id else None
    if not (trace and trace.revision) or (job and job.state == "cancelled"):
        return None
    document = traces.document(session, trace.id, trace.revision if job else entry.revision)
    attachments.load(session, document, arrays_needed(document))
    return document


def _record(
    session: Session, row: StudyRow, entry: EntryRow, document: Document | None, digest: bytes | None
) -> None:
    job = session.get(JobRow, entry.job_id) if entry.job_id else None
    if job and job.state in ACTIVE:  # Someone has just resumed it.
        return
    screened = Screened.model_validate_json(job.screened) if job and job.screened else None
    entry.solved = screened.solved if screened else None
    if job and screened and screened.solved is not None and screened.incorrect is None:
        entry.state, row.failures_in_a_row = "screened out", 0
        session.delete(job)
        return
    if screened and screened.incorrect:
        changes = {"want": "incorrect", "model": screened.incorrect.model}
        _follow(
            session,
            entry,
            Request.model_validate(entry.request).model_copy(update=changes),
            traces.pack(screened.incorrect),
        )
    if document and traces.exists(session, document.id):
        entry.trace_id, entry.revision, entry.digest = document.id, document.revision, digest
        studies.reveal(session, row, EntryRow.number == entry.number)
        if row.plan["transplant"] and (
            moved := transplant_of(Request.model_validate(entry.request), document)
        ):
            _follow(session, entry, moved)
    if job and job.state != "done":
        _fail(session, row, entry, job.error or "Its job was cancelled.")
    elif entry.digest is None:
        _fail(session, row, entry, "Its trace was deleted.")
    else:
        entry.state, row.failures_in_a_row = "done", 0


def _follow(session: Session, entry: EntryRow, request: Request, facts: bytes | None = None) -> None:
    key = {"study_id": entry.study_id, "number": entry.number + 1}
    if session.get(EntryRow, key) is None:
        fields = request.model_dump(mode="json")
        session.add(EntryRow(**key, condition=entry.condition, state="waiting", request=fields, facts=facts))


def _fail(session: Session, row: StudyRow, entry: EntryRow, error: str) -> None:
    entry.state, entry.error = "failed", error
    row.failures_in_a_row += 1
    if row.failures_in_a_row >= FAILURES_BEFORE_STOPPING:
        studies.stop(session, row, f"{FAILURES_BEFORE_STOPPING} jobs failed in a row. The last: {error}")


def _queue_more(database: Database, settings: Settings, study_id: str) -> bool:
    """Only a few at a time, so that a study neither floods the queue nor holds up a single trace."""
    with database.read() as session:
        if not _is_due(session, session.get(StudyRow, study_id)):
            return False
    with database.write() as session:
        if (row := _locked(session, study_id)) is None:
            return False
        key = session.get(KeyRow, row.key_id) if row.key_id else None
        if key and key.revoked_at:
            studies.stop(
                session, row, "The key that started it was revoked. Resume it with a new key of that name."
            )
            return True
        counts = studies.entries_by_state(session, study_id)
        if not (counts["running"] or counts["waiting"]):
            row.state = "done"
            return True
        viewer = studies.viewer_of(session, row)
        query = select(EntryRow).filter_by(study_id=study_id, state="waiting")
        query = query.order_by(EntryRow.error.is_not(None), EntryRow.number)
        entries = session.scalars(query.limit(max(0, _room(session, row, key) - counts["running"]))).all()
        return sum(_queue(session, settings, viewer, row, e) for e in entries if row.state == "running") > 0


def _is_due(session: Session, row: StudyRow | None) -> bool:
    """A look that takes no lock."""
    if row is None:
        return False
    counts = studies.entries_by_state(session, row.id)
    return not counts["running"] or (counts["running"] < _room(session, row, None) and counts["waiting"] > 0)


def _room(session: Session, row: StudyRow, key: KeyRow | None) -> int:
    """A key keeps half of its jobs for other work."""
    room = max(_LEAST_JOBS, _JOBS_PER_WORKER * len(workers.alive(session)))
    if (plan := Plan.model_validate(row.plan)).compares_strategies and not plan.methods:
        room *= _MORE_IF_ONLY_WRITING
    return min(room, max(1, key.max_jobs // 2)) if key and not key.is_operator else room


def _queue(session: Session, settings: Settings, viewer: Viewer, row: StudyRow, entry: EntryRow) -> bool:
    if entry.job_id and session.get_one(JobRow, entry.job_id).ending:
        return False
    try:
        with session.begin_nested():
            if job_id := _job_for(session, settings, row, entry):
                admit(session, settings, viewer, job_id)
    except OverLimitError as error:
        if session.scalar(
            select(JobRow.id).filter_by(owner=row.owner).where(JobRow.state.in_(ACTIVE)).limit(1)
        ):
            return False
        _fail(session, row, entry, str(error))
    except AnchorscopeError as error:  # A refusal costs nothing, so it is no reason to stop.
        entry.state, entry.error = "failed", str(error)
    else:
        entry.state, entry.job_id, entry.error = "running", job_id, None
    return True


def _job_for(session: Session, settings: Settings, row: StudyRow, entry: EntryRow) -> str | None:
    plan = Plan.model_validate(row.plan)
    if entry.job_id:
        job = _resumed(session, settings, session.get_one(JobRow, entry.job_id))
    elif entry.request:
        job = session.get_one(
            JobRow, jobs.submit(session, Request.model_validate(entry.request), owner=row.owner).id
        )
        job.facts = entry.facts
        if plan.screening and not entry.facts:
            job.screened = Screened(samples=plan.screening).model_dump_json().encode()
    elif plan.methods and entry.trace_id:
        addition = Addition(
            **plan.model_dump(include=Addition.model_fields.keys() - {"model", "rollouts"}),
            rollouts=plan.rollouts_a_cut,
            model=plan.conditions[0].model,
        )
        job = session.get_one(JobRow, add_methods(session, entry.trace_id, addition, settings.judge).id)
    else:
        return None
    job.study_id = row.id
    return job.id


def _resumed(session: Session, settings: Settings, job: JobRow) -> JobRow:
    try:
        return session.get_one(JobRow, jobs.resume(session, job.id).id)
    except ConflictError:  # Someone has added to its trace since, so what is left is added as well.
        asked = {name: value for name, value in job.request.items() if name in Addition.model_fields}
        addition = Addition.model_validate(asked | {"methods": job.methods or asked["methods"]})
        return session.get_one(JobRow, add_methods(session, job.trace_id, addition, settings.judge).id)
