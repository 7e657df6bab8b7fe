"""The tables. Times are seconds since the epoch."""

import time
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    String,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from anchorscope.facts import OutcomeKind
from anchorscope.validation import without_nul

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
UnitKind = Literal["write", "sample", "review"]
Visibility = Literal["private", "unlisted", "public"]
StudyState = Literal["running", "stopped", "done"]
EntryState = Literal["waiting", "running", "done", "failed", "screened out"]
ACTIVE: tuple[JobState, ...] = ("queued", "running")


class PlainText(TypeDecorator[str]):
    """Postgres refuses NUL, which a model can write and an address can hold."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return without_nul(value) if value and dialect.name == "postgresql" else value


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: PlainText,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
        JobState: String(16),
        StudyState: String(16),
        EntryState: String(16),
        UnitKind: String(16),
        OutcomeKind: String(16),
        Visibility: String(16),
    }


class Owned:
    owner: Mapped[str | None] = mapped_column(index=True)
    """The name on the key that made it. None: the operator made it, with no key."""
    visibility: Mapped[Visibility | None]
    """None until someone chooses, and private until then."""


class TraceRow(Owned, Base):
    __tablename__ = "traces"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)
    problem: Mapped[str] = mapped_column(index=True)
    """A hash of the question, which the traces of one problem share."""
    title: Mapped[str]
    model: Mapped[str] = mapped_column(index=True)
    outcome: Mapped[str] = mapped_column(index=True)
    source: Mapped[str | None]
    revision: Mapped[int | None]
    sentences: Mapped[int]
    strength: Mapped[float | None]
    """The size of its largest anchor."""


class BodyRow(Base):
    """The long parts of a trace, kept apart so that the library reads only narrow rows."""

    __tablename__ = "bodies"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    preview: Mapped[dict[str, Any]]
    sentences: Mapped[bytes] = mapped_column(deferred=True)
    dictionary: Mapped[bytes] = mapped_column(deferred=True)
    """Rollouts repeat their trace's phrases, so its text primes their compression."""
    facts: Mapped[bytes | None] = mapped_column(deferred=True)
    """Its tokens and cuts. An imported trace has none."""
    draft: Mapped[bytes | None] = mapped_column(deferred=True)
    """The document as it stands while a job runs. It becomes a revision when the job ends."""


class RevisionRow(Base):
    __tablename__ = "revisions"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    fingerprint: Mapped[str] = mapped_column(index=True)
    """A hash of what was written and counted, by which an import is known to be a repeat."""
    document: Mapped[bytes]


class AttachmentRow(Base):
    __tablename__ = "attachments"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class GroupingRow(Base):
    """How a cut's replacements group by meaning, kept because embedding them is slow."""

    __tablename__ = "groupings"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    centres: Mapped[list[int]] = mapped_column(JSON)


class DeletionRow(Base):
    """Links to a deleted trace live on, so only its owner's import of the same results may take its id."""

    __tablename__ = "deletions"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str | None]
    revision: Mapped[int | None]
    fingerprint: Mapped[str | None]
    """Of its last revision. After an earlier one, the next made would take a number that was cited."""


class KurtosisRow(Base):
    """Each trace's heads, for ranking them over all the traces that a model has read."""

    __tablename__ = "kurtoses"

    model: Mapped[str] = mapped_column(primary_key=True)
    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    layers: Mapped[int]
    content: Mapped[bytes]


class WordRow(Base):
    """The search index. A plain table, so that SQLite and Postgres search alike."""

    __tablename__ = "words"
    __table_args__ = ({"sqlite_with_rowid": False},)

    # In byte order, so that a prefix is a range.
    word: Mapped[str] = mapped_column(
        Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True
    )
    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)


class RolloutRow(Base):
    __tablename__ = "rollouts"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    method: Mapped[str] = mapped_column(primary_key=True)
    cut: Mapped[int] = mapped_column(primary_key=True)
    index: Mapped[int] = mapped_column(primary_key=True)
    outcome: Mapped[OutcomeKind]
    answer: Mapped[str | None]
    asked: Mapped[bool]
    tokens: Mapped[int | None]
    replacement: Mapped[str | None]
    similarity: Mapped[float | None]
    replaced: Mapped[int | None]
    text: Mapped[bytes | None]


