"""The change-point penalty that gives 2% false series, and the rule's false series with the one in use."""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from anchorscope.stats.changes import PENALTIES, Counts, change_points, consequential, cost, penalty_for

_ROLLOUTS = 50


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--curves", type=int, default=2_000)
    parser.add_argument("--cuts", type=int, nargs="+", default=[cuts for cuts in PENALTIES if cuts <= 256])
    parser.add_argument("--seed", type=int, default=0)


def _least_quiet_penalty(successes: Counts, trials: Counts, penalty: float) -> float:
    """From `penalty` up, the least that leaves no change point."""
    while points := change_points(successes, trials, penalty):
        split = cost(*(np.add.reduceat(counts, [0, *points]) for counts in (successes, trials))).sum()
        penalty = (
            float(cost(successes.sum(keepdims=True), trials.sum(keepdims=True))[0] - split) / len(points)
            + 1e-9
        )
    return penalty


def run(arguments: Namespace) -> dict[str, Any]:
    rows = []
    for cuts in arguments.cuts:
        random, trials = np.random.default_rng([arguments.seed, cuts]), np.full(cuts, _ROLLOUTS)
        curves = [random.binomial(trials, random.uniform(0.1, 0.9)) for _ in range(arguments.curves)]
        quiet = np.array([_least_quiet_penalty(curve, trials, penalty_for(cuts) - 1) for curve in curves])
        changed = [curve for curve, least in zip(curves, quiet, strict=True) if least > penalty_for(cuts)]
        rows.append(
            {
                "cuts": cuts,
                "penalty_found": round(float(np.quantile(quiet, 0.98)), 2),
                "penalty_in_use": round(penalty_for(cuts), 2),
                "with_a_change_point": len(changed) / len(curves),
                "with_a_consequential_step": sum(bool(consequential(c, trials).any()) for c in changed)
                / len(curves),
            }
        )
    return {"curves": arguments.curves, "rollouts": _ROLLOUTS, "rows": rows}
