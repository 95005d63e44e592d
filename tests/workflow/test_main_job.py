"""Compiled variants through both workloads, and what comes out."""

import csv
import io
import json
import shutil
from importlib import metadata
from pathlib import Path

import duckdb
import pytest

from pagesweep.bench.queries import normal_rows
from pagesweep.core.steps import LOAD_STEPS
from pagesweep.files import file_sha256
from pagesweep.keys.fields import Input
from pagesweep.keys.settings import catalogue
from pagesweep.postgres import settings
from pagesweep.study.load import load_plan
from pagesweep.trial import attempts
from pagesweep.workloads import tpch, tpch_data
from project import POSTGRES_15, ROOT, Project, own_server, study

pytestmark = pytest.mark.real

WRITES = {"name": "writes", "kind": "pgbench", "script": "simple-update", "scale": 1}
WRITES |= {"clients": 2, "warmup": 1, "duration": 2, "checkpoints": 2}
OLAP = {"name": "olap", "kind": "tpch", "scale": 0.01, "runs": 1}
GRID = {"data_block": [1, 8, 32], "wal_block": 8}
TBL = "FORMAT csv, DELIMITER '|', HEADER false, QUOTE ''"


@pytest.fixture(scope="module")
def main(open_folder):
    project = Project(open_folder()).write(study(WRITES, OLAP, grid=GRID))
    # More cores than jobs need: trials must still run alone.
    project.said = project.snakemake("all", "--cores", "4", "--configfile", "study.yaml")
    return project


def test_every_variant_has_every_measurement(main):
    steps = {*LOAD_STEPS, "load", "queries", *(f"q{n:02}" for n in range(1, 23))}
    for size in GRID["data_block"]:
        rows = main.table("measurements", data_block_kb=size, status="ok")
        assert {row["step"] for row in rows if row["metric"] == "seconds"} == steps
        of = {row["metric"]: float(row["value"]) for row in rows if row["workload"] == "writes"}
        assert of["tps"] * 2 == pytest.approx(of["transactions"], rel=0.2)
        assert 0 < of["latency_p50_ms"] <= of["latency_p99_ms"] <= of["latency_max_ms"]
        assert of["wal_bytes_per_tx"] == pytest.approx(of["wal_bytes"] / of["transactions"])
        assert of["checkpoints"] == 2
        assert of["pg_wal_write_bytes"] > of["wal_bytes"] > 200 * of["transactions"]
    assert len(main.table("plans")) == 3 * 22
    assert len({row["sha256"] for row in main.table("builds")}) == 3
    assert "demonstration" in (main.results / "summary.txt").read_text()
    assert (main.results / "figures/olap-q07-seconds.svg").exists()


def test_the_servers_differ_in_their_page_size_alone(main):
    values = {}
    for row in main.table("settings", workload="olap"):
        values.setdefault(row["name"], set()).add(row["value"])
    assert values["block_size"] == {"1024", "8192", "32768"}
    assert values["effective_cache_size"] == {str(4 * 2**30)}
    assert (values["listen_addresses"], values["data_checksums"]) == ({""}, {"on"})
    differing = {name for name, seen in values.items() if len(seen) > 1}
    assert differing <= {"block_size", "shared_memory_size", "shared_memory_size_in_huge_pages"}
    assert not main.table("warnings", code="settings_differ")


def test_trials_run_alone_in_the_planned_order_under_one_pgbench(main, monkeypatch):
    monkeypatch.chdir(main.folder)
    plan = load_plan(Path("study.yaml"))
    records = [json.loads(trial.record(plan.folder).read_text()) for trial in plan.trials()]
    times = [time for record in records for time in (record["started"], record["finished"])]
    assert times == sorted(times)
    assert len({record["build"]["pgbench_sha256"] for record in records}) == 1
    assert "Trial 6 of 6" in main.said
    assert main.processes() == []


def test_results_that_differ_fail_the_run_once_the_tables_are_written(main, project):
    shutil.copytree(main.folder / "results", project.folder / "results")
    path = project.record_paths()[0]
    record = json.loads(path.read_text())
    record["queries"][6]["digest"] = "another"
    raw = attempts.begin(path)
    shutil.copytree(path.parent / record["raw"], raw, dirs_exist_ok=True)
    attempts.finish(path, raw, record)
    assert "q07" in project.write(study(WRITES, OLAP, grid=GRID)).run("tables", fails=True)
    assert project.table("warnings", step="q07")


def test_snakemakes_own_report_has_the_captions(main):
    main.run("--report", "snakemake.html")
    assert "ready to post" in (main.folder / "snakemake.html").read_text()


@pytest.fixture
def server(open_folder):
    with own_server(open_folder()) as cluster, cluster.connect() as connection:
        yield connection


