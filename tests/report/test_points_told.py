"""The answer where variables are axes, and after a search."""

import json

import pytest

from pagesweep.report.results import Results
from pagesweep.report.summary import write_summary
from pagesweep.report.wording.headline import headline
from synthetic import RW, Workload, make_study

SMALL = {"data": (4, 8), "wal": (8,), "effect": 0, "noise": 0.001, "raw": False, "rounds": 4}


def told(folder, speeds, **context):
    def edit(record):
        for one in record["measurements"]:
            if (record["cell"]["data_block_kb"], one["metric"]) == ("4", "tps"):
                speed = speeds[int(record["cell"]["options"][2:])]
                one["value"] *= speed[record["round"] - 1] if isinstance(speed, list) else speed

    points = Workload("w", "pgbench", {"clients": [4], "options": [f"n={n}" for n in speeds]})
    make_study(folder, workloads=[points], edit=edit, **SMALL, **context)
    mail = write_summary(folder).read_text()
    return mail, json.loads((folder / "answer.json").read_text())


def test_the_worst_and_the_best_point_are_named_and_a_verdict_goes_before_a_lucky_ratio(tmp_path):
    _, answer = told(tmp_path, {1: 1, 2: 0.5, 3: 1.1, 4: 2, 5: [0.02, 3, 0.2, 2]})
    worst, best = answer["worst"], answer["best"]
    assert (worst["options"], worst["data_block_kb"], worst["verdict"]) == ("n=2", "4", "worse")
    assert worst["ratio_low"] < worst["ratio"] == pytest.approx(0.5, abs=0.01)
    assert (best["options"], best["verdict"]) == ("n=4", "better")
    assert "The worst point is w (n=2). The best point is w (n=4)." in answer["sentence"]


def test_without_variables_there_is_neither(tmp_path):
    write_summary(make_study(tmp_path, workloads=[RW], **SMALL).folder)
    answer = json.loads((tmp_path / "answer.json").read_text())
    assert (answer["worst"], answer["best"]) == (None, None)


def test_many_points_are_one_table_of_the_extremes(tmp_path):
    mail, _ = told(tmp_path, {n: 0.6 + n / 50 for n in range(1, 41)})
    rows = [line.split()[0] for line in mail.splitlines() if line.startswith("n=")]
    assert rows == [f"n={n}" for n in (*range(1, 9), *range(37, 41))]
    assert "the worst and the best of 40 rows" in mail


def test_a_search_claims_nothing_of_the_points_that_it_has_not_measured(tmp_path):
    searches = {"w": {"points": 2000, "seen": 1500, "missable": 0.12}}
    _, answer = told(tmp_path, {1: 1.2, 2: 1}, searches=searches)
    assert headline(Results(tmp_path)).text.endswith("over 2% worse (at 2 of 2,000 points).")
    for words in ("screened 1,500 of the 2,000", "up to 12% longer", "known of the 500"):
        assert words in answer["sentence"]
