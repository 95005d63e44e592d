"""Statements and exact sizes in the answer and the mail."""

import json
from pathlib import Path

from counted import shop_study
from explained import add_details
from pagesweep.importers.external import analyze_csv
from pagesweep.run import publish
from synthetic import RW, make_study


def told(folder):
    publish.report(folder)
    opening = (folder / "summary.txt").read_text().partition("\nMachine:")[0]
    return json.loads((folder / "answer.json").read_text()), opening


def test_a_rare_statement_that_takes_twice_as_long_turns_a_gain_into_a_trade(tmp_path, golden):
    answer, mail = told(shop_study(tmp_path / "slow", rare=2, heavy=0.88).folder)
    assert answer["answer"] == "trade"
    golden("statements", mail)
    assert "MARKER" not in (tmp_path / "slow/report.html").read_text()
    assert told(shop_study(tmp_path / "even", heavy=0.88).folder)[0]["answer"] == "switch"


def test_a_gain_that_lies_between_the_statements_names_none(tmp_path):
    answer, mail = told(shop_study(tmp_path).folder)
    assert answer["gains"]
    assert "`" not in mail


def test_a_sign_of_a_slow_statement_keeps_a_gain_open(tmp_path):
    answer, _ = told(shop_study(tmp_path, rare=1.55, rounds=2, noise=0.0001, scatter=0.35).folder)
    assert answer["answer"] == "undecided"
    assert "FROM orders" in answer["open"][0]


def test_a_second_analysis_keeps_the_statements(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = shop_study(Path("results/first"), rare=2)
    again = analyze_csv(first.tables / "measurements.csv", "again", Path("results"))
    assert told(again)[0]["losses"] == told(first.folder)[0]["losses"] != []


def test_sizes_are_told_after_one_round_unless_the_run_has_made_them(tmp_path):
    def with_history(record):
        add_details(record)
        size = 10**8 * int(record["cell"]["data_block_kb"])
        grown = {"relation": "history", "part": "heap", "bytes_before": size}
        record["details"]["relations"].append(grown | {"bytes_after": 2 * size})

    made = make_study(tmp_path, workloads=[RW], rounds=1, edit=with_history)
    mail = " ".join(told(made.folder)[1].split())
    assert "a change in the heap of docs (95.4 MB to 19.1 MB) and the TOAST of docs" in mail
    assert "history" not in mail


def test_time_at_commit_is_told_as_waiting_and_not_as_a_statement(tmp_path, monkeypatch):
    monkeypatch.setattr("counted.HEAVY", "COMMIT")
    mail = " ".join(told(shop_study(tmp_path, heavy=0.88).folder)[1].split())
    assert "waiting at commit" in mail
    assert "`COMMIT`" not in mail
