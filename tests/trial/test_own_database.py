"""A user's dumps and scripts, on real servers."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from pagesweep.dumps.archive import read_archive, unpack
from pagesweep.dumps.files import form_of
from pagesweep.dumps.recipe import recipe_for
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.postgres import pgbench
from pagesweep.postgres.cluster import cluster_of
from pagesweep.postgres.watchdog import Overdue
from pagesweep.study.load import plan_of
from pagesweep.trial import rehearsal
from pagesweep.trial.datasets import ensure_programs, initialise
from project import ROOT, own_server, study
from trials import sit

pytestmark = pytest.mark.real

FACTS = """SELECT (SELECT string_agg(DISTINCT name, ',' ORDER BY name) FROM customer),
    (SELECT md5(string_agg(c::text, '' ORDER BY shelf)) FROM customer c), (TABLE takings), spent(7),
    md5(lo_get(4242)), (SELECT last_value FROM customer_id_seq), current_setting('temp_buffers'),
    (SELECT count(*) FROM pg_indexes WHERE schemaname = 'sales'),
    has_table_privilege('auditor', 'customer', 'select')"""
DUMPS = {
    "plain.sql.zst": "pg_dump --create --clean --inserts --compress=zstd",
    "gzip.dump": "pg_dump --format=custom",
    "piped.dump": "pg_dump --format=custom --compress=lz4 --inserts",
    "folder": "pg_dump --format=directory --compress=zstd --statistics",
    "bare": "pg_dump --format=directory --compress=none",
    "piped.tar.gz": "pg_dump --format=tar | gzip",
    "all.sql": "pg_dumpall --clean",
    "globals.sql": "pg_dumpall --globals-only",
}


@pytest.fixture
def here(open_folder, monkeypatch):
    monkeypatch.chdir(folder := open_folder())
    recipe_for.cache_clear()
    yield folder
    shutil.rmtree(folder)


def planned(files, workload, **keys):
    for name, text in files.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan_of(study({"name": "w", "kind": "sql"} | workload, **keys))


@pytest.fixture(scope="module")
def shop(open_folder):
    """Its dumps, what it answers, and a way to ask the same of a new cluster with a setup."""
    folder = open_folder()
    (folder / "facts.sql").write_text(FACTS)

    def answer(setup, then=lambda cluster, build: None):
        own = {"name": "w", "kind": "sql", "setup": setup, "queries": folder / "facts.sql"}
        plan = plan_of(study(own))
        programs = ensure_programs(plan, cell := plan.cells[0])
        data, build = open_folder(), programs.build.folder
        with cluster_of(build, programs.clients, data, None, folder / "log") as cluster:
            if (folder / "empty").exists():
                cluster.copy_from(folder / "empty")
            else:
                initialise(cluster, cell, programs.major)
                shutil.copytree(data, folder / "empty")
            cluster.start({"fsync": "off"})
            cell.workload.load(cluster)
            then(cluster, build)
            found = cluster.client("psql", "-XAt", "--file", folder / "facts.sql")
        shutil.rmtree(data)
        return cell.workload.locale, found

    def dump(cluster, build):
        cluster.execute(r"SELECT lo_put(4242, 0, '\x1f8b')")  # as if it were a gzip file
        for name, command in DUMPS.items():
            target = f"| cat > {name}" if name.startswith("piped") else f"--file={name}"
            env = cluster.client_environment() | {"BIN": str(build / "bin")}
            process.run(["sh", "-c", f'"$BIN"/{command} {target}'], env=env, cwd=folder)

    return folder, answer([ROOT / "tests/data/shop.sql"], dump), answer


@pytest.mark.parametrize(
    "setup",
    [
        "plain.sql.zst",
        "gzip.dump",
        "piped.dump",
        "globals.sql folder",
        "bare",
        "piped.tar.gz",
        "all.sql",
    ],
)
def test_every_format_restores_the_same_database(shop, setup):
    folder, original, answer = shop
    assert original[0] == "icu:en-US"
    assert original[1].startswith("anna,émile,Zoë|")
    assert answer([folder / name for name in setup.split()]) == original


def cut(path, size):
    path.write_bytes(path.read_bytes()[:-size])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("gzip.dump", lambda path: cut(path, 3000)),
        ("piped.tar.gz", lambda path: cut(path, 9000)),
        ("bare", lambda path: cut(max(path.glob("[0-9]*"), key=lambda p: p.stat().st_size), 6)),
        ("folder", lambda path: next(path.glob("[0-9]*")).unlink()),
    ],
)
def test_an_archive_that_is_cut_off_is_no_smaller_database(shop, tmp_path, name, damage):
    process.run(["cp", "-r", shop[0] / name, path := tmp_path / name])
    damage(path)
    (tmp_path / "copy").mkdir()
    with pytest.raises(PagesweepError, match=rf"{name}.* is cut off"):
        unpack(read_archive(path, form_of(path)), tmp_path / "copy", rows=True)


def test_a_later_format_is_read_if_it_keeps_the_layout_and_else_refused(shop, tmp_path):
    known = read_archive(shop[0] / "gzip.dump", "custom")
    later = bytearray(known.contents)
    later[6] += 1
    (path := tmp_path / "later.dump").write_bytes(later)
    assert read_archive(path, "custom").items == known.items
    last_field = b"\0\5\0\0\0false"
    path.write_bytes(later.replace(last_field, bytes(5) + last_field))
    with pytest.raises(PagesweepError, match="pg_restore --create --file"):
        read_archive(path, "custom")


def test_an_archive_is_rehearsed_without_its_rows(shop, here, monkeypatch):
    monkeypatch.setattr("pagesweep.workloads.sql._SMALL_BYTES", 0)
    plan = planned(
        {"q.sql": "SELECT gone FROM purchase"}, {"setup": shop[0] / "gzip.dump", "queries": "q.sql"}
    )
    with pytest.raises(PagesweepError, match='column "gone"'):
        rehearsal.rehearse(plan, plan.cells[0], here)


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def test_scripts_run_in_their_own_database_with_their_variables(here):
    files = {
        "a.sql": "CREATE DATABASE orchard;\n\\connect orchard\n\\set trees :rows\n"
        "ALTER DATABASE orchard SET work_mem = '1MB';\nSET search_path = '';",
        "b.sql.gz": gzip.compress(
            b"CREATE TABLE tree AS SELECT generate_series(1, :trees) AS id;\n"
            b"CREATE TABLE bare (id int);\nGRANT SELECT ON tree TO nobody_made;"
        ),
        "q_all.sql": "SELECT id FROM tree LEFT JOIN bare USING (id) WHERE id <= :rows",
        "q_index.sql": "CREATE INDEX CONCURRENTLY once ON tree (id);",
        "q_large.sql": "SELECT repeat('x', 5000) FROM generate_series(1, 12000)",
        "t.sql": "UPDATE tree SET id = id / (:scale = 5)::int WHERE id = :client_id + 1;",
    }
    workload = {"setup": ["a.sql", "b.sql.gz"], "queries": "q_*.sql", "transactions": "t.sql"}
    workload |= {
        "variables": {"rows": 7, "scale": 5},
        "max_tries": 2,
        "runs": 1,
        "cache": "cold-first",
    }
    workload |= {"clients": 1, "warmup": 0, "duration": 2, "checkpoints": 2}
    settings = {"work_mem": "2MB", "log_error_verbosity": "verbose", "log_min_messages": "fatal"}
    plan = planned(files, workload | {"explain_analyze": False}, settings=settings)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = peak_bytes()
    assert not sit(plan, here)
    grown = peak_bytes() - before
    (path,) = plan.folder.glob("trials/*/*/*.attempts/*/record.json")
    record = json.loads(path.read_text())
    queries = [(q["rows"], bool(q["plan_hash"]), q["writes"]) for q in record["queries"]]
    assert queries == [(7, True, False), (0, False, True), (12000, True, False)]
    assert grown < 40e6  # that result has 60 MB
    assert record["settings"]["work_mem"] == str(2 * 2**20)
    assert [m["value"] for m in record["measurements"] if m["metric"] == "checkpoints"] == [2]
    (empty,) = (one["message"] for one in record["warnings"] if one["code"] == "empty_tables")
    assert ": bare." in empty


ROWS = "CREATE TABLE t (id int);\nGRANT ALL\nON t TO x;\nCOPY t FROM stdin;\n1\nnone\n\\.\n"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("s.sql", ROWS + "\nTABLE gone;", r'^s\.sql, line 9: ERROR: +relation "gone"'),
        ("q.sql", "-- all\nSELECT 1,\n  gone FROM t", r'^q\.sql, line 3: column "gone"'),
        ("t.sql", "\\set a 1\nSELECT 1 AS b \\gset\n\nTABLE gone;", r'^t\.sql, line 4: .*"gone"'),
    ],
    ids=["setup", "query", "script"],
)
def test_a_rehearsal_names_the_users_line_and_loads_no_large_data(
    here, monkeypatch, name, text, said
):
    monkeypatch.setattr("pagesweep.workloads.sql._SMALL_BYTES", 0)
    files = {"s.sql": ROWS, "q.sql": "SELECT 1 / count(*) FROM t", "t.sql": "TABLE t \\gset"}
    plan = planned(
        files | {name: text}, {"setup": "s.sql", "queries": "q.sql", "transactions": "t.sql"}
    )
    with pytest.raises(PagesweepError, match=said):
        rehearsal.rehearse(plan, plan.cells[0], here)


def test_a_schema_that_cannot_exist_at_the_smallest_pages_is_a_finding(here):
    files = {
        "s.sql": "CREATE TABLE t (a text) WITH (toast_tuple_target = 4000)",
        "q.sql": "TABLE t",
    }
    plan = planned(files, {"setup": "s.sql", "queries": "q.sql"}, grid={"data_block": [1, 4, 8]})
    usual, smallest = rehearsal.rehearsal_cells(plan)
    assert (usual.variant.data_block, smallest.variant.data_block) == (8192, 1024)
    assert "toast_tuple_target" in rehearsal.rehearse(plan, smallest, here)


def test_a_wait_that_does_not_end_says_what_the_server_waits_for(here, monkeypatch):
    monkeypatch.setattr(pgbench, "_LONGEST_GRACE", 1)
    (here / "t.sql").write_text("SELECT pg_sleep(100000);")
    with own_server(here) as cluster:
        with pytest.raises(Overdue, match=r"Timeout:PgSleep: SELECT pg_sleep\(100000\)"):
            pgbench.run_pgbench(cluster, ["--time=1", f"--file={here}/t.sql"], here / "said")
        with cluster.connect() as holder, cluster.connect() as waiter:
            holder.execute("SELECT pg_advisory_lock(1)")
            waiter.watchdog = lambda: cluster.watchdog("a lock", idle=1)
            with pytest.raises(Overdue, match="waiting for Lock:advisory"):
                waiter.execute("SELECT pg_advisory_lock(1)")
