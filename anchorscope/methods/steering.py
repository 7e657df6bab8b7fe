"""Guides that steer a row toward some of its context: SELF-ANCHOR, and emphasis on one span."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp

from anchorscope.engine.rows import UNSTEERED, Guide, Spans, Stream, Trunk
from anchorscope.strategies import Anchoring
from anchorscope.text.plans import START, Form

STRONGEST, FIRST_STRENGTH = 1.5, 1.25


def confidence_of(log_probabilities: Iterable[float | None]) -> float | None:
    """The harmonic mean of the probabilities that are known."""
    known = [_inverse(log) for log in log_probabilities if log is not None]
    return min(1.0, len(known) / sum(known)) if known else None


def _inverse(log_probability: float) -> float:
    return exp(min(-log_probability, 80))


@dataclass(frozen=True)
class SelfAnchor:
    anchoring: Anchoring
    question: tuple[int, int]
    spell: Callable[[int], str]
    position: int
    """Of the next token."""
    form: Form = START
    plans: Spans = ()
    """The tokens of each plan so far. One that straddles a plan's edge is the plan's."""
    confidence: float | None = None
    """Of the last complete step."""
    tokens: int = 0
    inverses: float = 0.0
    """With `tokens`, the parts of this step's harmonic mean."""

    @property
    def strength(self) -> float:
        if self.anchoring.strength is not None:
            return self.anchoring.strength
        return FIRST_STRENGTH if self.confidence is None else 1 + (STRONGEST - 1) * (1 - self.confidence)

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        kept = {"question": (), "plan": self.plans[-1:], "plans": self.plans}[self.anchoring.anchor]
        anchor = (self.question, *(kept if self.form.is_carrying_out else ()))
        return Stream((), self.strength), Stream(anchor, 1 - self.strength)

    def after(self, token: int, log_probability: float | None) -> SelfAnchor:
        form, plans = self._read(self.spell(token))
        tokens, inverses, confidence = self.tokens, self.inverses, self.confidence
        if log_probability is not None:
            tokens, inverses = tokens + 1, inverses + _inverse(log_probability)
        if form.pairs > self.form.pairs and tokens:
            tokens, inverses, confidence = 0, 0.0, tokens / inverses
        return SelfAnchor(
            self.anchoring,
            self.question,
            self.spell,
            self.position + 1,
            form,
            plans,
            confidence,
            tokens,
            inverses,
        )

    def _read(self, text: str) -> tuple[Form, Spans]:
        form, plans = self.form, self.plans
        for character in text:
            before, form = form, form.after(character)
            if form.phase == "key" and before.phase != "key":
                plans = (*plans, (0, 0))
            elif form.phase == "key":
                plans = (*plans[:-1], (plans[-1][0] or self.position, self.position + 1))
        return form, plans


@dataclass(frozen=True)
class Emphasis:
    """Steers toward one span, on top of whatever `inner` does."""

    span: tuple[int, int]
    strength: float
    inner: Guide | None = None

    @cached_property
    def streams(self) -> tuple[Stream, ...]:
        inner = self.inner.streams if self.inner else UNSTEERED
        return (
            *(Stream(hidden, weight * self.strength) for hidden, weight in inner),
            *(Stream((*hidden, self.span), weight * (1 - self.strength)) for hidden, weight in inner),
        )

    def after(self, token: int, log_probability: float | None) -> Emphasis:
        return replace(self, inner=self.inner.after(token, log_probability)) if self.inner else self


def walk(
    guide: SelfAnchor, tokens: Sequence[int], log_probabilities: Sequence[float | None]
) -> list[SelfAnchor]:
    """The guide before each token, and after the last."""
    guides = [guide]
    for token, log_probability in zip(tokens, log_probabilities, strict=True):
        guides.append(guides[-1].after(token, log_probability))
    return guides


def trunks_for(tokens: Sequence[int], guides: Sequence[Guide | None], hidden: Spans = ()) -> list[Trunk]:
    """One for each stream. `guides` are those before each of the last tokens, and after them.

    A position hides what is in force for the token after it. The prompt goes by the first guide.
    """
    by_position = [guide.streams if guide else UNSTEERED for guide in guides]
    first, trunks = len(tokens) - len(guides), []
    for streams in zip(*by_position, strict=True):
        masks: list[tuple[int, Spans]] = []
        for position in range(len(tokens)):
            spans = (*hidden, *streams[max(0, position - first)].hidden)
            ended = tuple(span for span in spans if span[1] <= position + 1)
            if ended != (masks[-1][1] if masks else ()):
                masks.append((position, ended))
        trunks.append(Trunk(tuple(tokens), masks=tuple(masks)))
    return trunks
