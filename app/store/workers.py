"""What workers can do, and how fast they have done it."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, delete, false, func, or_, select, true, update
from sqlalchemy.orm import Session

from anchorscope.engine.endpoints.config import split_name
from anchorscope.methods import METHODS
from app.store.database import clock
from app.store.tables import JobRow, UnitRow, WorkerRow

_RECENT_JOBS = 10
_REMEMBERED_SECONDS = 24 * 3600


class Abilities(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    models: tuple[str, ...] | None = Field(None, description="Null: any.")
    methods: tuple[str, ...] | None = Field(None, description="Null: all.")
    endpoints: tuple[str, ...] = ()

    def serves(self) -> ColumnElement[bool]:
        """Whether such a worker can take a unit. Never NULL, so that it can be negated."""
        has_model = func.coalesce(UnitRow.model, "").in_(["", *self.models]) if self.models else true()
        has_endpoint = func.coalesce(UnitRow.endpoint, "").in_(["", *self.endpoints])
        if self.methods is None:
            return has_model & has_endpoint
        # Any worker that runs a model can write a trace, and any at all can review.
        runs_models = any(METHODS[name].needs_tokens for name in self.methods)
        has_method = func.coalesce(UnitRow.method, UnitRow.kind).in_(
            [*self.methods, "review", *["write"] * runs_models]
        )
        return has_model & has_endpoint & has_method


class Worker(BaseModel):
    name: str
    device: str
    abilities: Abilities
    loaded: str | None
    units: int = Field(description="How many it holds.")
    tokens_per_second: float | None = Field(description="Null while it is idle.")


def announce(session: Session, row: WorkerRow, seconds: float) -> None:
    row.seen_at = clock(session)
    row.alive_until = row.seen_at + seconds
    session.merge(row)


def forget_old(session: Session) -> None:
    session.execute(delete(WorkerRow).where(WorkerRow.seen_at < clock(session) - _REMEMBERED_SECONDS))


def leave(session: Session, name: str) -> None:
    session.execute(update(WorkerRow).filter_by(name=name).values(alive_until=0))


def alive(session: Session) -> Sequence[WorkerRow]:
    query = select(WorkerRow).where(WorkerRow.alive_until > clock(session))
    return session.scalars(query.order_by(WorkerRow.name)).all()


def listed(session: Session) -> list[Worker]:
    held = select(UnitRow.worker, func.count()).where(UnitRow.leased_until > clock(session))
    units = dict(session.execute(held.group_by(UnitRow.worker)).all())
    return [
        Worker(
            name=row.name,
            device=row.device,
            abilities=Abilities.model_validate(row.abilities),
            loaded=next(iter(row.loaded), None),
            units=units.get(row.name, 0),
            tokens_per_second=row.tokens_per_second,
        )
        for row in alive(session)
    ]


def loaded_elsewhere(session: Session, name: str) -> set[str]:
    return {model for row in alive(session) if row.name != name for model in row.loaded}


def unserved(session: Session, job_ids: Sequence[str]) -> dict[str, str]:
    """Why, for each of these jobs that has a unit which no running worker can take."""
    kinds = {Abilities.model_validate(row.abilities) for row in alive(session)}
    if not kinds:
        return dict.fromkeys(job_ids, "No worker is running. It goes on once one starts.")
    needs = (
        select(UnitRow.job_id, UnitRow.method, UnitRow.model).where(UnitRow.job_id.in_(job_ids)).distinct()
    )
    reasons = {}
    for job_id, method, model in session.execute(
        needs.where(~or_(false(), *(kind.serves() for kind in kinds)))
    ):
        endpoint = split_name(model)[1]
        if endpoint and not any(endpoint in kind.endpoints for kind in kinds):
            reasons[job_id] = f"No running worker has an endpoint named {endpoint}."
        else:
            reasons[job_id] = (
                f"No running worker serves {' with '.join(filter(None, [method, model])) or 'a model'}."
            )
    return reasons


def latest(session: Session) -> WorkerRow | None:
    """Of those that run, always the same one; else the last that ran."""
    return next(iter(alive(session)), None) or session.scalar(
        select(WorkerRow).order_by(WorkerRow.seen_at.desc()).limit(1)
    )


def finished_jobs(session: Session, model: str) -> list[JobRow]:
    query = select(JobRow).filter_by(model=model, state="done").where(JobRow.seconds > 0, JobRow.tokens > 0)
    return list(session.scalars(query.order_by(JobRow.created_at.desc()).limit(_RECENT_JOBS)))
