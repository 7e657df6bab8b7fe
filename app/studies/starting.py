"""Start a study of new problems, or of traces that the library holds. Or only say what it would cost."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from anchorscope import limits
from anchorscope.engine.endpoints.config import is_remote
from anchorscope.errors import InputError
from anchorscope.formats.document import new_id, title_of
from anchorscope.formats.problems import Problem
from anchorscope.request import Request
from anchorscope.studies.plan import Condition, Plan
from app import estimates
from app.admission import check_models, with_defaults
from app.estimates import EstimateQuery
from app.settings import Settings
from app.store import access, critics, studies
from app.store.access import ForbiddenError, Viewer
from app.store.library import LibraryQuery, to_study
from app.store.tables import EntryRow, StudyRow, TraceRow

_ESTIMATED = 12  # The cost of the rest is taken from these.


class Proposal(BaseModel):
    """Give one of `problems`, `library` and `study`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    title: Annotated[str, Field(max_length=1_000)] = ""
    plan: Plan = Field(Plan(), description="For stored traces: the methods to add to each first, if any.")
    problems: list[Problem] | None = Field(None, min_length=1)
    problem_set: Annotated[str, Field(max_length=500)] = Field(
        "", description="The name that its problems go by."
    )
    library: LibraryQuery | None = Field(None, description="Every finished trace that this search finds.")
    study: Annotated[str, Field(max_length=64)] | None = Field(
        None, description="The traces of another study."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        plan = self.plan
        if sum(source is not None for source in (self.problems, self.library, self.study)) != 1:
            raise ValueError("A study needs problems, a selection from the library, or another study")
        only_model = (Condition(model=plan.conditions[0].model),)
        if not self.problems and (
            plan.screening
            or plan.cue
            or plan.seed
            or plan.conditions != only_model
            or plan.steps != "sentences"
        ):
            raise ValueError(
                "Screening, hints, conditions, steps and a seed are for new problems, not for stored traces"
            )
        if not (self.problems or plan.methods) and plan.behaviour:
            self.plan = plan.model_copy(update={"methods": ("behaviour",)})
        elif not (self.problems or plan.methods) and (plan.rollouts or plan.judge or plan.critic):
            raise ValueError(
                "Rollouts, a judge and a critic are for methods. Name those to add to the stored traces"
            )
        if "critic" in (plan.methods or ()) and not plan.critic:
            raise ValueError("The method critic needs the name of one. Train it with `anchorscope critic`")
        return self


class Cost(BaseModel):
    """At most: screening drops problems, and only some traces are transplanted."""

    traces: int
    seconds: float | None = Field(description="Null where nothing is known of a model's speed.")
    sampled_tokens: int = Field(description="Sampled, or read at the same cost.")
    endpoint_tokens: int | None = Field(
        description="Sent to and sampled by endpoints. Null where none is used."
    )


def start(session: Session, settings: Settings, viewer: Viewer, proposal: Proposal) -> str:
    entries, study_id = _entries(session, settings, viewer, proposal), new_id()
    title = (
        proposal.title.strip()
        or proposal.problem_set.strip()
        or f"{len(entries):,} {'new' if proposal.problems else 'stored'} traces"
    )
    plan = proposal.plan.model_dump(mode="json")
    session.add(
        StudyRow(id=study_id, title=title_of(title), plan=plan, owner=viewer.name, key_id=viewer.key_id)
    )
    session.flush()
    shared = {"study_id": study_id, "state": "waiting"}
    session.execute(insert(EntryRow), [shared | {"number": 2 * n} | entry for n, entry in enumerate(entries)])
    return study_id


def cost_of(session: Session, settings: Settings, viewer: Viewer, proposal: Proposal) -> Cost:
    """It refuses whatever starting would."""
    entries, plan = _entries(session, settings, viewer, proposal), proposal.plan
    if not (proposal.problems or plan.methods):
        return Cost(traces=len(entries), seconds=0, sampled_tokens=0, endpoint_tokens=None)
    size = plan.traces_for(len(proposal.problems)) if proposal.problems else len(entries)
    by_condition: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        by_condition.setdefault(entry["condition"], []).append(entry)
    found = [
        (
            len(alike) / len(sampled),
            estimates.estimate(session, settings, _query(session, plan, entry)).at(plan.effort),
        )
        for alike in by_condition.values()
        for sampled in [alike[:: 1 + len(alike) // _ESTIMATED]]
        for entry in sampled
    ]
    weights = [weight for weight, _ in found]

    def total(amounts: Sequence[float | None]) -> float:
        return size * fmean([amount or 0 for amount in amounts], weights)

    seconds = [one.seconds for _, one in found]
    return Cost(
        traces=size,
        seconds=None if None in seconds else total(seconds),
        sampled_tokens=round(total([one.cost for _, one in found])),
        endpoint_tokens=round(total([one.tokens for _, one in found])) or None,
    )


def _query(session: Session, plan: Plan, entry: dict[str, Any]) -> EstimateQuery:
    if "request" in entry:
        return EstimateQuery.of(Request.model_validate(entry["request"]), None)
    return EstimateQuery(
        **plan.model_dump(include={"methods", "judge"}),
        rollouts=plan.rollouts_a_cut,
        model=plan.conditions[0].model or session.get_one(TraceRow, entry["trace_id"]).model,
        trace_id=entry["trace_id"],
    )


def _entries(
    session: Session, settings: Settings, viewer: Viewer, proposal: Proposal
) -> list[dict[str, Any]]:
    plan = proposal.plan
    named = [
        plan.judge,
        plan.behaviour.judge if plan.behaviour else None,
        *(c.model for c in plan.conditions),
    ]
    check_models(session, settings, viewer, {*filter(None, named)})
    if any(c.strategy == "self-anchor" and is_remote(c.model or settings.model) for c in plan.conditions):
        raise InputError("An endpoint cannot be steered. Leave out self-anchor, and keep self-anchor-prompt.")
    if plan.critic:
        critics.get(session, plan.critic)
    if not proposal.problems:
        return _stored(session, viewer, proposal)
    return [
        {"condition": condition, "request": with_defaults(request, settings).model_dump(mode="json")}
        for condition, request in plan.requests(proposal.problems, proposal.problem_set)
    ]


def selected(
    session: Session, viewer: Viewer, library: LibraryQuery | None, study: str | None
) -> Sequence[Any]:
    """Each trace's id, revision, condition and owner."""
    if library is not None:
        chosen = select(TraceRow.id, TraceRow.revision, TraceRow.model, TraceRow.owner)
        found = chosen.where(*to_study(session, viewer, library), TraceRow.revision.is_not(None))
        return session.execute(found.order_by(TraceRow.created_at, TraceRow.id)).all()
    row = access.opened(session, viewer, StudyRow, study or "")
    held = select(TraceRow.id, TraceRow.revision, EntryRow.condition, TraceRow.owner).join_from(
        EntryRow, TraceRow
    )
    seen = held.where(EntryRow.study_id == row.id, studies.is_seen_by(session, viewer, row))
    return session.execute(seen.order_by(EntryRow.number)).all()


def _stored(session: Session, viewer: Viewer, proposal: Proposal) -> list[dict[str, Any]]:
    found = selected(session, viewer, proposal.library, proposal.study)
    if not 0 < len(found) <= limits.STUDY_TRACES:
        raise InputError(
            f"That selects {len(found):,} finished traces, and a study has 1 to {limits.STUDY_TRACES:,}. "
            "Change the selection."
        )
    if proposal.plan.methods and not all(viewer.may_change(owner) for *_, owner in found):
        raise ForbiddenError("Only a trace's owner can add methods to it, and some of these are not yours.")
    return [
        {"trace_id": trace_id, "revision": revision, "condition": name}
        for trace_id, revision, name, _ in found
    ]
