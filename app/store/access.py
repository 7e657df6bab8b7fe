"""Who may list, open and change what."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, false, select, true
from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError
from app.store.database import NotFoundError
from app.store.tables import CaseRow, JobRow, Owned, StudyRow, TraceRow

_NOUNS = {TraceRow: "trace", CaseRow: "case study", StudyRow: "study"}


class NeedsKeyError(AnchorscopeError):
    """No key was given, or not a valid one."""


class ForbiddenError(AnchorscopeError):
    """The key does not allow it."""


class OverLimitError(AnchorscopeError):
    """The key has too much work queued."""


@dataclass(frozen=True)
class Viewer:
    name: str | None = None
    is_operator: bool = False
    key_id: str | None = None
    sees_unchosen: bool = False
    """Takes the operator's things as public, unless they were given a visibility."""

    @property
    def can_write(self) -> bool:
        return self.is_operator or self.name is not None

    def may_change(self, owner: str | None) -> bool:
        return self.is_operator or (self.name is not None and owner == self.name)

    def changes(self, table: type[Owned | JobRow]) -> ColumnElement[bool]:
        if self.is_operator:
            return true()
        return table.owner == self.name if self.name else false()

    def made(self, table: type[Owned]) -> ColumnElement[bool]:
        """For the operator, this leaves out what other keys made."""
        return self.changes(table) & ((table.owner == self.name) | table.owner.is_(None))

    def lists(self, table: type[Owned]) -> ColumnElement[bool]:
        unchosen = table.visibility.is_(None) & table.owner.is_(None) if self.sees_unchosen else false()
        return self.changes(table) | (table.visibility == "public") | unchosen

    def opens(self, table: type[Owned]) -> ColumnElement[bool]:
        return self.lists(table) | (table.visibility == "unlisted")


NOBODY = Viewer()
OPERATOR = Viewer(is_operator=True)


def of_owner(owner: str | None) -> Viewer:
    return Viewer(owner) if owner else OPERATOR


def missing(table: type[TraceRow | CaseRow | StudyRow]) -> NotFoundError:
    """One answer for what is absent and what is private, so that neither can be told from the other."""
    return NotFoundError(f"This library has no such {_NOUNS[table]}, or it is private. Check the link.")


def opened[Row: (TraceRow, CaseRow, StudyRow)](
    session: Session, viewer: Viewer, table: type[Row], row_id: str
) -> Row:
    row = session.scalar(select(table).where(table.id == row_id, viewer.opens(table)))
    if row is None:
        raise missing(table)
    return row


def owned[Row: (TraceRow, CaseRow, StudyRow)](
    session: Session, viewer: Viewer, table: type[Row], row_id: str
) -> Row:
    row = opened(session, viewer, table, row_id)
    if not viewer.may_change(row.owner):
        raise ForbiddenError(f"Only its owner or the operator can do that to this {_NOUNS[table]}.")
    return row


def open_traces(session: Session, viewer: Viewer, trace_ids: Collection[str]) -> set[str]:
    return set(session.scalars(select(TraceRow.id).where(TraceRow.id.in_(trace_ids), viewer.opens(TraceRow))))
