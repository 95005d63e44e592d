import contextlib
from collections import Counter
from functools import partial

import pytest

from pagesweep.bench.steady import levelled
from pagesweep.bench.turns import take_turns
from pagesweep.postgres.latencies import Latencies


def member(name, log, turns, *, count=3, fails=False):
    try:
        for stage in ("copy", "start"):
            turns.meet()
            log.append((stage, name))
        log.append(("agreed", turns.meet(len(name))))
        for number in range(count):
            turns.wait()
            if fails:
                raise fails
            log.append((number, name))
        turns.meet()
        log.append(("end", name))
    finally:
        log.append(("cleaned", name))


def sit(log, seed, **special):
    names = ("a", "b", "ccc")
    return take_turns([partial(member, n, log, **special.get(n, {})) for n in names], str(seed))


def test_each_stage_and_turn_is_shuffled_by_itself():
    firsts = Counter()
    for seed in range(300):
        sit(log := [], seed)
        stages = [stage for stage, _ in log if stage not in ("end", "cleaned")]
        assert stages == [s for s in ("copy", "start", "agreed", 0, 1, 2) for _ in range(3)]
        firsts[log[0][1], log[3][1]] += 1
    assert len(firsts) == 9 and min(firsts.values()) > 15


def test_all_get_the_greatest_wish_and_wait_for_one_that_needs_more_turns():
    sit(log := [], 1, b={"count": 6})
    assert {value for stage, value in log if stage == "agreed"} == {3}
    assert log.index((5, "b")) < min(log.index(("end", name)) for name in ("a", "ccc"))


def test_a_failure_stops_no_other_member():
    error = RuntimeError()
    assert sit(log := [], 1, b={"fails": error}) == [None, error, None]
    assert {name for stage, name in log if stage == "end"} == {"a", "ccc"}


def test_an_interrupt_unwinds_every_member():
    with pytest.raises(KeyboardInterrupt):
        sit(log := [], 1, b={"fails": KeyboardInterrupt})
    assert sum(stage == "cleaned" for stage, _ in log) == 3
    assert "end" not in dict(log)


def test_a_member_is_aside_whenever_another_runs_and_sits_out_the_laps_that_it_asks_for():
    running, laps = set(), {"long": [], "short": []}

    def work(name, count, each, turns):
        @contextlib.contextmanager
        def aside():
            running.remove(name)
            yield
            running.add(name)

        turns.aside = aside
        running.add(name)
        for _ in range(count):
            assert running == {name}
            laps[name].append(turns.slot.lap)
            turns.wait(each)
        running.remove(name)

    works = [partial(work, "long", 3, 3), partial(work, "short", 9, 1)]
    assert take_turns(works, "1") == [None, None]
    assert laps == {"long": [1, 4, 7], "short": list(range(1, 10))}


def test_one_that_leaves_cleans_up_only_when_the_others_are_through():
    def leave(turns):
        turns.leave()
        log.append(("cleaned", "left"))

    log = []
    take_turns([leave, partial(member, "a", log)], "1")
    assert log[-3:] == [("end", "a"), ("cleaned", "a"), ("cleaned", "left")]


def test_a_transaction_belongs_to_the_turn_in_which_it_ends():
    latencies = Latencies(1000)
    latencies.turn_ends += [0.25, 0.5]
    latencies.add(b"0 1 100 0 1000 100000\n0 2 400000 0 1000 600000\n0 3 100 0 1000 700000\n")
    assert latencies.count_by_turn == {0: 1, 2: 2}
    assert (latencies.count, latencies.longest) == (3, 400000)


def test_a_warm_up_has_levelled_when_misses_and_hot_updates_have():
    def spell(misses, hot):
        return {"transactions": 1000, "buffer_misses": misses, "updates": 500, "hot_updates": hot}

    assert levelled(spell(5, 490), spell(1, 495)) and levelled(spell(900, 0), spell(880, 0))
    assert not levelled(spell(200, 490), spell(20, 490))
    assert not levelled(spell(0, 300), spell(0, 450))
