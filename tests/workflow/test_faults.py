"""Signals, kills, a full disk and other runs: nothing finished is lost, and nothing lives on."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from pagesweep import cache
from pagesweep.host.memory import available_memory
from project import COMMITS, POSTGRES, POSTGRES_15, Project, study, until
from zfs_pool import private_mounts

pytestmark = pytest.mark.real

TWO = study(COMMITS, rounds=2)


def descendant(run, word):
    for process in psutil.Process(run.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if any(word in part for part in process.cmdline()[:3]):
                return process
    return None


def signal_all(run, number):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(run.pid, number)
    time.sleep(0.05)


FAULTS = {
    "ctrl-c": lambda run: os.killpg(run.pid, signal.SIGINT),
    "ctrl-c twice": lambda run: [signal_all(run, signal.SIGINT), signal_all(run, signal.SIGINT)],
    "closed terminal": lambda run: os.killpg(run.pid, signal.SIGHUP),
    "sigterm": lambda run: run.terminate(),
    "snakemake killed": lambda run: descendant(run, "snakemake").kill(),
    "job killed": lambda run: descendant(run, "job.py").kill(),
    "server killed": lambda run: descendant(run, "bin/postgres").kill(),
    "all killed": lambda run: os.killpg(run.pid, signal.SIGKILL),
}
IN_CI = ("ctrl-c twice", "snakemake killed", "job killed", "server killed")


def cases(faults, quick=()):
    return [pytest.param(f, marks=() if f in quick else pytest.mark.campaign) for f in faults]


def strike(project, run, fault):
    """Returns once all that the run had started has ended."""
    started = psutil.Process(run.pid).children(recursive=True)
    FAULTS[fault](run)
    assert run.wait() != 0
    assert "Traceback" not in run.output()
    until(lambda: not any(map(_lives, started)) and not project.processes(), seconds=120)


def survives(project, run, fault):
    """After the fault, the same command finishes the study. Returns what was finished before."""
    before = project.attempts()
    strike(project, run, fault)
    finished = project.attempts()
    assert before.items() <= finished.items()
    project.run("oltp")
    assert finished.items() <= project.attempts().items()
    assert len(project.attempts()) == len(project.records())
    assert not list((project.folder / "results").glob("pagesweep-*"))
    return finished


def _lives(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("fault", cases(FAULTS, IN_CI))
def test_a_fault_in_a_trial_costs_only_that_trial(project, fault):
    run = project.write(TWO).start("run", "oltp")
    until(lambda: project.attempts() and project.record_paths() and descendant(run, "bin/pgbench"))
    # SIGTERM lets the running trial finish, and there is none after it.
    if fault == "sigterm":
        FAULTS[fault](run)
        run.wait()
        assert (len(project.attempts()), project.processes()) == (2, [])
        return
    assert len(survives(project, run, fault)) == 1
    assert len(project.records()) == 2
    assert list(project.results.glob("trials/*/*/round-2.attempts/failed-*/server.log"))


def test_a_paused_trial_is_measured_again_and_its_pause_is_not_spent(project):
    def spent():
        return json.loads((project.results / "spent.json").read_text())["seconds"]

    def stands_still():
        before = spent()
        time.sleep(2.5)
        return spent() < before + 0.5

    run = project.write(study(COMMITS | {"duration": 2})).start("run", "oltp")
    until(lambda: descendant(run, "bin/pgbench"))
    job = descendant(run, "job.py")
    # Ctrl-Z. With no terminal, it stops only what handles it.
    for process in (psutil.Process(run.pid), job.parent()):
        process.suspend()
    job.send_signal(signal.SIGTSTP)
    until(lambda: not project.processes())
    until(stands_still, 60)  # once it has cleaned up, which is spent
    signal_all(run, signal.SIGCONT)
    until(lambda: descendant(run, "bin/pgbench"))
    job.suspend()  # which cannot be handled
    until(lambda: job.status() == psutil.STATUS_STOPPED)
    resumed = time.time()
    job.resume()
    assert run.wait() == 0
    assert run.output().count("was paused") == 2
    assert len(project.attempts()) == 1
    assert project.records()[0]["started"] > resumed


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_a_fault_in_a_load_leaves_no_partial_dataset(project, fault):
    (project.folder / "setup.sql").write_text(
        f"-- {project.folder}\nCREATE TABLE t (); SELECT pg_sleep(2); CREATE TABLE last ();"
    )
    (project.folder / "t.sql").write_text("TABLE last;")
    mine = COMMITS | {"kind": "sql", "setup": "setup.sql", "transactions": "t.sql", "warmup": 0}
    run = project.write(study(mine)).start("run", "oltp")
    until(lambda: descendant(run, "bin/psql"))
    survives(project, run, fault)
    assert len(project.records()) == 1


@pytest.mark.campaign
def test_faults_in_a_build_leave_no_partial_build(project):
    project.write(study(postgres=POSTGRES_15, grid={"data_block": 1, "wal_block": 1})).run("builds")
    (expected,) = project.table("builds")
    for entry in cache.entries(cache.root(), "builds"):
        if (entry.facts() or {}).get("sha256") == expected["sha256"]:
            entry.remove()
    # The first strikes the shared tree, and the others the clean build that takes its place.
    for fault in ("job killed", "ctrl-c", "closed terminal", "snakemake killed", "all killed"):
        run = project.start("run", "builds", "oltp")
        until(lambda run=run: descendant(run, "--silent"))
        strike(project, run, fault)
    run = project.start("run", "builds", "oltp")
    until(lambda: descendant(run, "--silent"))
    survives(project, run, "sigterm")
    assert project.records()[0]["build"]["sha256"] == expected["sha256"]


@pytest.mark.alone
def test_held_memory_is_free_again_after_ctrl_c_and_its_loss_fails_the_trial(project):
    limited = COMMITS | {"duration": 2, "memory": available_memory() - 2**30}
    run = project.write(study(limited)).start("run", "oltp")
    until(lambda: descendant(run, "bin/pgbench"))
    holder = descendant(run, "-I")
    assert holder.memory_info().rss > 2**26
    assert Path(f"/proc/{holder.pid}/oom_score_adj").read_text() == "1000\n"
    FAULTS["ctrl-c"](run)
    run.wait()
    until(lambda: not holder.is_running())
    run = project.start("run", "oltp")
    until(lambda: descendant(run, "bin/pgbench"))
    descendant(run, "-I").kill()
    assert run.wait() != 0
    assert "the limit did not last" in run.output()
    assert project.records() == []


def test_a_failing_cell_stops_no_other_and_is_named_with_its_cause_and_log(project):
    # It passes its rehearsal, which runs without fsync.
    (project.folder / "t.sql").write_text("SELECT 1 / (current_setting('fsync') = 'off')::int;")
    broken = COMMITS | {"name": "broken", "kind": "sql", "transactions": "t.sql", "warmup": 0}
    output = project.write(study(broken, COMMITS)).run(fails=True)
    closing = output.partition("1 failed:")[2]
    assert "division by zero" in closing
    assert (project.folder / closing.partition("Log: ")[2].split()[0]).exists()
    assert [record["cell"]["workload"] for record in project.records()] == ["commits"]
    assert "1 of 2 trials done, 1 failed, 0 to do" in project.pagesweep("status")
    project.pagesweep("preview")
    preview = project.results / "preview"
    assert {row["workload"] for row in project.table("summary", preview)} == {"commits"}
    assert "broken" in (preview / "report.html").read_text()


@pytest.mark.privileged
def test_a_full_disk_fails_the_trial_and_the_next_run_finishes(project):
    (disk := project.folder / "disk").mkdir()
    with private_mounts():
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "none", disk], check=True)
        bulk = {"name": "w", "kind": "pgbench", "scale": 1, "warmup": 0, "duration": 2}
        run = project.write(study(bulk, rounds=2, storage={"path": "disk"})).start("run", "oltp")
        until(lambda: project.record_paths())
        with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(2**22)):
                pass
        assert run.wait() != 0
        assert "No space left" in run.output()
        assert [path.name for path in disk.iterdir()] == ["filler"]
        (disk / "filler").unlink()
        project.run("oltp")
    assert len(project.attempts()) == len(project.records()) == 2
    assert "tmpfs" in [warning["code"] for warning in project.records()[0]["warnings"]]


def test_two_runs_never_measure_at_once(project, open_folder):
    other = Project(open_folder()).write(study())
    first = project.write(study(COMMITS | {"duration": 2})).start("run", "oltp")

    def at_work():
        found = descendant(first, "bin/pgbench")
        return found and any("/log." in f.path and f.position for f in found.open_files()) and found

    (
        pgbench := until(at_work, 180)
    ).suspend()  # its trial lasts until the others have been seen to wait
    elsewhere, here = other.start("run", "oltp"), project.start("run", "oltp")
    assert "Clean when it has ended" in project.pagesweep("clean", fails=True)
    bare = project.snakemake("oltp", "-c1", "--configfile", "study.yaml", fails=True)
    assert "cannot be locked" in bare
    until(lambda: "Waiting for other pagesweep work" in elsewhere.output())
    until(lambda: "Waiting for the other run" in here.output())
    pgbench.resume()
    assert (first.wait(), elsewhere.wait(), here.wait()) == (0, 0, 0)
    assert len(project.attempts()) == 1
    assert project.records()[0]["finished"] < min(one["started"] for one in other.records())


def test_clean_frees_the_cache_and_keeps_every_record(project):
    project.write(study()).run("oltp")
    before = project.attempts()
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    olap = {"name": "h", "kind": "tpch", "scale": 0.01}
    project.write(study(olap, datasets="load", postgres=POSTGRES)).run("datasets")
    assert list(project.folder.glob("cache/datasets/*/lineitem.tbl"))
    project.pagesweep("clean")
    assert not (project.folder / "cache/datasets").exists()
    assert project.attempts() == before
