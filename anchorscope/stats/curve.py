"""One model of the whole value curve, from which values, advantages and verdicts all come.

The value walks on a grid from cut to cut: it stays, drifts a little, or jumps anywhere. How often
it does each differs between traces, so the posterior is averaged over several regimes, each
weighted by how well it explains the counts. A long flat trace thereby earns a sceptical prior,
and a restless one is not flattened.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from anchorscope.stats.intervals import TAIL

Floats = NDArray[np.float64]
Verdict = Literal["anchor", "small", "undecided"]

ANCHOR_CHANGE = 0.1
ANCHOR_PROBABILITY = 0.9
LARGE_CHANGE = 0.3
RULED_OUT_PROBABILITY = 0.05

_STEPS = 100
_GRID = np.linspace(0, 1, _STEPS + 1)
_CHANGES = np.linspace(-1, 1, 2 * _STEPS + 1)
_RISES = _CHANGES > ANCHOR_CHANGE + 1e-9
_LARGE = np.abs(_CHANGES) >= LARGE_CHANGE - 1e-9
# A grid point stands for the values nearest to it, so the two ends are not certainties.
_CHANCES = np.clip(_GRID, 0.25 / _STEPS, 1 - 0.25 / _STEPS)
_ANGLES = np.arcsin(np.sqrt(np.clip([_GRID - 0.5 / _STEPS, _GRID + 0.5 / _STEPS], 0, 1)))
# Half flat, half Jeffreys: values gather near 0 and 1.
_ANYWHERE = (np.diff(_ANGLES, axis=0)[0] / (np.pi / 2) + 1 / len(_GRID)) / 2

# (chance at each step, prior weight)
_JUMPS = ((0.003, 0.3), (0.03, 0.4), (0.2, 0.3))
# (chance at each step, spread in arcsine units, prior weight)
_DRIFTS = ((0.05, 0.03, 0.35), (0.5, 0.03, 0.35), (0.9, 0.06, 0.3))
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Band:
    """Estimates with 90% intervals. NaN where nothing was measured."""

    estimate: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Curve:
    value: Band
    advantage: Band
    verdicts: list[Verdict | None]
    variance: Floats
    """Of each cut's value."""
    moved: Floats
    """Each step's chance of a change over `ANCHOR_CHANGE`, in its likelier direction."""
    large: Floats
    """Each step's chance of a `LARGE_CHANGE`, under whichever prior makes it more."""


def fit_curve(successes: Sequence[int], trials: Sequence[int]) -> Curve:
    hits, tries = np.asarray(successes)[:, None], np.asarray(trials)[:, None]
    log_likelihood = hits * np.log(_CHANCES) + (tries - hits) * np.log1p(-_CHANCES)
    likelihood = np.exp(log_likelihood - log_likelihood.max(1, keepdims=True))

    transitions, priors = _regimes()
    forward, evidence = _filter(likelihood, transitions, _ANYWHERE)
    weights = _normalised(priors * np.exp(evidence - evidence.max()))
    backward = _filter(likelihood[::-1], transitions.mT, np.ones_like(_GRID))[0][:, ::-1]

    before, after = forward[:, :-1], backward[:, 1:]
    values = np.concatenate([before * (after @ transitions.mT), forward[:, -1:]], axis=1)
    kept = weights > _NEGLIGIBLE
    changes = _change_distribution(before[kept], transitions[kept], after[kept], _normalised(weights[kept]))
    # Jumps are rare, so the prior alone would rule them out. The counts must do that: each step
    # is judged again with even odds of a jump there, in the regime that pools its neighbours least.
    even_odds = (np.eye(len(_GRID)) + _ANYWHERE) / 2
    doubted = _change_distribution(before[-1:], even_odds[None], after[-1:], np.ones(1))

    measured = tries[:, 0] > 0
    steps_measured = measured[:-1] & measured[1:]
    beliefs = np.tensordot(weights, _normalised(values), 1)
    moved = np.maximum(changes @ _RISES, changes @ _RISES[::-1])
    large = np.maximum(changes @ _LARGE, doubted @ _LARGE)
    return Curve(
        value=_band(beliefs, _GRID, measured, 0.5 / _STEPS),
        advantage=_band(changes, _CHANGES, steps_measured, 1 / _STEPS),
        verdicts=[
            _verdict(*pair) if known else None
            for known, *pair in zip(steps_measured, moved, large, strict=True)
        ],
        variance=beliefs @ _GRID**2 - (beliefs @ _GRID) ** 2,
        moved=moved,
        large=large,
    )


@cache
def _regimes() -> tuple[Floats, Floats]:
    """Transition matrices [regimes, from, to], calmest first, and their prior weights."""
    angles = _ANGLES.mean(0)
    widths = np.diff(_ANGLES, axis=0)[0]
    transitions, priors = [], []
    for drift_chance, spread, drift_prior in _DRIFTS:
        drift = _normalised(np.exp(-0.5 * ((angles - angles[:, None]) / spread) ** 2) * widths)
        calm = (1 - drift_chance) * np.eye(len(_GRID)) + drift_chance * drift
        for jump_chance, jump_prior in _JUMPS:
            transitions.append((1 - jump_chance) * calm + jump_chance * _ANYWHERE)
            priors.append(drift_prior * jump_prior)
    return np.array(transitions), np.array(priors)


def _filter(likelihood: Floats, transitions: Floats, start: Floats) -> tuple[Floats, Floats]:
    """Each cut's belief given the cuts up to it [regimes, cuts, grid], and the log evidence."""
    beliefs = np.empty((len(transitions), *likelihood.shape))
    totals = np.empty((len(transitions), len(likelihood)))
    predicted = np.broadcast_to(start, (len(transitions), len(start)))
    for cut, observed in enumerate(likelihood):
        joint = predicted * observed
        totals[:, cut] = joint.sum(1)
        beliefs[:, cut] = joint / totals[:, cut, None]
        predicted = (beliefs[:, cut, None] @ transitions)[:, 0]
    return beliefs, np.log(totals).sum(1)


def _change_distribution(before: Floats, transitions: Floats, after: Floats, weights: Floats) -> Floats:
    """The posterior of each step's change, [steps, changes]."""
    joint = np.empty((*before.shape[:2], len(_CHANGES)))
    for column, shift in enumerate(range(-_STEPS, _STEPS + 1)):
        origins = slice(max(0, -shift), len(_GRID) - max(0, shift))
        targets = slice(max(0, shift), len(_GRID) - max(0, -shift))
        chances = np.diagonal(transitions, shift, 1, 2)
        joint[..., column] = np.einsum("rsg,rg,rsg->rs", before[..., origins], chances, after[..., targets])
    return np.tensordot(weights, _normalised(joint), 1)


def _band(distribution: Floats, points: Floats, measured: NDArray[np.bool_], rounding: float) -> Band:
    """`rounding` is how far the grid can put a point from the true value."""
    cumulative, estimate = distribution.cumsum(1), distribution @ points
    low = np.maximum(points[(cumulative < TAIL).sum(1)] - rounding, points[0])
    high = np.minimum(points[(cumulative < 1 - TAIL).sum(1)] + rounding, points[-1])
    columns = (estimate, np.minimum(low, estimate), np.maximum(high, estimate))
    return Band(*(np.where(measured, column, np.nan) for column in columns))


def _verdict(moved: float, large: float) -> Verdict:
    if moved >= ANCHOR_PROBABILITY:
        return "anchor"
    return "small" if large < RULED_OUT_PROBABILITY else "undecided"


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(-1, keepdims=True)
    return shares
