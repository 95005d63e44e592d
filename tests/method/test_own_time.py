"""Real servers that are paused: their clocks, their numbers, and their ends."""

import contextlib
import csv
import itertools
import math
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

import trials
from pagesweep import storage
from pagesweep.bench import ledger
from pagesweep.bench.slices import Slices
from pagesweep.build.helpers import ensure_clock_library
from pagesweep.core.carry_over import CarryOver
from pagesweep.errors import PagesweepError
from pagesweep.postgres.pgbench import run_pgbench
from pagesweep.study.load import plan_of
from pagesweep.trial import member, sitting, space
from project import COMMITS, POSTGRES, own_server, study, until
from trials import measured

pytestmark = pytest.mark.real

PAIR = {"data_block": [4, 8]}
TURNS = COMMITS | {"alternate": "auto", "start": "cold"}
WRITES = {"name": "w", "kind": "pgbench", "script": "simple-update", "scale": 1, "clients": 2}
WRITES |= {"warmup": 0, "duration": 2, "checkpoints": 1, "alternate": True}


@contextlib.contextmanager
def pausable_server(folder):
    with own_server(folder) as cluster:
        cluster.stop()
        with cluster.clock.preloaded(ensure_clock_library("auto"), cluster.home):
            cluster.start()
            yield cluster


@pytest.fixture(scope="module")
def server(open_folder):
    with pausable_server(open_folder()) as cluster:
        yield cluster


def own_seconds(server, *works):
    """How long these take together on a server that is paused for most of the time."""
    began = server.clock.now()
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(work) for work in works]
        while not all(one.done() for one in running):
            time.sleep(0.02)
            with server.paused():
                time.sleep(0.06)
    return server.clock.now() - began, [one.exception() for one in running]


def test_a_sleep_and_a_time_limit_last_their_length_in_the_servers_own_time(server):
    with server.connect() as one, server.connect() as other:
        seconds, errors = own_seconds(server, lambda: one.execute("SELECT pg_sleep(0.2)"))
        assert seconds >= 0.2 and errors == [None]
        other.execute("SET statement_timeout = 200")
        seconds, (error,) = own_seconds(server, lambda: other.execute("SELECT pg_sleep(60)"))
        assert 0.2 <= seconds < 30 and isinstance(error, psycopg.errors.QueryCanceled)


def test_a_deadlock_is_looked_for_by_its_own_time(server):
    with server.connect() as one, server.connect() as other:
        for number, connection in enumerate((one, other)):
            connection.execute(f"SET deadlock_timeout = 200; SELECT pg_advisory_lock({number})")

        def take(connection, number):
            with connection:
                connection.execute(f"SELECT pg_advisory_lock({number})")

        seconds, errors = own_seconds(server, lambda: take(one, 1), lambda: take(other, 0))
    assert seconds >= 0.2 and psycopg.errors.DeadlockDetected in map(type, errors)


def test_a_plain_sleep_as_of_a_throttled_vacuum_is_not_cut_short(server):
    server.execute("CREATE TABLE t AS SELECT generate_series(1, 300)")
    with server.connect() as connection:
        connection.execute("SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1")
        began = server.clock.now()
        connection.execute("ANALYZE t")
        unpaused = server.clock.now() - began
        seconds, _ = own_seconds(server, lambda: connection.execute("ANALYZE t"))
    assert unpaused > 0.1 and seconds > unpaused / 2


def test_every_process_stands_still_and_so_do_the_programs_that_they_started(server):
    with server.connect() as connection:
        connection.pgconn.send_query(b"COPY (SELECT) TO PROGRAM 'sleep 0.5'")
        postmaster = psutil.Process(server.pid)
        until(lambda: "sleep" in [one.name() for one in postmaster.children(recursive=True)])
        with server.paused():
            family = [postmaster, *postmaster.children(recursive=True)]
            until(lambda: {one.status() for one in family} <= {"stopped", "zombie"}, 5)
        while connection.pgconn.get_result():
            pass


def test_a_program_whose_clock_runs_on_is_refused(server, monkeypatch):
    with server.paused():
        time.sleep(0.2)
    monkeypatch.setattr(server.clock, "given_to", lambda env: {"env": env})
    (script := server.home / "one.sql").write_text("SELECT 1")
    with pytest.raises(PagesweepError, match="clock of pgbench ran on"):
        run_pgbench(server, ["--transactions=1", f"--file={script}"], server.home / "said")


