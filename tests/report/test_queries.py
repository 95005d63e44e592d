import pytest

from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding import page_costs
from pagesweep.report.deciding.findings import find
from pagesweep.report.deciding.queries import describe, find_queries, trend
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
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
        ([SAME, BASE, NOISY], "unresolved"),
        ([BASE], "unresolved"),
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
    assert by_step(tmp_path, missing=[{"data_block_kb": 32}])["q04"].trend == "unresolved"


def test_a_query_is_not_classed_against_another_builds_baseline(tmp_path):
    baseline = {"build": "old", "data_block_kb": "8", "wal_block_kb": "8"}
    workloads = [Workload("olap", "tpch", {"build": ["old", "new"]}, ("q01",))]
    make_study(tmp_path, workloads=workloads, baseline=baseline, raw=False)
    trends = {query.conditions.build: query.trend for query in find_queries(Results(tmp_path))}
    assert trends == {"old": "worsens", "new": "unresolved"}


def costs_told(folder, edit=None):
    axes = {"options": ["page_costs=scaled", "page_costs=stock"]}
    workloads = [Workload("olap", "tpch", axes, ("q01", "q02"))]
    make_study(folder, workloads=workloads, data=(8, 32), noise=0.002, raw=False, edit=edit)
    return page_costs.tell(page_costs.find_twins(find_queries(Results(folder))))


def test_scaled_page_costs_are_credited_with_what_they_removed_and_no_more(tmp_path):
    assert costs_told(tmp_path) == (
        "Scaling the page costs removes the plan change of Q1 (32 kB); "
        "removes the regression of Q1 (32 kB); leaves a regression in Q2 (32 kB)"
    )


def test_a_regression_that_drowns_in_noise_is_not_called_removed(tmp_path):
    def shake(record):
        if (record["cell"]["options"], record["cell"]["data_block_kb"]) == (
            "page_costs=scaled",
            "32",
        ):
            for measurement in record["measurements"]:
                measurement["value"] *= (0.6, 1, 1.7)[record["round"] - 1]

    text = costs_told(tmp_path, shake)
    assert "removes the regression" not in text
    assert "inconclusive whether the regression remains in Q1 (32 kB) and Q2 (32 kB)" in text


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
    findings = find(Results(tmp_path))
    slow, fast = findings.queries
    if not plan:
        assert (slow.trend, fast.trend) == ("worsens", "improves")
        assert "Its largest gain is -28.0%" in describe(findings.speaker, fast)
        return
    told = "+60% on one plan (1 MB WAL segments), and -28% on another (16 MB WAL segments)"
    assert slow.trend == fast.trend == "plan"
    assert told in describe(findings.speaker, slow)
    assert any(told in str(finding) for finding in findings.first)
