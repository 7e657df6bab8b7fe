"""An engine for SQLite or for Postgres, set up so that the two behave alike."""

import logging
import sqlite3
import time
from itertools import count
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from anchorscope.errors import InputError
from app.settings import Settings

_log = logging.getLogger(__name__)
_WRONG_URL = (
    "A database URL looks like postgresql://USER:PASSWORD@HOST/NAME, or sqlite:////path/to/library.db."
)
# A host that vanishes sends no reset, and would be waited on for a quarter of an hour.
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "tcp_user_timeout": 40_000,
}
_BUSY_SECONDS = 120


def engine_for(settings: Settings, *, is_patient: bool) -> Engine:
    try:
        url = make_url(
            settings.database_url or URL.create("sqlite", database=str(settings.home / "library.db"))
        )
    except ArgumentError, ValueError:
        raise InputError(_WRONG_URL) from None
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(_WRONG_URL)
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        connect_args=_POSTGRES_OPTIONS,
    )

    @event.listens_for(engine, "begin")
    def limit_pauses(connection: Connection) -> None:
        # A worker that freezes inside a write would otherwise hold its job's lock for good.
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {int(settings.lease_seconds * 1000)}"
            )

    if is_patient:
        event.listen(engine, "do_connect", _connect_patiently)
    return engine


def _connect_patiently(dialect: Any, _: object, arguments: Any, options: Any) -> Any:
    for attempt in count():
        try:
            return dialect.connect(*arguments, **options)
        except dialect.loaded_dbapi.OperationalError as error:
            if attempt % 30 == 0:
                _log.warning("Waiting for the database: %s", str(error).partition("\n")[0])
            time.sleep(1)
    return None


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `_begin_sqlite` starts transactions instead.
    for pragma in (f"busy_timeout={_BUSY_SECONDS * 1000}", "journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A writer takes the lock before it reads, which makes read-then-write atomic.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
