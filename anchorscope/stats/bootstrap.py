"""Intervals from resampling whole problems: a problem's traces and sentences are alike."""

from functools import lru_cache
from math import sqrt
from statistics import NormalDist

import numpy as np

from anchorscope.stats.curve import Floats
from anchorscope.stats.intervals import Z

RESAMPLES = 400
FEWEST_PROBLEMS = 3


@lru_cache(4)
def _uniforms(size: int) -> Floats:
    return np.random.default_rng(0).random((RESAMPLES, size))


@lru_cache(8)
def resamples(problems: int) -> Floats:
    """How often each problem is drawn, [1 + resamples, problems]. The first row is the sample itself."""
    drawn = (_uniforms(1 << problems.bit_length())[:, :problems] * problems).astype(int)
    places = drawn + problems * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(places.ravel(), minlength=RESAMPLES * problems).reshape(RESAMPLES, problems)
    return np.vstack([np.ones(problems), counts])


def bounds(values: Floats, problems: int) -> tuple[float, float] | None:
    """From a statistic on each row of `resamples`. Few problems understate the spread, so it is widened."""
    known = values[1:][~np.isnan(values[1:])]
    if problems < FEWEST_PROBLEMS or len(known) < len(values) / 2:
        return None
    freedom = problems - 1
    student = Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
    tail = NormalDist().cdf(-student * sqrt(problems / freedom))
    low, high = np.quantile(known, [tail, 1 - tail])
    return min(float(low), float(values[0])), max(float(high), float(values[0]))
