"""What must be true of the counters of real trials, on each version."""

import os
import signal
import time

import pytest

from pagesweep.bench import after
from pagesweep.host.process import core_count
from pagesweep.postgres.cluster import Cluster
from project import COMMITS, POSTGRES, POSTGRES_15, study, until
from trials import Result, measured

pytestmark = pytest.mark.real

FILES = {
    "setup.sql": """
        CREATE TABLE hot_spot (id int PRIMARY KEY, n int);
        CREATE INDEX by_n ON hot_spot (n);
        INSERT INTO hot_spot VALUES (1, 0);""",
    "queue.sql": "BEGIN;\nUPDATE hot_spot SET n = n + 1;\nSELECT pg_sleep(0.02);\nEND;\n",
    "think.sql": "BEGIN ISOLATION LEVEL REPEATABLE READ;\nSELECT n FROM hot_spot;\n"
    "\\sleep 20 ms\nSELECT 1;\nUPDATE hot_spot SET n = n + 1;\nEND;\n",
    "total.sql": "SELECT sum(n) FROM hot_spot;",
}
OWN = {"name": "own", "kind": "sql", "setup": "setup.sql", "warmup": 0, "duration": 1}
WORK = 2000


def run(folder, workload, **keys):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return measured(folder, study(workload, **keys))


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(POSTGRES, id="18"),
        pytest.param(POSTGRES_15, id="15", marks=pytest.mark.campaign),
    ],
)
def trial(request, open_folder):
    return lambda workload, **keys: run(open_folder(), workload, postgres=request.param, **keys)[0]


@pytest.fixture(scope="module")
def commits(trial):
    keys = {"after": ["recovery", "vacuum"], "after_transactions": WORK}
    return trial(COMMITS | keys, cpus="auto")


@pytest.fixture(scope="module")
def queue(trial):
    keys = {"transactions": "queue.sql", "clients": 8, "after": "recovery"}
    return trial(OWN | keys | {"after_transactions": 8})


@pytest.fixture(scope="module")
def thinking(trial):
    return trial(OWN | {"transactions": "think.sql", "settings": {"track_counts": "off"}})


def test_each_commit_of_one_client_writes_and_syncs_the_wal_once(commits):
    assert commits["wal_syncs_per_tx"] == pytest.approx(1, abs=0.05)
    assert commits["wal_writes_per_tx"] == pytest.approx(1, abs=0.1)
    assert commits["failed_ratio"] == commits["autovacuums"] == 0


def test_the_cpu_of_one_session_fits_its_time(commits):
    server, client = (commits[f"{side}_cpu_us_per_tx"] for side in ("server", "client"))
    assert 1 < client < server
    assert (server + client) * commits["tps"] < 1.2e6


def test_growth_is_that_of_the_relations_and_of_the_rows(commits):
    heap = commits.parts["commits", "heap"]
    grown = commits["growth_bytes_per_tx"] * commits["transactions"]
    assert heap["bytes_before"] == 0
    assert heap["bytes_after"] == pytest.approx(grown)
    assert 0 <= grown - 36 * commits["transactions"] < 0.01 * grown + 5 * 8192


def test_the_wal_replayed_is_the_wal_that_the_work_wrote(commits):
    assert not {"after_failed", "lost_commits"} & commits.warnings.keys()
    # Beside the rows, there are images of a few pages that the sessions touched first.
    rows = WORK * commits["wal_bytes_per_tx"]
    assert 0.95 * rows < commits["recovery_wal_bytes"] < rows + 8 * 8192
    replayed = commits["recovery_wal_bytes_per_second"] * commits["recovery_seconds"]
    assert replayed == pytest.approx(commits["recovery_wal_bytes"])


def test_a_vacuum_logs_the_pages_that_the_work_left(commits):
    assert commits["vacuum_seconds"] > 0
    # With checksums, an image of each of the work's pages; beside them, maps and catalogs.
    assert 0 < commits["vacuum_wal_bytes"] - 36 * WORK < 10 * 8192


def test_a_queue_for_one_row_shows_the_lock_and_the_sleep(queue):
    assert sum(queue.waits.values()) == pytest.approx(1)
    assert sum(share for wait, share in queue.waits.items() if wait.startswith("Lock:")) > 0.7
    assert 0 < queue.waits["Timeout:PgSleep"] < 0.2
    assert "lock_waits" in queue.warnings
    assert not {"client_waits", "after_failed", "lost_commits"} & queue.warnings.keys()


