"""Seeded profiles: 300 functions, on a host whose speed changes from one profile to the next."""

import numpy as np
import pytest

from pagesweep.analysis.profiles import Timing, compare_profiles

USUAL = 10 / np.arange(5, 305)  # microseconds; the largest has 5% of the time
EACH = 0.01  # of a sample


def profile(rng, times=USUAL):
    # A slow host slows some functions more than others.
    speed = rng.normal(0, 0.2) * np.linspace(0.7, 1.3, 7)[np.arange(len(times)) % 7]
    counts = rng.poisson(times * np.exp(speed + rng.normal(0, 0.1, len(times))) / EACH)
    return {f"f{i}": Timing(n, n * EACH, n * EACH**2) for i, n in enumerate(counts.tolist()) if n}


def named(seed, rounds, times=USUAL):
    rng = np.random.default_rng(seed)
    pairs = [(profile(rng), profile(rng, times)) for _ in range(rounds)]
    return [one.symbol for one in compare_profiles(pairs) if one.is_clear]


@pytest.mark.parametrize("rounds", [2, 5])
def test_identical_builds_seldom_have_a_function_named(rounds):
    assert sum(bool(named(seed, rounds)) for seed in range(100)) <= 5


def test_a_slower_host_names_no_function():
    assert sum(bool(named(seed, 3, 1.5 * USUAL)) for seed in range(50)) <= 2


def test_a_function_that_gains_a_twentieth_of_the_time_comes_first_but_not_after_one_round():
    times = USUAL.copy()
    times[20] += USUAL.sum() / 20
    assert sum(named(seed, 3, times)[:1] == ["f20"] for seed in range(50)) >= 45
    assert named(0, 1, times) == []


def test_a_function_that_stood_still_while_the_others_gained_is_not_named():
    def exact(times):
        return {f"f{i}": Timing(1000, time, 0) for i, time in enumerate(times)}

    pairs = [(exact([4] * 10), exact([4] + [2] * 9))] * 5
    assert not any(one.is_clear for one in compare_profiles(pairs))
