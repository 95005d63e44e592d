"""`rounds: auto`, from records to standings, scorecard and a second analysis."""

from dataclasses import replace

import pytest

from pagesweep.analysis.pipeline import write_tables
from pagesweep.analysis.stopping import Standing, standings
from pagesweep.core.columns import CellColumns
from pagesweep.core.record import read_record
from pagesweep.errors import PagesweepError
from pagesweep.importers.external import analyze_csv
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import ScoreRow, SummaryRow
from synthetic import RW, Workload, make_study, until_settled

QUERY = Workload("q", "tpch", {"scale": [1]}, ("q02",))
MAIN = {"rw": [["", "tps"]], "q": [["queries", "seconds"]]}


def auto(folder, workloads=(RW,), **options):
    usual = {"rounds": 8, "sequential": True, "main": MAIN, "raw": False, "tables": False}
    return make_study(folder, workloads=workloads, **(usual | options))


def trials(study):
    records = {path: read_record(path) for path in study.records}
    return {(CellColumns.of(r["cell"]), r["round"]): path for path, r in records.items()}


def only(study, paths):
    return {path: study.records[path] for path in paths}


def standing(study, paths):
    return standings(study.context, only(study, paths))


def by_size(study, records):
    return {"/".join(cell[-2:]): now for cell, now in standing(study, records).items()}


