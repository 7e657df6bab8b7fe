"""Attention suppression: hide each sentence in turn, and see which later ones depend on it."""

from collections.abc import Collection, Iterator

import numpy as np

from anchorscope.engine.protocols import Hiding, Model
from anchorscope.formats.document import Document
from anchorscope.formats.links import add_links
from anchorscope.methods.steps import Known, Measurement, Method, Stepwise, Subject, Unit
from anchorscope.stats.missing import nan_mean

# Measurement 0 is the noise floor and 1 is the question; sentence i is 2 + i.
_FLOOR, _QUESTION, _FIRST_SENTENCE = 0, 1, 2
# Hiding nothing would give a false zero, so the floor comes from a bias too small to matter.
_FLOOR_BIAS = -0.001
_PER_UNIT = 64  # Each unit first spends one plain pass.
_RANK = 101


def _count(sentences: int) -> int:
    return _FIRST_SENTENCE + sentences - 1  # Nothing comes after the last one.


def plan(subject: Subject) -> list[Unit]:
    cuts, done = subject.trace.cuts, set(subject.known.measured("suppression"))
    count, units = _count(len(cuts) - 1), []
    for start in range(0, count, _PER_UNIT):
        numbers = range(start, min(start + _PER_UNIT, count))
        tokens = cuts[-1] + sum(cuts[-1] - cuts[max(0, number - 1)] for number in numbers)
        if not done.issuperset(numbers):
            units.append(Unit(0, numbers.start, numbers.stop, _RANK, tokens // len(numbers)))
    return units


def run(model: Model, subject: Subject, unit: Unit, done: Collection[int]) -> Stepwise:
    trace = subject.trace

    def hiding(number: int) -> Hiding | None:
        if number == _QUESTION:
            span = model.chat.find(trace.question, trace.tokens[: trace.prompt_tokens])
            return Hiding(*span) if span else None
        if number == _FLOOR:
            return Hiding(trace.cuts[0], trace.cuts[1], _FLOOR_BIAS)
        start, end = trace.cuts[number - _FIRST_SENTENCE :][:2]
        return Hiding(start, end) if start < end else None

    def work() -> Iterator[int | Measurement]:
        wanted = {number: hiding(number) for number in range(unit.start, unit.stop) if number not in done}
        spans = {number: span for number, span in wanted.items() if span}
        for number in wanted.keys() - spans.keys():
            yield Measurement(number, {"log_kl": np.full(len(trace.sentences), np.nan)})
        for step in model.suppress(trace.trunk, trace.cuts, list(spans.values()), trace.setup.temperature):
            yield (
                step
                if isinstance(step, int)
                else Measurement(list(spans)[step.hiding], {"log_kl": step.log_kl})
            )

    return Stepwise(work(), unit)


def summarise(document: Document, known: Known) -> bool:
    size = len(document.sentences)
    # A link is relative to all of its target's sources, so a part of them gives nothing.
    if len(known.measured("suppression")) < _count(size):
        return False
    measured = known.measurements("suppression")
    log_kl = np.stack([measured[number]["log_kl"] for number in range(_QUESTION, _count(size))], axis=1)
    floor = measured[_FLOOR]["log_kl"][:, None]
    strengths = log_kl - nan_mean(log_kl[:, 1:], 1)[:, None]
    add_links(document, "suppression", strengths, log_kl > floor)
    return True


METHOD = Method(
    title="Attention suppression",
    gives="Links, from hiding each sentence in turn",
    activity="Hiding each sentence in turn",
    needs="attention",
    cost=lambda size: size.prompt + (size.sentences / 2 + 3) * size.tokens,
    plan=plan,
    run=run,
    summarise=summarise,
)
