"""A figure claims no more than the page does."""

import pytest

from pagesweep.report.figures.index import index_text
from pagesweep.report.figures.scorecard import scorecard_chart
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.results import Results
from sampled import cut_series, opposed_study, seen_waiting, swept_study
from synthetic import COPY, RO, RW, Workload, make_study

SMALL = {"workloads": [RW], "wal": (8,), "rounds": 2}


def test_waits_show_their_count_and_too_few_draw_no_bar(tmp_path):
    make_study(tmp_path, **SMALL, raw=False, edit=seen_waiting({4: (1, 1), 8: (70, 30)}))
    rows = plan_figures(tmp_path)["rw-waits"].body.panels[0].rows
    assert [(row.entries[0].text, len(row.entries[0].bars)) for row in rows] == [
        ("too few to draw: 4 samples", 0),
        ("200 samples", 2),
        ("not sampled", 0),
    ]


def test_the_index_says_why_short_runs_have_no_series_and_no_waits(tmp_path):
    make_study(tmp_path, **SMALL, edit=seen_waiting({4: (1, 1), 8: (2, 0)}))
    cut_series(tmp_path, seconds=1)
    charts = plan_figures(tmp_path)
    assert not {"rw-series", "rw-waits"} & set(charts)
    index = index_text(Results(tmp_path), charts)
    assert "fewer than 2 whole seconds" in index
    assert "It takes 50 samples" in index


def test_a_series_is_at_most_half_warm_up_and_names_a_missing_line(tmp_path):
    make_study(tmp_path, **SMALL)
    cut_series(tmp_path, seconds=2)
    cut_series(tmp_path, seconds=0, cells="d32-*")
    chart = plan_figures(tmp_path)["rw-series"]
    assert (chart.body.across.low, chart.body.across.high) == (-2, 2)
    assert "No line for 32 kB" in chart.caption


@pytest.mark.parametrize("name", ["rw-tps", "bulk-copy-seconds"])
def test_better_is_to_the_right_whichever_way_the_metric_is_good(tmp_path, name):
    make_study(tmp_path / "bars", workloads=[RW, COPY], wal=(8,), noise=0.002, raw=False)
    panel = plan_figures(tmp_path / "bars")[name].body.panels[0]
    marks = [row.entries[1].marks[0] for row in panel.rows]
    ordered = sorted(marks, key=lambda mark: panel.columns[1].scale.place(mark.span.value))
    assert [mark.colour for mark in ordered] == ["#c85a00", "#1a1a1a", "#2166ac"]

    make_study(tmp_path / "maps", workloads=[RW, COPY], rounds=1, raw=False)
    chart = next(c for n, c in plan_figures(tmp_path / "maps").items() if n.startswith(name))
    assert chart.body.maps[0][1].legend.labels[-1].endswith("(better)")


@pytest.mark.parametrize("wal", [(4, 8), (8,)], ids=["maps", "bars"])
def test_a_grid_marks_the_cells_that_the_answer_judges_otherwise(tmp_path, wal):
    olap = Workload("olap", "tpch", {}, ("q01",))
    make_study(tmp_path, workloads=[RO, RW, olap], wal=wal, raw=False)
    results, charts = Results(tmp_path), plan_figures(tmp_path).values()
    overruled = sum(
        row.verdict != results.grid(row.cell, row.metric).outcomes[row.cell.at("")].verdict
        for row in results.scorecard
    )
    assert sum(repr(chart.body).count("‡") for chart in charts) == overruled > 0
    assert all(("‡" in repr(chart.body)) == ("the answer" in chart.caption) for chart in charts)


def test_a_mean_and_its_change_that_point_apart_come_with_the_reason(tmp_path):
    assert "point in opposite directions" in plan_figures(opposed_study(tmp_path))["w-tps"].caption


def test_a_models_factor_is_named_once(tmp_path):
    make_study(tmp_path, **SMALL, axes={"options": ["rate=200;shrink=500"]})
    for chart in plan_figures(tmp_path).values():
        assert f"{chart.title} {chart.subtitle}".count("1:500") == 1
        assert "200" in chart.subtitle


def test_of_many_values_of_variables_only_the_extremes_get_figures_of_their_own(tmp_path):
    swept_study(tmp_path, rounds=2)
    charts = plan_figures(tmp_path).values()
    shown = [{cell.options for cell in chart.cells} for chart in charts]
    single = [options for own in shown if len(own) == 1 for options in own]
    assert set(single) == {"n=1;width=1", "n=100000;width=64"}
    assert len(charts) < 30
    (panel,) = scorecard_chart(Results(tmp_path)).body.panels
    assert len(panel.rows) == 24
