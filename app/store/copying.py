"""Copy a whole library into another database."""

from collections.abc import Iterator

from sqlalchemy import Table, func, insert, select, update
from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError, InputError
from app.store import examples
from app.store.database import Database
from app.store.tables import Base, UnitRow, WorkerRow

_ROWS_AT_ONCE = 2_000
# A row of these can be many megabytes.
_BULKY = {"attachments": 8, "measurements": 1, "revisions": 32, "bodies": 32}


def copy_library(source: Database, target: Database) -> Iterator[tuple[str, int, int]]:
    """All of it, as of one moment, or nothing. Gives each table's name, rows copied and rows in all."""
    tables = [table for table in Base.metadata.sorted_tables if table is not WorkerRow.__table__]
    with source.read() as reading, target.write() as writing:
        examples.remove_untouched(writing)
        if any(_count(writing, table) for table in tables):
            raise InputError(f"The library in {target.place} is not empty. Copy into a new database.")
        for table in tables:
            total, copied = _count(reading, table), 0
            # Units are numbered again, so that the target's own counter goes on from them.
            columns = [column for column in table.columns if column is not UnitRow.__table__.c.id]
            query = (
                select(*columns)
                .order_by(*table.primary_key)
                .execution_options(yield_per=_BULKY.get(table.name, _ROWS_AT_ONCE))
            )
            for rows in reading.execute(query).mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in rows])
                copied += len(rows)
                yield table.name, copied, total
            if _count(writing, table) != total:
                raise AnchorscopeError(f"The table {table.name} did not arrive whole, so nothing was copied.")
        writing.execute(update(UnitRow).values(leased_until=0))


def _count(session: Session, table: Table) -> int:
    return session.scalar(select(func.count()).select_from(table)) or 0
