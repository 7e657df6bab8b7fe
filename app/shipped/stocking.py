"""Put the example traces and their tour into a library."""

import gzip
from functools import partial

from sqlalchemy.orm import Session

from anchorscope.formats.document import Document
from app.settings import Settings, load_settings
from app.shipped import FOLDER, NAMES, SUFFIX, TOUR_ID
from app.shipped.tour import tour_of
from app.store import cases, rollouts, traces
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.tables import CaseRow, DeletionRow, TraceRow


def open_library(settings: Settings | None = None) -> Database:
    settings = settings or load_settings()
    return Database(settings, if_new=partial(add_examples, settings=settings) if settings.examples else None)


def shipped_traces() -> dict[str, Document]:
    packed = {name: (FOLDER / f"{name}{SUFFIX}").read_bytes() for name in NAMES}
    return {name: Document.parse(gzip.decompress(content), name) for name, content in packed.items()}


def add_examples(session: Session, settings: Settings) -> list[str]:
    """Those that it lacks. Returns their ids."""
    shipped, added = shipped_traces(), list[TraceRow | CaseRow]()
    for document in reversed(shipped.values()):  # The library lists the last one first.
        if not traces.exists(session, document.id):
            added.append(_add_trace(session, document))
    if not session.get(CaseRow, TOUR_ID):
        cases.publish(session, OPERATOR, cases.create(session, OPERATOR, tour_of(shipped), TOUR_ID).id)
        added.append(session.get_one(CaseRow, TOUR_ID))
    # Made public on a laptop, they would give away what was added to them if it were later shared.
    for row in added if settings.is_exposed else ():
        row.visibility = "public"
    return [row.id for row in added]


def _add_trace(session: Session, document: Document) -> TraceRow:
    traces.add(session, document)
    traces.save_revision(session, document)
    row, deletion = session.get_one(TraceRow, document.id), session.get(DeletionRow, document.id)
    if deletion and (last := deletion.revision or 1) > 1:  # A revision's number is never used again.
        row.revision = None
        traces.save_revision(session, document, last + 1)
    dictionary = rollouts.dictionary_of(document)
    for method, drawn in document.attachments.rollouts.items():
        rollouts.add_rows(session, document.id, rollouts.as_rows(method, drawn, dictionary))
    return row
