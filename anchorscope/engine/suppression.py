"""Hide a span from every later position, and measure how far each later prediction moves.

In bfloat16 the rounding is as large as most real effects, so this always computes in float32.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor

from anchorscope.engine.attention import Prefill
from anchorscope.engine.cache import CacheShape, TrunkCache
from anchorscope.engine.float32 import float32_copy, in_float32
from anchorscope.engine.kernels import MASKED
from anchorscope.engine.protocols import Hiding, Suppressed
from anchorscope.engine.rows import Trunk

KL_FLOOR = 1e-9
_STRETCH_TOKENS = 2048
# The normal logits are too large to keep, so they are made again, once for this many spans.
_SPANS_AT_ONCE = 16
_LOGIT_ROWS = 128


@torch.inference_mode()
def suppress(
    network: Any, trunk: Trunk, cuts: Sequence[int], hidings: Sequence[Hiding], temperature: float
) -> Iterator[int | Suppressed]:
    """Yields the tokens of each stretch as it is done, and each hiding's result."""
    cache = TrunkCache(trunk, CacheShape.of(network, torch.float32))
    comparer = _Comparer(network, (yield from _states(network, cache, Hiding(0, 0))), cuts, temperature)
    # Last first: each pass overwrites the cache only after its span, which the rest never read.
    order = sorted(range(len(hidings)), key=lambda index: -hidings[index].end)
    for indices in batched(order, _SPANS_AT_ONCE, strict=False):
        changed = []
        for index in indices:
            changed.append((yield from _states(network, cache, hidings[index])))
        log_kls = yield from comparer.mean_log_kls(changed)
        yield from map(Suppressed, indices, log_kls, strict=True)


def _states(network: Any, cache: TrunkCache, hiding: Hiding) -> Generator[int, None, Tensor]:
    """The last layer's output at every position after the span."""
    tokens, stretches = cache.trunk.tokens, []
    for start in range(hiding.end, len(tokens), _STRETCH_TOKENS):
        cache.filled, end = start, min(start + _STRETCH_TOKENS, len(tokens))
        step = Prefill(cache, end, ((hiding.start, hiding.end),), max(hiding.bias, MASKED))
        with in_float32(network.base_model):
            stretches.append(network.base_model(**step.inputs).last_hidden_state[0])
        yield end - start
    return torch.cat(stretches) if stretches else torch.empty(0)


class _Comparer:
    def __init__(self, network: Any, normal: Tensor, cuts: Sequence[int], temperature: float) -> None:
        self._head = float32_copy(network.get_output_embeddings())
        self._softcap = getattr(network.config, "final_logit_softcapping", None)
        self._normal, self._cuts, self._temperature = normal, np.array(cuts), temperature

    def mean_log_kls(self, changed: Sequence[Tensor]) -> Generator[int, None, Any]:
        """[spans, sentences], NaN for a sentence that does not lie after the span."""
        tokens = len(self._normal)
        starts = np.array([tokens - len(states) for states in changed])
        kls = self._normal.new_zeros(len(changed), tokens)
        for first in range(max(starts.min(), self._cuts[0]), tokens, _LOGIT_ROWS):
            end = min(first + _LOGIT_ROWS, tokens)
            log_p = self._log_probabilities(self._normal[first:end])
            p = log_p.exp()
            for span, (states, start) in enumerate(zip(changed, starts.tolist(), strict=True)):
                if (begin := max(first, start)) < end:
                    log_q = self._log_probabilities(states[begin - start : end - start])
                    kls[span, begin:end] = (
                        -log_q.sub_(log_p[begin - first :]).mul_(p[begin - first :]).sum(-1)
                    )
            yield 0
        # Rounding makes a few KLs negative.
        logs = kls.double().clamp_(min=0).add_(KL_FLOOR).log_().cpu().numpy()
        totals = np.diff(np.pad(logs.cumsum(1), ((0, 0), (1, 0)))[:, self._cuts])
        lengths = np.diff(self._cuts)
        return np.where(
            (self._cuts[:-1] >= starts[:, None]) & (lengths > 0), totals / lengths.clip(min=1), np.nan
        )

    def _log_probabilities(self, states: Tensor) -> Tensor:
        logits: Tensor = self._head(states)
        if self._softcap:
            logits.div_(self._softcap).tanh_().mul_(self._softcap)
        return torch.log_softmax(logits.div_(self._temperature), -1, out=logits)
