"""Permalinks, and who sees a trace."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from anchorscope.formats.story import PinnedView
from app import sharing
from app.sharing import Sharing
from app.store import access, permalinks
from app.store.tables import TraceRow, Visibility
from app.web.dependencies import Library, Who, absolute

router = APIRouter(tags=["sharing"])


class Permalink(BaseModel):
    code: str
    url: str
    view: PinnedView


class VisibilityChoice(BaseModel):
    visibility: Visibility


@router.post("/permalinks", status_code=201)
def create_permalink(view: PinnedView, request: Request, library: Library, viewer: Who) -> Permalink:
    """It opens for whoever may open its traces, and makes nothing visible by itself."""
    with library.write() as session:
        code = permalinks.create(session, viewer, view)
    return Permalink(code=code, url=absolute(request, f"/s/{code}"), view=view)


@router.get("/permalinks/{code}")
def get_permalink(code: str, request: Request, library: Library, viewer: Who) -> Permalink:
    with library.read() as session:
        return Permalink(
            code=code, view=permalinks.get(session, viewer, code), url=absolute(request, f"/s/{code}")
        )


@router.get("/traces/{trace_id}/sharing")
def get_sharing(trace_id: str, library: Library, viewer: Who) -> Sharing:
    with library.read() as session:
        return sharing.sharing_of(session, viewer, trace_id)


@router.put("/traces/{trace_id}/sharing")
def share_trace(trace_id: str, choice: VisibilityChoice, library: Library, viewer: Who) -> Sharing:
    """Unlisted opens for whoever has its address. Public is also in the library and its search."""
    with library.write() as session:
        access.owned(session, viewer, TraceRow, trace_id).visibility = choice.visibility
        return sharing.sharing_of(session, viewer, trace_id)


@router.delete("/traces/{trace_id}", status_code=204)
def delete_trace(trace_id: str, library: Library, viewer: Who, force: bool = False) -> None:
    """Unless forced, a trace that a case study or a permalink cites is kept, and the answer names them."""
    with library.write() as session:
        sharing.delete_trace(session, viewer, trace_id, force=force)
