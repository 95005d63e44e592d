"""Each kind of workload, and each storage, on real servers."""

import csv
import json
import subprocess

import pytest

from pagesweep.host.memory import available_memory
from pagesweep.run import publish
from project import COMMITS, own_server, study
from trials import measured
from zfs_pool import need, private_mounts, zfs_pool

pytestmark = pytest.mark.real

WAL_SIZES = {"data_block": 4, "wal_block": [4, 8]}
BRIEF = {"kind": "pgbench", "scale": 1, "clients": 2, "warmup": 0, "duration": 1}


def raw_folder(project, result):
    workload, raw = result.record["cell"]["workload"], result.record["raw"]
    (folder,) = project.results.glob(f"trials/{workload}/*/{raw}")
    return folder


def series(project, result):
    with (raw_folder(project, result) / "series.csv").open() as file:
        return {int(row["second"]): float(row["tps"]) for row in csv.DictReader(file)}


def test_a_larger_wal_block_rewrites_more_for_the_same_wal(project):
    bulk = {"name": "bulk", "kind": "copy", "files": 10, "rows": 20000, "clients": 3}
    measured(project.folder, study(COMMITS, bulk, grid=WAL_SIZES), tables=True)

    def ratio(metric, workload):
        eight, four = (project.mean(metric, workload=workload, wal_block_kb=n) for n in (8, 4))
        return eight / four

    assert ratio("wal_bytes_per_tx", "commits") == pytest.approx(1, abs=0.1)
    assert ratio("pg_wal_write_bytes_per_tx", "commits") == pytest.approx(1.95, abs=0.1)
    assert 0.99 < ratio("wal_bytes", "bulk") < 0.999  # half as many page headers
    assert project.table("warnings", workload="commits", code="no_checkpoint")


def test_full_page_images_make_wal_grow_with_the_data_block(project):
    # Far more pages than transactions, at a rate that every variant reaches.
    writes = BRIEF | {"name": "w", "script": "simple-update", "scale": 5, "rate": 200}
    grid = {"data_block": [8, 32], "settings": {"full_page_writes": ["on", "off"]}}
    measured(project.folder, study(writes, grid=grid, checksums=False), tables=True)
    on, off = (
        [
            project.mean("wal_bytes_per_tx", data_block_kb=n, settings=f"full_page_writes={mode}")
            for n in (8, 32)
        ]
        for mode in ("on", "off")
    )
    assert on[1] > 2.5 * on[0]
    assert off[1] < 1.5 * off[0] < on[0]


def test_wide_rows_many_clients_and_loading_in_the_trial(project):
    wide = BRIEF | {"name": "wide", "script": "select-only", "row_width": 300, "fillfactor": 50}
    wide |= {"warmup": 2, "warmup_clients": 1, "duration": 2}
    many = COMMITS | {"clients": 512, "duration": 4}
    content = study(wide, many, datasets="load", settings={"fsync": "off"})
    rows, commits = measured(project.folder, content)
    assert commits["transactions"] > 512
    assert rows["table_bytes"] / 100_000 == pytest.approx(2 * 330, rel=0.1)
    assert "fsync_off" in rows.warnings
    assert series(project, rows)[-1] > 0 < series(project, rows)[0]


@pytest.mark.alone
def test_a_sampled_run_has_its_whole_throughput_and_no_maximum(project):
    sampled = BRIEF | {"name": "r", "script": "select-only", "rate": 2000, "duration": 3}
    (result,) = measured(project.folder, study(sampled | {"latency_sample": 10}), tables=True)
    assert result["latency_p50_ms"] > 0
    assert project.table("measurements", metric="latency_max_ms")[0]["status"] == "unavailable"
    assert max(series(project, result).values()) == pytest.approx(result["tps"], rel=0.5)
    publish.report(project.results)
    assert "nan" not in (project.results / "summary.txt").read_text().lower().split()


def test_the_users_own_workload(project):
    files = {
        # The index entry fits 8 kB pages, and not 1 kB pages.
        "schema.sql": "CREATE TABLE t (id serial, key text PRIMARY KEY);\n"
        "INSERT INTO t (key) SELECT string_agg(md5(n::text), '') FROM generate_series(1, 20) n;",
        "read.sql": "SELECT count(*) FROM t;",
        "a_writes.sql": "INSERT INTO t (key) SELECT 'k' || n FROM generate_series(1, 999) n;",
        "b_sees.sql": "SELECT last_value, pg_relation_size('t') FROM t_id_seq; -- untouched",
        "c_slow.sql": "SELECT pg_sleep(60)",
        "d_expected.sql": "SELECT 1::bigint, 8192::bigint",
    }
    for name, text in files.items():
        (project.folder / name).write_text(text)
    mine = {"name": "mine", "kind": "sql", "setup": "schema.sql", "transactions": ["read.sql@2"]}
    mine |= {"queries": list(files)[2:], "runs": 1, "timeout": 1, "cache": "cold"}
    mine |= {"clients": 1, "warmup": 0, "duration": 1, "page_costs": "scaled"}
    project.write(study(mine, grid={"data_block": [1, 8]})).run("report")
    small, usual = project.records()
    assert small["status"] == "unsupported"
    assert "index row" in small["message"]
    assert {row["status"] for row in project.table("measurements", data_block_kb=1)} == {
        "unsupported"
    }
    digests = {query["step"]: query["digest"] for query in usual["queries"]}
    assert digests["b_sees"] == digests["d_expected"] != ""
    (slow,) = project.table("measurements", step="c_slow", metric="seconds", data_block_kb=8)
    assert (slow["status"], slow["value"]) == ("timeout", "")
    assert project.mean("tps", data_block_kb=8) > 0
    assert "index row" in (project.results / "report.html").read_text()