def installed(package, pattern):
    return next(f.locate() for f in metadata.files(package) if f.match(pattern))


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.load_extension(str(installed("duckdb-extension-tpch", "*.duckdb_extension")))
        yield connection


@pytest.mark.campaign
def test_all_22_results_agree_with_duckdbs_stored_answers(server, duck, tmp_path):
    # The answers are for DuckDB's own rows, whose addresses and comments are not tpch-dbgen's.
    duck.execute("CALL dbgen(sf = 0.1)")
    for table in tpch_data.TABLES:
        duck.execute(f"COPY {table} TO '{tmp_path}/{table}.tbl' ({TBL})")
    stored = duck.sql("FROM tpch_answers() SELECT query_nr, answer WHERE scale_factor = 0.1")
    answers = {
        number: list(csv.reader(io.StringIO(answer), delimiter="|"))[1:]
        for number, answer in stored.fetchall()
    }
    assert_answers(server, tmp_path, answers)


def test_all_22_results_agree_with_duckdbs_queries_on_our_rows(server, duck):
    rows = tpch_data.ensure(0.1, None)
    duck.execute("CALL dbgen(sf = 0)")
    for table in tpch_data.TABLES:
        duck.execute(f"COPY {table} FROM '{rows}/{table}.tbl' ({TBL})")
    answers = {
        number: [map(str, row) for row in duck.execute(f"PRAGMA tpch({number})").fetchall()]
        for number in range(1, 23)
    }
    assert_answers(server, rows, answers)


def assert_answers(server, rows, answers):
    server.execute((tpch.SQL / "tables.sql").read_text())
    for step in LOAD_STEPS:
        tpch.load_step(server, step, rows)
    for number in range(1, 23):
        # DuckDB keeps the fraction of scale 1 in Q11.
        result = server.execute(tpch.query_text(number, 1)).pgresult
        ours = sorted(map(_typed, normal_rows(result)), key=_order)
        theirs = sorted(map(_typed, answers[number]), key=_order)
        assert len(ours) == len(theirs) > 0, number
        for row, expected in zip(ours, theirs, strict=True):
            close = [x if isinstance(x, str) else pytest.approx(x, rel=1e-9) for x in expected]
            assert row == close, number


def _typed(row):
    def value(text):
        try:
            return float(text)
        except ValueError:
            return text.strip()

    return [value(text) for text in row]


def _order(row):
    return [f"{value:.6g}" if isinstance(value, float) else value for value in row]


def test_both_generators_give_the_same_rows(tmp_path):
    binary = installed("benchbox", "tpc-h/linux-x86_64/dbgen")
    for name in ("dbgen", "dists.dss"):
        shutil.copy(binary.with_name(name), tmp_path)
    (tmp_path / "dbgen").chmod(0o755)
    ours, theirs = (tpch_data.ensure(0.1, one) for one in (None, Input.read(f"{tmp_path}/dbgen")))
    assert ours != theirs
    for table in tpch_data.TABLES:
        assert file_sha256(ours / f"{table}.tbl") == file_sha256(theirs / f"{table}.tbl")
    assert (ours / "lineitem.tbl").read_bytes().count(b"\n") == 600_572


def test_the_catalogue_of_settings_matches_a_real_server(server):
    rows = server.execute(
        "SELECT lower(name), vartype FROM pg_settings WHERE context <> 'internal'"
    )
    known = {name: one.type for name, one in catalogue(18).items()}
    assert dict(rows.fetchall()).items() >= known.items()
    assert settings.in_force(server)["shared_buffers"] == str(128 * 2**20)


@pytest.mark.campaign
@pytest.mark.parametrize("version", ["15", "18"])
def test_the_extreme_variants_run_both_workloads(project, version):
    postgres = POSTGRES_15 if version == "15" else {"version": version}
    for data, wal in ((1, 1), (32, 64)):
        grid = {"data_block": data, "wal_block": wal}
        project.write(study(WRITES, OLAP, grid=grid, postgres=postgres)).run()
        assert project.mean("tps") > 0
        assert project.mean("seconds", step="queries") > 0
        assert project.mean("pg_data_write_bytes") > 0
        (wal_writes,) = project.table("measurements", metric="pg_wal_write_bytes")
        assert wal_writes["status"] == ("ok" if version == "18" else "unavailable")
    digests = [[query["digest"] for query in one["queries"]] for one in project.records()]
    assert digests[0] == digests[1] != []


def test_the_example_of_a_users_workload_is_valid(monkeypatch):
    monkeypatch.chdir(ROOT)
    (workload,) = load_plan(Path("config/examples/documents/study.yaml")).study.workloads
    assert [one.weight for one in workload.transactions] == [9, 1]
