"""`anchorscope export` and `anchorscope site`"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from pydantic import ValidationError

from anchorscope.errors import InputError
from anchorscope.formats.exporters.files import MEDIA_TYPES, settings_of
from anchorscope.progress import display_progress
from anchorscope.validation import explain
from app.exporting import Export, ExportQuery, export_case, export_trace
from app.settings import load_settings
from app.shipped.stocking import open_library
from app.static_site import StaticSite
from app.store import cases, keys, permalinks
from app.store.access import OPERATOR
from app.store.database import Database
from app.store.tables import CaseRow, PermalinkRow, StudyRow
from app.studies.reporting import StudyExportQuery, export_study

_SITE_FILES = ".anchorscope-site"


def export_one(name: str, output: Path | None, kind: str | None, **options: Any) -> None:
    suffix = output.suffix[1:].lower() if output and not output.is_dir() else ""
    if not kind and suffix not in ("", "parquet", *MEDIA_TYPES):
        raise InputError(f"There is no {suffix} export. Choose from {', '.join(MEDIA_TYPES)}.")
    options["format"] = kind or suffix or None
    export = _export(open_library(), name, {k: v for k, v in options.items() if v is not None})
    if output is None:
        if export.format in ("png", "parquet") and sys.stdout.isatty():
            raise InputError(f"A {export.format} file cannot be shown here. Give --output FILE.")
        sys.stdout.buffer.writelines(export.pieces)
        return
    with writing_to(output), (output / export.name if output.is_dir() else output).open("wb") as file:
        file.writelines(export.pieces)


def _export(database: Database, name: str, options: dict[str, Any]) -> Export:
    with database.read() as session:
        case = (
            cases.published(session, OPERATOR, name, options.get("revision"))
            if session.get(CaseRow, name)
            else None
        )
        view = permalinks.get(session, OPERATOR, name) if session.get(PermalinkRow, name) else None
        is_study = session.get(StudyRow, name) is not None
    if case:
        if options.get("format", "html") != "html":
            raise InputError("A case study exports as HTML. Export its traces by their own ids.")
        return export_case(database, case)
    if view:
        if len(view.traces) > 1:
            raise InputError(f"That link compares {' and '.join(t.id for t in view.traces)}. Export each.")
        settings = view.settings | settings_of(options.get("view", ""))
        name, options = (
            view.traces[0].id,
            {"revision": view.traces[0].revision} | options | {"view": urlencode(settings)},
        )
    try:
        if is_study:
            return export_study(
                database, OPERATOR, name, StudyExportQuery(**options | settings_of(options["view"]))
            )
        return export_trace(database, name, ExportQuery(**options))
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None


def write_site(folder: Path) -> None:
    settings = load_settings()
    database = open_library(settings)
    with database.read() as session:
        site = StaticSite(database, is_shared=keys.is_shared(session, settings))
    with writing_to(folder), display_progress() as show, TemporaryDirectory() as made:
        earlier, paths = _earlier_files(folder), []
        for file in site.files():
            paths.append(file.path)
            Path(made, file.path).parent.mkdir(exist_ok=True)
            Path(made, file.path).write_bytes(file.content.encode())
            show("Writing the site", file.done, f"{file.done:.0%}")
        for path in earlier:  # One of their traces may now be private.
            path.unlink()
        (folder / _SITE_FILES).write_text("\n".join(paths))
        for name in paths:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.move(Path(made, name), folder / name)
    print(f"Traces: {len(site.traces):,}. Case studies: {len(site.cases):,}. Open {folder / 'index.html'}")
    if not site.traces:
        print("Only what is public goes in. `anchorscope share` makes a trace so.", file=sys.stderr)


def _earlier_files(folder: Path) -> set[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    if (listing := folder / _SITE_FILES).exists():
        return {folder / name for name in listing.read_text().split()} & {
            *folder.glob("*"),
            *folder.glob("*/*"),
        }
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give an empty folder, or that of an earlier export.")
    return set()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
