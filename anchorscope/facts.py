"""What a model wrote. Every estimate is derived from these, and can be derived again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from anchorscope.engine.protocols import ModelSpec, Precision
from anchorscope.engine.rows import Sampling, Trunk
from anchorscope.strategies import IN_FORM, Anchoring, Strategy

OutcomeKind = Literal["answer", "no_answer", "cut_off"]


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: OutcomeKind
    answer: str | None = None
    asked: bool = False
    """The text marked no answer, so the model was asked for one."""

    @classmethod
    def of(cls, answer: str | None, *, asked: bool = False) -> Self:
        return cls("no_answer" if answer is None else "answer", answer, asked)


@dataclass(frozen=True, slots=True)
class Rollout:
    cut: int
    index: int
    outcome: Outcome
    tokens: int | None
    replacement: str | None
    """Its first sentence. None at the last cut, which replaces nothing."""
    similarity: float | None
    """The cosine between the replacement and the sentence that it replaces."""
    text: str | None = None
    """The continuation, without its prefix. None where it was not loaded."""
    replaced: int | None = None
    """For resilience: how often the sentence's meaning was replaced. Past the limit, it was not kept out."""


class Setup(BaseModel):
    """What it takes to draw the same rollouts again."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    model_revision: str
    precision: Precision | None
    temperature: float
    top_p: float
    token_limit: int
    seed: int
    version: str


class Spent(BaseModel):
    """What it took to write a trace."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    tokens: int
    seconds: float
    """Its share of each batch that it was in. Through an endpoint or `generate`, the whole wait."""


class Trace(BaseModel):
    """A prompt and its response. The response is opening + sentences + conclusion."""

    model_config = ConfigDict(frozen=True)

    question: str
    reference: str | None
    model: str
    setup: Setup
    prompt: str
    opening: str
    sentences: list[str]
    conclusion: str
    outcome: Outcome
    draws: int
    """How many traces were drawn to find this one; 0 for one that was pasted."""
    tokens: tuple[int, ...]
    prompt_tokens: int
    cuts: list[int]
    """For each cut, how many of `tokens` it holds."""

    seeks_answers: bool = True
    """False where only a behaviour is judged, so that no rollout is asked for an answer."""
    strategy: Strategy = "cot"
    anchoring: Anchoring | None = None
    """Set only where it is steered. Its rollouts are steered alike."""
    confidences: list[float | None] = []
    """For each sentence of a steered trace, the harmonic mean of its tokens' probabilities."""
    strengths: list[float] = []
    spent: Spent | None = None

    def __hash__(self) -> int:
        return hash(self.tokens)

    @property
    def in_form(self) -> bool:
        return self.strategy in IN_FORM

    def changed(self, **fields: Any) -> Trace:
        """Not a copy, which would keep the old trunk."""
        return Trace(**{name: getattr(self, name) for name in Trace.model_fields} | fields)

    @cached_property
    def trunk(self) -> Trunk:
        return Trunk(self.tokens[: self.cuts[-1]])

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.setup.temperature, self.setup.top_p)

    @property
    def model_spec(self) -> ModelSpec:
        return ModelSpec(self.model, self.setup.model_revision, self.setup.precision)

    def prefix(self, cut: int) -> str:
        """The response up to a cut."""
        return self.opening + "".join(self.sentences[:cut])
