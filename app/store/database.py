"""Open the database, bring its schema up to date, and hand out transactions."""

import errno
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DatabaseError, DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError, DiskFullError
from anchorscope.resources import MIGRATIONS
from app.settings import Settings
from app.store.broker import Doorbell
from app.store.connecting import engine_for
from app.store.tables import Base

HAS_NEW_WORK = "has new work"
"""Set in a session's `info`, it has the workers told once the session commits."""

_RESERVE_BYTES = 12 << 20  # SQLite's log alone grows to 4 MB between checkpoints.
_OUT_OF_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class NotFoundError(AnchorscopeError):
    """The library has no such thing."""


class ConflictError(AnchorscopeError):
    """Another change is under way, or came first."""


class UnavailableError(AnchorscopeError):
    def __init__(self) -> None:
        super().__init__("The database cannot be reached just now. Try again in a moment.")


class Database:
    def __init__(
        self,
        settings: Settings,
        *,
        is_patient: bool = False,
        if_new: Callable[[Session], object] | None = None,
    ) -> None:
        """A patient one waits for a server that is down, where another gives up.

        `if_new` runs in the transaction that makes the tables, and so exactly once.
        """
        self.home, self.lease_seconds = settings.home, settings.lease_seconds
        self.doorbell = Doorbell(settings.broker_url) if settings.broker_url else None
        self._reserve = self.home / "reserve"
        self.engine = engine_for(settings, is_patient=is_patient)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._writer = self.engine.execution_options(writes=True)
        # On both databases, a reader sees one moment.
        self._reader = (
            self.engine
            if self.is_sqlite
            else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )
        self.place = (
            self.engine.url.set(query={}).render_as_string() if settings.database_url else str(self.home)
        )
        try:
            with self.naming_a_full_disk():
                self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._migrate(if_new)
        except (OSError, DatabaseError) as error:
            advice = (
                "Check ANCHORSCOPE_DATABASE_URL"
                if settings.database_url and isinstance(error, DatabaseError)
                else "Set ANCHORSCOPE_HOME to a folder that you can write to"
            )
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise AnchorscopeError(
                f"The library in {self.place} cannot be opened: {cause}. {advice}."
            ) from error
        with suppress(DiskFullError):  # A full disk can still be read.
            self.keep_reserve()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._naming_an_outage(), Session(self._reader) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with (
            self._naming_an_outage(),
            self.naming_a_full_disk(),
            Session(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session
        if self.doorbell and session.info.get(HAS_NEW_WORK):
            self.doorbell.ring()

    @contextmanager
    def _naming_an_outage(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError as error:
            raise UnavailableError from error
        except DBAPIError as error:
            # A lost connection; or a deadlock, a shutdown or a lack of resources, by SQLSTATE class.
            state = getattr(error.orig, "sqlstate", "") or ""
            is_lost = isinstance(error, OperationalError) and state[:2] in ("", "08", "40", "53", "57")
            if error.connection_invalidated or (is_lost and not self.is_sqlite):
                raise UnavailableError from error
            raise

    def keep_reserve(self) -> None:
        """Set a little space aside, so that a job that fills the disk can still record that."""
        with self.naming_a_full_disk():
            if self.is_sqlite and not self._reserve.exists():
                self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    @contextmanager
    def naming_a_full_disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, OperationalError) as error:
            sqlite_code = getattr(getattr(error, "orig", None), "sqlite_errorcode", None)
            if sqlite_code not in _OUT_OF_SPACE and getattr(error, "errno", None) not in (
                errno.ENOSPC,
                errno.EDQUOT,
            ):
                raise
            self._reserve.unlink(missing_ok=True)
            raise DiskFullError(self.home) from error

    def _migrate(self, if_new: Callable[[Session], object] | None) -> None:
        with self._writer.begin() as connection:
            take_turn(connection, "migrations")
            is_new = MigrationContext.configure(connection).get_current_revision() is None
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise AnchorscopeError(
                    f"The library in {self.place} was written by a newer release. Upgrade Anchorscope."
                ) from error
            if is_new and if_new:
                with Session(connection) as session, session.begin():
                    if_new(session)


def take_turn(session: Session | Connection, name: str) -> None:
    """Wait for any other transaction that took this turn. SQLite has one writer at a time anyway."""
    bind = session if isinstance(session, Connection) else session.get_bind()
    if bind.dialect.name != "sqlite":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(name))))


def clock(session: Session) -> float:
    """The database's time, since the workers' clocks can disagree."""
    if session.get_bind().dialect.name == "sqlite":
        return time.time()
    return float(session.scalar(select(func.extract("epoch", func.clock_timestamp()))) or 0)


def insert_if_new(session: Session, table: type[Base], row: dict[str, Any]) -> None:
    """Harmless if another transaction stores the same key at the same time."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(table).values(row).on_conflict_do_nothing())
