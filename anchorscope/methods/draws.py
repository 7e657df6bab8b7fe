"""A unit of rollouts, while its rows are in the engine."""

from collections.abc import Callable, Collection, Sequence

from anchorscope.engine.protocols import Model
from anchorscope.errors import raise_first
from anchorscope.facts import Rollout
from anchorscope.methods.steps import Unit
from anchorscope.text.outcomes import Attempt

Replaced = tuple[str | None, float | None]


class Draws:
    def __init__(
        self,
        model: Model,
        unit: Unit,
        done: Collection[int],
        attempt: Callable[[int], Attempt],
        compare: Callable[[list[str]], Sequence[Replaced]] | None = None,
    ) -> None:
        """`attempt` makes each index's row. `compare` gives the replacement in each of some texts."""
        self._unit, self._compare = unit, compare
        attempts = {index: attempt(index) for index in range(unit.start, unit.stop) if index not in done}
        self._running = {index: (made, model.engine.add(made.row)) for index, made in attempts.items()}
        self._generations = [generation for _, generation in self._running.values()]

    @property
    def spent(self) -> int:
        return sum(generation.spent for generation in self._generations)

    @property
    def finished(self) -> bool:
        return not self._running

    @property
    def cost_in_flight(self) -> int:
        return sum(min(len(generation.own), self._unit.cost - 1) for _, generation in self._running.values())

    def cancel(self) -> None:
        for _, generation in self._running.values():
            generation.cancel()

    def collect(self) -> Sequence[Rollout]:
        ended = [
            (index, attempt, attempt.outcome)
            for index, (attempt, _) in self._running.items()
            if attempt.outcome
        ]
        if not ended:  # What has ended is handed over before any failure.
            raise_first(generation.error for generation in self._generations)
        texts = [attempt.text for _, attempt, _ in ended]
        compared = self._compare(texts) if self._compare and texts else [(None, None)] * len(texts)
        for index, _, _ in ended:
            del self._running[index]
        return [
            Rollout(self._unit.cut, index, outcome, len(attempt.tokens), *replaced, attempt.text)
            for (index, attempt, outcome), replaced in zip(ended, compared, strict=True)
        ]
