import math

import numpy as np
import pytest

from anchorscope.stats import intervals
from anchorscope.stats.curve import fit_curve
from anchorscope.stats.divergence import answer_divergence
from benchmarks import calibration


@pytest.mark.parametrize("plant", calibration.PLANTS)
@pytest.mark.parametrize("rollouts", [40, 100])
def test_intervals_cover_planted_curves(plant, rollouts):
    result = calibration.simulate(plant, 30, rollouts, traces=80, seed=1)
    assert result["value_coverage"] >= 0.85
    assert result["advantage_coverage"] >= 0.85


@pytest.mark.parametrize(("sentences", "rollouts"), [(5, 8), (40, 16), (150, 100)])
def test_flat_traces_seldom_show_an_anchor(sentences, rollouts):
    assert (
        calibration.simulate(calibration.flat, sentences, rollouts, 100, seed=1)["traces_with_false_anchor"]
        < 0.05
    )


def test_a_step_of_four_tenths_is_found_with_a_hundred_rollouts():
    assert calibration.simulate(calibration.one_jump, 30, 100, 200, seed=1)["large_steps_found"] >= 0.95


def test_a_fall_is_an_anchor_with_a_negative_advantage():
    curve = fit_curve([90, 88, 20, 22], [100] * 4)
    assert curve.verdicts == ["small", "anchor", "small"]
    assert curve.advantage.low[1] < -0.68 < curve.advantage.high[1] < 0


def test_too_few_rollouts_rule_nothing_out():
    assert set(fit_curve([1, 1, 1, 1], [2] * 4).verdicts) == {"undecided"}


def test_a_gap_has_no_value_and_puts_no_anchor_at_its_edge():
    curve = fit_curve([95, 95, 0, 0, 5, 5], [100, 100, 0, 0, 100, 100])
    assert np.isnan(curve.value.estimate).tolist() == [False, False, True, True, False, False]
    assert curve.verdicts == ["small", None, None, None, "small"]


def test_extreme_counts_stay_finite():
    curve = fit_curve([0, 100_000, 0], [100_000] * 3)
    assert curve.advantage.estimate == pytest.approx([1, -1], abs=0.01)


def test_wilson_and_newcombe_match_the_published_example(monkeypatch):
    # Newcombe (1998), Statistics in Medicine 17, example (a), at 95%.
    monkeypatch.setattr(intervals, "Z", 1.959964)
    change = intervals.difference(intervals.share(56, 70), intervals.share(48, 80))
    assert change == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_overdetermination_covers_its_mean():
    random = np.random.default_rng(0)
    results = [intervals.repeated_share(random.zipf(1.5, 40).tolist()) for _ in range(500)]
    mean = np.mean([result.estimate for result in results])
    assert np.mean([result.low <= mean <= result.high for result in results]) >= 0.85
    assert intervals.repeated_share("aabc").estimate == 0.25


def test_kl_is_smoothed_by_a_half():
    p, q = (3.5 / 5, 1.5 / 5), (0.5 / 5, 4.5 / 5)
    by_hand = sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))
    assert answer_divergence({"x": 3, "y": 1}, {"y": 4}).nats.estimate == pytest.approx(by_hand)


def test_one_stray_answer_does_not_dominate_the_kl():
    nats, _ = answer_divergence({"19": 98, "20": 2}, {"19": 100})
    assert nats.estimate < 0.03
    assert nats.low == 0


@pytest.mark.parametrize("q", [(0.5, 0.3, 0.2), (0.3, 0.3, 0.4), (0.1, 0.2, 0.7)])
def test_kl_intervals_cover_the_true_divergence(q):
    random, p = np.random.default_rng(0), (0.5, 0.3, 0.2)
    truth = sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))
    results = [
        answer_divergence(*(dict(zip("abc", random.multinomial(40, s), strict=True)) for s in (p, q)))
        for _ in range(300)
    ]
    assert np.mean([r.nats.low <= truth <= r.nats.high for r in results]) >= 0.85
    if truth == 0:
        assert np.mean([r.shuffled for r in results]) == pytest.approx(
            np.mean([r.nats.estimate for r in results]), rel=0.15
        )
