from pathlib import Path

import pandas as pd
import pytest

from pagesweep.analysis.pipeline import check_results
from pagesweep.core.context import StudyContext
from pagesweep.errors import PagesweepError
from pagesweep.importers.external import import_folder
from pagesweep.tables.files import read_table

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
SIZES = ["data_block_kb", "wal_block_kb"]
RUNS = (
    "3000;3100;8;8;16;10;rw;200.5;100.0;4010000\n"
    "1000;1100;8;8;16;10;rw;100.0;100.0;1000000\n"
    "4000;4099;4;8;16;10;rw;900.0;99.2;1000\n"
    "5000;5100;4;8;16;10;rw;401.0;99.6;1000\n"
)


def published(name, results):
    if not (REFERENCE / "pg-block-bench" / name).is_dir():
        pytest.skip("the published results are not in ../shared/reference")
    return import_folder(REFERENCE / "pg-block-bench" / name, name, results) / "tables"


def talk(grid):
    frame = pd.read_csv(REFERENCE / "talk-grids.csv", dtype=dict.fromkeys(SIZES, str))
    return frame[frame["grid"] == grid].set_index(SIZES)["value"].to_dict()


def imported(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return import_folder(folder, "s", folder / "results") / "tables"


@pytest.fixture(scope="module")
def tpch(tmp_path_factory):
    return published("tpch-xeon", tmp_path_factory.mktemp("results"))


@pytest.mark.parametrize(
    ("grid", "steps"),
    [("load_seconds", "load"), ("queries_seconds", r"q\d\d"), ("q07_seconds", "q07")],
)
def test_the_talks_grids_come_out_to_the_second(tpch, grid, steps):
    summary = read_table(tpch, "summary").query("metric == 'seconds' and wal_segment_mb == '16'")
    ours = summary[summary["step"].str.fullmatch(steps)].groupby(SIZES)["min"].sum()
    assert ours.round().to_dict() == talk(grid)


def test_q7_has_the_talks_three_plans_in_the_same_cells(tpch):
    plans = read_table(tpch, "plans").query("step == 'q07' and wal_segment_mb == '16'")
    theirs = talk("q07_plan")
    matched = {(p.plan_id, theirs[p.data_block_kb, p.wal_block_kb]) for p in plans.itertuples()}
    assert sorted(ours for ours, _ in matched) == [1, 2, 3]
    assert len({number for _, number in matched}) == 3


def test_six_queries_change_plan_for_both_reasons(tpch):
    changes = read_table(tpch, "plan_changes").query("wal_segment_mb == '16' and cause == 'both'")
    assert list(changes["step"]) == ["q06", "q08", "q09", "q10", "q14", "q18"]
    check_results(tpch)


def test_the_three_short_runs_are_aborted_and_the_maxima_are_the_talks(tmp_path):
    tables = published("pgbench-xeon", tmp_path)
    short = read_table(tables, "measurements").query("metric == 'tps' and status != 'ok'")
    assert short[[*SIZES, "round", "status"]].values.tolist() == [
        *[["1", "4", 2, "aborted"], ["1", "4", 3, "aborted"], ["1", "8", 3, "aborted"]]
    ]
    summary = read_table(tables, "summary").query("metric == 'tps' and workload == 'simple-update'")
    best = summary.set_index(SIZES)["max"].round().to_dict()
    assert len(best) == 5
    assert best.items() <= talk("tps_scale7500_rw").items()


@pytest.mark.parametrize(
    "text", [RUNS, RUNS.replace(".", ","), RUNS.replace(";", ","), f"\ufeffMy runs\n\n{RUNS};;;\n"]
)
def test_runs_are_numbered_by_their_start_and_short_ones_have_no_value(tmp_path, text):
    values = read_table(imported(tmp_path, results=text), "measurements").fillna(-1)
    assert values.query("metric == 'tps'")[["round", "value", "status"]].values.tolist() == [
        *[[1, -1, "aborted"], [2, 401, "ok"], [1, 100, "ok"], [2, 200.5, "ok"]]
    ]
    assert list(values.query("metric == 'wal_bytes_per_tx'")["value"])[2:] == [100, 200]


def test_an_import_says_that_it_was_not_interleaved(tmp_path):
    tables = imported(tmp_path, results=RUNS)
    context = StudyContext.read(tables)
    assert (context.origin, context.rounds, len(context.cells)) == ("import", 2, 2)
    assert "not interleaved" in context.notes[0]
    assert list(read_table(tables, "warnings")["code"]) == ["not_interleaved"] * 2


def test_data_segment_sizes_are_not_pooled(tmp_path):
    summary = read_table(imported(tmp_path, size="8;8;1;16;5;6;7\n8;8;4;16;8;9;10\n"), "summary")
    found = summary.query("metric == 'table_bytes'")[["options", "mean"]].values.tolist()
    assert found == [["data_segment_gb=1", 5], ["data_segment_gb=4", 8]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no results"),
        ({"results": RUNS + "6000;6100;4"}, r"results\.csv, line 5: expected 10 fields"),
        ({"results": RUNS + RUNS}, "the same run as line"),
        ({"results": RUNS.replace("rw", "wr")}, "line 1: mode is 'wr'"),
        ({"load": "8;8;1;16;vacuum;1;2;3\n"}, "line 1: step is 'vacuum'"),
        ({"queries": "8;8;1;16;1;1;0;fast;p;r\n"}, "line 1: duration is 'fast'"),
    ],
)
def test_a_bad_line_is_named(tmp_path, files, message):
    with pytest.raises(PagesweepError, match=message):
        imported(tmp_path, **files)