def test_an_update_of_an_indexed_column_is_not_hot(queue):
    assert queue["hot_update_ratio"] == 0
    parts = {part for _, part in queue.parts}
    assert parts == {"heap", "toast", "hot_spot_pkey", "by_n"}
    before = sum(part["bytes_before"] for part in queue.parts.values())
    assert before < queue["database_bytes"]


def test_a_script_that_sleeps_in_its_transaction_waits_for_the_client(thinking):
    assert thinking.waits["Client:ClientRead"] > 0.5
    assert "client_waits" in thinking.warnings


def test_serialisation_failures_are_a_share_of_all_tries(thinking):
    failed = int(thinking.warnings["failed_transactions"].split()[0])
    assert thinking["failed_ratio"] == pytest.approx(failed / (failed + thinking["transactions"]))


def test_what_the_server_does_not_count_is_unavailable(thinking):
    status = {one["metric"]: one["status"] for one in thinking.record["measurements"]}
    for metric in ("buffer_misses_per_tx", "hot_update_ratio", "autovacuums", "cache_hit_ratio"):
        assert status[metric] == "unavailable"


@pytest.mark.alone
def test_each_member_of_a_sitting_has_its_own_cpu_and_waits(open_folder):
    reads = {"name": "r", "kind": "pgbench", "script": "select-only", "scale": 1}
    reads |= {"warmup": 0, "duration": 1, "clients": 16, "alternate": True}
    grid = {"data_block": ["4kB", "8kB"], "wal_block": "8kB"}
    for member in run(open_folder(), reads, grid=grid, cpus="auto"):
        # With the other's time or its pauses, it would not fit the server's CPUs.
        cores = member["server_cpu_us_per_tx"] * member["tps"] / 1e6
        assert 0.05 < cores < 1.2 * min(16, max(1, core_count() - 1))
        assert max(member.waits, key=member.waits.get) == "CPU"
        assert member["growth_bytes_per_tx"] == 0
        assert member["wal_syncs_per_tx"] < 0.01


def test_a_workload_of_queries_has_its_relations(open_folder):
    (result,) = run(open_folder(), OWN | {"queries": "total.sql", "runs": 1})
    sizes = [(part["bytes_before"], part["bytes_after"]) for part in result.parts.values()]
    assert all(before == after for before, after in sizes)
    assert sum(size for size, _ in sizes) == result["table_bytes"] + result["index_bytes"]


def test_a_recovery_that_loses_rows_is_told_of_and_costs_no_timed_number(open_folder, monkeypatch):
    start, starts = Cluster.start, []

    def start_and_lose_a_row(cluster, settings=None):
        start(cluster, settings)
        if settings is None and starts:
            cluster.execute("DELETE FROM commits WHERE ctid = '(0,1)'")
        starts.append(settings)

    def break_down(bench, work):
        bench.cluster.abandon()
        work()

    monkeypatch.setattr(Cluster, "start", start_and_lose_a_row)
    monkeypatch.setitem(after._STEPS, "vacuum", (break_down, after._STEPS["vacuum"][1]))
    keys = {"after": ["recovery", "vacuum"], "after_transactions": 10, "rate": 200}
    (result,) = run(open_folder(), COMMITS | keys)
    assert result["tps"] > 0
    assert result["database_bytes"] > result["table_bytes"] > 0
    assert result["recovery_seconds"] is result["vacuum_seconds"] is None
    assert "commits has" in result.warnings["lost_commits"]
    assert "`after: vacuum`" in result.warnings["after_failed"]


def test_a_kill_during_after_costs_no_timed_number(project):
    project.write(study(COMMITS | {"after": "vacuum", "after_transactions": 10**9}))
    running = project.start("run", "oltp")
    until(lambda: list(project.results.glob("trials/*/*/*/failed-*/timed.json")))
    os.killpg(running.pid, signal.SIGKILL)
    running.wait()
    killed = time.time()
    until(lambda: not project.processes(), seconds=120)
    project.console("tables")
    (record,) = project.records()
    assert record["finished"] < killed
    assert project.mean("tps") > 0
    assert Result(record)["vacuum_seconds"] is None
    assert "stopped during it" in Result(record).warnings["after_failed"]
    assert not list(project.results.rglob("timed.json"))


def test_a_low_rate_is_reached_although_its_clients_sleep_past_the_end(open_folder):
    keys = {"clients": 64, "rate": 50, "duration": 2, "start": "cold"}
    (result,) = run(open_folder(), COMMITS | keys)
    assert result["transactions"] / result["tps"] == pytest.approx(2, abs=0.4)
    assert result["tps"] == pytest.approx(50, rel=0.3)
    assert "rate_not_reached" not in result.warnings
