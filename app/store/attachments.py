"""The bulk of a trace that is not rollouts: arrays, and replacements from an imported source."""

import gzip
import json
from collections.abc import Collection

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from anchorscope.formats.document import Document
from app.store.database import NotFoundError
from app.store.tables import AttachmentRow


def add(session: Session, document: Document) -> None:
    """A name always stands for the same content, so one that is already stored is left."""
    contents = {f"arrays/{name}": content for name, content in document.attachments.arrays.items()}
    for sentence, counts in document.attachments.replacements.items():
        contents[f"replacements/{sentence}"] = json.dumps(counts).encode()
    stored = (
        set(session.scalars(select(AttachmentRow.name).filter_by(trace_id=document.id))) if contents else ()
    )
    session.add_all(
        AttachmentRow(trace_id=document.id, name=name, content=gzip.compress(content, compresslevel=1))
        for name, content in contents.items()
        if name not in stored
    )


def load(
    session: Session, document: Document, arrays: Collection[str], *, replacements: bool = False
) -> None:
    """Put into the document those of `arrays` that the library has."""
    wanted: ColumnElement[bool] = AttachmentRow.name.in_([f"arrays/{name}" for name in arrays])
    if replacements:
        wanted |= AttachmentRow.name.startswith("replacements/")
    query = select(AttachmentRow.name, AttachmentRow.content).filter_by(trace_id=document.id).where(wanted)
    for path, packed in session.execute(query.order_by(AttachmentRow.name)):
        kind, _, name = path.partition("/")
        if kind == "arrays":
            document.attachments.arrays[name] = gzip.decompress(packed)
        else:
            document.attachments.replacements[int(name)] = json.loads(gzip.decompress(packed))


def packed_array(session: Session, trace_id: str, name: str) -> bytes:
    row = session.get(AttachmentRow, (trace_id, f"arrays/{name}"))
    if row is None:
        raise NotFoundError("This library has no such array: the trace was imported without it.")
    return row.content


def replacements(session: Session, trace_id: str, sentence: int) -> dict[str, int]:
    row = session.get(AttachmentRow, (trace_id, f"replacements/{sentence}"))
    return dict(json.loads(gzip.decompress(row.content))) if row else {}
