"""90% intervals for counts."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

TAIL = 0.05
Z = NormalDist().inv_cdf(1 - TAIL)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def share(successes: float, trials: float) -> Interval:
    """Wilson's score interval."""
    estimate = successes / trials
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    reach = Z * sqrt(trials * estimate * (1 - estimate) + Z**2 / 4) / (trials + Z**2)
    return Interval(
        estimate, max(0.0, min(estimate, centre - reach)), min(1.0, max(estimate, centre + reach))
    )


def difference(a: Interval, b: Interval) -> Interval:
    """a − b, by Newcombe's square-and-add, which keeps each side's skew."""
    estimate = a.estimate - b.estimate
    return Interval(
        estimate,
        estimate - hypot(a.estimate - a.low, b.high - b.estimate),
        estimate + hypot(a.high - a.estimate, b.estimate - b.low),
    )


def repeated_share(items: Sequence[Hashable]) -> Interval:
    """1 − distinct / all, with an interval for its mean at this sample size.

    Leaving an item out changes the distinct count only if it was seen once, so the jackknife
    variance follows from the number of those. Adding one of each kind keeps it above zero.
    """
    counts, size = Counter(items), len(items)
    singles = (sum(count == 1 for count in counts.values()) + 1) / (size + 2)
    estimate = 1 - len(counts) / size
    reach = Z * sqrt(singles * (1 - singles) / size)
    return Interval(estimate, max(0.0, estimate - reach), min(1.0, estimate + reach))


def share_over_problems(shares: Sequence[float], samples: int) -> Interval:
    """The mean of problems' shares, each from `samples` tries.

    Tries of one problem are alike, so Wilson's interval is taken at the sample size that would give
    the variance seen between problems.
    """
    mean = fmean(shares)
    spread = variance(shares) if len(shares) > 1 else 0
    worth = min(samples, max(1, mean * (1 - mean) / spread)) if spread else 1
    return share(mean * len(shares) * worth, len(shares) * worth)


def paired_difference(differences: Sequence[float]) -> Interval:
    """The mean of differences in [-1, 1]. Half a problem at each extreme keeps a small sample honest."""
    size = len(differences) + 1
    centre = sum(differences) / size
    spread = (sum((change - centre) ** 2 for change in differences) + 1 + centre**2) / size
    estimate, reach = fmean(differences), Z * sqrt(spread / size)
    return Interval(
        estimate, max(-1.0, min(estimate, centre - reach)), min(1.0, max(estimate, centre + reach))
    )


def bounded_mean(values: Sequence[float], least: float, most: float) -> Interval:
    middle, reach = (least + most) / 2, (most - least) / 2
    scaled = paired_difference([(value - middle) / reach for value in values])
    return Interval(*(middle + reach * edge for edge in scaled))
