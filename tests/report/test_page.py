import json
import re
import shutil
from types import SimpleNamespace

import pandas as pd

from explained import add_details
from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding.limits import Limits, limits
from pagesweep.report.page import payload, write_report
from pagesweep.report.page.series import collect_series, thin
from pagesweep.report.results import Results
from synthetic import RO, RW, Workload, make_study

ONE_QUERY = Workload("olap", "tpch", {}, ("q01",))


def page_of(folder):
    html = write_report(folder).read_text("utf-8")
    return html, json.loads(re.search(r'id="study">(.*?)</script>', html)[1])


def test_the_same_tables_give_the_same_page(tmp_path):
    make_study(tmp_path, workloads=[RW, ONE_QUERY])
    assert page_of(tmp_path) == page_of(tmp_path)


def test_a_warning_marks_only_the_findings_that_it_undermines(tmp_path):
    steal = [({"workload": "rw"}, "stolen_cpu", "Steal was 9%.")]
    make_study(tmp_path, workloads=[RO, RW], wal=(8,), raw=False, warnings=steal)
    findings = re.findall(r'<li class="\w+"><b>(.*?)</b>(.*?)</li>', page_of(tmp_path)[0], re.S)
    assert len(findings) > 2
    marked = [subject for subject, text in findings if "hypervisor" in text]
    assert marked == ["Throughput in rw", "99th percentile latency in rw"]


def test_a_cell_says_where_the_scorecard_judges_it_otherwise(tmp_path):
    make_study(tmp_path, workloads=[RO, RW, ONE_QUERY], raw=False)
    results = Results(tmp_path)
    overruled = [
        row
        for row in results.scorecard
        if row.verdict != results.grid(row.cell, row.metric).outcomes[row.cell.at("")].verdict
    ]
    grids = page_of(tmp_path)[1]["grids"]
    said = [one["verdict"] for grid in grids for one in grid["inAnswer"].values() if one["differs"]]
    assert len(said) == len(overruled) > 0
    assert set(said) == {"inconclusive"}


def test_a_main_result_that_differs_is_explained_and_a_size_accounted_for(tmp_path):
    make_study(tmp_path, workloads=[RW], wal=(8,), raw=False, noise=0.002, edit=add_details)
    html, data = page_of(tmp_path)
    assert html.count('<p class="why">') == len(data["grids"][0]["explanations"]) == 2
    assert ["docs moving into TOAST" in cell["size"] for cell in data["cells"]] == [
        True,
        False,
        False,
    ]


def test_an_address_stays_when_the_study_grows(tmp_path):
    def names(folder, **options):
        make_study(tmp_path / folder, raw=False, **options)
        data = page_of(tmp_path / folder)[1]
        return {
            (one["key"], one.get("title") or one["label"]) for one in data["grids"] + data["cells"]
        }

    before = names("before", workloads=[RW], data=(8, 32), wal=(8,))
    assert ("rw/tps", "rw: throughput") in before
    assert before < names("after", workloads=[RO, RW], wal=(8,), rounds=4)


def test_buffers_are_equal_in_bytes_where_the_block_counts_differ(tmp_path):
    make_study(tmp_path, workloads=[ONE_QUERY])
    (query,) = page_of(tmp_path)[1]["queries"]
    assert query["buffers"] == [
        [size, plan, "256 MB", "768 MB", "0 B"]
        for size, plan in (("4 kB", "1"), ("8 kB", "1"), ("32 kB", "2"))
    ]


def test_buffers_of_another_plan_than_the_timed_one_are_not_shown(tmp_path):
    make_study(tmp_path, workloads=[ONE_QUERY])
    other = next(tmp_path.glob("trials/*/d8-*/*/plans/q01.analyze.json")).read_text()
    for path in tmp_path.glob("trials/*/d32-*/*/plans/q01.analyze.json"):
        path.write_text(other)
    (query,) = page_of(tmp_path)[1]["queries"]
    assert [row[0] for row in query["buffers"]] == ["4 kB", "8 kB"]
    assert query["plans"][1]["nodes"][1] == [1, "Nested Loop", "rows est. 1,500"]


def test_damaged_or_absent_raw_output_costs_only_its_own_part(tmp_path):
    make_study(tmp_path, workloads=[RW, ONE_QUERY])
    for path in tmp_path.glob("trials/tpch/d32-*/*/plans/*.json"):
        path.write_text('{"Plan": {"Node')
    for path in tmp_path.glob("trials/pgbench/d4-*/*/series.csv"):
        path.write_text("second,tps\n0,fast\n")
    for path in tmp_path.glob("trials/pgbench/d32-*/*.raw"):
        shutil.rmtree(path)
    data = page_of(tmp_path)[1]
    assert ["nodes" in plan for plan in data["queries"][0]["plans"]] == [True, False]
    assert {cell["data"] for cell in data["cells"] if cell["series"]} == {"8"}


def test_a_study_too_large_for_the_page_keeps_the_evidence_and_says_so(tmp_path, monkeypatch):
    make_study(tmp_path, workloads=[RO, RW], raw=False)
    monkeypatch.setattr(payload, "GRID_BUDGET", 15_000)
    html, data = page_of(tmp_path)
    assert f"this page holds {len(data['grids'])} of 52 grids" in html
    linked = {data["grids"][int(n)]["title"] for n in re.findall(r'href="#grid=(\d+)', html)}
    assert {"ro: throughput", "rw: throughput"} < linked


def test_a_long_run_is_thinned_to_means_that_keep_warm_up_and_checkpoints_apart():
    seconds = pd.Series(range(-95, 3600))
    series = pd.DataFrame({"second": seconds, "tps": (seconds >= 0) * 100.0 + 10})
    thinned = thin(series.assign(checkpoint=seconds == 1801), 100)
    assert 95 <= len(thinned["second"]) <= 101
    assert set(thinned["tps"]) == {10, 110}
    assert thinned["checkpoints"] == [1801]
    assert "iowait_percent" not in thinned


def test_series_over_budget_lose_later_rounds_before_any_cell(tmp_path):
    (tmp_path / "series.csv").write_text("second,tps\n" + "".join(f"{n},5\n" for n in range(900)))
    rounds = [SimpleNamespace(round=n, raw=str(tmp_path)) for n in (1, 2, 3)]
    series = collect_series({CellColumns(name): rounds for name in "abc"}, budget=120)
    assert [[run["round"] for run in runs] for runs in series.values()] == [[1], [1], [1]]
    assert sum(len(run["second"]) for runs in series.values() for run in runs) <= 120


def test_limits_are_postgresqls_own():
    assert limits(8) == Limits(row=8160, toast_threshold=2032, btree_entry=2704, table=32 * 2**40)
    # An entry is never larger than its size field can say.
    assert [limits(size).btree_entry for size in (1, 16, 32)] == [312, 5432, 8191]
    assert limits(32).table == 128 * 2**40
