"""The effect of who went before, and what follows from it."""

import random

import pytest

from pagesweep.analysis.turns import diluted, turn_facts
from pagesweep.bench.ledger import Clean, stray_share
from pagesweep.bench.predecessors import Served, carry_overs
from pagesweep.bench.turns import take_turns
from pagesweep.core.columns import CellColumns
from pagesweep.core.record import no_turns
from pagesweep.trial.conduct import LONGER, Conduct, after

MARGIN = 0.02
GB = 2**30


def sitting(seed, debts, *, laps=100, noise=0.1):
    """Members of unlike speed on a drifting machine, each faster after a turn of its own."""
    chance, served = random.Random(seed), [[] for _ in debts]
    drift = [chance.uniform(0.7, 1.3) for _ in range(laps + 2)]

    def work(number):
        def run(turns):
            for _ in range(laps):
                turns.wait()
                lap, before = turns.slot
                speed = drift[lap] * (1 - debts[before] + 0.1 * (before == number))
                done = 1000 / (1 + number) * (speed + chance.gauss(0, noise))
                served[number].append(Served(turns.slot, 0.02, round(done)))

        return run

    take_turns([work(number) for number in range(len(debts))], str(seed))
    return served


def facts(effect=None, error=0.01, **keys):
    return no_turns() | {"stretch": 1, "carry_over": [effect, error] if effect else []} | keys


@pytest.mark.parametrize("debts", [(0.05, 0.25), (0.05, 0.25, 0.05, 0.05)])
def test_what_one_member_leaves_to_the_next_is_found_against_the_baseline(debts):
    baseline, *rivals = carry_overs(sitting(1, debts, noise=0.02), 0)
    assert baseline is None
    assert [one.effect for one in rivals] == pytest.approx([-0.2, 0, 0][: len(rivals)], abs=0.04)


@pytest.mark.parametrize(("members", "laps"), [(2, 100), (4, 100), (3, 20)])
def test_equal_members_seldom_seem_to_differ(members, laps):
    found = [carry_overs(sitting(seed, [0.1] * members, laps=laps), 0)[1] for seed in range(150)]
    told = [one for one in found if one]
    assert len(told) > 140
    assert 0.01 < sum(one.at_least(0.05) > 0 for one in told) / len(told) < 0.11


def test_too_few_turns_and_a_failed_member_give_no_estimate():
    assert carry_overs(sitting(1, (0, 0), laps=5), 0) == [None, None]
    first, second, _ = sitting(1, (0, 0, 0))
    assert [bool(one) for one in carry_overs([first, second, []], 0)] == [False, True, False]
    assert carry_overs([first, second, []], 2) == [None] * 3


@pytest.mark.parametrize(
    ("trials", "conduct"),
    [
        ([], Conduct(1)),
        ([facts(-0.025)], Conduct(1)),
        ([facts(-0.025)] * 4, Conduct(LONGER)),
        ([facts(-0.005, 0.0001)], Conduct(1)),
        ([facts(-0.3)], Conduct(apart="carry_over")),
        ([facts(-0.05), facts(0.001, stretch=LONGER)], Conduct(LONGER)),
        ([facts(-0.05, stretch=LONGER)], Conduct(apart="carry_over")),
        ([facts(stretch=0, apart="carry_over")], Conduct(apart="carry_over")),
        ([facts(stretch=0, apart="room")], Conduct(1)),
        ([facts(stray=0.5)], Conduct(apart="writeback")),
    ],
)
def test_turns_grow_where_it_shows_and_never_shrink(trials, conduct):
    assert after([[facts()], trials], MARGIN) == conduct


def test_the_tables_give_the_estimate_and_name_the_rounds_whose_turns_were_too_short():
    cell = CellColumns(*[""] * len(CellColumns._fields))._replace(workload="w")
    rounds = {1: facts(-0.025), 2: facts(0.004, stretch=LONGER, seconds=0.05)}
    told = {fact.name: fact.value for fact in turn_facts({cell: rounds})}
    assert told == {"own_time": "true", "turn_ms": "50", "carry_over": "+0.4% +/- 2.0%"}
    assert [(one.code, one.round) for one in diluted({cell: rounds}, MARGIN)] == [("carry_over", 1)]
    assert not list(diluted({cell: {1: rounds[1]}}, MARGIN))


@pytest.mark.parametrize(("left", "share"), [(2**20, 0), (100 * GB, 0.25), (-75 * GB, 0.25)])
def test_pages_that_were_dirtied_and_cleaned_in_unlike_turns_are_stray(left, share):
    assert stray_share(Clean(0, 0, GB, 0), Clean(60, 100, GB + left, 300 * GB)) == share