def card(study, records):
    write_tables(study.context, only(study, records), study.tables)
    return {"/".join(row.cell[-2:]): row for row in read_rows(study.tables, ScoreRow)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return auto(tmp_path_factory.mktemp("auto"), noise=0.03)


@pytest.fixture(scope="module")
def done(study):
    return until_settled(study)


def test_clear_cells_stop_early_and_the_baseline_runs_as_long_as_any_rival(study, done):
    found = by_size(study, done)
    assert found["32/8"].settled and found["32/8"].rounds <= 4
    assert not found["8/4"].settled and found["8/4"].rounds == 8 and found["8/4"].rounds_needed > 0
    assert found["8/8"] == found["8/4"]


def test_a_settled_cell_keeps_the_interval_of_its_look(study, done):
    last = by_size(study, done)["32/8"].rounds
    then = card(study, [path for path in done if read_record(path)["round"] <= last])["32/8"]
    assert (then.verdict, then.settled, then.pairs) == ("worse", "yes", last)
    assert card(study, done)["32/8"] == then


def test_stray_later_rounds_change_no_interval(study, done):
    assert len(done) < len(study.records)
    assert card(study, study.records) == card(study, done)


def test_no_interruption_settles_a_cell_otherwise(study, done):
    final = standing(study, done)
    for count in range(len(done)):
        for cell, now in standing(study, done[:count]).items():
            assert not now.settled or now == final[cell]


@pytest.mark.parametrize("laggard", ["4", "8"])
def test_a_look_waits_for_its_whole_round_but_not_for_a_cell_that_failed(tmp_path, laggard):
    study = auto(tmp_path, wal=[8], rounds=2, noise=0.001)
    assert by_size(study, study.records)["32/8"] == Standing(2, True, 0)
    records = [p for (c, n), p in trials(study).items() if (c.data_block_kb, n) != (laggard, 2)]
    assert not by_size(study, records)["32/8"].settled
    if laggard == "4":
        failed = [study.context.cells[0] | {"cause": "it crashed"}]
        found = by_size(replace(study, context=replace(study.context, failed=failed)), records)
        assert found["32/8"].settled and found["8/8"].settled and not found["4/8"].settled


def test_one_grids_records_are_judged_as_part_of_the_whole_study(tmp_path):
    study = auto(tmp_path, [RW, QUERY], noise=0.02, rounds=4)
    own = [path for (cell, _), path in trials(study).items() if cell.workload == "rw"]
    alone, together = standing(study, own), standing(study, study.records)
    assert all(alone[cell] == together[cell] for cell in alone if cell.workload == "rw")
    assert {alone[cell] for cell in alone if cell.workload == "q"} == {Standing(0, False, 2)}


@pytest.mark.parametrize(
    ("fault", "rounds", "status", "verdict"),
    [
        ({"unsupported": [{"data_block_kb": 4}]}, 1, "unsupported", ""),
        ({"unsupported": [{"data_block_kb": 8}]}, 2, "no_baseline", ""),
        ({"timeouts": [{"data_block_kb": 4}]}, 3, "timeout", "worse"),
        ({"timeouts": [{"data_block_kb": 8}]}, 3, "baseline_timeout", "better"),
        ({"timeouts": [{}]}, 2, "both_timeout", "inconclusive"),
    ],
)
def test_what_more_rounds_cannot_change_is_settled(tmp_path, fault, rounds, status, verdict):
    study = auto(tmp_path, [QUERY], data=[4, 8], wal=[8], **fault)
    found = by_size(study, records := until_settled(study))
    assert found["4/8"] == Standing(rounds, True, 0) and found["8/8"].settled
    row = card(study, records)["4/8"]
    assert (row.status, row.verdict, row.settled) == (status, verdict, "yes")


def test_a_baseline_with_no_rival_gets_two_rounds(tmp_path):
    study = auto(tmp_path, data=[8], wal=[8])
    assert by_size(study, until_settled(study)) == {"8/8": Standing(2, True, 0)}


def test_a_second_analysis_gives_the_same_intervals_though_a_cell_never_ran(tmp_path):
    study = auto(tmp_path, noise=0.02, missing=[{"data_block_kb": 4, "wal_block_kb": 4}])
    assert card(study, until_settled(study))["4/4"].status == "missing"
    again = analyze_csv(study.tables / "measurements.csv", "again", tmp_path) / "tables"
    for kind in (ScoreRow, SummaryRow):
        assert_same(read_rows(again, kind), read_rows(study.tables, kind))


def test_max_rounds_gives_a_bare_table_the_intervals_of_the_study(study, done, tmp_path):
    expected = card(study, done).values()
    path = tmp_path / "bare.csv"
    path.write_bytes((study.tables / "measurements.csv").read_bytes())
    looked = analyze_csv(path, "looked", tmp_path, max_rounds=8) / "tables"
    assert_same(read_rows(looked, ScoreRow), expected)
    fixed = analyze_csv(path, "fixed", tmp_path) / "tables"
    assert {row.settled for row in read_rows(fixed, SummaryRow)} == {""}
    for most, message in ((7, "--max-rounds 8 or more"), (1, "not between 2 and")):
        with pytest.raises(PagesweepError, match=message):
            analyze_csv(path, "refused", tmp_path, max_rounds=most)


def assert_same(rows, expected):
    for row, other in zip(rows, expected, strict=True):
        assert row == tuple(pytest.approx(x, abs=1e-6) if type(x) is float else x for x in other)


@pytest.mark.parametrize("sequential", [True, False])
def test_the_scorecard_is_wider_than_a_grids_own_interval(tmp_path, sequential):
    study = auto(tmp_path, [RW, QUERY], rounds=4, sequential=sequential, tables=True)
    summary = {row[:2]: row for row in read_rows(study.tables, SummaryRow)}
    rows = read_rows(study.tables, ScoreRow)
    assert len(rows) == 10
    for row in rows:
        own = summary[row[:2]]
        assert row.ratio_low < own.ratio_low < row.ratio == own.ratio < own.ratio_high
        assert (row.settled, row.pairs) == (own.settled, own.pairs)


def test_the_rounds_that_an_open_result_asks_for_about_decide_it(tmp_path):
    def after(rounds):
        def exact(record):
            gain = 1.03 + 0.03 * (-1) ** record["round"]
            record["measurements"][0]["value"] = (
                gain if "4" in record["cell"]["data_block_kb"] else 1
            )

        options = {"data": [4, 8], "wal": [8], "sequential": False, "edit": exact}
        study = auto(tmp_path / str(rounds), rounds=rounds, **options)
        return card(study, study.records)["4/8"]

    first = after(4)
    assert first.verdict == "inconclusive" and first.rounds_needed == 4
    assert after(8).verdict == "better"
