"""Adaptive sampling: a few rollouts at every cut, then more where they settle a verdict at the least cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from anchorscope.errors import InputError
from anchorscope.stats.curve import Floats, Verdict, fit_curve

Effort = Literal["quick", "standard", "thorough"]
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Aim:
    """When a cut has had enough. A cut that is cheaper than most is held to more."""

    first: int
    doubt: float
    """The chance of an overlooked anchor, beside it, that may remain."""
    error: float
    """The standard error of its value that may remain."""
    most: int
    usual: int
    """What that comes to at a cut, weighted by cost, on the published curves."""
    batch: int
    """How many rollouts a model is given in a round, at the least."""

    def usual_rollouts(self, sentences: float) -> int:
        return round(self.usual + self.batch / (sentences + 1))


AIMS: dict[Effort, Aim] = {
    "quick": Aim(first=4, doubt=0.15, error=0.1, most=64, usual=7, batch=64),
    "standard": Aim(first=8, doubt=0.06, error=0.06, most=200, usual=16, batch=128),
    "thorough": Aim(first=24, doubt=0.01, error=0.035, most=400, usual=50, batch=256),
}

# A step that is likelier than this to have moved may be a middling anchor, and is followed up for a while.
# One that lies near the threshold would never be settled.
_SUSPECT = 0.3
# An anchor is sampled on until a false one is several times rarer than an overlooked one.
_FALSE_ANCHOR_WEIGHT = 4


def next_round(
    successes: Counts,
    trials: Counts,
    drawn: Counts,
    costs: Floats,
    aim: Aim,
    budget: float = inf,
    least: int = 0,
) -> Counts:
    """How many more to draw at each cut, for at most `budget`. All 0 once it is done.

    It depends only on the counts, so stopping by it leaves the curve's posterior valid.
    A round is grown toward `least` rollouts: it waits for its longest, so a few take as long as a batch.
    """
    first = max(aim.first, min(-(-least // len(drawn)), aim.most // 5))
    if (lacking := np.maximum(first - drawn, 0)).any():
        # Evenly: a budget that ran out halfway would leave cuts with nothing.
        share = min(1.0, budget / (lacking @ costs))
        return np.array(np.maximum(lacking * share, drawn == 0), np.int64)

    curve = fit_curve(successes.tolist(), trials.tolist())
    is_suspect = (curve.moved > _SUSPECT) & (np.maximum(drawn[:-1], drawn[1:]) < aim.most // 5)
    doubts = np.maximum(curve.large, _SUSPECT * curve.moved * is_suspect)
    doubts = np.minimum(doubts, _FALSE_ANCHOR_WEIGHT * (1 - curve.moved))
    beside = np.maximum(np.append(doubts, 0), np.append(0, doubts))
    # The root gives the least total cost for a total error. Rollouts that give no answer buy nothing.
    price = np.sqrt(costs / costs.mean()) * (drawn + 1) / (trials + 1)
    urgency = np.maximum(beside / aim.doubt, curve.variance / aim.error**2) / price

    more: Counts = np.minimum(np.maximum(aim.first, drawn // 2), aim.most - drawn).clip(min=0) * (urgency > 1)
    if 0 < more.sum() < least:
        more = np.maximum(
            more, np.minimum(more * least // more.sum(), np.minimum(2 * drawn, aim.most - drawn))
        )
    order = np.argsort(-urgency, kind="stable")
    more[order[np.cumsum((more * costs)[order]) > budget]] = 0
    return more


@dataclass(frozen=True)
class ValueCurve:
    value: Floats
    low: Floats
    high: Floats
    anchors: list[int]
    """Sentences, largest change first. Sentence `i` lies between cuts `i` and `i + 1`."""
    verdicts: list[Verdict | None]
    successes: Counts
    rollouts: Counts


def find_anchors(
    draw: Callable[[int, int], int],
    costs: Sequence[float],
    *,
    effort: Effort = "standard",
    budget: float = inf,
) -> ValueCurve:
    """Find where a value changes, with any sampler.

    `draw(cut, n)` gives the successes in `n` new rollouts, and `costs` what one rollout from each cut takes.
    `budget` bounds their total.
    """
    prices = np.asarray(costs, np.float64)
    if prices.ndim != 1 or len(prices) < 2 or not np.isfinite(prices).all() or prices.min() < 0:
        raise InputError("costs needs a number of 0 or more for each cut, and there are at least two cuts.")
    if effort not in AIMS:
        raise InputError(f"effort is one of {', '.join(AIMS)}.")
    if not budget >= prices.sum():
        raise InputError(f"One rollout from every cut costs {prices.sum():,g}, which is over the budget.")
    prices = np.maximum(prices, 1e-6 * prices.max() or 1e-6)  # The last cut can be free.
    successes, drawn = np.zeros((2, len(prices)), np.int64)
    while (
        more := next_round(successes, drawn, drawn, prices, AIMS[effort], budget - float(drawn @ prices))
    ).any():
        for cut in np.flatnonzero(more).tolist():
            if (found := draw(cut, int(more[cut]))) not in range(more[cut] + 1):
                raise InputError(f"draw({cut}, {more[cut]}) gave {found!r}, which is no count of successes.")
            successes[cut] += int(found)
        drawn += more
    curve = fit_curve(successes.tolist(), drawn.tolist())
    by_size = np.argsort(-np.abs(curve.advantage.estimate), kind="stable").tolist()
    anchors = [index for index in by_size if curve.verdicts[index] == "anchor"]
    return ValueCurve(
        curve.value.estimate, curve.value.low, curve.value.high, anchors, curve.verdicts, successes, drawn
    )
