"""How long each effort and method will take, before anything runs."""

import re
from collections.abc import Sequence
from statistics import median
from typing import Self

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from anchorscope import limits
from anchorscope.engine.endpoints.config import Budget, is_remote
from anchorscope.formats.document import Document
from anchorscope.methods import METHODS, costs
from anchorscope.methods.size import CHARACTERS_PER_TOKEN, USUAL_PROMPT_TOKENS, Size
from anchorscope.methods.steps import asking_a_judge
from anchorscope.request import MethodName, Request
from anchorscope.stats.adaptive import AIMS, Effort
from anchorscope.strategies import Strategy
from anchorscope.text.sentences import split_sentences
from anchorscope.text.thinking import divide
from app.settings import Settings
from app.store import traces, workers
from app.store.tables import JobRow

# (sentences, tokens) of a usual trace, for a model that this library has not run yet.
_SHORT_TRACE, _THINKING_TRACE = (7, 140), (150, 3_500)
_THINKING_NAMES = re.compile("r1|qwq|qwen3|think|reason|gpt-oss|smollm3|magistral|seed-oss", re.IGNORECASE)
_PARAMETERS = re.compile(r"(?<![\d.])(\d{1,4}(?:\.\d+)?)([MB])\b", re.IGNORECASE)
# Planned tokens per second, as a share of what the matrix rate alone would allow.
_EFFICIENCY = 0.25


class EstimateQuery(BaseModel):
    model: str | None = Field(None, max_length=500)
    trace: str | None = Field(None, max_length=limits.TRACE_CHARACTERS)
    trace_id: str | None = Field(None, max_length=64, description="For adding methods to a stored trace.")
    methods: list[MethodName] | None = None
    rollouts: int | None = Field(
        None, ge=1, le=limits.ROLLOUTS_PER_CUT, description="In place of each effort's."
    )
    token_limit: int | None = Field(None, ge=1, description="Bounds the length of a trace yet to be written.")
    prompt_characters: int = Field(0, ge=0, le=10**7, description="Of the question and the system prompt.")
    strategy: Strategy = "cot"
    is_judged: bool = Field(False, description="Whether a judge reads every rollout.")
    judge: str | None = Field(None, max_length=500)

    @classmethod
    def of(cls, request: Request, trace_id: str | None) -> Self:
        return cls(
            **request.model_dump(include={"model", "trace", "methods", "strategy", "token_limit"}),
            trace_id=trace_id,
            prompt_characters=len(request.question) + len(request.system or ""),
            rollouts=request.rollouts,
            is_judged=request.is_judged,
            judge=(request.behaviour.judge if request.behaviour else None) or request.judge,
        )


class EffortEstimate(BaseModel):
    effort: Effort
    rollouts: int = Field(description="At each cut; where sampling is adaptive, what is usual.")
    cost: int = Field(description="In sampled tokens, or their equal in work.")
    sampled_tokens: int = Field(description="Sampled by the trace's model, including the trace itself.")
    seconds: float | None = Field(description="Null where nothing is known of the model's speed.")
    tokens: int | None = Field(description="Sent to and sampled by endpoints. Null where none is used.")


class Estimates(BaseModel):
    model: str | None
    device: str | None
    from_earlier_jobs: bool
    token_budget: int | None = Field(description="The most that the endpoints allow one job.")
    efforts: list[EffortEstimate]

    def at(self, effort: Effort) -> EffortEstimate:
        return next(one for one in self.efforts if one.effort == effort)


def estimate(session: Session, settings: Settings, query: EstimateQuery) -> Estimates:
    worker = workers.latest(session)
    model = query.model or settings.model or (worker.default_model if worker else None)
    earlier = workers.finished_jobs(session, model) if model else []

    document = traces.document(session, query.trace_id) if query.trace_id else None
    size = trace_size(document or query.trace, model, earlier, query.token_limit)

    rate = None
    if earlier:
        rate = sum(job.cost_done for job in earlier) / sum(job.seconds for job in earlier)
    elif worker and not is_remote(model) and (named := _PARAMETERS.search(model or "")) and float(named[1]):
        parameters = float(named[1]) * (1e6 if named[2].upper() == "M" else 1e9)
        rate = _EFFICIENCY * worker.matrix_rate / (2 * parameters)

    judge = query.judge or settings.judge or model
    judges, prompt = _judges_and_prompt(query, document, judge)
    samples = query.methods is None or any(METHODS[name].needs == "sampling" for name in query.methods)
    paid = [model if samples else None, *judges]
    if {*asking_a_judge()} & {*(query.methods or ())}:
        paid.append(judge)

    streams = 2 if (document or query).strategy == "self-anchor" else 1

    written_tokens = 0 if document or query.trace else round(size[1])

    def of_effort(effort: Effort) -> EffortEstimate:
        rollouts = query.rollouts or AIMS[effort].usual_rollouts(size[0])
        work = Size(*size, rollouts, len(judges), prompt)
        cost = costs.cost(work, query.methods) + (0 if document else work.tokens)  # With its writing.
        return EffortEstimate(
            effort=effort,
            rollouts=rollouts,
            cost=round(cost),
            sampled_tokens=costs.estimate_sampled_tokens(work, query.methods) + written_tokens,
            seconds=streams * cost / rate if rate else None,
            tokens=costs.billed_tokens(work, query.methods, for_sampling=is_remote(model))
            if any(map(is_remote, paid))
            else None,
        )

    return Estimates(
        model=model,
        device=worker.device if worker else None,
        from_earlier_jobs=bool(earlier),
        token_budget=Budget.of(settings.endpoints, None, *paid).tokens,
        efforts=[of_effort(effort) for effort in AIMS],
    )


def _judges_and_prompt(
    query: EstimateQuery, document: Document | None, judge: str | None
) -> tuple[list[str | None], float]:
    """One judge for each behaviour that will be graded, and the prompt's tokens."""
    judges, characters = [judge] * query.is_judged, query.prompt_characters
    if document:
        characters = len(document.question)
        if "resampling" in (query.methods or ()):  # New rollouts are graded for the behaviours that it has.
            judges += [graded.rubric.judge for graded in document.graded.values() if graded.rubric.judge]
    return judges, USUAL_PROMPT_TOKENS + characters / CHARACTERS_PER_TOKEN


def trace_size(
    trace: Document | str | None, model: str | None, earlier: Sequence[JobRow], token_limit: int | None = None
) -> tuple[float, float]:
    """Its sentences and tokens; for one yet to be written, the model's usual size within `token_limit`."""
    if trace:
        texts = (
            split_sentences(divide(trace).reasoning)
            if isinstance(trace, str)
            else [s.text for s in trace.sentences]
        )
        return len(texts), sum(map(len, texts)) / CHARACTERS_PER_TOKEN
    if earlier:
        sentence_count = median(job.sentences or 0 for job in earlier)
        token_count = median(job.tokens or 0 for job in earlier)
    else:
        sentence_count, token_count = _THINKING_TRACE if _THINKING_NAMES.search(model or "") else _SHORT_TRACE
    if token_limit and token_limit < token_count:
        return sentence_count * token_limit / token_count, token_limit
    return sentence_count, token_count
