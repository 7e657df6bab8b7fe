"""How likely a model is to write given tokens, from a row that is made to write them."""

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING

from anchorscope.engine.protocols import Model
from anchorscope.engine.rows import GREEDY, Row
from anchorscope.facts import Trace

if TYPE_CHECKING:
    from torch import Tensor


class Reading:
    def __init__(self, model: Model, trace: Trace, start: int, end: int) -> None:
        """Of the trace's tokens `start..end`, unsteered."""
        self._tokens, self._sampling = trace.tokens[start:end], trace.sampling
        self.log_probabilities: list[float | None] = [None] * len(self._tokens)
        """At temperature 1."""
        self.in_nucleus = [True] * len(self._tokens)
        """Whether sampling with the trace's settings could have given each."""
        row = Row(trunk=trace.trunk, cut=start, max_tokens=end - start, sampling=GREEDY, hook=self._force)
        self.generation = model.engine.add(row)

    def _force(self, logits: Tensor, sampled: Sequence[int]) -> Tensor:
        place, exact = len(sampled), logits.float()
        token, chances = self._tokens[place], (exact / self._sampling.temperature).softmax(0)
        self.log_probabilities[place] = float(exact[token] - exact.logsumexp(0))
        likelier = float(chances[chances > chances[token]].sum())
        self.in_nucleus[place] = self._sampling.top_p >= 1 or likelier < self._sampling.top_p
        forced = logits.new_full(logits.shape, -inf)
        forced[token] = 0
        return forced
