"""What pgbench, the server's log and SQL files say."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.bench.queries import digest
from pagesweep.bench.series import drift
from pagesweep.errors import PagesweepError
from pagesweep.host.activity import Activity, Use
from pagesweep.postgres.pgbench import Latencies, parse_summary
from pagesweep.postgres.plans import plan_hash
from pagesweep.postgres.sqltext import statements
from pagesweep.trial.member import regime
from pagesweep.workloads.tpch import query_text
from pagesweep.workloads.tpch_data import has_distinct_keys

SEEDED = settings(derandomize=True, database=None, deadline=None)
OUTPUT = """\
number of transactions actually processed: 5000
number of failed transactions: 12 (0.239%)
tps = 1250.000000 (without initial connection time)
"""


def test_a_whole_run_is_read():
    summary = parse_summary(OUTPUT, 0)
    assert (summary.transactions, summary.failed, summary.seconds) == (5000, 12, 4)


@pytest.mark.parametrize(
    ("output", "status"),
    [
        (OUTPUT, 2),
        ("pgbench: error: client 0 aborted in command 4\n" + OUTPUT, 0),
        (OUTPUT.replace("5000", "0"), 0),
        ("", 0),
    ],
)
def test_an_aborted_or_empty_run_never_becomes_a_number(output, status):
    with pytest.raises(PagesweepError):
        parse_summary(output, status)


@SEEDED
@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=60), st.integers(0, 60))
def test_percentiles_agree_with_sorting_however_the_log_is_cut(micros, cut):
    lines = [b"0 %d %d 0 %d 500000\n" % (n, us, 100 + n // 10) for n, us in enumerate(micros)]
    latencies = Latencies(began=100)
    latencies.add(b"".join(lines[:cut]) + b"0 1 failed 0 100 1\n")
    latencies.add(b"".join(lines[cut:]))
    assert (latencies.count, latencies.total) == (len(micros), sum(micros))
    assert latencies.count_by_second[0] == min(10, len(micros))
    for percent in (50, 95, 99):
        exact = sorted(micros)[math.ceil(len(micros) * percent / 100) - 1] / 1000
        assert latencies.percentile_ms(percent) == pytest.approx(exact, rel=0.001)


@pytest.mark.parametrize(
    ("one_in", "transactions", "whole"),
    [(1, 1000, True), (1, 1001, False), (10, 10_500, True), (10, 13_000, False), (10, 7000, False)],
)
def test_a_log_that_lost_lines_is_noticed_also_in_a_sample(one_in, transactions, whole):
    latencies = Latencies(began=100, one_in=one_in)
    latencies.add(b"0 1 50 0 100 1\n" * 1000)
    assert latencies.accounts_for(transactions) == whole


PIECES = ["';'", "'it''s;'", r"E'\';'", '"a;b"', "$$;$$", "$x$ $$; $x$", "1 /* ; /* ; */ ; */ + 1"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=4), st.sampled_from(["", ";", "; -- a;b"]))
def test_semicolons_split_statements_only_outside_quotes_and_comments(pieces, end):
    wanted = [f"SELECT {piece}" for piece in pieces]
    assert statements("-- it's;\n" + ";\n".join(wanted) + end) == wanted


def test_a_digest_ignores_order_but_not_repeats_or_nulls():
    rows = [["1", "a"], ["2", None]]
    assert digest(iter(rows)) == digest(reversed(rows))
    others = ([*rows, rows[0]], [["1", "a"], ["2", ""]], [["1a"], ["2", None]])
    assert digest(iter(rows)) not in {digest(iter(other)) for other in others}


def test_a_plan_is_its_shape_and_not_its_costs():
    def plan(scan, **more):
        return {"Plan": {"Node Type": "Sort", "Plans": [{"Node Type": scan, **more}]}}

    assert plan_hash(plan("Seq Scan")) == plan_hash(plan("Seq Scan", Disabled=False, Rows=3))
    assert plan_hash(plan("Seq Scan")) != plan_hash(plan("Index Scan"))


def test_drift_is_told_from_noise_and_from_checkpoint_cycles():
    seeded = random.Random(1)
    steady = [seeded.gauss(1000, 50) for _ in range(60)]
    sawtooth = [tps + 10 * (second % 30) for second, tps in enumerate(steady)]
    assert drift(steady, None)[1] == drift(sawtooth, 2)[1] == []
    change, (notice,) = drift([tps + 5 * second for second, tps in enumerate(steady)], None)
    assert notice["code"] == "drift"
    assert change == pytest.approx(0.19, abs=0.05)


def test_other_work_on_the_machine_is_noticed():
    before = Activity(0, 0, 0, 0, {7: Use(1, 0)}, 0)
    assert before.notices(Activity(10, 0, 15, 15, {7: Use(1.01, 4096)}, 0), 10**9, 2) == []
    busy = Activity(10, 10**4, 10**4, 15, {7: Use(10**4, 10**9)}, 0)
    codes = [notice["code"] for notice in before.notices(busy, 2 * 10**9, 2)]
    assert codes == ["stolen_cpu", "foreign_cpu", "foreign_io"]


def test_the_regime_follows_what_was_really_read():
    assert regime(90, 100, 1000, 0) == "fits in shared buffers"
    assert regime(500, 100, 1000, 10**9) == regime(5000, 100, 1000, 0) == "fits in memory"
    assert regime(5000, 100, 1000, 10**9) == "exceeds memory"


@pytest.mark.parametrize(
    ("scale", "fraction"), [(0.1, "0.001\n"), (1, "0.0001\n"), (10, "0.00001\n")]
)
def test_q11s_fraction_follows_the_scale(scale, fraction):
    assert f"* {fraction}" in query_text(11, scale)


@pytest.mark.parametrize("thousandths", range(10, 26))
def test_the_scales_refused_are_those_with_duplicate_keys(thousandths):
    suppliers = thousandths * 10
    keys = [
        (part, (part + n * (suppliers // 4 + (part - 1) // suppliers)) % suppliers)
        for part in range(1, 20 * suppliers + 1)
        for n in range(4)
    ]
    assert has_distinct_keys(thousandths) == (len(set(keys)) == len(keys))
