import pytest

from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding.findings import SingleQueries, find
from pagesweep.report.deciding.page_costs import find_twins
from pagesweep.report.deciding.queries import find_queries, trend
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
from pagesweep.report.wording.queries import story
from synthetic import OLAP, Workload, make_study

BASE = Reading(CellColumns(), "seconds", verdict="baseline", status="ok", ratio=1.0)
TIMED_OUT = Reading(
    CellColumns(), "seconds", verdict="worse", status="timeout", timeouts=3, ratio_low=5.0
)


def between(low, high, verdict):
    return Reading(
        CellColumns(),
        "seconds",
        verdict=verdict,
        status="ok",
        ratio=(low * high) ** 0.5,
        ratio_low=low,
        ratio_high=high,
    )


SLOWER, FASTER = between(1.2, 1.3, "worse"), between(0.7, 0.8, "better")
SAME, NOISY = between(0.99, 1.01, "equivalent"), between(0.9, 2.5, "inconclusive")


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([SLOWER, BASE, FASTER], "improves"),
        ([SLOWER, BASE, SAME], "improves"),
        ([FASTER, BASE, NOISY], "worsens"),
        ([SAME, BASE, TIMED_OUT], "worsens"),
        ([SLOWER, BASE, SLOWER], "flaps"),
        ([BASE, between(2, 2.2, "worse"), SLOWER], "flaps"),
        ([BASE, between(1.25, 1.4, "worse"), SLOWER], "worsens"),
        ([SAME, BASE, SAME], "flat"),
        ([between(0.985, 0.99, "equivalent"), BASE, between(1.01, 1.015, "equivalent")], "flat"),
        ([SAME, BASE, NOISY], "not known"),
        ([BASE], "not known"),
    ],
)
def test_a_class_rests_on_verdicts_and_intervals(outcomes, expected):
    assert trend(outcomes) == expected


def by_step(folder, **study):
    study = {"workloads": [OLAP], "noise": 0.002, "raw": False} | study
    make_study(folder, **study)
    return {query.grid.step: query for query in find_queries(Results(folder))}


def test_queries_are_classed_and_ranked_by_time_lost(tmp_path):
    queries = by_step(tmp_path)
    steps = ("q01", "q03", "q04", "q06")
    assert [queries[s].trend for s in steps] == ["worsens", "improves", "flat", "worsens"]
    assert [queries[s].cause for s in steps] == ["data_block", "none", "none", "unstable"]
    assert list(queries)[:3] == ["q17", "q09", "q01"]
    first = queries["q17"]
    usual = first.grid.outcomes[first.grid.baseline].mean
    assert first.seconds_lost == pytest.approx(0.6 * usual, rel=0.03)
    assert queries["q04"].seconds_lost == 0


def test_a_size_that_has_not_run_keeps_a_query_from_being_flat(tmp_path):
    assert by_step(tmp_path, missing=[{"data_block_kb": 32}])["q04"].trend == "not known"


def test_a_query_is_not_classed_against_another_builds_baseline(tmp_path):
    baseline = {"build": "old", "data_block_kb": "8", "wal_block_kb": "8"}
    workloads = [Workload("olap", "tpch", {"build": ["old", "new"]}, ("q01",))]
    make_study(tmp_path, workloads=workloads, baseline=baseline, raw=False)
    trends = {query.conditions.build: query.trend for query in find_queries(Results(tmp_path))}
    assert trends == {"old": "worsens", "new": "not known"}


def fates(folder, edit=None):
    axes = {"options": ["page_costs=scaled", "page_costs=stock"]}
    workloads = [Workload("olap", "tpch", axes, ("q01", "q02"))]
    make_study(folder, workloads=workloads, data=(8, 32), noise=0.002, raw=False, edit=edit)
    return {pair.stock.grid.step: pair.fates for pair in find_twins(find_queries(Results(folder)))}


def test_scaled_page_costs_are_credited_with_what_they_removed_and_no_more(tmp_path):
    assert fates(tmp_path) == {
        "q01": {"plan removed": ["32"], "regression removed": ["32"]},
        "q02": {"regression kept": ["32"]},
    }


def test_a_regression_that_drowns_in_noise_is_not_called_removed(tmp_path):
    def shake(record):
        if (record["cell"]["options"], record["cell"]["data_block_kb"]) == (
            "page_costs=scaled",
            "32",
        ):
            for measurement in record["measurements"]:
                measurement["value"] *= (0.6, 1, 1.7)[record["round"] - 1]

    assert fates(tmp_path, shake) == {
        "q01": {"plan removed": ["32"], "regression open": ["32"]},
        "q02": {"regression open": ["32"]},
    }


@pytest.mark.parametrize("plan", ["another", None], ids=["on another plan", "on the same plan"])
def test_the_plan_decides_a_query_that_is_slower_here_and_faster_there(tmp_path, plan):
    def faster(record):
        if (record["cell"]["wal_segment_mb"], record["cell"]["data_block_kb"]) == ("16", "32"):
            record["measurements"][-2]["value"] *= 0.45
            record["queries"][0]["plan_hash"] = plan or record["queries"][0]["plan_hash"]

    workloads = [Workload("olap", "tpch", {"wal_segment_mb": [1, 16]}, ("q01",))]
    make_study(
        tmp_path, workloads=workloads, data=(8, 32), wal=(8,), noise=0, raw=False, edit=faster
    )
    results = Results(tmp_path)
    slow, fast = find_queries(results)
    (found,) = (one for one in find(results) if isinstance(one, SingleQueries))
    assert (slow.trend, fast.trend) == (("plan", "plan") if plan else ("worsens", "improves"))
    assert found.by_plan == ([slow] if plan else [])
    assert "-28" in story(results, fast, None)
