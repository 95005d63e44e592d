import re
import time

import pytest

from pagesweep.bench.cpu_time import ROUNDING, ServerCpu, process_seconds
from pagesweep.bench.relations import OTHER_INDEXES, read_sizes
from pagesweep.postgres import statistics
from pagesweep.study.identity import of_workload
from pagesweep.workloads.pgbench import Pgbench
from project import own_server, until

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def server(open_folder):
    with own_server(open_folder()) as cluster:
        yield cluster


def test_a_backend_that_has_exited_still_counts_and_the_sampler_does_not(server):
    with server.connect() as sampler, server.connect() as worker:
        own, pid = sampler.info.backend_pid, worker.info.backend_pid
        before, began = ServerCpu.read(server.pid, own), process_seconds(pid)
        while process_seconds(pid) - began < 0.2:
            for session in (sampler, worker):
                session.execute("SELECT count(*) FROM generate_series(1, 100000)")
        used = process_seconds(pid) - began
        worker.close()
        until(lambda: pid not in ServerCpu.read(server.pid).living)
        after = ServerCpu.read(server.pid, own)
    assert after.since(before) == pytest.approx(used, abs=ROUNDING + 0.02)


def test_partitions_and_their_indexes_count_under_their_root(server):
    server.execute(
        """CREATE SCHEMA "A b";
        CREATE TABLE "A b".log (day int, body text) PARTITION BY LIST (day);
        CREATE INDEX heap ON "A b".log (day);
        CREATE TABLE late PARTITION OF "A b".log DEFAULT PARTITION BY LIST (day);
        CREATE TABLE latest PARTITION OF late DEFAULT;
        CREATE INDEX ON latest (day, day);
        CREATE TABLE short (body text);
        CREATE INDEX toast ON short (body);
        INSERT INTO short VALUES ('x')""",
        *(f'CREATE TABLE d{n} PARTITION OF "A b".log FOR VALUES IN ({n})' for n in range(20)),
        """INSERT INTO "A b".log SELECT day, string_agg(md5(n::text), '')
        FROM generate_series(0, 21) day, generate_series(1, 500) n GROUP BY day""",
    )
    with server.connect() as connection:
        sizes, totals = read_sizes(connection), statistics.sizes(connection)
    log = '"A b".log'
    assert set(sizes) == {
        *((log, part) for part in ("heap", "toast", '"A b".heap', OTHER_INDEXES)),
        *(("short", part) for part in ("heap", "toast", '"toast"')),
    }
    assert sizes[log, "toast"] > 22 * 16_000
    assert sizes["short", "toast"] == 0
    assert sum(sizes.values()) == totals["table_bytes"] + totals["index_bytes"]


def test_an_autovacuum_counts_while_it_runs_and_once_it_has_ended(server):
    def counters():
        time.sleep(0.05)
        with server.connect() as connection:
            return statistics.read_table_counters(connection)

    slowly = "autovacuum_vacuum_cost_delay = 50, autovacuum_vacuum_cost_limit = 1"
    server.execute(
        f"CREATE TABLE dead WITH ({slowly}) AS SELECT generate_series(1, 1500) n",
        "DELETE FROM dead",
        "ALTER SYSTEM SET autovacuum_naptime = 1",
        "SELECT pg_reload_conf()",
    )
    seen = until(lambda: (now := counters())["autovacuums_running"] + now["autovacuums"] and now)
    assert seen["autovacuums_running"] + seen["autovacuums"] == 1
    assert until(lambda: counters()["autovacuums"], 60) == 1


def test_any_name_of_a_database_finds_its_counters(server):
    server.execute('''CREATE DATABASE "it's \\ 100%"''')
    server.connect(name := "it's \\ 100%").close()
    with server.connect("template1") as monitor:
        assert statistics.read_counters(monitor, name)["hit_bytes"] > 0


@pytest.mark.parametrize("script", ["select-only", "simple-update", "tpcb-like"])
def test_the_recorded_statement_is_that_of_pgbench(server, script):
    shown = server.client("pgbench", f"--show-script={script}")
    workload = Pgbench(name="w", kind="pgbench", script=script)
    assert workload.parameters()["statement"].splitlines() == re.findall(r"(?m)^[A-Z].*", shown)
    assert "statement" not in of_workload(workload)
