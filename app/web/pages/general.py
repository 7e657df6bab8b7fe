"""The library, the form, the jobs, and the pages about the site itself."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from anchorscope.request import Request as Submission
from anchorscope.strategies import INSTRUCTION
from app import estimates
from app.estimates import EstimateQuery
from app.ready_problems import READY_PROBLEMS
from app.store import cases, jobs, workers
from app.store import library as catalogue
from app.store.library import LibraryQuery
from app.web.dependencies import STARTS_RUNNER, Library, Who
from app.web.rendering import page_data, render

router = APIRouter()

_JOBS = 50
_CASES_IN_LIBRARY = 4


@router.get("/")
def library_page(
    request: Request, query: Annotated[LibraryQuery, Query()], library: Library, viewer: Who
) -> HTMLResponse:
    with library.read() as session:
        found = catalogue.browse(session, viewer, query)
        stories = cases.entries(session, viewer, query.q, _CASES_IN_LIBRARY)
    data = page_data(found=found, cases=stories, example=READY_PROBLEMS[0])
    return render(request, "library.html", found=found, cases=stories, data=data)


@router.get("/new", dependencies=STARTS_RUNNER)
def new_page(
    request: Request, library: Library, viewer: Who, job: Annotated[str | None, Query(alias="from")] = None
) -> HTMLResponse:
    if not viewer.can_write:
        return sign_in_page(request)
    with library.read() as session:
        if job:
            jobs.check_own(session, viewer, job)
        asked = jobs.request_of(session, job) if job else Submission.model_construct(question="")
        times = estimates.estimate(
            session,
            request.app.state.settings,
            EstimateQuery.of(asked, None).model_copy(update={"rollouts": None}),
        )
    return render(
        request,
        "new.html",
        data=page_data(
            request=asked, examples=READY_PROBLEMS, estimates=times, usual_instruction=INSTRUCTION
        ),
    )


@router.get("/jobs")
def jobs_page(request: Request, library: Library, viewer: Who) -> HTMLResponse:
    if not viewer.can_write:
        return sign_in_page(request)
    with library.read() as session:
        data = page_data(jobs=jobs.recent(session, viewer, _JOBS), workers=workers.listed(session))
    return render(request, "jobs.html", data=data)


@router.get("/sign-in")
def sign_in_page(request: Request) -> HTMLResponse:
    return render(request, "sign-in.html", data=page_data())


@router.get("/api/v1/docs")
def docs_page(request: Request) -> HTMLResponse:
    return render(request, "docs.html")
