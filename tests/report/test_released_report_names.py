"""A program written against the released report keeps its arguments and results."""

from pagesweep.report.figures.results import Point, read_results

from pagesweep.report import answer, findings, labels
from pagesweep.report.figures import facets, wording
from pagesweep.report.figures.kinds import KINDS, storage
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.results import Results
from synthetic import RW, Workload, make_study


def test_the_figures_released_model_gives_todays_charts(tmp_path):
    make_study(tmp_path, workloads=[RW, Workload("olap", "tpch", {}, ("q01", "q02"))], rounds=2)
    results = read_results(tmp_path / "tables")
    assert results.points[facets.main_measures(results)[0]][0].cell["workload"] == "olap"
    charts = {chart.name: chart for kind in KINDS for chart in kind(results)}
    assert charts == {chart.name: chart for chart in plan_figures(tmp_path).values()}
    assert answer.main_grids(Results(tmp_path))[0].metric == "tps"


def test_cells_may_still_be_dictionaries():
    cell = {"data_block_kb": "4", "wal_block_kb": "8", "clients": "1"}
    assert labels.conditions(cell, ["clients"]) == "1 client"
    assert wording.variant(cell, ["data_block_kb"]) == "4 kB data"
    assert storage.average([Point(cell, "ok", mean=mean) for mean in (1, 3)]).value == 2


def test_rows_keep_their_released_attributes(tmp_path):
    make_study(tmp_path, workloads=[RW], rounds=2, raw=False)
    cell, (trial, _) = next(iter(Results(tmp_path).trials.items()))
    assert (trial.workload, trial.data_block_kb, trial.round) == ("rw", cell.data_block_kb, 1)
    assert not hasattr(trial, "least")
    average = storage.average([Point({}, "ok", mean=1)])
    assert (average.least, average.most) == (None, None)


def test_the_released_answer_weighs_only_the_grids_that_it_is_given(tmp_path):
    olap = Workload("olap", "tpch", {}, ("q07",))
    make_study(tmp_path, workloads=[RW, olap], data=(4, 8), wal=(8,), noise=0.002, raw=False)
    found = findings.find(Results(tmp_path))
    assert "olap" not in answer.answer(found.speaker, found.main[:1])
    assert "olap" in answer.answer(found.speaker, found.main)