_DIES_PAUSED = """
import os, runpy, sys
from pathlib import Path
with runpy.run_path(sys.argv[1])["pausable_server"](Path(sys.argv[2])) as cluster, cluster.paused():
    print(cluster.pid, flush=True)
    sys.stdin.read()
"""


def test_a_paused_server_ends_cleanly_when_its_owner_is_killed(open_folder):
    command = [sys.executable, "-c", _DIES_PAUSED, __file__, folder := open_folder()]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as owner:
        assert psutil.Process(int(owner.stdout.readline())).status() == "stopped"
        family = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    until(lambda: all(not one.is_running() or one.status() == "zombie" for one in family), 20)
    assert not (folder / "data/postmaster.pid").exists()  # and so no shared memory is left


SLOW = {
    "sleep": "SELECT pg_sleep(CASE current_setting('block_size') WHEN '4096' THEN 0.03 END);",
    "cpu": "SELECT count(*) FROM generate_series(1, "
    "CASE current_setting('block_size') WHEN '4096' THEN 100000 END);",
}


@pytest.mark.alone
@pytest.mark.parametrize("slow", ["sleep", pytest.param("cpu", marks=pytest.mark.campaign)])
def test_a_rare_slow_statement_costs_in_turns_what_it_costs_alone(open_folder, slow):
    folder = open_folder()
    (folder / "quick.sql").write_text("SELECT 1;")
    (folder / "slow.sql").write_text(SLOW[slow])
    mine = {"kind": "sql", "transactions": ["quick.sql@99", "slow.sql@1"], "clients": 1}
    mine |= {"warmup": 0, "duration": 1, "start": "cold"}
    both = mine | {"name": "a", "alternate": True}, mine | {"name": "b", "alternate": False}
    turns, _, alone, _ = measured(folder, study(*both, grid=PAIR))
    assert (turns.record["alternate"], alone.record["alternate"]) == (True, False)
    assert turns["tps"] == pytest.approx(alone["tps"], rel=0.4)
    assert turns["latency_max_ms"] > alone["latency_max_ms"] / 3 > 3
    # Its one client always has a transaction under way, so no time is in neither or in both.
    assert turns["tps"] * turns["latency_mean_ms"] / 1000 == pytest.approx(1, abs=0.05)


@pytest.mark.alone
def test_writers_have_their_own_bytes_checkpoints_series_and_aftermath(open_folder):
    writes = WRITES | {"after": "recovery", "after_transactions": 50}
    grid = {"settings": {"synchronous_commit": ["on", "off"]}}
    keys = {"grid": grid, "baseline": {"settings": {"synchronous_commit": "on"}}}
    results = measured(folder := open_folder(), study(writes, **keys), tables=True)
    for one in results:
        assert one["checkpoints"] == 1 and one["recovery_wal_bytes"] > 0
        assert one["transactions"] / one["tps"] == pytest.approx(2, abs=0.2)
        written = one["pg_wal_write_bytes"] + one["pg_data_write_bytes"]
        most = math.inf if "foreign_io" in one.warnings else 1.4 * written
        assert 0.8 * written < one["device_write_bytes"] < most
    assert results[0]["wal_syncs_per_tx"] > 5 * results[1]["wal_syncs_per_tx"]
    assert [len(one.record["turns"]["carry_over"]) for one in results] in ([0, 2], [0, 0])
    for path in folder.glob("results/s/trials/**/series.csv"):
        rows = {row["second"]: row for row in csv.DictReader(path.read_text().splitlines())}
        assert all(rows["0"].values()) and "3" not in rows


@pytest.mark.campaign
def test_bytes_that_were_written_in_the_wrong_turn_are_not_reported(open_folder, monkeypatch):
    """The kernel's own writeback cannot be had on demand, so its counter is made to drift."""
    readings = itertools.count()
    monkeypatch.setattr(ledger, "_dirty_bytes", lambda: (next(readings) * 2**30, 0))
    folder = open_folder()
    results = measured(folder, study(TURNS, grid=PAIR))
    assert [one.record["turns"]["apart"] for one in results] == ["writeback"] * 2
    assert all(one["device_write_bytes"] > 0 for one in results)
    firsts = [trials.read_record(path) for path in folder.glob("**/001/record.json")]
    assert [trials.Result(one)["device_write_bytes"] for one in firsts] == [None, None]


