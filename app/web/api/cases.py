"""Read, write, publish and fork case studies."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from anchorscope.formats.story import Step, Story
from app.store import cases
from app.store.cases import Case, CaseEntry
from app.web.api.sharing import VisibilityChoice
from app.web.dependencies import Library, Offset, PageSize, Version, Who

router = APIRouter(tags=["case studies"])


class Edit(BaseModel):
    base: Story = Field(description="The draft that the edit started from.")
    story: Story


@router.get("/cases")
def list_cases(
    library: Library,
    viewer: Who,
    q: Annotated[str, Query(max_length=500)] = "",
    limit: PageSize = 50,
    offset: Offset = 0,
) -> list[CaseEntry]:
    """The published ones, newest first."""
    with library.read() as session:
        return cases.entries(session, viewer, q, limit, offset)


@router.get("/drafts")
def list_drafts(library: Library, viewer: Who) -> list[CaseEntry]:
    """Your own case studies, published or not."""
    with library.read() as session:
        return cases.drafts(session, viewer)


@router.post("/cases", status_code=201)
def create_case(story: Story, library: Library, viewer: Who) -> Case:
    with library.write() as session:
        return cases.create(session, viewer, story)


@router.get("/cases/{case_id}")
def get_case(case_id: str, library: Library, viewer: Who, version: Version = None) -> Case:
    with library.read() as session:
        return cases.published(session, viewer, case_id, version)


@router.delete("/cases/{case_id}", status_code=204)
def delete_case(case_id: str, library: Library, viewer: Who) -> None:
    with library.write() as session:
        cases.remove(session, viewer, case_id)


@router.get("/cases/{case_id}/draft")
def get_draft(case_id: str, library: Library, viewer: Who) -> Case:
    with library.read() as session:
        return cases.draft(session, viewer, case_id)


@router.put("/cases/{case_id}/draft")
def save_draft(case_id: str, edit: Edit, library: Library, viewer: Who) -> Case:
    """The edit is merged with whatever was saved since `base`. Where two edits clash, both are kept."""
    with library.write() as session:
        return cases.save(session, viewer, case_id, edit.base, edit.story)


@router.post("/cases/{case_id}/steps")
def add_step(case_id: str, step: Step, library: Library, viewer: Who) -> Case:
    with library.write() as session:
        return cases.add_step(session, viewer, case_id, step)


@router.post("/cases/{case_id}/versions", status_code=201)
def publish_case(case_id: str, library: Library, viewer: Who) -> Case:
    """Make the draft a version, which never changes. Who sees it is set apart from this."""
    with library.write() as session:
        return cases.publish(session, viewer, case_id)


@router.post("/cases/{case_id}/forks", status_code=201)
def fork_case(case_id: str, library: Library, viewer: Who, version: Version = None) -> Case:
    """Copy a published version into a draft of your own."""
    with library.write() as session:
        return cases.fork(session, viewer, case_id, version)


@router.put("/cases/{case_id}/sharing", status_code=204)
def share_case(case_id: str, choice: VisibilityChoice, library: Library, viewer: Who) -> None:
    """It covers the published versions. The draft stays yours, and each trace keeps its own visibility."""
    with library.write() as session:
        cases.owned(session, viewer, case_id).visibility = choice.visibility
