import numpy as np
import pytest

import anchorscope


def coin(truth, seed=0):
    random = np.random.default_rng(seed)
    return lambda cut, n: random.binomial(n, truth[cut])


def costs_of(truth):
    return list(range(len(truth), 0, -1))


STEP = [0.25] * 20 + [0.7] * 21


def test_a_planted_step_is_found_with_a_fifth_of_the_rollouts_most_of_them_beside_it():
    curves = [anchorscope.find_anchors(coin(STEP, seed), costs_of(STEP)) for seed in range(10)]
    assert sum(curve.anchors == [19] for curve in curves) >= 9
    rollouts = np.mean([curve.rollouts for curve in curves], axis=0)
    assert np.average(rollouts, weights=costs_of(STEP)) < 20
    assert rollouts[19:21].min() > 2 * np.median(rollouts)
    assert np.mean([(curve.low <= STEP) & (curve.high >= STEP) for curve in curves]) > 0.85


def test_sampling_on_until_a_verdict_does_not_make_anchors_of_noise():
    flats = [[level] * 30 for level in np.linspace(0.05, 0.95, 30)]
    assert (
        sum(
            bool(anchorscope.find_anchors(coin(flat, seed), costs_of(flat)).anchors)
            for seed, flat in enumerate(flats)
        )
        <= 1
    )


@pytest.mark.parametrize("per_cut", [1, 3.5, 8, 9])
def test_a_budget_is_kept_and_leaves_no_cut_without_a_rollout(per_cut):
    budget = per_cut * sum(costs_of(STEP))
    curve = anchorscope.find_anchors(coin(STEP), costs_of(STEP), budget=budget)
    assert 0.8 * budget < curve.rollouts @ costs_of(STEP) <= budget
    assert curve.rollouts.min() >= 1


def test_free_cuts_and_a_certain_step_end():
    assert anchorscope.find_anchors(lambda cut, n: n * (cut > 0), [5, 0]).anchors == [0]


@pytest.mark.parametrize(
    ("draw", "costs", "message"), [(lambda cut, n: n + 1, [1, 1], "no count"), (coin(STEP), [1], "two cuts")]
)
def test_wrong_input_is_named(draw, costs, message):
    with pytest.raises(anchorscope.AnchorscopeError, match=message):
        anchorscope.find_anchors(draw, costs)
