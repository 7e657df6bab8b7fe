"""Receiver heads: those whose attention falls on a few sentences, from far later in the trace."""

from collections.abc import Sequence

import numpy as np

from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import nan_mean

RECEIVER_HEADS = 16
_FEWEST_SCORES = 4


def excess_kurtosis(scores: Floats) -> Floats:
    """Along the last axis. NaN for too few scores, or equal ones."""
    squares = (scores - nan_mean(scores, -1)[..., None]) ** 2
    variance = nan_mean(squares, -1)
    is_defined = ((~np.isnan(scores)).sum(-1) >= _FEWEST_SCORES) & (variance > 0)
    return nan_mean((squares / np.where(is_defined, variance, np.nan)[..., None]) ** 2, -1) - 3


def rankable(kurtoses: Sequence[Floats]) -> list[Floats]:
    """Those in the shape of the first, from traces that were long enough."""
    return [
        kurtosis
        for kurtosis in kurtoses
        if kurtosis.shape == kurtoses[0].shape and np.isfinite(kurtosis).any()
    ]


def receiver_heads(kurtoses: Sequence[Floats], count: int = RECEIVER_HEADS) -> list[tuple[int, int]]:
    """The (layer, head) pairs with the highest mean kurtosis over traces, each [layers, heads]."""
    if not kurtoses:
        return []
    means = nan_mean(np.stack(kurtoses), 0)
    order = np.argsort(-means, axis=None, kind="stable")[: min(count, (~np.isnan(means)).sum())]
    return [divmod(int(place), means.shape[1]) for place in order]
