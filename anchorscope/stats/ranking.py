"""How well scores rank the steps that are labelled 1."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from anchorscope.stats.bootstrap import resamples
from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import ratio

_MOST_THRESHOLDS = 128


def _area(hits: Floats, counts: Floats) -> Floats:
    """From how many steps of each kind are new at each threshold, highest first."""
    precision = np.nan_to_num(ratio(hits.cumsum(-1), counts.cumsum(-1)))
    return ratio((hits * precision).sum(-1), hits.sum(-1))


def _places(scores: Floats, thresholds: Floats) -> NDArray[np.intp]:
    return np.searchsorted(-thresholds[::-1], -scores)


def pr_auc(scores: Floats, labels: Floats) -> float:
    """Average precision, with equal scores taken together. NaN with no positive."""
    places = _places(scores, np.unique(scores[labels > 0]))
    return float(_area(np.bincount(places, labels).astype(float), np.bincount(places).astype(float)))


def resampled_pr_auc(scores: Floats, labels: Floats, problems: NDArray[np.intp]) -> Floats:
    """For each row of `resamples`. They use fewer thresholds, and are shifted to fit the exact figure."""
    thresholds, size = np.unique(scores[labels > 0]), int(problems.max()) + 1
    thresholds = thresholds[:: max(1, ceil(len(thresholds) / _MOST_THRESHOLDS))]
    cells = problems * (len(thresholds) + 1) + _places(scores, thresholds)
    hits, counts = (
        resamples(size) @ np.bincount(cells, weights, size * (len(thresholds) + 1)).reshape(size, -1)
        for weights in (labels, None)
    )
    areas = _area(hits, counts)
    shifted: Floats = (areas - areas[0] + pr_auc(scores, labels)).clip(0, 1)
    return shifted


def top_share(scores: Floats, share: float) -> Floats:
    """1 for each step among the highest `share`. Those that tie at the edge split what is left."""
    count = ceil(share * len(scores))
    edge = np.partition(scores, -count)[-count]
    above, level = scores > edge, scores == edge
    weights: Floats = above + level * (count - above.sum()) / level.sum()
    return weights
