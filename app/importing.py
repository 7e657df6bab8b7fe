"""Import traces into the library, each whole or not at all, and tell how far it has got."""

import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from anchorscope.errors import InputError
from anchorscope.formats.document import new_id
from anchorscope.formats.importers import Found, find_traces
from anchorscope.formats.importers.published import download
from anchorscope.validation import explain
from app.shipped import hex_to_binary
from app.store import attachments, cases, heads, rollouts, traces
from app.store.access import OPERATOR, Viewer
from app.store.database import Database, take_turn

# What a damaged file can raise on its way to a document.
_DAMAGE = (ValueError, OSError, EOFError, OverflowError, BadZipFile, zlib.error)


class ImportReport(BaseModel):
    activity: str
    done: int = 0
    total: int | None = None
    added: list[str] = Field([], description="The ids of the new traces.")
    present: list[str] = Field([], description="The ids of those that the library already had.")
    skipped: list[str] = Field([], description="Each broken trace, and what is wrong with it.")
    error: str | None = Field(None, description="Why it stopped early. What was added stays.")
    finished: bool = False


def import_path(
    database: Database, path: Path, problems: str = "", name: str | None = None, viewer: Viewer = OPERATOR
) -> Iterator[ImportReport]:
    """The same report, again after each trace. `problems` is as typed, such as "330, 4682"."""
    name = name or path.name or str(path)
    with find_traces(path, problems.replace(",", " ").split(), name) as (total, found):
        report = ImportReport(activity=f"Importing {name}", total=total)
        yield report
        for one in found:
            _import_one(database, viewer, one, report)
            report.done += 1
            yield report
    if not (report.added or report.present or report.skipped):
        raise InputError(
            f"{name} holds no traces. Give thought-anchors.com data, math-rollouts, or our documents."
        )
    report.finished = True
    yield report


def import_published(
    database: Database, url: str | None, problems: str = "", viewer: Viewer = OPERATOR
) -> Iterator[ImportReport]:
    yield ImportReport(activity="Downloading the published traces")
    with database.naming_a_full_disk(), tempfile.TemporaryDirectory(dir=database.home) as folder:
        archive = Path(folder, "published.zip")
        for size in download(url, archive):
            yield ImportReport(activity=f"Downloading the published traces: {size >> 20} MB")
        yield from import_path(database, archive, problems, "the published traces", viewer)


def _import_one(database: Database, viewer: Viewer, found: Found, report: ImportReport) -> None:
    try:
        if (document := found.read()) is None:
            return
        fingerprint = traces.fingerprint(document)
        document.model_dump_json()  # Refuses text that is not Unicode, before anything is written.
    except _DAMAGE as error:
        cause = explain(error.errors()[:2]) if isinstance(error, ValidationError) else str(error)
        report.skipped.append(cause if cause.startswith(found.name) else f"{found.name}: {cause}")
        return
    with database.read() as session:
        present = traces.find(session, viewer, fingerprint)
        lacking = [
            m for m in document.attachments.rollouts if not (present and rollouts.exist(session, present, m))
        ]
        dictionary = (
            rollouts.stored_dictionary(session, present) if present else rollouts.dictionary_of(document)
        )
    # Before the lock: compressing takes seconds.
    rows = {
        method: rollouts.as_rows(method, document.attachments.rollouts[method], dictionary)
        for method in lacking
    }
    with database.write() as session:
        take_turn(session, "imports")
        if present := traces.find(session, viewer, fingerprint):
            # This copy may hold the rollouts and arrays that the stored one came without.
            document.id = present
            attachments.add(session, document)
            heads.record(session, document)
        else:
            document.id = document.id if traces.may_keep_id(session, viewer, document) else new_id()
            traces.add(session, document, owner=viewer.name)
            traces.save_revision(session, document, document.revision)
        for method, of_method in rows.items():
            if not rollouts.exist(session, document.id, method):
                rollouts.add_rows(session, document.id, of_method)
        if hex_to_binary.is_about(document):
            _add_case_study(session, viewer, document.id)
    (report.present if present else report.added).append(document.id)


def _add_case_study(session: Session, viewer: Viewer, trace_id: str) -> None:
    story = hex_to_binary.story_of(traces.document(session, trace_id))
    if story and story.title not in cases.first_titles(session, trace_id):
        cases.publish(session, viewer, cases.create(session, viewer, story).id)