class JobRow(Base):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    trace_id: Mapped[str] = mapped_column(index=True)
    """Given out at submission, so that its page has an address before the trace exists."""
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)
    owner: Mapped[str | None] = mapped_column(index=True)
    """The owner of its trace."""
    title: Mapped[str]
    request: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    model: Mapped[str | None]
    is_addition: Mapped[bool]
    methods: Mapped[list[str]] = mapped_column(default=list)
    """Those that it runs, once its model is known."""
    failures: Mapped[dict[str, Any]] = mapped_column(default=dict)
    facts: Mapped[bytes | None] = mapped_column(deferred=True)
    """The trace in its model's tokens, where those are not the trace's own, or it was written earlier."""
    sentences: Mapped[int | None]
    tokens: Mapped[int | None]
    state: Mapped[JobState] = mapped_column(default="queued", index=True)
    ending: Mapped[JobState | None]
    """The cancel flag: the state that it takes once what it finished has been summarised."""
    error: Mapped[str | None]
    activity: Mapped[str | None]
    partial_text: Mapped[str | None]
    updates: Mapped[int] = mapped_column(default=0)
    """Goes up whenever the trace's document changes."""
    rollouts_planned: Mapped[int] = mapped_column(default=0)
    rollouts_done: Mapped[int] = mapped_column(default=0)
    cost_planned: Mapped[int] = mapped_column(BigInteger, default=0)
    cost_done: Mapped[int] = mapped_column(BigInteger, default=0)
    cost_in_flight: Mapped[int] = mapped_column(BigInteger, default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    """Time spent on rollouts, by the wall's clock."""
    stored_at: Mapped[float] = mapped_column(Double, server_default="0")
    tokens_spent: Mapped[int] = mapped_column(BigInteger, server_default="0")
    tokens_forgiven: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """Those that its budget does not count: from before a retry, or local beside an endpoint."""
    writing_tokens: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """The part of `tokens_spent` that went into writing the trace."""
    writing_seconds: Mapped[float] = mapped_column(Double, server_default="0")
    stale: Mapped[list[str]] = mapped_column(server_default="[]")
    """The methods with results that its draft lacks."""
    next_draft_at: Mapped[float] = mapped_column(Double, server_default="0")
    study_id: Mapped[str | None]
    screened: Mapped[bytes | None] = mapped_column(deferred=True)
    """How its problem is to be screened, and then what came of that."""


class UnitRow(Base):
    """Work still to do. A unit is deleted when it is done or its job stops."""

    __tablename__ = "units"
    # With AUTOINCREMENT, a stale lease can never match a new unit that got its old id.
    __table_args__ = (
        Index(None, "rank", "id"),
        Index(None, "job_id", "rank", "id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    kind: Mapped[UnitKind]
    rank: Mapped[int]
    method: Mapped[str | None]
    model: Mapped[str | None]
    """The model that it needs, if any. "" stands for the worker's default."""
    endpoint: Mapped[str | None]
    is_stepwise: Mapped[bool] = mapped_column(default=False)
    """It does its own work, one unit at a time, and not as rows of a batch."""
    work: Mapped[dict[str, Any] | None]
    fence: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)
    leased_until: Mapped[float] = mapped_column(default=0.0)
    worker: Mapped[str | None]
    error: Mapped[str | None]
    """Why its last attempt failed."""

    job: Mapped[JobRow] = relationship()


class MeasurementRow(Base):
    """A piece of a method's result. It is kept until its job is done, and has become a revision."""

    __tablename__ = "measurements"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    method: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    arrays: Mapped[bytes]


class WorkerRow(Base):
    """What a worker can do, and is doing. The web process cannot ask torch."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
    device: Mapped[str]
    default_model: Mapped[str]
    matrix_rate: Mapped[float]
    abilities: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    alive_until: Mapped[float] = mapped_column(Double, server_default="0")
    loaded: Mapped[list[str]] = mapped_column(server_default="[]")
    """The names that its open model answers to."""
    tokens_per_second: Mapped[float | None]


class KeyRow(Base):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    is_operator: Mapped[bool]
    max_jobs: Mapped[int]
    max_rollouts: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[float] = mapped_column(default=time.time)
    revoked_at: Mapped[float | None]


class PermalinkRow(Base):
    __tablename__ = "permalinks"

    code: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), index=True)
    other_id: Mapped[str] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), index=True)
    """The second trace of a comparison, or else the same one."""
    view: Mapped[dict[str, Any]]


class CaseRow(Owned, Base):
    __tablename__ = "cases"

    id: Mapped[str] = mapped_column(primary_key=True)
    updated_at: Mapped[float] = mapped_column(default=time.time)
    draft: Mapped[dict[str, Any]]
    version: Mapped[int | None]
    """The newest that was published."""
    origin_id: Mapped[str | None]
    origin_version: Mapped[int | None]


class CaseVersionRow(Base):
    __tablename__ = "case_versions"

    case_id: Mapped[str] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    story: Mapped[dict[str, Any]]
    words: Mapped[str] = mapped_column(deferred=True)
    """Each after a space, for search."""


class CitationRow(Base):
    __tablename__ = "citations"

    trace_id: Mapped[str] = mapped_column(primary_key=True)
    case_id: Mapped[str] = mapped_column(
        ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    is_published: Mapped[bool] = mapped_column(primary_key=True)


class StudyRow(Owned, Base):
    __tablename__ = "studies"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    title: Mapped[str]
    plan: Mapped[dict[str, Any]]
    key_id: Mapped[str | None]
    """The key whose limits its jobs keep to."""
    state: Mapped[StudyState] = mapped_column(default="running", index=True)
    error: Mapped[str | None]
    failures_in_a_row: Mapped[int] = mapped_column(default=0)


class EntryRow(Base):
    """One trace of a study, from before it exists."""

    __tablename__ = "entries"
    __table_args__ = (Index(None, "study_id", "state", "number"),)

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    """Even, or one more than the entry that it follows from."""
    condition: Mapped[str]
    state: Mapped[EntryState]
    error: Mapped[str | None]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)
    trace_id: Mapped[str | None] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), index=True)
    revision: Mapped[int | None]
    solved: Mapped[int | None]
    """Of its problem's screening samples."""
    revealed_from: Mapped[str | None]
    """What its trace was before the study made it unlisted, and is again once the study is private."""
    request: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """None for a trace that was in the library before."""
    facts: Mapped[bytes | None] = mapped_column(deferred=True)
    """A trace that screening wrote."""
    digest: Mapped[bytes | None] = mapped_column(deferred=True)


class ReportRow(Base):
    """The last report made for each view of a study. It can be made again."""

    __tablename__ = "reports"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)
    view: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[str]
    content: Mapped[bytes]


class CriticRow(Base):
    __tablename__ = "critics"

    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]
