"""`init`, `check` and `status` as they are typed, and the estimates behind them."""

import shutil
import sys

import pytest
import yaml

from pagesweep import cli
from pagesweep.schedule.costs import shares
from project import COMMITS, study


@pytest.fixture
def pagesweep(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and gives all that it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGESWEEP_CACHE", str(tmp_path / "cache"))

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["pagesweep", *words])
        with pytest.raises(SystemExit) as end:
            cli.main()
        assert bool(end.value.code) == fails, end.value.code
        return capsys.readouterr().out + str(end.value.code)

    return run


def test_a_sized_study_passes_check_and_takes_other_keys(pagesweep):
    assert "variants to build" in pagesweep("init", "--budget", "45m")
    said = pagesweep("check")
    assert (
        "at most 45 minutes (when the budget ends)" in said or "no further cell is decided" in said
    )
    assert "this machine can run it" in said
    said = pagesweep("check", "study.yaml", "--config", "max_rounds=3", "budget=9h")
    assert "at most 3 rounds" in said
    assert "(if no further cell is decided)" in said
    assert "0 of" in pagesweep("status", "--config", "budget=9h")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--budget", "soon"], "not a time"),
        (["--budget", "0"], "out of range"),
        (["--budget", "8"], "would fit"),
        (["wal-writes", "--budget", "1h", "--quick"], "Keep one"),
        (["wal-write", "--budget", "1h"], "Did you mean wal-writes"),
    ],
)
def test_a_refused_init_writes_nothing(pagesweep, tmp_path, words, cause):
    assert cause in pagesweep("init", *words, fails=True)
    assert not (tmp_path / "study.yaml").exists()


def test_check_tells_every_problem_and_warning_at_once(pagesweep, tmp_path):
    (tmp_path / "postgresql.conf").write_text("port = 5433\nshared_buffers = 7TB\n")
    keys = {"storage": {"path": "missing"}, "settings_file": "postgresql.conf"}
    content = study(COMMITS, rounds="auto", budget="5s", **keys)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(content))
    said = pagesweep("check", fails=True)
    for part in (
        "3 problems",
        "5s is too small",
        "missing is not a folder",
        "Lower shared_buffers",
    ):
        assert part in said
    assert "without optimisation" in said
    assert "port" in said.partition("Set aside:")[2]


def test_status_counts_what_is_settled_and_spent(pagesweep, released_study):
    assert "10 of 10 trials done" in pagesweep("status")
    shutil.rmtree(next((released_study / "results/s/trials/copy").iterdir()))
    said = pagesweep("status", "--config", "rounds=auto", "budget=1h")
    assert "9 trials done, 0 failed, 11 certain to come. 0 of 5 cells are decided" in said
    assert "of 60 minutes." in said
    assert "Time left: at least" in said


def test_a_sitting_takes_its_time_once():
    turns = [
        {"sitting": "a", "alternate": True, "started": n, "finished": 12 - n} for n in range(3)
    ]
    single = {"sitting": "b", "alternate": False, "started": 20, "finished": 25}
    assert shares([*turns, single]) == [4, 4, 4, 5]
