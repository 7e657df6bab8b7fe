"""`anchorscope import` and `anchorscope examples`"""

import sys
from pathlib import Path

from anchorscope.formats.table import one_line
from anchorscope.progress import display_progress
from app.importing import import_path, import_published
from app.settings import load_settings
from app.shipped import TOUR_ID
from app.shipped.stocking import add_examples, open_library
from app.store.database import Database


def import_traces(source: str, problems: str, *, as_json: bool) -> None:
    settings = load_settings()
    database = open_library(settings)
    if source == "published":
        reports = import_published(database, settings.published_url, problems)
    else:
        reports = import_path(database, Path(source).expanduser(), problems)
    named = 0
    with display_progress() as show:
        for report in reports:
            pace = f"{report.done:,} of {report.total:,}" if report.total else ""
            show(report.activity, report.done / report.total if report.total else None, pace)
            for skipped in report.skipped[named:]:
                print(f"Skipped {one_line(skipped)}", file=sys.stderr)
            named = len(report.skipped)
    counts = (
        f"Added {len(report.added):,}; already in the library {len(report.present):,}; skipped {named:,}."
    )
    print(
        report.model_dump_json(include={"added", "present", "skipped"}, ensure_ascii=True)
        if as_json
        else counts
    )
    if not report.added and not report.present:
        sys.exit(1)


def restore_examples() -> None:
    settings = load_settings()
    with Database(settings).write() as session:
        added = add_examples(session, settings)
    print(f"Added {', '.join(added) or 'nothing: all are there'}. The tour is at /cases/{TOUR_ID}")
