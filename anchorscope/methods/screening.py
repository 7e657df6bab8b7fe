"""Screening: keep a problem only if the model sometimes solves it, with a trace of each outcome."""

from collections.abc import Sequence

from pydantic import BaseModel

from anchorscope.engine.protocols import Model
from anchorscope.errors import raise_first
from anchorscope.facts import Trace
from anchorscope.methods.writing import Writing
from anchorscope.request import Request

LEAST_SOLVED, MOST_SOLVED = 0.25, 0.75


class Screened(BaseModel):
    samples: int
    solved: int | None = None
    """None until every sample has ended."""
    incorrect: Trace | None = None
    """Only of a problem that is kept."""


class Screening(Writing):
    """Its result is a correct trace, or nothing where the problem is not kept."""

    def __init__(self, model: Model, request: Request, samples: int) -> None:
        super().__init__(model, request, [samples])
        self.screened = Screened(samples=samples)

    @property
    def activity(self) -> str:
        return f"Screening: {self._ended} of {len(self._attempts)} samples"

    def collect(self) -> Sequence[Trace]:
        raise_first(generation.error for generation in self._generations)
        if not all(attempt.outcome for attempt in self._attempts):
            return []
        correct, incorrect = (
            [(attempt, draws) for draws, attempt in enumerate(self._attempts, 1) if self._is(want, attempt)]
            for want in ("correct", "incorrect")
        )
        self.screened.solved, self.finished = len(correct), True
        if not (incorrect and LEAST_SOLVED <= len(correct) / len(self._attempts) <= MOST_SOLVED):
            return []
        self.screened.incorrect = self._trace(*incorrect[0])
        return [self._trace(*correct[0])]
