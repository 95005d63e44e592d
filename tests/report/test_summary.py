"""What holds of the texts whatever their words, which are in test_golden.py."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from pagesweep.core.warnings import clause
from pagesweep.importers.external import analyze_csv
from pagesweep.report.page import write_report
from pagesweep.report.summary import write_summary
from pagesweep.report.text import layout
from pagesweep.tables.files import read_table
from synthetic import ALL_DATA, ALL_WAL, EVERY_KIND, INSERT, RO, RW, Workload, make_study


def written(folder):
    """The details, once both texts are seen to keep their bounds."""
    mail = write_summary(folder).read_text("utf-8")
    details = (folder / "details.txt").read_text("utf-8")
    assert max(map(cell_len, (mail + details).splitlines())) <= 72
    assert "\x1b" not in mail
    return details


def summary_of(folder, **study):
    make_study(folder, **({"raw": False} | study))
    return written(folder)


def flowed(text):
    return " ".join(text.split())


def row(text, first):
    return next(line.split() for line in text.splitlines() if line.split()[:1] == [first])


def test_a_small_grid_has_mean_stdev_min_median_and_max(tmp_path):
    text = summary_of(tmp_path, workloads=[RW], data=(2, 4, 8), wal=(8,))
    tps = read_table(tmp_path / "tables", "summary").query("metric == 'tps'").iloc[0]
    mean, stdev, *spread = (f"{tps[c]:,.0f}" for c in ("mean", "stdev", "min", "median", "max"))
    assert row(text, "2/8")[1:10] == ["3", mean, "±", stdev, *spread, f"{tps.ratio - 1:+.1%}", "*"]


def test_varying_clients_give_a_table_of_tps_and_bytes(tmp_path):
    text = summary_of(tmp_path, workloads=[INSERT], data=(8,))
    one = read_table(tmp_path / "tables", "summary").query("clients == '1'")
    mean = one.set_index(["metric", "wal_block_kb"])["mean"]
    units = {"tps": 1, "device_write_bytes": 1024, "device_write_bytes_per_tx": 1}
    expected = [
        f"{mean[metric, wal] / unit:,.0f}" for metric, unit in units.items() for wal in "84"
    ]
    table = text[text.index("by clients") :]
    assert row(table, "clients")[1:] == ["8/8", "8/4"] * 3
    assert [field for field in row(table, "1")[1:] if field[0].isdigit()] == expected


def test_all_42_variants_fit_as_a_matrix(tmp_path):
    text = summary_of(tmp_path, workloads=[RW], data=ALL_DATA, wal=ALL_WAL, rounds=2)
    assert row(text, "change")[2::2] == ["1", "2", "4", "8", "16", "32"]
    assert sum(line.startswith("WAL ") for line in text.splitlines()) >= 14


def test_hosts_are_listed_and_shown_when_they_disagree(tmp_path):
    def split(record):
        if (record["host"]["name"], record["cell"]["data_block_kb"]) == ("beta", "4"):
            record["measurements"][0]["value"] *= 0.5

    study = {"data": (4, 8), "wal": (8,), "rounds": 6, "noise": 0.0001, "effect": 0}
    text = flowed(
        summary_of(tmp_path, workloads=[RO], hosts=("alpha", "beta"), edit=split, **study)
    )
    assert "Hosts alpha, beta:" in text
    assert "ro, 4 kB pages, throughput: 0.0% on alpha and -50.0% on beta" in text


def test_long_wide_and_hostile_names_keep_to_72_columns(tmp_path):
    workload = Workload("表" * 60, "sql", {"clients": [1, 2]}, ("x" * 200, "\x1b[2J\nnext"))
    text = summary_of(tmp_path, workloads=[workload], name="n" * 150, notes=["a\tb" * 60])
    assert "\x1b" not in text


def test_a_study_with_no_finished_trial_still_gets_both_files(tmp_path):
    text = summary_of(tmp_path, workloads=[RW], origin="preview", missing=[{}])
    assert "0 of 18 trials have finished" in text
    assert "there is no verdict" in write_report(tmp_path).read_text("utf-8")


def test_a_table_from_elsewhere_is_not_said_to_be_measured_here(tmp_path):
    lines = [f"w,{size},8,{n},joules,{size * 10 + n}" for size in (4, 8) for n in (1, 2, 3)]
    source = tmp_path / "measurements.csv"
    source.write_text("\n".join(["workload,data_block_kb,wal_block_kb,round,metric,value", *lines]))
    folder = analyze_csv(source, "theirs", tmp_path)
    text = flowed(written(folder))
    assert "did not make them" in text
    assert "fresh cluster" not in write_report(folder).read_text("utf-8")


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.text(max_size=90), min_size=2, max_size=9))
def test_no_text_makes_a_line_wider_than_72_columns(fields):
    lines = [*layout.wrap(" ".join(fields), "- "), *layout.table([fields, fields[::-1]])]
    assert all(cell_len(line) <= 72 and line.isprintable() for line in lines)


def test_the_mail_of_a_large_study_is_short_and_gives_each_caution_once(tmp_path):
    warnings = [({}, "stolen_cpu", "Steal was 9%."), ({}, "assert_build", "It has assertions.")]
    aside = ["port was set aside: a trial has its own."]
    summary_of(tmp_path, workloads=EVERY_KIND, wal=(8,), warnings=warnings, set_aside=aside)
    text = (tmp_path / "summary.txt").read_text()
    assert len(text.splitlines()) < 130
    mail = flowed(text)
    for caution in ("hypervisor", "Build pg18 was compiled with assertions", "assertions", *aside):
        assert mail.count(caution) == 1


@pytest.mark.parametrize("alternate", [False, True])
def test_only_trials_that_took_turns_are_said_to(tmp_path, alternate):
    def edit(record):
        record["alternate"] = alternate

    text = flowed(summary_of(tmp_path, workloads=[RO], data=(4, 8), wal=(8,), edit=edit))
    assert ("turns" in text, "one at a time" in text) == (alternate, not alternate)


@pytest.mark.parametrize("code", ["not_aged", "not_hot", "no_checkpoint", "drift", "stolen_cpu"])
def test_a_state_is_called_steady_only_if_no_trial_says_otherwise(tmp_path, code):
    warnings = [({"workload": RW.name, "data_block_kb": 4}, code, "So.")]
    text = summary_of(tmp_path, workloads=[RO, RW], data=(4, 8), wal=(8,), warnings=warnings)
    steady = code == "stolen_cpu"
    assert ("brought to a steady state" in flowed(text)) == steady
    assert (f"not ensure a steady state in {RW.name}." in flowed(text)) != steady


def test_no_number_of_warnings_hides_an_old_methods_bias(tmp_path):
    codes = ("drift", "stolen_cpu", "foreign_cpu", "foreign_io", "numa", "swapping", "tmpfs")
    warnings = [*(({}, code, "So.") for code in codes), ({"data_block_kb": 4}, "method_1", "So.")]
    summary_of(tmp_path, workloads=[RW], data=(4, 8), wal=(8,), warnings=warnings)
    assert clause("method_1") in flowed((tmp_path / "summary.txt").read_text())
