"""Change a finished trace: add methods, correct a tag, or rank its heads again. Each makes a revision."""

import gzip
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from anchorscope import limits
from anchorscope.errors import InputError
from anchorscope.formats.document import Document
from anchorscope.methods import METHODS, counted
from anchorscope.methods.adding import branch_request, check_addition, request_for
from anchorscope.methods.attention import rank_heads
from anchorscope.methods.behaviour import NO_RUBRIC
from anchorscope.methods.steps import asking_a_judge
from anchorscope.methods.tags import Tag
from anchorscope.request import CriticName, Edit, MethodName, ModelName, Rubric, TokenBudget
from anchorscope.stats.adaptive import Effort
from app.store import attachments, heads, jobs, rollouts, traces
from app.store.access import Viewer
from app.store.database import NotFoundError
from app.store.jobs import Job
from app.store.tables import TraceRow

_LEAST_FOR_A_SENTENCE = 64


class Addition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    methods: list[MethodName] = Field(min_length=1)
    model: str | None = Field(None, max_length=500, description="By default, the trace's own.")
    effort: Effort = "standard"
    rollouts: int | None = Field(None, ge=1, le=limits.ROLLOUTS_PER_CUT, description="In all, at every cut.")
    token_limit: int | None = Field(
        None, ge=1, le=limits.TRACE_TOKENS, description="For another model's rollouts."
    )
    behaviour: Rubric | None = Field(
        None, description="For the method `behaviour`. It replaces one of its name."
    )
    judge: ModelName = None
    critic: CriticName = None
    sentence: int | None = Field(
        None,
        ge=0,
        description="Resample only at its two cuts: up to `rollouts`, or else twice what they have. "
        "With the method `resilience`, measure that for it alone.",
    )
    edit: Edit | None = Field(None, description="For the method `edit`. `rollouts` is then its own number.")
    token_budget: TokenBudget = None


class Branch(BaseModel):
    """A rollout, and how to analyse it as a trace of its own."""

    model_config = ConfigDict(extra="forbid")

    cut: int = Field(ge=0, le=limits.TRACE_SENTENCES)
    index: int = Field(ge=0, lt=limits.ROLLOUTS_PER_TRACE)
    series: Literal["resampling", "resilience"] = "resampling"
    edit: str | None = Field(None, max_length=32, description="An edit's id, for one of its rollouts.")
    model: ModelName = None
    methods: list[MethodName] | None = Field(None, min_length=1)
    rollouts: int | None = Field(None, ge=1, le=limits.ROLLOUTS_PER_CUT)


def add_methods(session: Session, trace_id: str, addition: Addition, default_judge: str | None = None) -> Job:
    document = _to_revise(session, trace_id)
    asked = {*addition.methods, *(["behaviour"] if addition.behaviour else [])}
    if "behaviour" in asked and not (addition.behaviour or document.graded):
        raise InputError(NO_RUBRIC)
    if addition.behaviour and len({*document.rewards, addition.behaviour.name}) > limits.REWARDS:
        raise InputError(
            f"A trace can have {limits.REWARDS} rewards. Give this behaviour the name of one to replace."
        )
    # More rollouts would leave the links and grades from the old ones behind.
    followers = [
        name
        for name, method in METHODS.items()
        if method.after in addition.methods and name in document.provenance
    ]
    names = [name for name in METHODS if name in (*asked, *followers)]
    model = (addition.model or "").strip() or document.model
    for name in set(names) - (document.provenance.keys() - {*asking_a_judge()}):
        # A job that stopped early can leave a few that no revision counts, perhaps from another model.
        # Labels and guesses are always asked for anew.
        rollouts.discard(session, trace_id, name)
    rollouts.discard_unread_replies(session, trace_id)
    check_addition(
        document, names, model, [name for name in METHODS if rollouts.exist(session, trace_id, name)]
    )

    first = jobs.first_request(session, trace_id)
    request = request_for(
        document,
        model,
        names,
        **(first.model_dump(include={"system"}) | {"instruction": first.instruction or ""} if first else {}),
        **addition.model_dump(include={"effort", "behaviour", "token_budget", "sentence", "critic", "edit"}),
        rollouts=_rollouts_for(document, addition),
        judge=addition.judge or default_judge,
        token_limit=addition.token_limit or (first.token_limit if first and "resampling" in names else None),
    )
    return jobs.submit(session, request, document)


def branch(session: Session, viewer: Viewer, trace_id: str, chosen: Branch) -> Job:
    """The new trace is the viewer's own."""
    document = traces.document(session, trace_id)
    series = f"edit:{chosen.edit}" if chosen.edit else chosen.series
    found = rollouts.at_cut(session, trace_id, series, chosen.cut, range(chosen.index, chosen.index + 1))
    if not found or chosen.index >= counted(document).get(series, {}).get(chosen.cut, 0):
        raise NotFoundError(f"This trace has no rollout {chosen.index} at cut {chosen.cut}.")
    request = branch_request(
        document, series, found[0], **chosen.model_dump(include={"methods", "rollouts", "model"})
    )
    row = session.get_one(TraceRow, trace_id)
    if not (viewer.may_change(row.owner) or row.visibility == "public"):
        request = request.model_copy(update={"parent": None})  # The link would pass on an unlisted address.
    return jobs.submit(session, request, owner=viewer.name)


def _rollouts_for(document: Document, addition: Addition) -> int | None:
    if (sentence := addition.sentence) is None:
        return addition.rollouts
    check_sentence(document, sentence)
    if addition.methods == ["resilience"]:
        return addition.rollouts
    if "resampling" not in addition.methods:
        raise InputError(
            "A sentence is measured more by resampling, or by resilience alone. Add one of those."
        )
    drawn = [cut.rollouts for cut in document.cuts[sentence : sentence + 2]]
    if min(drawn) >= limits.ROLLOUTS_PER_CUT:
        raise InputError(
            f"Both cuts of this sentence have the limit of {limits.ROLLOUTS_PER_CUT:,} rollouts."
        )
    return addition.rollouts or min(max(_LEAST_FOR_A_SENTENCE, 2 * max(drawn)), limits.ROLLOUTS_PER_CUT)


def check_sentence(document: Document, sentence: int) -> None:
    if sentence >= len(document.sentences):
        raise NotFoundError(f"This trace's last sentence is {len(document.sentences) - 1}.")


def correct_tag(session: Session, trace_id: str, sentence: int, tag: Tag) -> None:
    document = _to_revise(session, trace_id)
    check_sentence(document, sentence)
    document.sentences[sentence].tags, document.sentences[sentence].tagged_by = [tag], "person"
    traces.save_revision(session, document)


def rank_heads_again(session: Session, viewer: Viewer, trace_id: str) -> None:
    document = _to_revise(session, trace_id)
    if document.heads is None or "attention" not in document.provenance:
        raise InputError("This trace's attention has not been measured. Add the method attention first.")
    layers = (
        gzip.decompress(attachments.packed_array(session, trace_id, name)) for name in document.heads.vertical
    )
    vertical = np.stack(
        [np.frombuffer(layer, "<f4").reshape(-1, len(document.sentences)) for layer in layers]
    )
    others = heads.kurtoses(session, viewer, document.provenance["attention"].model, trace_id)
    rank_heads(document, vertical, others)
    traces.save_revision(session, document)


def _to_revise(session: Session, trace_id: str) -> Document:
    jobs.refuse_if_busy(session, trace_id)
    return traces.document(session, trace_id)
