"""`anchorscope migrate` and `anchorscope copy`"""

from pathlib import Path

from anchorscope.errors import InputError
from anchorscope.progress import display_progress
from app.settings import Settings, load_settings
from app.shipped.stocking import open_library
from app.store.copying import copy_library
from app.store.database import Database


def migrate() -> None:
    print(f"The library in {open_library().place} is up to date.")


def copy(source: str | None, target: str | None) -> None:
    if source is None and target is None:
        raise InputError("Give --to or --from: a database URL, or an SQLite file.")
    settings = load_settings()
    if source and "://" not in source and not Path(source).expanduser().is_file():
        raise InputError(f"{source} is not a file. Name the library.db in the old data folder.")
    reading, writing = _open(settings, source), _open(settings, target)
    if reading.engine.url == writing.engine.url:
        raise InputError("That is this library itself.")
    rows: dict[str, int] = {}
    with display_progress() as show:
        for table, rows[table], total in copy_library(reading, writing):
            show(f"Copying {table}", rows[table] / total, f"{rows[table]:,} of {total:,}")
    counts = (
        f"{rows.get(table, 0):,} {table}" for table in ("traces", "rollouts", "permalinks", "cases", "keys")
    )
    print(f"Copied to {writing.place}: {', '.join(counts)}.")


def _open(settings: Settings, place: str | None) -> Database:
    url = place if place is None or "://" in place else f"sqlite:///{Path(place).expanduser().absolute()}"
    return Database(settings.model_copy(update={"database_url": url or settings.database_url}))
