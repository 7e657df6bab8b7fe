"""Case studies: the list, the reader and the editor."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.store import cases
from app.store.tables import CaseRow
from app.web.dependencies import Library, Offset, Version, Who
from app.web.pages.general import sign_in_page
from app.web.pages.unfurling import Unfurled, card_address
from app.web.rendering import page_data, render

router = APIRouter()

_PER_PAGE = 50


@router.get("/cases")
def cases_page(request: Request, library: Library, viewer: Who, offset: Offset = 0) -> HTMLResponse:
    with library.read() as session:
        published, drafts = (
            cases.entries(session, viewer, "", _PER_PAGE + 1, offset),
            cases.drafts(session, viewer),
        )
    older = offset + _PER_PAGE if len(published) > _PER_PAGE else None
    data = page_data(cases=published[:_PER_PAGE], drafts=drafts, older=older)
    return render(request, "cases.html", cases=published[:_PER_PAGE], data=data)


@router.get("/cases/{case_id}")
@router.get("/embed/cases/{case_id}")
def case_page(
    request: Request, case_id: str, library: Library, viewer: Who, version: Version = None
) -> Response:
    with library.read() as session:
        row = session.get(CaseRow, case_id)
        if row and row.version is None and viewer.may_change(row.owner):
            return RedirectResponse(f"/cases/{row.id}/edit")
        case = cases.published(session, viewer, case_id, version)
    first = next(iter(case.story.views), None)
    image = (
        card_address(request, first.traces[0].id, first.traces[0].revision, first.settings) if first else None
    )
    unfurled = Unfurled(case.story.title, cases.summary(case.story), image, case.visibility == "public")
    return render(request, "case.html", unfurled=unfurled, story=case.story, data=page_data(published=case))


@router.get("/cases/{case_id}/edit")
def editor_page(request: Request, case_id: str, library: Library, viewer: Who) -> HTMLResponse:
    if not viewer.can_write:
        return sign_in_page(request)
    with library.read() as session:
        draft = cases.draft(session, viewer, case_id)
    return render(request, "editor.html", data=page_data(draft=draft))
