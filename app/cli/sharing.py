"""`anchorscope share` and `anchorscope delete`"""

from collections.abc import Sequence

from sqlalchemy import update

from anchorscope.errors import InputError
from app.sharing import delete_trace
from app.shipped.stocking import open_library
from app.store import access, cases, studies
from app.store.access import OPERATOR
from app.store.database import ConflictError
from app.store.tables import CaseRow, StudyRow, TraceRow, Visibility


def set_visibility(ids: Sequence[str], visibility: Visibility, *, unowned: bool) -> None:
    if bool(ids) == unowned:
        raise InputError("Give the ids of traces, case studies or studies, or else --all.")
    with open_library().write() as session:
        for name in ids:
            if study := session.get(StudyRow, name):
                studies.share(session, study, visibility)
            else:
                (
                    session.get(CaseRow, name) or access.opened(session, OPERATOR, TraceRow, name)
                ).visibility = visibility
        count = len(ids)
        if unowned:
            chosen = (
                update(TraceRow)
                .where(TraceRow.owner.is_(None), TraceRow.visibility.is_(None))
                .values(visibility=visibility)
            )
            count = len(session.scalars(chosen.returning(TraceRow.id)).all())
    print(f"{count:,} {'is' if count == 1 else 'are'} now {visibility}.")


def delete_one(name: str, *, force: bool) -> None:
    with open_library().write() as session:
        if session.get(CaseRow, name):
            cases.remove(session, OPERATOR, name)
        elif session.get(StudyRow, name):
            studies.remove(session, studies.owned(session, OPERATOR, name))
        else:
            try:
                delete_trace(session, OPERATOR, name, force=force)
            except ConflictError as error:
                raise ConflictError(f"{error}{'' if force else ' --force deletes a cited trace.'}") from None
    print(f"Deleted {name}.")
