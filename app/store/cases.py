"""Case studies: a draft that changes, and published versions that do not."""

import re
import time

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session

from anchorscope.errors import InputError
from anchorscope.formats.document import new_id
from anchorscope.formats.merging import merge_stories
from anchorscope.formats.story import PinnedView, Step, Story, TraceRevision
from anchorscope.validation import explain
from app.store import access, permalinks, search
from app.store.access import Viewer
from app.store.database import NotFoundError, insert_if_new
from app.store.previews import shortened
from app.store.tables import CaseRow, CaseVersionRow, CitationRow, RevisionRow, TraceRow, Visibility

_SUMMARY_CHARACTERS = 300
_IS_NEWEST = (CaseVersionRow.case_id == CaseRow.id) & (CaseVersionRow.number == CaseRow.version)
_MARKUP = re.compile(
    r"!?\[([^]]*)\]\([^)]*\)|(?<!\w)[*_]{1,2}(\w[^*_]*)[*_]{1,2}(?!\w)|`|^[#>]+ ", re.MULTILINE
)


class Origin(BaseModel):
    id: str
    version: int
    title: str


class Case(BaseModel):
    id: str
    version: int | None = Field(description="Null for the draft.")
    newest_version: int | None
    dated: float = Field(description="When this version was published, or the draft saved.")
    story: Story
    withheld: list[str] = Field(description="The steps whose traces are private or were deleted.")
    visibility: Visibility
    can_change: bool
    origin: Origin | None = Field(description="What it was forked from.")


class CaseEntry(BaseModel):
    id: str
    title: str
    authors: str
    summary: str
    steps: int
    version: int | None
    dated: float
    visibility: Visibility
    is_in_progress: bool = Field(False, description="Whether this draft has changes that are not published.")


def create(session: Session, viewer: Viewer, story: Story, case_id: str | None = None) -> Case:
    for view in story.views:
        permalinks.check_view(session, viewer, view)
    row = CaseRow(id=case_id or new_id(), owner=viewer.name, draft=Story().model_dump())
    session.add(row)
    return _save(session, viewer, row, dict(story))


def draft(session: Session, viewer: Viewer, case_id: str) -> Case:
    return _view(session, viewer, owned(session, viewer, case_id), None)


def save(session: Session, viewer: Viewer, case_id: str, base: Story, story: Story) -> Case:
    """Apply what changed from `base` to `story`, on top of whatever was saved since.

    Views are not checked: one whose trace has gone is withheld, and must not cost the text.
    """
    row = _locked(session, viewer, case_id)
    return _save(session, viewer, row, merge_stories(base, Story.model_validate(row.draft), story))


def add_step(session: Session, viewer: Viewer, case_id: str, step: Step) -> Case:
    row = _locked(session, viewer, case_id)
    if step.view:
        permalinks.check_view(session, viewer, step.view)
    return _save(session, viewer, row, row.draft | {"steps": [*row.draft["steps"], step]})


def publish(session: Session, viewer: Viewer, case_id: str) -> Case:
    row = _locked(session, viewer, case_id)
    story = Story.model_validate(row.draft)
    if not story.title.strip():
        raise InputError("A case study needs a title before it is published.")
    if not story.views:
        raise InputError("A case study needs a view. Open a trace, and choose “Add this view”.")
    version = session.get(CaseVersionRow, (row.id, row.version)) if row.version else None
    if version is None or version.story != row.draft:
        row.version = (row.version or 0) + 1
        texts = [story.title, story.authors, story.introduction, *(step.text for step in story.steps)]
        words = "".join(f" {word}" for word in search.words_in("\n".join(texts)))
        version = CaseVersionRow(case_id=row.id, number=row.version, story=row.draft, words=words)
        session.add(version)
        _cite(session, row, story, is_published=True)
    return _view(session, viewer, row, version)


def published(
    session: Session, viewer: Viewer, case_id: str, number: int | None = None, *, is_copy: bool = False
) -> Case:
    row = _opened(session, viewer, case_id)
    version = session.get(CaseVersionRow, (row.id, number or row.version or 0))
    if version is None:
        raise NotFoundError(
            f"This case study has no {f'version {number}' if number else 'published version'}."
        )
    return _view(session, viewer, row, version, is_copy=is_copy)


def fork(session: Session, viewer: Viewer, case_id: str, number: int | None) -> Case:
    original = published(session, viewer, case_id, number)
    row = CaseRow(id=new_id(), owner=viewer.name, draft=Story().model_dump())
    for step in original.story.steps:
        if step.id in original.withheld:  # It stays withheld, with no trace of what it was.
            step.view = PinnedView(traces=[TraceRevision(id=new_id(), revision=1)])
    row.origin_id, row.origin_version = original.id, original.version
    session.add(row)
    return _save(session, viewer, row, dict(original.story) | {"authors": ""})


def remove(session: Session, viewer: Viewer, case_id: str) -> None:
    session.delete(owned(session, viewer, case_id))


def entries(
    session: Session, viewer: Viewer, q: str = "", limit: int | None = None, offset: int = 0
) -> list[CaseEntry]:
    """The published ones that hold every word of `q`, newest first."""
    holding = [CaseVersionRow.words.contains(f" {term}", autoescape=True) for term in search.terms_of(q)]
    query = (
        select(CaseRow, CaseVersionRow)
        .join(CaseVersionRow, _IS_NEWEST)
        .where(viewer.lists(CaseRow), *holding)
    )
    found = session.execute(query.order_by(CaseVersionRow.created_at.desc()).limit(limit).offset(offset))
    return [_entry(row, version.story, version.created_at) for row, version in found]


