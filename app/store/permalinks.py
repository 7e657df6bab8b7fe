"""Short names for views that never change."""

import json
from hashlib import sha256

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from anchorscope.formats.document import ID_LETTERS
from anchorscope.formats.story import PinnedView
from app.store import access
from app.store.access import Viewer
from app.store.database import ConflictError, NotFoundError, insert_if_new
from app.store.tables import PermalinkRow, RevisionRow, TraceRow

_CODE_LETTERS = 10


def check_view(session: Session, viewer: Viewer, view: PinnedView) -> None:
    for trace in view.traces:
        access.opened(session, viewer, TraceRow, trace.id)
        if not session.scalar(select(RevisionRow.number).filter_by(trace_id=trace.id, number=trace.revision)):
            raise NotFoundError(f"This trace has no revision {trace.revision}.")


def create(session: Session, viewer: Viewer, view: PinnedView) -> str:
    """The same view always gets the same code."""
    check_view(session, viewer, view)
    fields = view.model_dump()
    digest = sha256(json.dumps(fields, sort_keys=True).encode()).digest()
    code = "".join(ID_LETTERS[byte % len(ID_LETTERS)] for byte in digest[:_CODE_LETTERS])
    row = {"code": code, "view": fields, "trace_id": view.traces[0].id, "other_id": view.traces[-1].id}
    insert_if_new(session, PermalinkRow, row)
    if session.get_one(PermalinkRow, code).view != fields:
        raise ConflictError("Another view has this one's code. Change any setting, and share it again.")
    return code


def get(session: Session, viewer: Viewer, code: str) -> PinnedView:
    row = session.get(PermalinkRow, code)
    cited = {row.trace_id, row.other_id} if row else set()
    if row is None or access.open_traces(session, viewer, cited) != cited:
        raise NotFoundError("This library has no such link, or its trace is private or was deleted.")
    return PinnedView.model_validate(row.view)


def count_to(session: Session, trace_id: str) -> int:
    leads_there = (PermalinkRow.trace_id == trace_id) | (PermalinkRow.other_id == trace_id)
    return session.scalar(select(func.count()).where(leads_there)) or 0
