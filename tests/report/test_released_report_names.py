"""A program written against the released report keeps its arguments and results."""

from pagesweep.report.figures.results import Point, read_results

from pagesweep.report import answer, labels
from pagesweep.report.figures import facets, wording
from pagesweep.report.figures.kinds import KINDS, storage
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.results import Results
from synthetic import RW, Workload, make_study


def test_the_figures_released_model_gives_todays_charts(tmp_path):
    make_study(tmp_path, workloads=[RW, Workload("olap", "tpch", {}, ("q01", "q02"))], rounds=2)
    results = read_results(tmp_path / "tables")
    assert results.points[facets.main_measures(results)[0]][0].cell["workload"] == "rw"
    charts = {chart.name: chart for kind in KINDS for chart in kind(results)}
    assert charts == {chart.name: chart for chart in plan_figures(tmp_path).values()}
    assert answer.main_grids(Results(tmp_path))[0].metric == "tps"


def test_cells_may_still_be_dictionaries():
    cell = {"data_block_kb": "4", "wal_block_kb": "8", "clients": "1"}
    assert labels.conditions(cell, ["clients"]) == "1 client"
    assert wording.variant(cell, ["data_block_kb"]) == "4 kB data"
    assert storage.average([Point(cell, "ok", mean=mean) for mean in (1, 3)]).value == 2
