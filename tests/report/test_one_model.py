"""Text, page and figures speak of the same results."""

import json
import re
from dataclasses import replace

import pytest
from matplotlib.text import Text

from pagesweep.core.metrics import METRICS, Metric
from pagesweep.errors import PagesweepError
from pagesweep.report.figures import grid_figure
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.page import write_report
from pagesweep.report.results import Results
from pagesweep.report.summary import write_summary
from synthetic import INSERT, OLAP, RW, Workload, make_study

SMALL = {"wal": (8,), "raw": False, "noise": 0.002}


def page_data(folder):
    return json.loads(re.search(r'id="study">(.*?)</script>', write_report(folder).read_text())[1])


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def measuring(step, metric):
    def edit(record):
        value = float(record["cell"]["data_block_kb"]) + record["round"] / 100
        record["measurements"] += [{"step": step, "metric": metric, "value": value, "status": "ok"}]

    return edit


def test_text_page_and_figure_rank_queries_alike(tmp_path):
    make_study(
        tmp_path, workloads=[replace(OLAP, queries=OLAP.queries[:9])], **SMALL | {"noise": 0.1}
    )
    details = write_summary(tmp_path).with_name("details.txt").read_text()
    text = re.findall(r"^(q\d+) .*[a-z]$", details.split("Tables")[1], re.M)
    figure = [
        row.strip("* ") for row in plan_figures(tmp_path)["olap-overview"].body.maps[0][0].rows
    ]
    assert text == figure == [query["label"] for query in page_data(tmp_path)["queries"]]
    assert text != sorted(text)


def test_under_a_fixed_rate_the_figures_show_latency_as_the_text_does(tmp_path):
    paced = Workload("paced", "pgbench", {"clients": [4], "options": ["rate=500"]})
    make_study(
        tmp_path, workloads=[paced], edit=lambda r: r["parameters"].update(rate=500), **SMALL
    )
    assert [grid.metric for grid in Results(tmp_path).main] == ["latency_mean_ms"]
    assert next(iter(plan_figures(tmp_path))) == "paced-latency_mean_ms"


def test_a_new_metric_reaches_page_and_figures(tmp_path, monkeypatch):
    added = Metric("HOT updates", "", "higher", "writes", shown=True, is_share=True)
    monkeypatch.setitem(METRICS, "hot", added)
    make_study(tmp_path, workloads=[RW], edit=measuring("", "hot"), **SMALL)
    assert plan_figures(tmp_path)["rw-hot"].title == "rw: HOT updates"
    assert ("HOT updates", "share") in [
        (g["label"], g["unit"]) for g in page_data(tmp_path)["grids"]
    ]


def test_a_new_kind_of_workload_leads_with_the_main_result_that_it_names(tmp_path):
    main = {"tidy": [["sweep", "latency_max_ms"]]}
    edit = measuring("sweep", "latency_max_ms")
    make_study(tmp_path, workloads=[Workload("tidy", "vacuum")], edit=edit, main=main, **SMALL)
    title = "sweep, maximum latency"
    assert next(iter(plan_figures(tmp_path).values())).title == f"tidy: {title}"
    assert page_data(tmp_path)["grids"][0]["title"] == "tidy, sweep: maximum latency"
    assert title in words(grid_figure(tmp_path, "tidy"))


def test_a_figure_is_cautioned_only_where_the_text_is(tmp_path):
    make_study(tmp_path, workloads=[RW], warnings=[({}, "stolen_cpu", "Steal was 9%.")], **SMALL)
    charts = plan_figures(tmp_path)
    assert "Caution: the hypervisor took CPU time away." in charts["rw-tps"].notes
    assert "Caution" not in charts["rw-wal_bytes_per_tx"].notes


def test_one_grid_is_drawn_or_the_choices_are_listed(tmp_path):
    make_study(tmp_path, workloads=[INSERT], raw=False)
    assert "commits: throughput 1 client" in words(grid_figure(tmp_path, "commits"))
    chosen = grid_figure(tmp_path, "commits", "latency_p99_ms", clients=8)
    assert "99th percentile latency 8 clients" in words(chosen)
    with pytest.raises(PagesweepError, match=r"no grid has clients 5\. Use one of: '1', '8', '64'"):
        grid_figure(tmp_path, "commits", clients=5)
    with pytest.raises(PagesweepError, match="client does not choose a grid"):
        grid_figure(tmp_path, "commits", client=8)