def test_a_cold_run_reads_from_the_device_and_scaled_costs_reach_the_server(project):
    olap = {"name": "h", "kind": "tpch", "scale": 0.01, "queries": 6, "runs": 2, "cache": "cold"}
    content = study(olap | {"page_costs": "scaled"}, grid={"data_block": 32})
    (result,) = measured(project.folder, content)
    assert result.record["settings"]["random_page_cost"] == "16"
    raw = raw_folder(project, result)
    assert (raw / "server.log").read_text().count("ready to accept connections") == 3
    assert json.loads((raw / "plans/q06.analyze.json").read_text())["Plan"]["Shared Hit Blocks"]


def test_a_pg_dump_archive_loads(project, open_folder):
    with own_server(open_folder()) as cluster:
        cluster.execute("CREATE ROLE app", "CREATE TABLE t AS SELECT generate_series(1, 77)")
        cluster.execute("ALTER TABLE t OWNER TO app")
        cluster.client("pg_dump", "--format=custom", f"--file={project.folder}/my.dump")
    (project.folder / "every.sql").write_text("TABLE t")
    mine = {"name": "mine", "kind": "sql", "setup": "my.dump", "queries": "every.sql"}
    (result,) = measured(project.folder, study(mine))
    assert result.record["queries"][0]["rows"] == 77


@pytest.mark.campaign
def test_long_cycles_are_the_servers_own_spread_checkpoints(project):
    writes = BRIEF | {"name": "w", "rate": 200, "duration": 60, "checkpoints": 2}
    (result,) = measured(project.folder, study(writes))
    log = (raw_folder(project, result) / "server.log").read_text()
    assert log.count("checkpoint starting: time") == 4  # two cycles warm up, and two are timed
    assert result["checkpoints"] == 2
    assert result["transactions"] == pytest.approx(200 * 60, rel=0.1)
    assert "extra_checkpoints" not in result.warnings


@pytest.mark.campaign
def test_beyond_memory_larger_blocks_read_more_for_each_transaction(project):
    reads = BRIEF | {"name": "r", "script": "select-only", "scale": 120, "memory": "1GB"}
    before = available_memory()
    content = study(reads | {"warmup": 3, "duration": 5}, grid={"data_block": [4, 32]}, postgres={})
    project.write(content).run("tables")
    small, large = (project.mean("device_read_bytes_per_tx", data_block_kb=n) for n in (4, 32))
    print(f"device bytes read per transaction: {small:.0f} at 4 kB, {large:.0f} at 32 kB")
    assert large > 2 * small > 1000
    assert {row["regime"] for row in project.table("trials")} == {"exceeds memory"}
    assert available_memory() > 0.8 * before


@pytest.mark.alone
def test_a_memory_limit_that_the_data_fits_in_is_warned_of(project):
    reads = BRIEF | {"name": "r", "script": "select-only", "memory": available_memory() - 2**29}
    (result,) = measured(project.folder, study(reads))
    assert result.record["regime"] == "fits in shared buffers"
    # Unless something else on the machine happened to read meanwhile.
    assert ("no_device_reads" in result.warnings) == (result["device_read_bytes"] < 2**20)


@pytest.mark.privileged
def test_trials_run_on_ext4_and_xfs_images_with_two_block_sizes(project):
    need("mkfs.ext4", "mkfs.xfs")
    storage = [
        {"name": n, "filesystem": n, "image": "320MB", "block": [1, 4]} for n in ("ext4", "xfs")
    ]
    content = study(storage=storage, baseline={"storage": "ext4", "block": 4})
    with private_mounts():  # or the other worker's namespace could keep a copy of a mount
        facts = [one.record["storage"] for one in measured(project.folder, content, tables=True)]
    seen = {(one["filesystem"], one["block_size"]) for one in facts}
    assert seen == {(name, size) for name in ("ext4", "xfs") for size in ("1kB", "4kB")}
    assert len(project.table("summary", metric="tps", verdict="baseline")) == 1
    assert len(project.table("warnings", code="loop_image")) == 4
    assert project.mean("device_write_bytes_per_tx", storage="xfs", fs_block_kb=4) > 8000
    assert str(project.folder) not in subprocess.check_output(["losetup", "-a"], text=True)


@pytest.mark.privileged
def test_trials_run_on_zfs_with_matched_and_unmatched_recordsize(project, tmp_path):
    with zfs_pool(tmp_path) as pool:
        storage = {"zfs": pool.name, "recordsize": ["match", "4kB"]}
        storage |= {"settings": {"full_page_writes": "off"}}
        project.write(study(storage=storage, baseline={"recordsize": "match"})).run("tables")
        left = subprocess.check_output(["zfs", "list", "-Ho", "name"], text=True).split()
    assert left == [pool.name]
    sizes = {r["cell"]["recordsize"]: r["storage"]["recordsize"] for r in project.records()}
    assert sizes == {"match": "8kB", "4kB": "4kB"}
    assert [row["recordsize"] for row in project.table("warnings", code="torn_pages")] == ["4kB"]
