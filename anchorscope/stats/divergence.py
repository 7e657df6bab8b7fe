"""How far two samples of answers lie apart, beside how far chance alone would put them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anchorscope.stats.intervals import TAIL, Interval

SMOOTHING = 0.5
_DRAWS = 200


class Divergence(NamedTuple):
    nats: Interval
    shuffled: float


def answer_divergence(without: Mapping[str, int], with_it: Mapping[str, int]) -> Divergence:
    """KL(without ‖ with) over the groups seen in either sample. Neither may be empty."""
    groups = sorted({*without, *with_it})
    if len(groups) == 1:
        # The estimate is 0, but a second answer may have gone unseen in either sample.
        groups.append("")
    p, q = (np.array([counts.get(group, 0) for group in groups]) for counts in (without, with_it))
    seen = p + q > 0
    estimate = float(_kl(p[seen], q[seen]))

    random = np.random.default_rng(0)  # The same counts always give the same interval.
    dealt = random.multivariate_hypergeometric((p + q)[seen], int(p.sum()), _DRAWS, method="count")
    shuffled = float(_kl(dealt, (p + q)[seen] - dealt).mean())

    redrawn = _kl(*(random.multinomial(counts.sum(), _smoothed(counts), _DRAWS) for counts in (p, q)))
    # Noise only ever adds to a KL, so the redrawn values are moved back onto the estimate, and
    # the lower end gives up what chance alone would show.
    low, high = np.quantile(redrawn, [TAIL, 1 - TAIL]) - np.median(redrawn) + estimate
    return Divergence(Interval(estimate, max(0.0, low - shuffled), max(estimate, high)), shuffled)


def _smoothed(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    padded = counts + SMOOTHING
    shares: NDArray[np.float64] = padded / padded.sum(-1, keepdims=True)
    return shares


def _kl(p_counts: NDArray[np.int64], q_counts: NDArray[np.int64]) -> NDArray[np.float64]:
    p, q = _smoothed(p_counts), _smoothed(q_counts)
    nats: NDArray[np.float64] = np.maximum((p * np.log(p / q)).sum(-1), 0)
    return nats
