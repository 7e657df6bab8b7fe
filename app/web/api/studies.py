"""Read files of problems, and start, follow and share studies."""

from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from anchorscope import limits
from anchorscope.formats.problems import Problem, ProblemSet, fetch_problems, read_problems
from anchorscope.formats.report import Report
from app.store import critics, studies
from app.store.studies import Study, StudyEntry
from app.studies import reporting, starting
from app.studies.reporting import ReportQuery
from app.studies.starting import Cost, Proposal
from app.web import uploads
from app.web.api.sharing import VisibilityChoice
from app.web.dependencies import STARTS_RUNNER, Library, Offset, PageSize, ServerSettings, Who, require_key

PROBLEMS_PATH = "/api/v1/problems"
router = APIRouter(tags=["studies"])

Column = Annotated[str | None, Field(max_length=200, description="Its column, or `none`.")]


class Reading(BaseModel):
    name: str = Field(
        "The upload", min_length=1, max_length=300, description="The file's, or the data set's."
    )
    question: Column = None
    answer: Column = None
    trace: Column = None
    domain: Column = None
    difficulty: Column = None
    hint: Column = None


class Understood(BaseModel):
    name: str
    count: int
    columns: dict[str, str] = Field(description="The column that each part was read from.")
    problems: list[Problem] = Field(description="The first, up to as many as a study can have.")

    @classmethod
    def of(cls, found: ProblemSet) -> Understood:
        first = found.problems[: limits.STUDY_TRACES]
        return cls(name=found.name, count=len(found.problems), columns=found.columns, problems=first)


@router.post("/problems", openapi_extra=uploads.BODY)
async def read_file(request: Request, reading: Annotated[Reading, Query()], library: Library) -> Understood:
    """The body is JSON, JSON Lines, CSV, TSV, xlsx or Parquet. Nothing is stored."""
    with ExitStack() as cleanup, library.naming_a_full_disk():
        path = await uploads.save_upload(request, library, cleanup)
        return Understood.of(await run_in_threadpool(read_problems, path, **reading.model_dump()))


@router.post("/problems/hub")
def read_data_set(reading: Reading, viewer: Who) -> Understood:
    """From Hugging Face, by a name such as `openai/gsm8k/main/test`. Only the operator's may be private."""
    return Understood.of(fetch_problems(signed_in=viewer.is_operator, **reading.model_dump()))


@router.post("/studies/estimates", dependencies=STARTS_RUNNER)
def estimate_study(proposal: Proposal, library: Library, settings: ServerSettings, viewer: Who) -> Cost:
    """Nothing is stored."""
    with library.read() as session:
        return starting.cost_of(session, settings, viewer, proposal)


@router.post("/studies", status_code=202)
def start_study(proposal: Proposal, library: Library, settings: ServerSettings, viewer: Who) -> Study:
    library.keep_reserve()
    with library.write() as session:
        return studies.get(session, viewer, starting.start(session, settings, viewer, proposal))


@router.get("/studies")
def list_studies(library: Library, viewer: Who, limit: PageSize = 50, offset: Offset = 0) -> list[StudyEntry]:
    with library.read() as session:
        return studies.entries(session, viewer, limit, offset)


@router.get("/studies/{study_id}")
def get_study(study_id: str, library: Library, viewer: Who) -> Study:
    with library.read() as session:
        return studies.get(session, viewer, study_id)


@router.get("/studies/{study_id}/report", response_model=Report)
def get_report(
    study_id: str, query: Annotated[ReportQuery, Query()], library: Library, viewer: Who
) -> Response:
    """Of the traces that are finished, and that you may open."""
    return Response(reporting.report_json(library, viewer, study_id, query), media_type="application/json")


@router.post("/studies/{study_id}/stop")
def stop_study(study_id: str, library: Library, viewer: Who) -> Study:
    with library.write() as session:
        studies.stop(session, studies.owned(session, viewer, study_id))
        return studies.get(session, viewer, study_id)


@router.post("/studies/{study_id}/resume")
def resume_study(study_id: str, library: Library, viewer: Who) -> Study:
    """Go on, and try again whatever failed."""
    with library.write() as session:
        studies.resume(session, viewer, studies.owned(session, viewer, study_id))
        return studies.get(session, viewer, study_id)


@router.put("/studies/{study_id}/sharing", status_code=204)
def share_study(study_id: str, choice: VisibilityChoice, library: Library, viewer: Who) -> None:
    """While it is shared, its owner's private traces in it are unlisted, so that its points open."""
    with library.write() as session:
        studies.share(session, studies.owned(session, viewer, study_id), choice.visibility)


@router.delete("/studies/{study_id}", status_code=204)
def delete_study(study_id: str, library: Library, viewer: Who) -> None:
    """Its traces stay in the library."""
    with library.write() as session:
        studies.remove(session, studies.owned(session, viewer, study_id))


@router.get("/critics", dependencies=[Depends(require_key)])
def list_critics(library: Library) -> list[str]:
    with library.read() as session:
        return critics.names(session)
