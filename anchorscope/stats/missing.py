"""Arithmetic on arrays in which NaN stands for what was not measured."""

import numpy as np

from anchorscope.stats.curve import Floats


def nan_mean(values: Floats, axis: int) -> Floats:
    """NaN where there is nothing to average, with no warning."""
    counts = (~np.isnan(values)).sum(axis)
    means: Floats = np.where(counts, np.nansum(values, axis, np.float64) / np.maximum(counts, 1), np.nan)
    return means


def ratio(numerators: Floats, denominators: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return numerators / np.where(denominators > 0, denominators, np.nan)


def correlation(first: Floats, second: Floats, weights: Floats | float = 1.0) -> Floats:
    """Pearson's, along the last axis, without the pairs that hold a NaN."""
    kept = weights * ~np.isnan(first + second)
    filled = (np.nan_to_num(values) for values in (first, second))
    x, y = (np.nan_to_num(v - ratio((v * kept).sum(-1), kept.sum(-1))[..., None]) for v in filled)
    spread = np.sqrt((kept * x * x).sum(-1) * (kept * y * y).sum(-1))
    return ratio((kept * x * y).sum(-1), np.where(spread > 1e-12, spread, 0))
