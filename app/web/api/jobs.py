"""Submit work, and follow it."""

from fastapi import APIRouter, Depends, Response

from anchorscope.request import Request
from app import estimates
from app.admission import admit, with_defaults
from app.estimates import EstimateQuery, Estimates
from app.ready_problems import READY_PROBLEMS, ReadyProblem
from app.store import access, jobs, workers
from app.store.jobs import Job
from app.store.tables import TraceRow
from app.store.workers import Worker
from app.web.dependencies import STARTS_RUNNER, Library, OwnJob, PageSize, ServerSettings, Who, require_key

router = APIRouter(tags=["jobs"])


@router.post("/jobs", status_code=202, dependencies=STARTS_RUNNER)
def submit(
    request: Request, library: Library, settings: ServerSettings, viewer: Who, response: Response
) -> Job:
    """Queue an analysis. Poll the job, and read its trace whenever `updates` goes up."""
    library.keep_reserve()
    with library.write() as session:
        job = jobs.submit(session, with_defaults(request, settings), owner=viewer.name)
        admit(session, settings, viewer, job.id)
    response.headers["location"] = f"/api/v1/jobs/{job.id}"
    return job


@router.get("/jobs")
def list_jobs(library: Library, viewer: Who, limit: PageSize = 50) -> list[Job]:
    """Your own: active jobs first, then the newest."""
    with library.read() as session:
        return jobs.recent(session, viewer, limit)


@router.get("/jobs/{job_id}")
def get_job(job_id: OwnJob, library: Library) -> Job:
    with library.read() as session:
        return jobs.get(session, job_id)


@router.get("/jobs/{job_id}/request")
def get_request(job_id: OwnJob, library: Library) -> Request:
    """What was submitted, to change and submit again."""
    with library.read() as session:
        return jobs.request_of(session, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: OwnJob, library: Library) -> Job:
    """Stop a job. The rollouts that it finished become a revision."""
    with library.write() as session:
        return jobs.cancel(session, job_id)


@router.post("/jobs/{job_id}/resume")
def resume_job(job_id: OwnJob, library: Library, settings: ServerSettings, viewer: Who) -> Job:
    """Go on with a job that was cancelled or failed. What it finished is kept, and its budget starts anew."""
    library.keep_reserve()
    with library.write() as session:
        job = jobs.resume(session, job_id)
        admit(session, settings, viewer, job_id)
    return job


@router.get("/workers", dependencies=[Depends(require_key)])
def list_workers(library: Library) -> list[Worker]:
    """Those that are running."""
    with library.read() as session:
        return workers.listed(session)


@router.get("/examples")
def list_examples() -> list[ReadyProblem]:
    return READY_PROBLEMS


@router.post("/estimates", dependencies=STARTS_RUNNER)
def estimate_time(query: EstimateQuery, library: Library, settings: ServerSettings, viewer: Who) -> Estimates:
    """How long each effort would take. Nothing is stored."""
    with library.read() as session:
        if query.trace_id:
            access.opened(session, viewer, TraceRow, query.trace_id)
        return estimates.estimate(session, settings, query)
