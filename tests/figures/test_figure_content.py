"""What the figures say, read from their data without drawing them."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from explained import add_details
from pagesweep.importers.external import analyze_csv, import_folder
from pagesweep.report.figures import colours
from pagesweep.report.figures.kinds.series import tracks_of
from pagesweep.report.figures.page import Pen
from pagesweep.report.figures.tiles import BLANK
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.series import read_seconds
from pagesweep.tables.files import read_table
from synthetic import ALL_DATA, ALL_WAL, INSERT, OLAP, RO, RW, make_study

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference" / "pg-block-bench"
QUERIES = replace(OLAP, queries=("q01", "q02", "q03", "q04", "q05", "q06"))
EXACT = {"noise": 0, "drift": 0}


def charts_of(folder, **options):
    return plan_figures(make_study(folder, **{"workloads": [RW], "raw": False, **options}).folder)


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    """The charts of a study without noise, for the tests that only read them."""
    warnings = [({"workload": "rw", "data_block_kb": 4}, "no_checkpoint", "None ran.")]
    options = {"warnings": warnings, "notes": ["Only a trial."], "raw": True, **EXACT}
    return charts_of(tmp_path_factory.mktemp("exact"), workloads=[RO, RW, QUERIES], **options)


def tile(heat_map, column, row):
    return heat_map.tiles[heat_map.rows.index(str(row))][heat_map.columns.index(str(column))]


def tiles(heat_map):
    return [one for row in heat_map.tiles for one in row]


def is_blue(colour):
    return int(colour[5:7], 16) > int(colour[1:3], 16)


def is_orange(colour):
    return int(colour[5:7], 16) < int(colour[1:3], 16)


def test_a_heat_map_has_data_blocks_across_and_wal_blocks_upward(tmp_path):
    [(amounts, ratios)] = charts_of(tmp_path, wal=(16, 4, 8), **EXACT)["rw-tps"].body.maps
    assert (amounts.columns, amounts.rows) == (("4", "8", "32"), ("16", "8", "4"))
    assert tile(amounts, 8, 8).text == f"{900 * 4**0.8:,.0f}"
    assert tile(ratios, 4, 8).text == f"{100 * 2**0.15:.1f}%"
    assert [one.text for one in tiles(ratios) if one.baseline] == ["100%"]
    assert tile(amounts, 8, 8).baseline


def test_blue_is_better_whichever_way_the_metric_is_good(exact):
    for name in ("rw-tps", "rw-wal_bytes_per_tx"):
        ratios = exact[name].body.maps[0][1]
        assert is_blue(tile(ratios, 4, 8).fill)
        assert is_orange(tile(ratios, 32, 8).fill)
    assert float(tile(ratios, 4, 8).text.rstrip("%")) < 100


def test_noise_is_marked_and_not_coloured(tmp_path):
    ratios = charts_of(tmp_path, effect=0, raw=True)["rw-tps"].body.maps[0][1]
    others = [one for one in tiles(ratios) if not one.baseline]
    assert [one.text[-1] in "?≈" for one in others] == [True] * 5
    assert {one.fill for one in others} == {colours.NEUTRAL}
    assert [one.hatched for one in others] == [one.text[-1] == "?" for one in others]


def test_a_tiny_difference_does_not_get_the_full_colour(tmp_path):
    [(amounts, ratios)] = charts_of(tmp_path, effect=0.05, **EXACT)["rw-tps"].body.maps
    assert amounts.legend.labels[0] == "0"
    assert ratios.legend.labels == ("≤80% (worse)", "100%", "≥125% (better)")
    assert ratios.legend.colours[::10] == (colours.WORSE, colours.NEUTRAL, colours.BETTER)
    assert {one.band or one.fill for one in tiles(ratios)}.isdisjoint(
        {colours.WORSE, colours.BETTER}
    )


def test_each_kind_of_hole_is_named_and_has_no_colour(tmp_path):
    corners = [{"data_block_kb": d, "wal_block_kb": 4} for d in (2, 4)]
    study = make_study(
        tmp_path,
        workloads=[RW],
        data=(1, 2, 4, 8, 32),
        unsupported=[{"data_block_kb": 32}],
        missing=[{"data_block_kb": 1}, *corners],
    )
    cells = {(c["data_block_kb"], c["wal_block_kb"]): c for c in study.context.cells}
    left_out = [cells.pop(("1", wal)) | {"reason": "too small"} for wal in "48"]
    del cells["2", "4"]
    replace(study.context, cells=list(cells.values()), left_out=left_out).write(study.tables)
    charts = plan_figures(tmp_path)
    for name in ("rw-tps", "rw-wal_bytes_per_tx"):
        for heat_map in charts[name].body.maps[0]:
            holes = [tile(heat_map, data, 4) for data in (1, 2, 4, 32)]
            said = [f"{hole.text} {hole.detail}".strip() for hole in holes]
            assert said == ["left out", "not measured", "no result", "unsupported"]
            assert {hole.fill for hole in holes} == {BLANK}


def test_a_timeout_in_one_round_hides_the_mean_of_the_lucky_ones(tmp_path):
    timeouts = [{"step": "q04", "data_block_kb": 32, "round": 1}]
    charts = charts_of(tmp_path, workloads=[QUERIES], timeouts=timeouts, **EXACT)
    amounts, ratios, _ = charts["olap-q04-seconds"].body.maps[0]
    assert (tile(amounts, 32, 8).text, tile(amounts, 32, 8).detail) == ("timeout", "1 of 3 rounds")
    assert re.fullmatch(r"≥ [\d.]+% \?", tile(ratios, 32, 8).text)  # one round decides nothing
    assert tile(charts["olap-queries-seconds"].body.maps[0][0], 32, 8).text == "timeout"


def test_a_baseline_that_times_out_bounds_the_others_from_above(tmp_path):
    timeouts = [{"step": "q04", "data_block_kb": 8, "wal_block_kb": 8}]
    charts = charts_of(tmp_path, workloads=[QUERIES], timeouts=timeouts, **EXACT)
    ratios = charts["olap-q04-seconds"].body.maps[0][1]
    assert (tile(ratios, 8, 8).text, tile(ratios, 4, 8).text) == ("timeout", "≤ 3.2%")


def test_plans_stand_beside_times_and_the_overview_ranks_by_time_lost(exact):
    plans = exact["olap-q01-seconds"].body.maps[0][2]
    assert [one.text for one in plans.tiles[0]] == ["1", "1", "2"]
    assert tile(exact["olap-q06-seconds"].body.maps[0][2], 8, 4).text == "1, 2"
    overview = exact["olap-overview-w8"].body.maps[0][0]
    assert overview.rows == ("q01", "q05", "* q06", "q03", "q02", "q04")
    assert [(one.text, one.detail) for one in overview.tiles[0][1:]] == [
        ("2.15 s", ""),
        ("160.0%", "plan 2"),
    ]


def test_only_tpch_figures_say_that_they_are_derived_from_it(exact):
    derived = {(c.workload, "derived from TPC-H" in c.subtitle) for c in exact.values()}
    assert derived == {("olap", True), ("rw", False), ("ro", False)}


def test_a_read_only_workload_gets_no_figure_of_the_wal_it_does_not_write(exact):
    names = [name for name, chart in exact.items() if chart.workload == "ro"]
    assert names == ["ro-tps", "ro-cache_hit_ratio", "ro-latency", "ro-series"]


def test_settings_stay_side_by_side_when_a_figure_must_be_split(tmp_path):
    axes = {"wal_segment_mb": [1, 16, 512], "settings": ["fpw=on", "fpw=off"]}
    charts = charts_of(tmp_path, axes=axes, rounds=2)
    parts = [charts[f"rw-tps-seg{size}"].body.maps[0] for size in (1, 16, 512)]
    assert {tuple(one.condition for one in part) for part in parts} == {("fpw=off", "fpw=on")}
    assert len({one.legend for part in parts for one in part}) == 1


def test_only_the_baselines_build_holds_a_baseline_cell(tmp_path):
    baseline = {"data_block_kb": "8", "wal_block_kb": "8", "build": "stock"}
    chart = charts_of(tmp_path, axes={"build": ["stock", "patched"]}, baseline=baseline)["rw-tps"]
    marked = {m.condition: sum(t.baseline for t in tiles(m)) for m in chart.body.maps[1]}
    assert marked == {"build patched": 0, "build stock": 1}
    assert chart.subtitle.endswith("baseline: 8 kB data / 8 kB WAL, build stock")


def test_one_value_on_an_axis_gives_bars_with_the_tables_intervals(tmp_path):
    [panel] = charts_of(tmp_path, wal=(8,))["rw-tps"].body.panels
    assert [row.label for row in panel.rows] == [
        "4 kB pages",
        "8 kB pages (baseline)",
        "32 kB pages",
    ]
    summary = read_table(tmp_path / "tables", "summary")
    row = summary.query("metric == 'tps' and data_block_kb == '4'").iloc[0]
    amount, ratio = panel.rows[0].entries
    assert amount.bars[0].length == row["mean"]
    assert amount.marks[0].span == (*row[["mean", "min", "max"]],)
    assert ratio.marks[0].span == (*row[["ratio", "ratio_low", "ratio_high"]],)


def test_file_systems_are_averaged_only_where_all_have_the_cell(tmp_path):
    def speed_up_xfs(record):
        for value in record["measurements"]:
            if record["cell"]["storage"] == "xfs" and value["metric"] == "tps":
                value["value"] *= 4 if record["cell"]["data_block_kb"] == "4" else 1

    storages = [
        {"storage": name, "filesystem": name, "fs_block_kb": block}
        for name in ("ext4", "xfs")
        for block in (1, 4)
    ]
    missing = [{"storage": "xfs", "fs_block_kb": 1, "data_block_kb": 32}]
    options = {"wal": (8,), "effect": 0, "edit": speed_up_xfs, "missing": missing, **EXACT}
    chart = charts_of(tmp_path, storages=storages, **options)["rw-tps-by-fs-block"]
    amounts, ratios = chart.body.maps
    assert [one.condition for one in amounts] == ["storage ext4", "storage xfs", "averaged"]
    assert tile(amounts[2], 4, 1).text == f"{2.5 * 900 * 4**0.8:,.0f}"
    assert tile(ratios[2], 4, 1).text == "200%"
    assert tile(amounts[2], 32, 1).text == "not on all"
    assert "geometric mean of the percentages" in chart.caption


def test_a_line_against_clients_has_a_gap_where_a_cell_is_missing(tmp_path):
    missing = [{"clients": 8, "wal_block_kb": 4}]
    charts = charts_of(tmp_path, workloads=[INSERT], data=(8,), missing=missing, **EXACT)
    body = charts["commits-tps-by-clients"].body
    [(amounts, ratios)] = [strip.plots for strip in body.strips]
    small, stock = amounts.lines
    assert stock.xs == (1, 8, 64)
    assert stock.ys == pytest.approx([900 * n**0.8 for n in (1, 8, 64)])
    assert small.ys[1] is None
    assert ratios.lines[0].ys[2] == pytest.approx(2**0.04)


def test_a_full_grid_is_spread_so_that_no_panel_has_too_many_lines(tmp_path):
    workload = replace(INSERT, axes={"clients": [1, 8]})
    grid = {"data": ALL_DATA, "wal": ALL_WAL}
    charts = charts_of(tmp_path, workloads=[workload], rounds=1, raw=True, **grid)
    assert [len(strip.key) for strip in charts["commits-tps-by-clients"].body.strips] == [6] * 7
    assert len(charts["commits-series-c1-w8"].body.strips[0].key) == 6
    assert len(charts["commits-series-c1-d8"].body.strips[0].key) == 7


def test_a_layer_without_a_counter_is_not_shown_as_zero(tmp_path):
    def lose_device(record):
        for value in record["measurements"]:
            if value["metric"].startswith("device_"):
                value |= {"value": None, "status": "unavailable"}

    charts = charts_of(tmp_path, edit=lose_device, **EXACT)
    [panel] = charts["rw-layers"].body.panels
    shown = dict(zip((one.heading for one in panel.columns), panel.rows[0].entries, strict=True))
    assert shown["WAL generated"].text == "710 B"
    assert shown["written to the device"].text == "unavailable"
    assert shown["written to the device"].bars == ()
    assert "rw-device_write_bytes_per_tx" not in charts


def test_waits_are_means_of_the_rounds_and_add_up(tmp_path):
    body = charts_of(tmp_path, wal=(8,), edit=add_details)["rw-waits"].body
    names = [pen.label for pen in body.key]
    shares = [[bar.length for bar in row.entries[0].bars] for row in body.panels[0].rows]
    assert names == ["CPU", "IO:DataFileRead", "IO:WalSync", "LWLock:WALWrite", "other waits"]
    assert [sum(own) for own in shares] == pytest.approx([1, 1, 1])
    assert [own[1] for own in shares] == pytest.approx([0.06 * d**0.6 for d in (4, 8, 32)])
    assert shares[0][-1] == pytest.approx(0.009 / 3)  # it was seen in one round of three


def test_under_a_fixed_rate_the_size_is_drawn(tmp_path):
    paced = replace(INSERT, axes={"clients": [1], "options": ["rate=200"]})
    assert "commits-database_bytes" in charts_of(tmp_path, workloads=[paced], wal=(8,))


def test_latency_shows_each_percentile(exact):
    body = exact["rw-latency"].body
    [(plot, *numbers)] = [row.entries for row in body.panels[0].rows if row.baseline]
    assert [pen.label for pen in body.key] == ["p50", "p95", "p99", "max"]
    assert [number.text for number in numbers] == ["1.32", "2.64", "4.54", "36.7"]
    assert [f"{mark.span.value:.3g}" for mark in plot.marks] == [n.text for n in numbers]


def test_a_series_marks_warm_up_and_checkpoints_and_needs_its_raw_output(tmp_path):
    body = charts_of(tmp_path, wal=(8,), rounds=1, raw=True)["rw-series"].body
    assert (body.across.low, body.across.high, body.across.band) == (-5, 30, (-5, 0))
    assert body.strips[0].plots[0].lines[0].xs == (0.5, 15.5)
    shutil.rmtree(tmp_path / "trials")
    assert "rw-series" not in plan_figures(tmp_path)


def test_long_series_are_averaged_without_turning_gaps_into_zeros(tmp_path):
    path = tmp_path / "series.csv"
    path.write_text("second,tps,latency_ms\n-1,7,\n0,30,1\n1,10,5\n4,8,x\n5")
    tracks = tracks_of(Pen("", ""), read_seconds(path), step=2)
    assert tracks["tps"].xs == (-1, 1, 3, 5)
    assert tracks["tps"].ys == (7, 20, None, 8)
    assert tracks["latency_ms"].ys == (None, 2, None, None)


def test_a_figure_carries_the_caveats_that_touch_its_cells(exact):
    assert "Only a trial." in exact["ro-tps"].notes
    assert "no checkpoint" in exact["rw-tps"].notes
    assert "no checkpoint" not in exact["ro-tps"].notes


def test_an_axis_that_the_figures_do_not_know_gets_its_panels(tmp_path):
    options = {"axes": {"options": ["colour=red", "colour=tan"]}, "wal": (8,), "rounds": 1}
    charts = charts_of(tmp_path, raw=True, **options)
    assert [panel.title for panel in charts["rw-tps"].body.panels] == ["colour=red", "colour=tan"]
    assert {"rw-series-colour-red", "rw-series-colour-tan"} <= set(charts)


def test_a_foreign_metric_is_drawn_without_a_direction(tmp_path):
    rows = [
        f"w,{data},{wal},1,{metric},{data * wal}"
        for metric in ("tps", "joules")
        for data in (4, 8)
        for wal in (4, 8)
    ]
    path = tmp_path / "in.csv"
    path.write_text("\n".join(["workload,data_block_kb,wal_block_kb,round,metric,value", *rows]))
    amounts, ratios = plan_figures(analyze_csv(path, "theirs", tmp_path))["w-joules"].body.maps[0]
    assert "neither way is better" in amounts.heading
    assert tile(ratios, 4, 4).text == "25.0%"


def test_a_table_without_a_usual_metric_has_all_of_its_own_drawn(tmp_path):
    metrics = ("latency_mean_ms", "table_bytes")
    rows = [f"w,{data},8,1,{metric},{100 * data}" for metric in metrics for data in (4, 8)]
    path = tmp_path / "in.csv"
    path.write_text("\n".join(["workload,data_block_kb,wal_block_kb,round,metric,value", *rows]))
    assert set(plan_figures(analyze_csv(path, "theirs", tmp_path))) == {f"w-{m}" for m in metrics}


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published results are not beside us")
def test_the_published_load_grid_and_q7_plans_are_reproduced(tmp_path):
    charts = plan_figures(import_folder(REFERENCE / "tpch-xeon", "xeon", tmp_path))
    load = charts["tpch-load-seconds"].body.maps[0][1]
    assert (load.condition, tile(load, 8, 8).text) == ("16 MB WAL segments", "5,751 s")
    plans = charts["tpch-q07-seconds"].body.maps[1][2]
    assert {"".join(one.text for one in row) for row in plans.tiles} == {"221113"}


def test_a_cross_against_clients_is_its_row_and_its_column(tmp_path):
    off_cross = [
        {"data_block_kb": d, "wal_block_kb": w}
        for d in ALL_DATA
        for w in ALL_WAL
        if 8 not in (d, w)
    ]
    grid = {"data": ALL_DATA, "wal": ALL_WAL, "missing": off_cross, "cells": []}
    charts = charts_of(tmp_path, workloads=[INSERT], rounds=1, **grid)
    strips = charts["commits-tps-by-clients"].body.strips
    assert {s.title: len(s.key) for s in strips} == {"8 kB WAL pages": 6, "8 kB pages": 7}
