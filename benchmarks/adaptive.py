"""Adaptive sampling against 100 rollouts at every cut, with value curves replayed as coin flips."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from anchorscope.formats.importers import find_traces
from anchorscope.stats.adaptive import AIMS, Effort, find_anchors
from anchorscope.stats.curve import Floats, fit_curve
from benchmarks.calibration import PLANTS
from scripts.train_tags import PUBLISHED

_EVEN = 100
_SENTENCES = (10, 40, 150)
_LEAST_TRIALS = 50  # A published curve with fewer is mostly noise.

Replay = tuple[Floats, Floats]
"""The true values, and the length left at each cut."""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--published", type=Path, default=PUBLISHED)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--effort", choices=AIMS, default="standard")


def run(arguments: Namespace) -> dict[str, Any]:
    published, rows = list(_published(arguments.published)), []
    for name, plant in {"published": None, **{plant.__name__: plant for plant in PLANTS}}.items():
        for effort in (arguments.effort, None):
            scores = []
            for seed in range(arguments.seeds):
                random = np.random.default_rng(seed)
                planted = [
                    (plant(random, size + 1), np.arange(size + 1.0, 0, -1))
                    for size in _SENTENCES * 3
                    if plant
                ]
                scores.append(_score(planted or published, effort, random))
            measures = {
                measure: _with_interval([score[measure] for score in scores]) for measure in scores[0]
            }
            rows.append({"curves": name, "plan": effort or f"{_EVEN} a cut"} | measures)
    saved = float(str(rows[0]["tokens_saved"]).split()[0])
    return {
        "ours": round(_EVEN / saved, 1),
        "peer": _EVEN,
        "ratio": saved,
        "unit": "rollouts a cut on the published curves, weighted by cost; ± is a 90% interval over seeds",
        "rows": rows,
    }


def _published(path: Path) -> Iterator[Replay]:
    with find_traces(path) as (_, found):
        for document in filter(None, (one.read() for one in found)):
            observed = [cut.observed[document.rewards[0]] for cut in document.cuts]
            lengths = [*(len(sentence.text) for sentence in document.sentences), len(document.conclusion) + 1]
            measured = [cut for cut, seen in enumerate(observed) if seen.trials]
            if np.median([observed[cut].trials for cut in measured]) >= _LEAST_TRIALS:
                values = np.array([observed[cut].successes / observed[cut].trials for cut in measured])
                yield values, np.cumsum(lengths[::-1])[::-1][measured].astype(np.float64)


def _flip(random: Generator, truth: Floats, cut: int, count: int) -> int:
    return int(random.binomial(count, truth[cut]))


def _score(replays: Sequence[Replay], effort: Effort | None, random: Generator) -> dict[str, float]:
    spent = even = 0.0
    found, undecided, errors, covered, flagged = [], [], [], [], 0
    for truth, costs in replays:
        if effort:
            curve = find_anchors(partial(_flip, random, truth), costs.tolist(), effort=effort)
            value, low, high, verdicts, drawn = (
                curve.value,
                curve.low,
                curve.high,
                curve.verdicts,
                curve.rollouts,
            )
        else:
            drawn = np.full(len(truth), _EVEN)
            fitted = fit_curve(random.binomial(drawn, truth).tolist(), drawn.tolist())
            value, low, high, verdicts = (
                fitted.value.estimate,
                fitted.value.low,
                fitted.value.high,
                fitted.verdicts,
            )
        changes, is_anchor = np.abs(np.diff(truth)), np.array(verdicts) == "anchor"
        spent, even = spent + float(drawn @ costs), even + _EVEN * costs.sum()
        found += list(is_anchor[changes >= 0.3])
        flagged += int((is_anchor & (changes < 0.1)).sum())
        undecided += [verdict == "undecided" for verdict in verdicts]
        errors += list((value - truth) ** 2)
        covered += list((low <= truth) & (truth <= high))
    return {
        "tokens_saved": even / spent,
        "large_steps_found": float(np.mean(found)) if found else np.nan,
        "small_flagged_per_trace": flagged / len(replays),
        "rmse": float(np.sqrt(np.mean(errors))),
        "coverage": float(np.mean(covered)),
        "undecided": float(np.mean(undecided)),
    }


def _with_interval(scores: Sequence[float]) -> str | None:
    known = np.array([score for score in scores if not np.isnan(score)])
    if len(known) < 2:
        return f"{known[0]:.3g}" if len(known) else None
    return f"{known.mean():.3g} ±{1.645 * known.std(ddof=1) / np.sqrt(len(known)):.2g}"
