"""Knowing less gives no firmer verdict. Seeded tables, with effects close to what they can show."""

import math
import random
from collections import Counter

import pytest

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.stopping import scorecard
from pagesweep.analysis.sums import sums
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.tables.rows import TrialRow, Value

SEEDS = range(300)
OPEN = ("inconclusive", "")


def table(rng, sizes, results, effects=(0.5, 0.9, 1, 1.1, 2)):
    values, rounds = [], rng.randint(3, 8)
    for size in sizes:
        for step, metric in results:
            cell = CellColumns("w", step=step, data_block_kb=size, wal_block_kb="8")
            mean, noise = 10 * rng.choice(effects), rng.choice([0.002, 0.03, 0.2])
            for number in range(1, rounds + 1):
                values.append(Value(cell, number, "", metric, rng.lognormvariate(0, noise) * mean))
    return values


def judged(values):
    context, values = StudyContext("s"), values + sums(values)
    trials = {TrialRow(value.cell.at(""), value.round) for value in values}
    card = scorecard(context, contests(context, arrange(values, context), trials))
    return {(row.cell, row.metric): row for row in (*card.rows, *card.sides)}


def assert_no_firmer(less, more):
    for key, row in less.items():
        known = more[key].verdict if key in more else ""
        assert row.verdict in (*OPEN, known)
        if key in more and more[key].ratio:
            assert (row.ratio_low or 0) <= more[key].ratio_low * (1 + 1e-9)
            assert (row.ratio_high or math.inf) >= more[key].ratio_high * (1 - 1e-9)


@pytest.mark.parametrize("sizes", [("8", "4"), ("8", "4", "32")], ids=len)
def test_a_timeout_is_no_firmer_than_a_round_that_ended_at_its_limit(sizes):
    verdicts = Counter()
    for rng in map(random.Random, SEEDS):
        values = table(rng, sizes, [("q1", "seconds"), ("q2", "seconds")])
        stopped = rng.sample(range(len(values)), rng.randint(1, 2))
        for index in stopped:  # an ordinary time, or a stall
            values[index] = values[index]._replace(value=values[index].value * rng.choice([1, 6]))
        less = [
            one._replace(value=None, status="timeout", at_least=one.value) if n in stopped else one
            for n, one in enumerate(values)
        ]
        assert_no_firmer(found := judged(less), judged(values))
        verdicts.update(row.verdict for row in found.values() if "timeout" in row.status)
    assert all(verdicts[kind] for kind in ("better", "worse", "bounded", "inconclusive"))


def test_losing_a_round_that_agrees_with_the_others_only_widens_the_interval():
    """Losing one that disagrees narrows any interval, and nothing in the rest can show that."""
    for rng in map(random.Random, SEEDS):
        values = table(rng, ("8", "4"), [("", "tps")])
        ((cell, _), row), *_ = judged(values).items()
        base = values[0]._replace(round=99)
        further = base._replace(cell=cell, value=base.value * row.ratio)
        more = judged([*values, base, further])
        assert row.ratio_low <= more[cell, "tps"].ratio_low
        assert row.ratio_high >= more[cell, "tps"].ratio_high
        assert judged([*values, base])[cell, "tps"][2:] == pytest.approx(row[2:])


def test_missing_rounds_give_fewer_firm_verdicts_and_never_the_opposite():
    firm = Counter()
    for rng in map(random.Random, SEEDS):
        values = table(rng, ("8", "4"), [("", "tps"), ("", "latency_p99_ms")])
        whole = judged(values)
        for lost in range(3):
            gone = rng.sample(range(1, 4), lost)
            kept = [v for v in values if v.cell.data_block_kb == "8" or v.round not in gone]
            for key, row in judged(kept).items():
                firm[lost] += row.verdict not in OPEN
                assert {row.verdict, whole[key].verdict} != {"better", "worse"}
                assert row.pairs > 1 or row.verdict in OPEN
    assert firm[0] > firm[1] > firm[2]
