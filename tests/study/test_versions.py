"""Studies of other PostgreSQL versions and systems, and those that an earlier release began."""

from pathlib import Path

import pytest

from pagesweep.core.record import read_record
from pagesweep.errors import PagesweepError
from pagesweep.files import write_json
from pagesweep.host.scratch import scratch_folder
from pagesweep.study.load import plan_of


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(version="18", conf=None, workload=None, **keys):
    if conf:
        Path("postgresql.conf").write_bytes(conf.encode())
        keys["settings_file"] = "postgresql.conf"
    workloads = [{"name": "w", "kind": "pgbench"} | (workload or {})]
    return plan_of({"study": "s", "postgres": {"version": version}, "workloads": workloads, **keys})


@pytest.mark.parametrize(
    ("name", "value", "versions"),
    [
        ("autovacuum_worker_slots", "16", {18, 19}),
        ("transaction_timeout", "1s", {17, 18, 19}),
        ("old_snapshot_threshold", "-1", {15, 16}),
        ("vacuum_defer_cleanup_age", "0", {15}),
        ("io_workers", "3", {18}),
        ("io_min_workers", "3", {19}),
    ],
)
def test_a_setting_is_taken_by_the_versions_that_have_it(name, value, versions):
    for major in range(15, 20):
        if major in versions:
            assert plan(major, settings={name: value}).cells[0].settings == {name: value}
        else:
            with pytest.raises(PagesweepError, match=f"settings.{name}: "):
                plan(major, settings={name: value})


def test_a_limit_is_that_of_the_version():
    keys = {"settings": {"io_combine_limit": "256kB"}, "grid": {"data_block": [4, 8]}}
    assert not plan("18", **keys).left_out
    ((cell, why),) = plan("17", **keys).left_out
    assert (cell.variant.data_block, "limit of 32 blocks" in why) == (4096, True)


def test_a_stock_configuration_of_18_runs_on_17():
    made = plan("17", "shared_buffers = 128MB\nautovacuum_worker_slots = 16\n")
    assert made.cells[0].settings == {"shared_buffers": "128MB"}
    assert "autovacuum_worker_slots" in made.set_aside[0]


def test_a_configuration_from_windows_runs_without_what_only_windows_has():
    lines = ["shared_buffers = 96MB", "dynamic_shared_memory_type = windows"]
    lines += ["lc_time = 'German_Austria.1252'", "wal_sync_method = fsync_writethrough"]
    made = plan(conf="\r\n".join(lines))
    assert made.cells[0].settings == {"shared_buffers": "96MB"}
    assert "(dynamic_shared_memory_type, wal_sync_method)" in "".join(made.set_aside)


def test_what_an_earlier_release_has_measured_opens_as_it_was_read():
    write_json(Path("results/s/trials/w/d8-w8-m2-0/round-1.json"), {"format": 1})
    keys = {"workload": {"rate": "2.000"}, "margin": "0.5", "settings": {"work_mem": "1.000MB"}}
    made = plan("17", "autovacuum_worker_slots = 16", **keys)
    assert (made.study.margin, made.cells[0].workload.rate) == (0.5, (2,))
    assert made.cells[0].settings == {"autovacuum_worker_slots": "16", "work_mem": "1MB"}
    with pytest.raises(PagesweepError, match="may mean"):
        plan(method=3, **keys)


def test_no_setting_with_a_path_of_the_trials_own_is_read_from_a_record(tmp_path):
    kept = {"work_mem": "4194304", "dynamic_library_path": "/opt/pagesweep-libraries:$libdir"}
    with scratch_folder(tmp_path) as own:
        paths = {"hosts_file": f"{own}/data/pg_hosts.conf", "later": f"$libdir:{own}"}
    write_json(tmp_path / "r.json", {"format": 1, "method": 3, "settings": kept | paths})
    assert read_record(tmp_path / "r.json")["settings"] == kept