def drafts(session: Session, viewer: Viewer) -> list[CaseEntry]:
    """The viewer's own, the one saved last first."""
    query = select(CaseRow, CaseVersionRow.story).outerjoin(CaseVersionRow, _IS_NEWEST)
    found = session.execute(query.where(viewer.made(CaseRow)).order_by(CaseRow.updated_at.desc()))
    return [
        _entry(row, row.draft, row.updated_at).model_copy(update={"is_in_progress": row.draft != story})
        for row, story in found
    ]


def citing(session: Session, viewer: Viewer, trace_id: str) -> list[str | None]:
    """The title of each case study that cites a trace; None for one that the viewer may not know of."""
    cites = CaseRow.id.in_(select(CitationRow.case_id).filter_by(trace_id=trace_id))
    titles: list[str | None] = []
    for row in session.scalars(select(CaseRow).where(cites).order_by(CaseRow.updated_at)):
        if viewer.may_change(row.owner):
            titles.append(row.draft["title"] or "Untitled")
        elif row.visibility == "public" and row.version:
            titles.append(session.get_one(CaseVersionRow, (row.id, row.version)).story["title"])
        else:
            titles.append(None)
    return titles


def first_titles(session: Session, trace_id: str) -> set[str]:
    """What the case studies that cite a trace were first published as."""
    cites = CaseVersionRow.case_id.in_(select(CitationRow.case_id).filter_by(trace_id=trace_id))
    stories = session.scalars(select(CaseVersionRow.story).filter_by(number=1).where(cites))
    return {story["title"] for story in stories}


def summary(story: Story) -> str:
    texts = (text.strip() for text in (story.introduction, *(step.text for step in story.steps)))
    opening = next(filter(None, texts), "")[: 4 * _SUMMARY_CHARACTERS].partition("\n\n")[0]
    return shortened(_MARKUP.sub(lambda found: found[1] or found[2] or "", opening), _SUMMARY_CHARACTERS)


def _opened(session: Session, viewer: Viewer, case_id: str) -> CaseRow:
    row = access.opened(session, viewer, CaseRow, case_id)
    if row.version is None and not viewer.may_change(row.owner):
        raise access.missing(CaseRow)
    return row


def owned(session: Session, viewer: Viewer, case_id: str) -> CaseRow:
    return access.owned(session, viewer, CaseRow, _opened(session, viewer, case_id).id)


def _locked(session: Session, viewer: Viewer, case_id: str) -> CaseRow:
    row = owned(session, viewer, case_id)
    session.refresh(row, with_for_update=True)
    return row


def _save(session: Session, viewer: Viewer, row: CaseRow, fields: dict[str, object]) -> Case:
    try:
        story = Story.model_validate(fields)
    except ValidationError as error:
        raise InputError(explain(error.errors()[:3])) from None
    row.draft, row.updated_at = story.model_dump(), time.time()
    session.execute(delete(CitationRow).filter_by(case_id=row.id, is_published=False))
    _cite(session, row, story, is_published=False)
    return _view(session, viewer, row, None)


def _cite(session: Session, row: CaseRow, story: Story, *, is_published: bool) -> None:
    for trace_id in story.trace_ids:
        insert_if_new(
            session, CitationRow, {"trace_id": trace_id, "case_id": row.id, "is_published": is_published}
        )


def _view(
    session: Session, viewer: Viewer, row: CaseRow, version: CaseVersionRow | None, *, is_copy: bool = False
) -> Case:
    story = Story.model_validate(version.story if version else row.draft)
    # A copy cannot be withdrawn, so it takes an unlisted trace only from the story's own author.
    may_leave = viewer.lists(TraceRow) | TraceRow.owner.is_not_distinct_from(row.owner) if is_copy else true()
    cited = (
        select(RevisionRow.trace_id, RevisionRow.number)
        .join(TraceRow)
        .where(TraceRow.id.in_(story.trace_ids))
    )
    shown = set(map(tuple, session.execute(cited.where(viewer.opens(TraceRow), may_leave))))
    withheld = [
        s for s in story.steps if s.view and not all((t.id, t.revision) in shown for t in s.view.traces)
    ]
    for step in withheld if version else ():
        step.view = None
    return Case(
        id=row.id,
        version=version.number if version else None,
        newest_version=row.version,
        dated=version.created_at if version else row.updated_at,
        story=story,
        withheld=[step.id for step in withheld],
        visibility=row.visibility or "private",
        can_change=viewer.may_change(row.owner),
        origin=_origin(session, viewer, row),
    )


def _origin(session: Session, viewer: Viewer, row: CaseRow) -> Origin | None:
    """A public fork must not give away the address of an unlisted original."""
    is_known = viewer.opens(CaseRow) if viewer.may_change(row.owner) else viewer.lists(CaseRow)
    query = select(CaseVersionRow).filter_by(case_id=row.origin_id, number=row.origin_version)
    version = session.scalar(query.join(CaseRow).where(is_known))
    return (
        Origin(id=version.case_id, version=version.number, title=version.story["title"]) if version else None
    )


def _entry(row: CaseRow, fields: dict[str, object], dated: float) -> CaseEntry:
    story = Story.model_validate(fields)
    return CaseEntry(
        id=row.id,
        title=story.title,
        authors=story.authors,
        summary=summary(story),
        steps=len(story.steps),
        version=row.version,
        dated=dated,
        visibility=row.visibility or "private",
    )
