"""What a shared server takes on: the operator's models, and no more work than a key may queue."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from anchorscope.engine.endpoints.config import endpoint_of
from anchorscope.methods import METHODS, needed, resilience, what_if
from anchorscope.methods.steps import GRADING, judges_for
from anchorscope.request import Request
from app.estimates import trace_size
from app.settings import Settings
from app.store import critics, jobs, traces, workers
from app.store.access import ForbiddenError, OverLimitError, Viewer
from app.store.tables import ACTIVE, JobRow, KeyRow


def offered_models(session: Session, settings: Settings) -> list[str]:
    """The default first."""
    worker = workers.latest(session)
    default = settings.model or (worker.default_model if worker else None)
    return list(dict.fromkeys(filter(None, [default, *settings.models, settings.judge])))


def with_defaults(request: Request, settings: Settings) -> Request:
    """So that a job runs the same models whichever worker takes it."""
    return request.model_copy(
        update={"model": request.model or settings.model, "judge": request.judge or settings.judge}
    )


def admit(session: Session, settings: Settings, viewer: Viewer, job_id: str) -> None:
    """Call it once the job is queued, in that transaction: a refusal then undoes it."""
    check_models(session, settings, viewer, _models_of(session, job_id))
    if "critic" in ((request := jobs.request_of(session, job_id)).methods or ()):
        critics.get(session, request.critic or "")
    if viewer.key_id and not viewer.is_operator:
        _check_limits(session, session.get_one(KeyRow, viewer.key_id, with_for_update=True))


def check_models(session: Session, settings: Settings, viewer: Viewer, named: set[str]) -> None:
    if viewer.key_id and not named.issubset(offered := offered_models(session, settings)):
        raise ForbiddenError(
            f"This server does not offer that model. It offers {', '.join(offered) or 'only its default'}."
        )
    for name in () if settings.broker_url else named:  # Separate workers have endpoints of their own.
        endpoint_of(name, settings.endpoints)


def _models_of(session: Session, job_id: str) -> set[str]:
    """Those that it names and would run. An imported document can name judges too."""
    job, request = session.get_one(JobRow, job_id), jobs.request_of(session, job_id)
    names = [*(request.methods or ()), *["behaviour"] * bool(request.behaviour)]
    document = traces.document(session, job.trace_id) if job.is_addition and {*GRADING} & {*names} else None
    runs_model = not job.is_addition or any(METHODS[name].needs_tokens for name in names)
    judges = judges_for(request, document, names, request.judge or request.model)
    return {*judges, *filter(None, [request.model] * runs_model)}


def _check_limits(session: Session, key: KeyRow) -> None:
    active = session.scalars(select(JobRow).filter_by(owner=key.name).where(JobRow.state.in_(ACTIVE))).all()
    if len(active) > key.max_jobs:
        raise OverLimitError(
            f"Your key may have {key.max_jobs:,} jobs queued or running. Wait for one, or cancel it."
        )
    if (rollouts := sum(_rollouts_left(session, job) for job in active)) > key.max_rollouts:
        raise OverLimitError(
            f"That would be about {rollouts:,} rollouts queued, and your key may have {key.max_rollouts:,}. "
            "Ask for fewer, or wait for your other jobs."
        )


def _rollouts_left(session: Session, job: JobRow) -> int:
    """To draw or to grade. Adaptive sampling plans a round at a time, so what is usual counts too."""
    request = jobs.request_of(session, job.id)
    names, left = {*needed(request, is_addition=job.is_addition)}, 0
    if request.edit:
        left += 2 * (request.rollouts or what_if.ROLLOUTS)
    if "resilience" in names:
        left += resilience.rollouts_each(request) * (
            resilience.MOST_ANCHORS if request.sentence is None else 1
        )
    is_resampled = names & {"resampling", "links", "behaviour"}
    return left + (_resampling_left(session, job, request) if is_resampled else 0)


def _resampling_left(session: Session, job: JobRow, request: Request) -> int:
    planned = job.rollouts_planned - job.rollouts_done
    if job.rollouts_planned and request.rollouts:
        return planned
    if request.sentence is not None:
        return 2 * (request.rollouts or 0)
    sentences: float | None = job.sentences
    if not sentences:
        trace = traces.document(session, job.trace_id) if job.is_addition else request.trace
        sentences = trace_size(trace, job.model, workers.finished_jobs(session, job.model or ""))[0]
    return max(planned, round((sentences + 1) * request.rollouts_per_cut(sentences)) - job.rollouts_done)
