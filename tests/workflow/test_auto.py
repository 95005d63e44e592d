"""Real studies under `rounds: auto`, and the console."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest

from project import COMMITS, jobs, study, until
from zfs_pool import private_mounts

QUICK = COMMITS | {"warmup": 0, "start": "cold"}
READS = QUICK | {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1}
DATA = {"data_block": [4, 8]}
TWO = {"data_block": 8, "wal_block": [4, 8]}


def spent(project):
    return json.loads((project.results / "spent.json").read_text())["seconds"]


def test_a_dry_run_says_what_is_certain_and_a_small_budget_is_refused_at_once(project):
    output = project.write(study(QUICK, grid=TWO, rounds="auto")).console("--dry-run")
    assert "4 trials are certain. Up to 16 more may follow" in output
    assert [jobs(output)[rule] for rule in ("measure_batch", "choose_sittings")] == [2, 1]
    output = project.console("--config", "budget=5s", fails=True)
    assert output.count("budget: 5s is too small") == 1
    assert not (project.results / ".stamps").exists()


@pytest.mark.real
def test_a_study_in_turns_survives_a_kill_and_keeps_the_time_that_it_spent(project):
    keys = {"grid": DATA, "rounds": "auto", "max_rounds": 3, "margin": "0.01%"}
    run = project.write(study(READS | {"alternate": True}, **keys)).start("run", "oltp")
    until(lambda: "round 2" in run.output() and project.processes())
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    until(lambda: not project.processes(), seconds=120)
    finished, before = project.attempts(), spent(project)
    assert before > max(one["finished"] - one["started"] for one in project.records())
    output = project.console("tables")
    assert "damaged" not in output
    assert finished.items() <= project.attempts().items()
    assert len(project.attempts()) == len(project.records()) == len(project.table("trials")) == 6
    assert len({record["sitting"] for record in project.records()}) == 3
    assert spent(project) > before


@pytest.mark.real
def test_sigterm_lets_the_running_sitting_finish_and_begins_no_other(project):
    run = project.write(study(QUICK, grid=TWO, rounds="auto")).start("run", "oltp")
    until(lambda: "Trial 1 " in run.output() and project.processes())
    run.terminate()
    run.wait()
    assert (len(project.records()), project.processes()) == (2, [])


@pytest.mark.real
@pytest.mark.campaign  # it rests on the clock, so it needs an idle machine
def test_a_budget_is_used_and_kept_and_then_nothing_is_to_do(project):
    content = study(QUICK, grid=TWO, rounds="auto", max_rounds=99, margin="0.01%")
    project.write(content | {"study": "other"}).console("datasets")
    began = time.monotonic()
    output = project.write(content | {"budget": "55s"}).console("report")
    took = time.monotonic() - began
    assert 0.5 * 55 < 0.9 * took < spent(project) < took < 1.1 * 55
    assert len(re.findall("^Trial ", output, re.M)) == len(project.records()) >= 4
    assert "rule measure_batch" not in output
    assert "rule measure_batch" in (project.results / "logs/snakemake.log").read_text()
    assert output.endswith("Report: results/s/report.html\n")
    assert "Nothing to be done" in project.console("report")
    assert "measure_batch" in jobs(project.run("-n", "--config", "budget=5m"))


@pytest.mark.real
@pytest.mark.parametrize("rounds", [pytest.param(3, marks=pytest.mark.campaign), "auto"])
def test_a_cell_that_fails_twice_alike_leaves_a_hole_in_the_report(project, rounds):
    (project.folder / "q.sql").write_text("SELECT 1 / (current_setting('block_size')::int - 4096)")
    project.env = {"HOME": "/proc"}  # nobody can write there
    mine = {"name": "w", "kind": "sql", "queries": "q.sql", "runs": 1}
    content = study(mine, grid={"data_block": [4, 8]}, rounds=rounds)
    output = project.write(content).console("report", fails=True)
    assert len(list(project.results.glob("trials/w/d4-*/*.attempts/failed-*"))) == 2
    assert output.partition("2 failed:")[2].count("division by zero") == 1
    assert (project.folder / output.rpartition("Log: ")[2].split()[0]).exists()
    assert "division_by_zero" in (project.results / "summary.txt").read_text()
    assert {row["data_block_kb"] for row in project.table("trials")} == {"8"}


@pytest.mark.real
@pytest.mark.privileged
@pytest.mark.campaign
def test_a_full_results_disk_ends_the_run_and_the_next_one_finishes(project):
    (results := project.folder / "results").mkdir()
    project.env = {"PAGESWEEP_SCRATCH": str(project.folder)}
    keys = {"grid": DATA, "rounds": "auto", "max_rounds": 3, "margin": "0.01%"}
    with private_mounts():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "none", results], check=True)
        run = project.write(study(READS | {"alternate": True}, **keys)).start("run", "oltp")
        until(lambda: "round 3" in run.output())
        with contextlib.suppress(OSError), (results / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(2**12)):
                pass
        assert run.wait() != 0
        assert run.output().count("variants in turns") == 3
        assert "No space left" in run.output()
        (results / "filler").unlink()
        assert project.console("oltp").count("variants in turns") == 1
        assert len(project.records()) == 6


@pytest.mark.real
def test_a_mistake_is_found_on_the_first_build_before_any_other_or_any_load(project):
    (project.folder / "q.sql").write_text("TABLE misspelt")
    mine = {"name": "w", "kind": "sql", "queries": "q.sql"}
    output = project.write(study(mine, grid={"data_block": [4, 8, 32]})).console(fails=True)
    assert output.count('"misspelt" does not exist') == 1
    assert [path.stem[-5:] for path in project.results.glob(".stamps/build/*")] == ["d8-w8"]
    assert not list(project.results.glob(".stamps/dataset/*"))
