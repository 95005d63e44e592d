"""What successive halving finds, and what it says that it could have missed, in simulation."""

import math
import random

import pytest

from pagesweep.core import screening

POINTS = 500


def searched(rng, truth, noise, passes=screening.PASSES):
    def probe(point):
        stall = rng.expovariate(1 / (6 * noise)) * rng.choice((-1, 1)) * (rng.random() < 0.03)
        return math.log(truth.get(point, 1)) + rng.gauss(0, noise) + stall

    probes = {point: {"x": [probe(point)]} for point in range(POINTS)}
    among = list(probes)
    for number in range(2, passes + 1):
        for point in (among := screening.probed_again(probes, number, among, 1)):
            probes[point]["x"].append(probe(point))
    chosen = screening.extremes(probes)
    return probes, chosen, screening.missable(probes, chosen, 1)


def test_one_point_in_500_that_loses_a_fifth_is_chosen_and_so_is_one_that_gains():
    rng = random.Random(1)
    runs = [searched(rng, {7: 1.2, 9: 0.8}, 0.05) for _ in range(60)]
    assert sum({7, 9} <= set(chosen) for _, chosen, _ in runs) >= 57
    assert max(len(chosen) for _, chosen, _ in runs) == screening.CONFIRMED
    assert max(sum(len(own["x"]) for own in probes.values()) for probes, *_ in runs) < 1.6 * POINTS


@pytest.mark.parametrize("slower", [1.1, 1.2, 1.3, 1.4])
def test_a_loss_beyond_what_could_have_been_missed_seldom_is(slower):
    rng = random.Random(slower)
    runs = [searched(rng, {7: slower}, 0.08) for _ in range(100)]
    assert sum(7 not in chosen and slower - 1 > bound for _, chosen, bound in runs) <= 5
    assert 0.15 < sorted(bound for *_, bound in runs)[50] < 0.4


def test_where_many_points_lose_the_bound_covers_those_that_were_not_chosen():
    *_, bound = searched(random.Random(1), dict.fromkeys(range(50), 1.5), 0.01)
    assert 0.5 < bound < 0.7


def test_a_point_at_which_only_the_variant_fails_comes_first():
    probes, *_ = searched(random.Random(1), {7: 3}, 0.01)
    probes[400] = {"x": [math.inf] * screening.PASSES}
    assert screening.extremes(probes)[:2] == [400, 7]


def test_without_a_second_pass_the_noise_is_unknown_and_so_is_the_bound():
    _, chosen, bound = searched(random.Random(1), {7: 3}, 0.01, passes=1)
    assert (chosen[0], bound) == (7, None)
