"""The figures' released functions take the released points, and give what they gave."""

from pagesweep.report.figures.results import Measure, Point, read_results

from pagesweep.report.figures import chart, facets, views
from pagesweep.report.figures.kinds import storage
from synthetic import RW, make_study


def test_they_give_points_measures_and_notes_as_released(tmp_path):
    warnings = [({}, "no_checkpoint", "None ran.")]
    study = make_study(tmp_path, workloads=[RW], wal=(8,), raw=False, warnings=warnings)
    results = read_results(study.tables)
    points = results.points[Measure("rw", "", "tps")]

    [[hole, first]] = views.lay_out(points, ["2", "4"], "wal_block_kb", ["8"])
    assert first is points[0]
    assert hole == Point({**first.cell, "data_block_kb": "2"}, "not measured")
    averaged = storage.average([first, first])
    assert (averaged.cell["data_block_kb"], averaged.mean, averaged.least) == (
        "4",
        first.mean,
        None,
    )
    assert [measure.metric for measure in facets.main_measures(results)] == [
        *("tps", "wal_bytes_per_tx", "device_write_bytes_per_tx", "device_read_bytes_per_tx"),
        "cache_hit_ratio",
    ]
    made = chart.make_chart(results, [first.cell], topic=["t"], title="", caption=[], body=None)
    assert made.notes == (
        "Study synthetic. Warnings on these cells (see warnings.csv): no checkpoint."
    )
