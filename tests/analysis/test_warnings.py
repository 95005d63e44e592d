import re

import pytest

from pagesweep.core.warnings import CODES, undermines
from pagesweep.files import ROOT
from pagesweep.tables.files import read_table
from synthetic import RO, RW, Workload, make_study


def warnings(folder, edit=None, workloads=(RW,), **options):
    study = make_study(folder, workloads=workloads, edit=edit, raw=False, **options)
    return read_table(study.tables, "warnings")


def where(frame):
    return list(zip(frame["code"], frame["data_block_kb"], frame["wal_block_kb"], strict=True))


def in_cell(change, data="32", wal="8"):
    def edit(record):
        if (record["cell"]["data_block_kb"], record["cell"]["wal_block_kb"]) == (data, wal):
            change(record)

    return edit


def speed_up(record, factor=1.3):
    record["measurements"][0]["value"] *= factor


def test_a_trials_own_warning_is_passed_on(tmp_path):
    pattern = {"data_block_kb": 4, "wal_block_kb": 4, "round": 2}
    (row,) = warnings(tmp_path, warnings=[(pattern, "drift", "It sank.")]).itertuples()
    assert (row.data_block_kb, row.round, row.code, row.message) == ("4", 2, "drift", "It sank.")


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda r: r["build"].update(compiler="clang 19"), "other_compiler", "clang 19"),
        (lambda r: r["build"].update(pgbench_sha256="c"), "other_pgbench", "pgbench"),
        (lambda r: r["host"].update(name="beta"), "unpaired_host", "beta"),
        (lambda r: r["settings"].update(wal_buffers="1"), "settings_differ", "wal_buffers = 1"),
    ],
)
def test_an_unfair_cell_gets_one_row(tmp_path, change, code, words):
    found = warnings(tmp_path, in_cell(change))
    assert where(found) == [(code, "32", "8")]
    assert words in found["message"][0]


def test_a_trial_on_another_host_stays_out_of_the_ratio(tmp_path):
    def move(record):
        if record["round"] == 2:
            record["host"]["name"] = "beta"
            speed_up(record, 10)

    assert list(warnings(tmp_path, in_cell(move), noise=0)["round"]) == [2]
    row = read_table(tmp_path / "tables", "summary").query("metric == 'tps'").iloc[-1]
    assert (row["n"], row["pairs"], row["ratio"]) == (3, 2, pytest.approx(0.25**0.15))


def test_hosts_that_disagree_are_shown_but_a_faster_host_is_not(tmp_path):
    def on_beta(record):
        speed_up(record, 1.3 if record["host"]["name"] == "beta" else 1)

    options = {"hosts": ("alpha", "beta"), "rounds": 6}
    assert warnings(tmp_path / "all", on_beta, **options).empty
    assert where(warnings(tmp_path, in_cell(on_beta), **options)) == [("hosts_disagree", "32", "8")]
    hosts = read_table(tmp_path / "tables", "hosts").query("disagrees == 1")
    assert list(hosts["host"]) == ["alpha", "beta"]
    assert hosts["ratio"].iloc[1] / hosts["ratio"].iloc[0] == pytest.approx(1.3, rel=0.04)


def test_a_wal_size_may_change_writes_but_not_reads(tmp_path):
    found = warnings(tmp_path, in_cell(speed_up, wal="4"), workloads=[RO, RW])
    assert where(found) == [("wal_control", "32", "4")]
    assert list(found["workload"]) == ["ro"]


def test_stock_settings_are_called_that(tmp_path):
    edit = in_cell(lambda record: record["settings"].update(effective_cache_size="9"))
    found = warnings(tmp_path, edit, pin_settings=False)
    assert where(found) == [("stock_settings", "32", "8")]
    assert "stock behaviour" in found["message"][0]


def test_a_setting_that_is_an_axis_is_no_surprise(tmp_path):
    axis = ["full_page_writes=on", "full_page_writes=off"]
    baseline = {"data_block_kb": "8", "wal_block_kb": "8", "settings": axis[0]}
    assert warnings(tmp_path, axes={"settings": axis}, baseline=baseline).empty


def test_another_versions_defaults_are_mentioned_once(tmp_path):
    def older(record):
        record["settings"]["jit"] = "on"
        if record["cell"]["build"] == "pg15":
            record["build"]["version"] = "15.18"
            record["settings"] |= {"jit": "off", "old_snapshot_threshold": "-1"}

    baseline = {"data_block_kb": "8", "wal_block_kb": "8", "build": "pg18"}
    found = warnings(tmp_path, older, axes={"build": ["pg18", "pg15"]}, baseline=baseline)
    assert where(found) == [("version_defaults", "8", "8")]


def test_a_setting_that_changed_between_rounds_shows_both_values(tmp_path):
    def change(record):
        record["settings"]["huge_pages_status"] = "on" if record["round"] == 3 else "off"

    found = warnings(tmp_path, change, data=[8], wal=[8])
    assert where(found) == [("settings_changed", "8", "8")]
    settings = read_table(tmp_path / "tables", "settings")
    assert list(settings.query("name == 'huge_pages_status'")["value"]) == ["off", "on"]


def test_a_mean_of_the_lucky_rounds_is_flagged(tmp_path):
    timeouts = [{"data_block_kb": 32, "round": 2}]
    found = warnings(
        tmp_path, None, [Workload("o", "tpch", {}, ("q01",))], wal=[8], timeouts=timeouts
    )
    assert where(found) == [("partial_timeout", "32", "8")]


@pytest.mark.parametrize(
    ("code", "metric", "step", "expected"),
    [
        ("no_checkpoint", "wal_bytes_per_tx", "", True),
        ("no_checkpoint", "seconds", "q01", False),
        ("stolen_cpu", "latency_p99_ms", None, True),
        ("stolen_cpu", "wal_bytes_per_tx", None, False),
        ("foreign_io", "wal_device_write_bytes_per_tx", None, True),
        ("foreign_io", "pg_wal_write_bytes", None, False),
        ("fsync_off", "seconds", "load", True),
        ("cache_not_emptied", "seconds", "load", False),
        ("not_interleaved", "table_bytes", None, False),
        ("from_a_newer_version", "tps", None, True),
    ],
)
def test_a_warning_undermines_only_what_it_can_reach(code, metric, step, expected):
    assert undermines(code, metric, step) is expected


def test_every_code_is_documented():
    page = (ROOT / "docs" / "method.md").read_text().partition("## Warnings")[2]
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == set(CODES)
