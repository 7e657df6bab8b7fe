"""Ridge regression whose penalty, and every prediction, comes from other problems."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anchorscope.stats.curve import Floats

FOLDS = 5
_PENALTIES = np.logspace(-3, 4, 15)  # In units of the mean eigenvalue.


def folds_of(problems: Iterable[str]) -> dict[str, int]:
    """Problems are named by their hashes, so this order is as good as a shuffled one."""
    return {problem: place % FOLDS for place, problem in enumerate(sorted(set(problems)))}


class Head(NamedTuple):
    weights: Floats
    bias: float

    def predict(self, features: Floats) -> Floats:
        predicted: Floats = features @ self.weights + self.bias
        return predicted


def moments_of(features: Floats, targets: Floats) -> Floats:
    """The products of [1, features, target] with each other. Those of several samples add up."""
    columns = np.column_stack([np.ones(len(targets)), features, targets])
    products: Floats = columns.T @ columns
    return products


def fit(by_fold: NDArray[np.float64], without: int | None = None) -> Head:
    """From each fold's moments. Nothing of the fold `without` is used."""
    used = [moments for fold, moments in enumerate(by_fold) if fold != without and moments[0, 0]]
    total, errors = np.sum(used, 0), np.zeros(len(_PENALTIES))
    for held_out in used if len(used) > 1 else ():
        residuals = np.vstack([_solutions(total - held_out), -np.ones(len(_PENALTIES))])
        errors += ((held_out @ residuals) * residuals).sum(0)
    best = _solutions(total)[:, len(errors) - 1 - errors[::-1].argmin()]  # In a tie, the strongest.
    return Head(best[1:], float(best[0]))


def _solutions(moments: Floats) -> Floats:
    """[1 + features, penalties]: the bias, which is not penalised, and the weights."""
    means = moments[0, 1:] / moments[0, 0]
    centred = moments[1:, 1:] - moments[0, 0] * np.outer(means, means)
    values, vectors = np.linalg.eigh(centred[:-1, :-1])
    shrunk = values.clip(min=0)[:, None] + _PENALTIES * max(values.mean(), 1e-9)
    weights = vectors @ ((vectors.T @ centred[:-1, -1])[:, None] / shrunk)
    return np.vstack([means[-1] - means[:-1] @ weights, weights])
