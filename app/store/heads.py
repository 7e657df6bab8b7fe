"""A model's heads, across the traces that it has read."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from anchorscope.formats.document import Document
from anchorscope.stats.curve import Floats
from app.store.access import Viewer
from app.store.examples import IS_EXAMPLE
from app.store.tables import KurtosisRow, TraceRow


def record(session: Session, document: Document) -> None:
    heads, made = document.heads, document.provenance.get("attention")
    content = heads and document.attachments.arrays.get(heads.kurtosis)
    if heads and made and content and len(content) == 4 * heads.layers * heads.heads:
        session.merge(
            KurtosisRow(model=made.model, trace_id=document.id, layers=heads.layers, content=content)
        )


def kurtoses(session: Session, viewer: Viewer, model: str, but: str | None = None) -> list[Floats]:
    """[layers, heads] for each trace that the viewer can list, but one and the examples."""
    query = select(KurtosisRow.layers, KurtosisRow.content).filter_by(model=model)
    query = query.join(TraceRow).where(viewer.lists(TraceRow), ~IS_EXAMPLE)
    rows = session.execute(query.where(KurtosisRow.trace_id != but).order_by(KurtosisRow.trace_id))
    return [np.frombuffer(content, "<f4").reshape(layers, -1) for layers, content in rows]
