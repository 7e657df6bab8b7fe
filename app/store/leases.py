"""Units are leased. A result is committed only while its lease's fencing number still holds.

Whoever changes a unit first locks its job, which keeps Postgres free of deadlocks. Renewing is the one
exception, and it waits for no lock.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select, tuple_, update
from sqlalchemy.orm import Session

from anchorscope.methods.steps import Unit
from app.store import jobs
from app.store.database import HAS_NEW_WORK, clock
from app.store.tables import ACTIVE, JobRow, UnitKind, UnitRow

MAX_ATTEMPTS = 5
_KEEPS_DYING = (
    f"The worker stopped {MAX_ATTEMPTS} times on this job with nothing gained, most likely for lack "
    "of memory. Close other programs and retry it, or choose a smaller model."
)


@dataclass(frozen=True)
class Lease:
    unit_id: int
    fence: int
    kind: UnitKind
    job_id: str
    trace_id: str
    model: str | None
    method: str | None
    work: Unit | None


def next_job(session: Session, *conditions: ColumnElement[bool]) -> str | None:
    """Of the jobs with a free unit that meets `conditions`, the one with the least work left."""
    free = select(UnitRow.id).where(
        UnitRow.job_id == JobRow.id, UnitRow.leased_until < clock(session), *conditions
    )
    query = select(JobRow.id).where(JobRow.state.in_(ACTIVE), free.exists())
    return session.scalar(query.order_by(JobRow.cost_planned - JobRow.cost_done, JobRow.created_at).limit(1))


def claim(session: Session, worker: str, seconds: float, *conditions: ColumnElement[bool]) -> Lease | None:
    """Lease the most urgent free unit that meets `conditions`."""
    if (job_id := next_job(session, *conditions)) is None:
        return None
    job, now = session.get(JobRow, job_id, with_for_update=True), clock(session)
    query = select(UnitRow).filter_by(job_id=job_id).where(UnitRow.leased_until < now, *conditions)
    query = query.order_by(UnitRow.rank, UnitRow.id).limit(1).with_for_update()
    while (unit := session.scalar(query)) and unit.attempts >= MAX_ATTEMPTS:
        give_up(session, unit, unit.error or _KEEPS_DYING)
    if job is None or unit is None:
        return None
    if unit.attempts:  # What its last holder had under way is lost.
        job.cost_in_flight = 0
    unit.fence += 1
    unit.attempts += 1
    unit.leased_until, unit.worker, job.state = now + seconds, worker, "running"
    work = Unit(**unit.work) if unit.work else None
    return Lease(unit.id, unit.fence, unit.kind, job.id, job.trace_id, unit.model, unit.method, work)


def give_up(session: Session, unit: UnitRow, error: str) -> None:
    """Fail as little as must fail with this unit."""
    if unit.method:
        jobs.fail_method(session, unit.job, unit.method, error)
    else:
        (jobs.abandon if unit.kind == "review" else jobs.fail)(session, unit.job_id, error)


def try_again(session: Session, unit: UnitRow, error: str) -> None:
    """Free it, perhaps for a sounder worker. The attempt counts."""
    unit.leased_until, unit.fence, unit.error = 0, unit.fence + 1, error
    session.info[HAS_NEW_WORK] = True


def holding(session: Session, lease: Lease) -> UnitRow | None:
    """The lease's unit, with its job locked; or None if it was taken over or its job stopped."""
    return holding_all(session, [lease]).get(lease)


def holding_all(session: Session, leases: Sequence[Lease]) -> dict[Lease, UnitRow]:
    """The same, for several leases of one job."""
    job = session.get(JobRow, leases[0].job_id, with_for_update=True)
    held = session.scalars(select(UnitRow).where(_among(leases))) if job else ()
    units = {(unit.id, unit.fence): unit for unit in held if unit.job is job}
    return {lease: units[key] for lease in leases if (key := (lease.unit_id, lease.fence)) in units}


def renew(session: Session, leases: Collection[Lease], seconds: float) -> bool:
    """Extend leases, and say whether any of them still holds."""
    held = select(UnitRow.id).where(_among(leases))
    unlocked = UnitRow.id.in_(held.with_for_update(skip_locked=True))
    extension = update(UnitRow).where(unlocked).values(leased_until=clock(session) + seconds)
    session.execute(extension, execution_options={"synchronize_session": False})
    return session.scalar(held.limit(1)) is not None


def release(session: Session, leases: Collection[Lease]) -> None:
    """Hand units back, which counts as no attempt."""
    _free(session, _among(leases), UnitRow.attempts - 1)


def release_all(session: Session, worker: str) -> None:
    _free(session, UnitRow.worker == worker, UnitRow.attempts - 1)


def expire_all(session: Session, worker: str) -> None:
    """For a worker that takes the place of one that died, and need not wait for its leases to run out."""
    _free(session, UnitRow.worker == worker, UnitRow.attempts + 0)


def forgive_attempts(session: Session, units: Collection[UnitRow]) -> None:
    """Units that run beside results being stored are not the reason that their workers stop."""
    for unit in units:
        unit.attempts, unit.error = 1, None


def _free(session: Session, chosen: ColumnElement[bool], attempts: ColumnElement[int]) -> None:
    chosen &= UnitRow.leased_until > 0
    of_jobs = select(JobRow.id).where(JobRow.id.in_(select(UnitRow.job_id).where(chosen)))
    if session.scalars(of_jobs.order_by(JobRow.id).with_for_update()).all():
        session.execute(
            update(UnitRow).where(chosen).values(leased_until=0, fence=UnitRow.fence + 1, attempts=attempts)
        )
        session.info[HAS_NEW_WORK] = True


def _among(leases: Collection[Lease]) -> ColumnElement[bool]:
    pairs = [(lease.unit_id, lease.fence) for lease in leases]
    # The first condition lets SQLite use the primary key.
    return UnitRow.id.in_([unit_id for unit_id, _ in pairs]) & tuple_(UnitRow.id, UnitRow.fence).in_(pairs)
