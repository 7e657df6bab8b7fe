"""Tell the examples that ship with the product from what people stored."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.shipped import TOUR_ID, TRACE_IDS
from app.store.tables import CaseRow, CaseVersionRow, DeletionRow, JobRow, PermalinkRow, TraceRow

IS_EXAMPLE = TraceRow.id.in_(TRACE_IDS)


def remove_untouched(session: Session) -> None:
    """Any that someone has added to or linked to stays."""
    used = select(PermalinkRow.trace_id).union(select(PermalinkRow.other_id), select(JobRow.trace_id))
    session.execute(delete(TraceRow).where(IS_EXAMPLE, TraceRow.revision == 1, TraceRow.id.not_in(used)))
    session.execute(delete(DeletionRow).where(DeletionRow.id.in_(TRACE_IDS)))
    tour = session.get(CaseRow, TOUR_ID)
    if tour and tour.version == 1 and tour.draft == session.get_one(CaseVersionRow, (TOUR_ID, 1)).story:
        session.delete(tour)