@pytest.mark.campaign
def test_turns_are_lengthened_and_then_given_up_by_themselves(open_folder, monkeypatch):
    monkeypatch.setattr(sitting, "carry_overs", lambda served, base: [CarryOver(-0.04, 0.001)] * 2)
    folder = open_folder()
    results = measured(folder, study(TURNS, grid=PAIR), tables=True)
    paths = sorted(folder.glob("results/s/trials/*/d4-*/*/*/record.json"))
    usual, longer, apart = (trials.read_record(path)["turns"] for path in paths)
    assert (usual["stretch"], longer["stretch"], apart["apart"]) == (1, 5, "carry_over")
    assert longer["seconds"] >= 0.05
    assert not any(one.record["alternate"] for one in results)
    assert "apart,carry_over" in (folder / "results/s/tables/facts.csv").read_text()


@pytest.mark.parametrize(
    "lacking",
    [pytest.param((space, "available_memory"), marks=pytest.mark.campaign), (storage, "capacity")],
)
def test_without_room_for_two_they_run_one_after_another(open_folder, monkeypatch, lacking):
    monkeypatch.setattr(*lacking, lambda *_: 2**27)
    results = measured(open_folder(), study(TURNS, grid=PAIR))
    told = [(one.record["alternate"], one.record["turns"]["apart"]) for one in results]
    assert told == [(False, "room")] * 2


def test_a_server_that_dies_in_a_pause_costs_the_others_nothing(project, monkeypatch):
    check, bench, clusters = Slices.check, member.Member.bench, {}

    @contextlib.contextmanager
    def noted(self, *more):
        with bench(self, *more) as made:
            clusters[self.trial.cell.variant.data_block] = made.cluster
            yield made

    def kill_once(self):
        if len(self.taken) == 5 and self._cluster is clusters[8192] and 1024 in clusters:
            os.kill(clusters.pop(1024).pid, signal.SIGKILL)
        return check(self)

    monkeypatch.setattr(member.Member, "bench", noted)
    monkeypatch.setattr(Slices, "check", kill_once)
    monkeypatch.chdir(project.folder)
    failures = trials.sit(plan_of(study(TURNS, grid={"data_block": [1, 4, 8]})), Path.cwd())
    assert ["/d1-" in key for key in failures] == [True]
    assert [trials.Result(one)["tps"] > 0 for one in project.records()] == [True, True]
    assert project.processes() == []


@pytest.mark.campaign
@pytest.mark.alone
def test_over_minutes_a_member_has_the_checkpoints_vacuums_and_wal_that_it_has_alone(open_folder):
    """It thinks between transactions, so that its pace is not the machine's."""
    folder = open_folder()
    (folder / "setup.sql").write_text(
        "CREATE TABLE t AS SELECT n AS id, 0 AS a, repeat('x', 100) AS filler "
        "FROM generate_series(1, 200000) n; CREATE INDEX ON t (id); CREATE INDEX ON t (a);"
    )
    (folder / "t.sql").write_text(
        "\\set id random(1, 200000)\nUPDATE t SET a = a + 1 WHERE id = :id;\n\\sleep 20 ms\n"
    )
    settings = {"checkpoint_timeout": 30, "autovacuum_naptime": 5, "synchronous_commit": "off"}
    settings |= {"autovacuum_vacuum_scale_factor": 0, "autovacuum_vacuum_threshold": 50}
    mine = {"name": "m", "kind": "sql", "setup": "setup.sql", "transactions": "t.sql", "clients": 8}
    mine |= {"warmup": 0, "duration": 95, "checkpoints": 0, "settings": settings}
    twins = [POSTGRES | {"name": name} for name in "ab"]
    results = measured(folder, study(mine | {"alternate": True}, postgres=twins))
    (alone,) = measured(folder, study(mine | {"alternate": False}, study="alone"))
    metrics = ("checkpoints", "autovacuums", "wal_bytes_per_tx", "pg_data_write_bytes", "tps")
    for turns in results:
        print({metric: (turns[metric], alone[metric]) for metric in metrics})
        assert turns.record["alternate"] and alone["checkpoints"] == 3 < alone["autovacuums"]
        for metric in metrics:
            assert turns[metric] == pytest.approx(alone[metric], rel=0.1), metric
