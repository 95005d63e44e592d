"""Real servers, pinned, in a steady state and taking turns."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest

import trials
from pagesweep.core.record import read_record
from pagesweep.host.account import scratch_parent
from pagesweep.study.cells import Trial
from pagesweep.study.load import plan_of
from pagesweep.trial import sitting
from pagesweep.trial.stored import Stored
from project import study, until

pytestmark = pytest.mark.real

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "clients": 2}
READS |= {"warmup": 0, "duration": 1, "alternate": True}
WRITES = READS | {"script": "simple-update", "checkpoints": 1}
GRID = {"data_block": [1, 8, 32]}


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return project


def sit(plan):
    """Returns the failures, and every cell's record by its size."""
    failures = trials.sit(plan, scratch_parent())
    records = map(read_record, Stored(plan).sound.values())
    return failures, {int(record["cell"]["data_block_kb"]): record for record in records}


def values(record):
    return {one["metric"]: one["value"] for one in record["measurements"] if not one["step"]}


@pytest.mark.alone
def test_a_pause_enters_no_number(here):
    _, first = sit(plan_of(study(READS, grid={"data_block": [1, 8]}, cpus="auto")))
    assert first.keys() == {1, 8} and first[1]["sitting"] == first[8]["sitting"]
    for record in first.values():
        of = values(record)
        # Each client always has a transaction under way. With pauses in either, this would be 4.
        assert of["tps"] * of["latency_mean_ms"] / 1000 < 2.2
        assert of["transactions"] == pytest.approx(of["tps"], rel=0.2)
        assert of["buffer_misses_per_tx"] < 0.02
        assert of["latency_p99_ms"] <= of["latency_max_ms"]


def test_after_a_failed_baseline_no_rival_is_measured_in_vain(here):
    Path("q.sql").write_text("SELECT 1 / (current_setting('block_size')::int - 8192)")
    mine = {"name": "mine", "kind": "sql", "queries": "q.sql", "runs": 1}
    plans = (plan_of(study(mine, grid=GRID, seed=seed)) for seed in range(99))
    failures, records = sit(next(p for p in plans if "/d8-" in p.trials()[0].key))
    assert (len(failures), records) == (1, {})


def test_a_failed_member_costs_the_others_nothing_in_a_split_grid(here, monkeypatch):
    Path("q.sql").write_text("SELECT 1 / (current_setting('block_size')::int - 1024)")
    mine = {"name": "mine", "kind": "sql", "queries": "q.sql", "alternate": True}
    monkeypatch.setattr(sitting, "seats", lambda *_: 2)
    failures, records = sit(plan_of(study(mine, grid=GRID)))
    ((key, error),) = failures.items()
    assert "/d1-" in key and "division by zero" in str(error)
    assert records.keys() == {8, 32} and len(records[32]["queries"][0]["runs"]) == 3
    assert len(list(here.results.glob("trials/mine/d8-*/*.attempts/*/record.json"))) == 2
    assert here.processes() == []


@pytest.mark.parametrize("size", [1, 32, pytest.param(4, marks=pytest.mark.campaign)])
def test_a_short_write_run_starts_in_the_steady_state(here, size):
    writes = {"name": "w", "kind": "pgbench", "script": "simple-update", "scale": 1}
    writes |= {"warmup": 0, "duration": 1}
    plan = plan_of(
        study(writes, writes | {"name": "c", "start": "cold"}, grid={"data_block": size})
    )
    assert not trials.sit(plan, scratch_parent())
    records = (read_record(Trial(cell, 1).record(plan.folder)) for cell in plan.cells)
    steady, cold = map(values, records)
    assert steady["hot_update_ratio"] > 0.98 > cold["hot_update_ratio"]
    assert steady["buffer_misses_per_tx"] < cold["buffer_misses_per_tx"] / 5


def _stopped_clients(run):
    children = psutil.Process(run.pid).children(recursive=True)
    return [one for one in children if (one.name(), one.status()) == ("pgbench", "stopped")]


def _is_stopped(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_STOPPED


def _alive(processes):
    return [one for one in processes if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="pinning takes two CPUs")
@pytest.mark.campaign
def test_a_killed_sitting_was_pinned_apart_leaves_nothing_and_resumes(project):
    project.write(study(WRITES | {"duration": 2}, grid={"data_block": [8, 32]}, cpus="auto"))
    run = project.start("run", "oltp")
    client = until(lambda: _stopped_clients(run))[0]
    job = client.parent()
    postmasters = until(lambda: [one for one in job.children() if one.name() == "postgres"])
    server_cpus, client_cpus = postmasters[0].cpu_affinity(), client.cpu_affinity()
    assert len(postmasters) == 2 and not set(server_cpus) & set(client_cpus)
    job.kill()
    run.wait()
    until(lambda: not project.processes() and not client.is_running(), 60)
    project.run("oltp")
    assert len({record["sitting"] for record in project.records()}) == 1
    assert project.records()[0]["cpus"]["client"].startswith(str(client_cpus[0]))
    assert not list(project.folder.glob("results/pagesweep-*"))


@pytest.mark.campaign
@pytest.mark.parametrize("seed", range(5))
def test_killing_writing_sittings_at_random_moments_loses_nothing_and_leaves_nothing(project, seed):
    content = study(WRITES, grid={"data_block": [4, 8]}, cpus="auto", rounds=30)
    project.write(content).run("datasets")
    chance, kept, paused = random.Random(seed), {}, 0
    for _ in range(10):
        run = project.start("run", "oltp")
        until(project.processes)
        time.sleep(chance.uniform(0, 10))
        family = psutil.Process(run.pid).children(recursive=True)
        paused += any(_is_stopped(one) for one in family)
        number = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        for job in family if number == signal.SIGKILL else ():  # so that none can clean up
            with contextlib.suppress(psutil.NoSuchProcess):
                if "measure_batch" in job.cmdline():
                    job.kill()
        os.killpg(run.pid, number)
        run.wait()
        until(lambda family=family: not _alive(family) and not project.processes(), 30)
        assert kept.items() <= project.attempts().items()
        kept = project.attempts()
    print(f"{paused} of 10 kills met a paused server, and {len(kept)} trials were kept")
    rounds = 1 + max((record["round"] for record in project.records()), default=0)
    project.write(content | {"rounds": rounds}).run("tables")
    assert paused and kept.items() <= project.attempts().items()
    assert {row["pairs"] for row in project.table("summary", metric="tps")} == {str(rounds)}
    assert not list(project.folder.glob("results/pagesweep-*"))


def test_shell_opens_the_cell_and_cleans_up(project):
    project.write(study(READS, grid=GRID, settings={"work_mem": "5MB"}))
    ask = "SELECT current_setting('block_size'), current_setting('work_mem'), count(*) "
    words = ["--workload", "reads", "--data-block", "32kB", "--", "psql", "-XAtc"]
    said = project.pagesweep("shell", "study.yaml", *words, ask + "FROM pgbench_accounts")
    assert "32768|5MB|100000" in said
    assert project.processes() == [] and not list(project.folder.glob("results/pagesweep-*"))
    assert "1kB, 8kB, 32kB" in project.pagesweep("shell", "--data-block", "4", fails=True)
