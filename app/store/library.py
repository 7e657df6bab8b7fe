"""Find traces: search, filter, sort and page them, a problem at a time."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import ColumnElement, Select, false, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.store import search, traces
from app.store.access import Viewer
from app.store.examples import IS_EXAMPLE
from app.store.previews import Excerpt, Preview
from app.store.tables import BodyRow, TraceRow, Visibility

PROBLEMS_PER_PAGE = 20
_TRACES_PER_CARD = 6
_TRACES_PER_PROBLEM_PAGE = 100
_Blank = BeforeValidator(lambda value: value or None)  # What a form sends for "any".
_ORDERS: dict[str, Any] = {
    "newest": func.max(TraceRow.created_at).desc(),
    "strongest": func.coalesce(func.max(TraceRow.strength), 0).desc(),
    "longest": func.max(TraceRow.sentences).desc(),
    "title": func.lower(func.min(TraceRow.title)),
}


class LibraryQuery(BaseModel):
    q: str = Field("", max_length=500, description="Words of the question or the sentences, or their starts.")
    model: Annotated[str | None, _Blank] = None
    outcome: Annotated[str | None, _Blank] = None
    anchor: Annotated[bool | None, _Blank] = Field(None, description="Whether the trace has an anchor.")
    problem: Annotated[str | None, _Blank] = Field(None, description="Page through one problem's traces.")
    sort: Literal["newest", "strongest", "longest", "title"] = "newest"
    page: int = Field(1, ge=1, le=10**6)


class TraceEntry(Preview):
    id: str
    problem: str
    title: str
    model: str
    outcome: str
    source: str | None
    revision: int | None
    sentences: int
    visibility: Visibility
    match: Excerpt | None = Field(None, description="The sentence that fits a search best.")


class ProblemCard(BaseModel):
    id: str
    title: str
    question: str
    traces: list[TraceEntry]
    count: int = Field(description="Its matching traces, shown or not.")


class LibraryPage(BaseModel):
    cards: list[ProblemCard]
    problems: int
    traces: int
    studied: int = Field(description="How many of them a study would take.")
    has_only_examples: bool = Field(description="Of the whole library. An empty one has.")
    pages: int
    models: list[str]
    outcomes: list[str]


def browse(session: Session, viewer: Viewer, query: LibraryQuery) -> LibraryPage:
    chosen = matching(viewer, query)
    # One pass gives the order and the totals, and a search is run only twice.
    by_problem = select(TraceRow.problem, func.count()).where(*chosen).group_by(TraceRow.problem)
    found = session.execute(by_problem.order_by(_ORDERS[query.sort], TraceRow.problem)).all()
    total = sum(count for _, count in found)
    if query.problem:
        shown, size, skipped = found, _TRACES_PER_PROBLEM_PAGE, (query.page - 1) * _TRACES_PER_PROBLEM_PAGE
        pages = -(-total // size)
    else:
        shown = found[(query.page - 1) * PROBLEMS_PER_PAGE :][:PROBLEMS_PER_PAGE]
        size, skipped = _TRACES_PER_CARD, 0
        pages = -(-len(found) // PROBLEMS_PER_PAGE)

    order = (TraceRow.model, TraceRow.outcome, TraceRow.created_at.desc())
    place = func.row_number().over(partition_by=TraceRow.problem, order_by=order).label("place")
    ranked = select(TraceRow.id, place).where(TraceRow.problem.in_([p for p, _ in shown]), *chosen).subquery()
    within = (
        _entries()
        .join(ranked, ranked.c.id == TraceRow.id)
        .where(ranked.c.place.between(skipped + 1, skipped + size))
    )
    listed = _read(session, within.order_by(ranked.c.place))
    if search.terms_of(query.q):
        _add_matches(session, listed, query.q)

    cards = []
    for problem, count in shown:
        if own := [entry for entry in listed if entry.problem == problem]:
            title = min((entry.title for entry in own), key=len)  # A source's short name, where there is one.
            cards.append(
                ProblemCard(id=problem, title=title, question=own[0].question, traces=own, count=count)
            )
    return LibraryPage(
        cards=cards,
        problems=len(found),
        traces=total,
        studied=total - _count(session, IS_EXAMPLE, *chosen) or total,
        has_only_examples=not _has_own(session, viewer.lists(TraceRow)),
        pages=pages,
        models=_in_use(session, viewer, TraceRow.model),
        outcomes=_in_use(session, viewer, TraceRow.outcome),
    )


def _count(session: Session, *chosen: ColumnElement[bool]) -> int:
    return session.scalar(select(func.count(TraceRow.id)).where(*chosen)) or 0


def _has_own(session: Session, *chosen: ColumnElement[bool]) -> bool:
    return session.scalar(select(TraceRow.id).where(~IS_EXAMPLE, *chosen).limit(1)) is not None


def to_study(session: Session, viewer: Viewer, query: LibraryQuery) -> list[ColumnElement[bool]]:
    """The examples were picked for their anchors, so they count only where nothing else matches."""
    chosen = matching(viewer, query)
    return [*chosen, ~IS_EXAMPLE] if _has_own(session, *chosen) else chosen


def _in_use(session: Session, viewer: Viewer, column: InstrumentedAttribute[str]) -> list[str]:
    return list(session.scalars(select(column).where(viewer.lists(TraceRow)).distinct().order_by(column)))


def entries(session: Session, viewer: Viewer, limit: int | None = None, offset: int = 0) -> list[TraceEntry]:
    listed = _entries().where(viewer.lists(TraceRow))
    return _read(session, listed.order_by(TraceRow.created_at.desc()).limit(limit).offset(offset))


def entry(session: Session, trace_id: str) -> TraceEntry:
    return _read(session, _entries().where(TraceRow.id == trace_id))[0]


def siblings(session: Session, viewer: Viewer, of: TraceEntry) -> list[TraceEntry]:
    """The other traces of its problem, its own model's first."""
    others = _entries().where(TraceRow.problem == of.problem, TraceRow.id != of.id, viewer.lists(TraceRow))
    order = (TraceRow.model != of.model, TraceRow.model, TraceRow.outcome)
    return _read(session, others.order_by(*order).limit(2 * _TRACES_PER_CARD))


def matching(viewer: Viewer, query: LibraryQuery) -> list[ColumnElement[bool]]:
    chosen = [search.holds(term) for term in search.terms_of(query.q)]
    if query.q.strip() and not chosen:  # Marks alone are in no index.
        chosen.append(false())
    pairs = (
        (TraceRow.model, query.model),
        (TraceRow.outcome, query.outcome),
        (TraceRow.problem, query.problem),
    )
    chosen += [column == value for column, value in pairs if value]
    if query.anchor is not None:
        chosen.append(TraceRow.strength.is_not(None) if query.anchor else TraceRow.strength.is_(None))
    return [viewer.lists(TraceRow), *chosen]


def _entries() -> Select[*tuple[Any, ...]]:
    return select(*TraceRow.__table__.columns, BodyRow.preview).join_from(TraceRow, BodyRow)


def _read(session: Session, query: Select[*tuple[Any, ...]]) -> list[TraceEntry]:
    return [
        TraceEntry.model_validate({**row, **row["preview"], "visibility": row["visibility"] or "private"})
        for row in session.execute(query).mappings()
    ]


def _add_matches(session: Session, listed: list[TraceEntry], query: str) -> None:
    sentences = traces.sentences_of(session, [entry.id for entry in listed])
    for entry in listed:
        if (best := search.best_match(sentences[entry.id], query)) is not None:
            entry.match = Excerpt.of(best, sentences[entry.id][best])
