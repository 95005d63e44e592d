"""Results against a workload's variables."""

import pytest

from pagesweep.core.columns import unpaired
from pagesweep.report.figures.write import plan_figures
from synthetic import Workload, make_study


def slow_at(point):
    def edit(record):
        cell = record["cell"]
        for one in record["measurements"]:
            if (cell["data_block_kb"], cell["options"], one["metric"]) == ("4", point, "tps"):
                one["value"] /= 2

    return edit


def study_of(folder, points, slow):
    workload = Workload("w", "pgbench", {"options": points, "clients": [4]})
    keys = {"data": (4, 8), "wal": (8,), "effect": 0, "raw": False, "edit": slow_at(slow)}
    return make_study(folder, workloads=[workload], **keys).folder


def test_one_variable_is_a_curve_in_the_order_of_its_numbers_with_intervals(tmp_path):
    folder = study_of(tmp_path, ["n=100", "n=-5", "n=20", "n=1e3"], "n=20")
    *_, line = plan_figures(folder)["w-tps-by-n"].body.strips[0].plots[0].lines
    assert line.xs == (-5, 20, 100, 1000)
    assert line.ys == pytest.approx((1, 0.5, 1, 1), abs=0.03)
    assert all(low < y < high for y, (_, low, high) in zip(line.ys, line.whiskers, strict=True))


def test_more_are_a_heat_map_of_the_two_longest_through_the_worst_point(tmp_path):
    points = [f"a={a};b={b};c={c}" for a in "xy" for b in (1, 2, 3) for c in (1, 2, 3, 4)]
    chart = plan_figures(study_of(tmp_path, points, slow := "a=y;b=3;c=2"))["w-tps-by-c-b-a-y"]
    ((heat_map,),) = chart.body.maps
    assert chart.title.endswith("against c and b, at a=y")
    found = {
        (b, c): float(tile.text.partition("%")[0])
        for b, row in zip(heat_map.rows, heat_map.tiles, strict=True)
        for c, tile in zip(heat_map.columns, row, strict=True)
    }
    assert len(found) == 12
    assert [at for at, percent in found.items() if percent < 60] == [
        tuple(unpaired(slow).values())[1:]
    ]
