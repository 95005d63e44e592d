import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pagesweep.analysis.intervals import pooled_noise
from pagesweep.analysis.series import arrange
from pagesweep.analysis.summary import describe_grid, summarise
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import ordered
from pagesweep.tables.rows import Value

T = stats.t.ppf(0.975, 1)  # for two rounds


def grid_of(metric, *cells, step=""):
    """The first cell is the baseline. None is a missing round, and ">60" a timeout."""
    values = []
    for size, numbers in zip(("8", "4", "16", "32"), cells, strict=False):
        cell = CellColumns("w", step=step, data_block_kb=size, wal_block_kb="8")
        for number, value in enumerate(numbers, 1):
            if isinstance(value, str):
                bound = float(value[1:]) if value[1:] else None
                values.append(Value(cell, number, "h", metric, None, "timeout", at_least=bound))
            elif value is not None:
                values.append(Value(cell, number, "h", metric, value))
    return arrange(values, StudyContext("s"))[0]


def compare(metric, *cells, margin=0.02, size="4"):
    rows = summarise(grid_of(metric, *cells), margin)
    return next(row for row in rows if row.cell.data_block_kb == size)


def test_two_cells_get_the_paired_t_interval():
    base, cell = [100, 120, 90, 105], [111, 130, 100, 117]
    row = compare("tps", base, cell)
    expected = stats.ttest_rel(np.log(cell), np.log(base)).confidence_interval()
    assert (row.ratio_low, row.ratio_high) == pytest.approx(np.exp(expected))
    assert row.ratio == pytest.approx(stats.gmean(cell) / stats.gmean(base))
    assert (row.n, row.mean, row.min, row.median, row.max) == (4, 114.5, 100, 114, 130)
    assert row.stdev == pytest.approx(np.std(cell, ddof=1))


@pytest.mark.parametrize("rounds", [5, 40])
def test_noise_with_missing_rounds_is_that_of_a_least_squares_fit(rounds):
    rng = np.random.default_rng(1)
    cells = [{b: rng.uniform(1, 2) for b in range(rounds) if (b + c) % 4} for c in range(6)]
    design = [[*np.eye(6)[c], *np.eye(rounds)[b]] for c, cell in enumerate(cells) for b in cell]
    logs = [math.log(value) for cell in cells for value in cell.values()]
    fit, _, rank, _ = np.linalg.lstsq(design, logs)
    noise = pooled_noise(cells)
    assert noise.freedom == len(logs) - rank
    assert noise.variance == pytest.approx(((design @ fit - logs) ** 2).sum() / noise.freedom)


@pytest.mark.parametrize(
    ("metric", "factor", "verdict"),
    [
        ("tps", 1.1, "better"),
        ("tps", 0.9, "worse"),
        ("seconds", 1.1, "worse"),
        ("wal_bytes_per_tx", 0.9, "better"),
        ("table_bytes", 1.01, "equivalent"),
        ("table_bytes", 1, "equivalent"),
        ("wal_bytes", 1.1, ""),
        ("someone_elses", 1.1, ""),
    ],
)
def test_the_verdict_knows_which_way_is_good_even_without_variance(metric, factor, verdict):
    row = compare(metric, [100] * 3, [100 * factor] * 3)
    assert (row.verdict, row.stdev) == (verdict, 0)
    assert (row.ratio_low, row.ratio_high) == pytest.approx((factor, factor))


def test_one_round_gives_a_ratio_but_no_interval():
    row = compare("tps", [100], [200])
    assert (row.ratio, row.ratio_low, row.verdict) == (pytest.approx(2), None, "inconclusive")
    assert describe_grid(grid_of("tps", [100], [200]), 0.02)[2:] == (2, 1, None, None, None)


def test_a_missing_round_drops_its_pair_and_not_its_drift_into_the_ratio():
    row = compare("tps", [100, 500, 100, None], [110, None, 110, 900])
    assert (row.ratio, row.pairs, row.n) == (pytest.approx(1.1), 2, 3)


def test_a_zero_baseline_gives_no_ratio():
    rows = list(summarise(grid_of("device_read_bytes_per_tx", [0, 0], [5, 6]), 0.02))
    assert [(row.ratio, row.verdict) for row in rows] == [
        (None, "inconclusive"),
        (None, "baseline"),
    ]


def test_zeros_in_a_cell_are_kept():
    gone = compare("device_read_bytes_per_tx", [100, 101, 99], [0, 0, 0])
    assert (gone.ratio, gone.ratio_high, gone.verdict) == (0, 0, "better")
    some = compare("device_read_bytes_per_tx", [100, 100, 100], [0, 150, 150])
    assert (some.ratio, some.ratio_low, some.verdict) == (1, 0, "inconclusive")
    assert some.ratio_high == pytest.approx(1 + stats.t.ppf(0.975, 2) * 0.5)


@pytest.mark.parametrize(
    ("base", "cell", "low", "high", "verdict"),
    [
        ([10, 10], [">60", ">60"], 6, None, "worse"),
        ([10], [">60"], None, None, "inconclusive"),  # as one round that ended would be
        ([10, 10], [5, ">80"], 2 / 4**T, None, "inconclusive"),
        ([">60", ">60"], [15, 15], None, 0.25, "better"),
        ([10, ">90"], [15, 15], None, 0.5 * 3**T, "inconclusive"),
        ([">60", ">60"], [90, 90], None, 1.5, "inconclusive"),
        ([">60", 50], [30, ">60"], None, None, "inconclusive"),
        ([10, 10], [">", ">"], None, None, "inconclusive"),
        ([10, None], [5, ">60"], None, None, "inconclusive"),
    ],
)
def test_a_timeout_bounds_the_ratio_on_one_side(base, cell, low, high, verdict):
    row = compare("seconds", base, cell)
    assert (row.ratio, row.verdict) == (None, verdict)
    assert (row.ratio_low, row.ratio_high) == pytest.approx((low, high))


ROUNDS = st.lists(st.floats(1e-3, 1e6), min_size=4, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROUNDS, min_size=2, max_size=4), ROUNDS)
def test_what_a_round_does_to_all_cells_changes_no_interval(cells, drift):
    drifted = [[value * by for value, by in zip(cell, drift, strict=True)] for cell in cells]
    one, other = compare("tps", *cells), compare("tps", *drifted)
    assert one.ratio_low <= one.ratio <= one.ratio_high
    assert (other.ratio, other.ratio_high) == pytest.approx((one.ratio, one.ratio_high), rel=1e-5)


ANYTHING = st.one_of(st.none(), st.just(0.0), st.just(">60"), st.floats(1e-9, 1e15))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(ANYTHING, max_size=4), min_size=1, max_size=3))
def test_any_mix_of_holes_zeros_and_timeouts_gives_finite_numbers(cells):
    grid = grid_of("seconds", *cells, [1.0])
    for row in (*summarise(grid, 0.02), describe_grid(grid, 0.02)):
        assert all(math.isfinite(item) and item >= 0 for item in row if isinstance(item, float))


def test_cell_values_sort_as_people_expect():
    assert ordered(["16", "2", "", "0.1", "2"]) == ["", "0.1", "2", "16"]
    assert ordered(["memory=2GB", "memory=512MB"]) == ["memory=512MB", "memory=2GB"]
    assert ordered(["match", "128K", "8K", "1M"]) == ["8K", "128K", "1M", "match"]
    steps = ["", "load", "copy", "analyze", "queries", "q2", "q10"]
    assert ordered(reversed(steps), "step") == steps
