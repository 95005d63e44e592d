"""What the page and the figure show of the scorecard."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from pagesweep.report.deciding import findings
from pagesweep.report.deciding.comparison import compare
from pagesweep.report.figures.comparison import comparison_chart
from pagesweep.report.figures.index import worth_posting
from pagesweep.report.figures.lettering import Lettering
from pagesweep.report.figures.render import plain_style
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.results import Results
from pagesweep.report.wording import scoreboard
from synthetic import ALL_DATA, OLAP, RO, RW, make_study

QUERIES = replace(OLAP, queries=("q02", "q04"))


def board_of(folder, **options):
    make_study(folder, **{"wal": (8,), "raw": False, "noise": 0.002, **options})
    results = Results(folder)
    board = scoreboard.scoreboard(results)
    return board, {panel.title: panel for _, panel in board.panels}


def test_better_is_to_the_right_whichever_way_the_metric_is_good(tmp_path):
    _, panels = board_of(tmp_path, workloads=[RW, QUERIES])
    for title, sign in (("rw: throughput", "+"), ("olap, whole load: time", "-")):
        scores = {score.verdict: score for score in panels[title].scores}
        assert scores["worse"].span[1] < panels[title].band[0] < 0.5 < scores["better"].span[0]
        assert scores["better"].change[0] == max(panels[title].ticks)[1][0] == sign


@pytest.mark.parametrize(("noise", "word"), [(0.001, "within 2%"), (0.1, "not known")])
def test_within_the_margin_and_not_known_differ_in_word_and_place(tmp_path, noise, word):
    _, panels = board_of(tmp_path, workloads=[RO], effect=0, noise=noise)
    [panel] = panels.values()
    for score in panel.scores:
        inside = panel.band[0] <= score.span[0] and score.span[1] <= panel.band[1]
        assert (score.word, inside) == (word, word == "within 2%")


def test_what_could_not_be_judged_has_its_reason_and_no_dot(tmp_path):
    holes = {"missing": [{"data_block_kb": 4}], "timeouts": [{"data_block_kb": 32, "step": "q04"}]}
    _, panels = board_of(tmp_path, workloads=[QUERIES], **holes)
    unrun, stopped = panels["olap, all queries: time"].scores
    assert (unrun.word, unrun.place, unrun.span) == ("not run", None, None)
    assert (stopped.word, stopped.change[:2], stopped.place) == ("worse, timeout", "≥+", None)
    assert 0 == stopped.span[0] < stopped.span[1]


@pytest.mark.parametrize("sequential", [True, False])
def test_only_cells_that_stopped_before_the_last_round_are_marked(tmp_path, sequential):
    board, _ = board_of(tmp_path, workloads=[RW], rounds=5, sequential=sequential)
    assert board.early == sequential


def test_a_large_study_keeps_the_named_variant_its_gain_and_its_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "MOST_VARIANTS", 1)
    monkeypatch.setattr(findings, "MOST_PANELS", 2)
    board, panels = board_of(tmp_path, workloads=[RO, RW, QUERIES], data=ALL_DATA)
    shown = sorted((s.named, s.verdict) for panel in panels.values() for s in panel.scores)
    assert shown == [(True, "better"), (True, "worse")]
    assert "2 of 20 comparisons" in board.note


def test_the_answers_gain_and_loss_are_the_first_to_post(tmp_path):
    board_of(tmp_path, workloads=[RO, RW, QUERIES], data=(4, 8))
    results = Results(tmp_path)
    names = worth_posting(results, plan_figures(tmp_path))
    assert names[:2] == ["rw-tps", "olap-load-seconds"]


@pytest.mark.parametrize("align", ["left", "center", "right"])
def test_stamped_text_lies_where_matplotlib_would_draw_it(align):
    def extent(kind):
        with plain_style():
            figure = Figure((3, 1))
            figure.add_artist(
                kind(150, 50, "Query 104.2%", ha=align, va="baseline", transform=None)
            )
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
        rows, columns = np.nonzero(np.asarray(canvas.buffer_rgba())[..., 0] < 160)
        return rows.min(), rows.max(), columns.min(), columns.max()

    assert extent(Lettering) == pytest.approx(extent(Text), abs=2)


def test_a_comparison_draws_better_to_the_right_for_each_study(tmp_path):
    for name, effect in (("a", 1), ("b", -1)):
        options = {"data": (4, 8), "wal": (8,), "raw": False, "noise": 0.002, "effect": effect}
        make_study(tmp_path / name, workloads=[RW, QUERIES], **options)
    chart = comparison_chart(compare("c", {name: Results(tmp_path / name) for name in "ab"}))
    sides = set()
    for panel in chart.body.panels:
        assert [row.label[-1] for row in panel.rows] == ["A", "B"]
        for [entry] in (row.entries for row in panel.rows):
            if (verdict := entry.text.split()[-1]) in ("better", "worse"):
                sides.add(("lower" in panel.title, verdict, entry.marks[0].span.value > 0.5))
    assert {lower for lower, _, _ in sides} == {True, False}
    assert {(verdict, right) for _, verdict, right in sides} == {("better", True), ("worse", False)}
