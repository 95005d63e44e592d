from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.importers.external import analyze_csv, import_folder
from pagesweep.report.deciding.limits import limits
from pagesweep.report.page import write_report
from pagesweep.report.summary import findings_text, write_summary
from pagesweep.report.text import layout as plain_text
from pagesweep.tables.files import read_table
from synthetic import ALL_DATA, ALL_WAL, EVERY_KIND, INSERT, RO, RW, Workload, make_study

REFERENCE = Path(__file__).parents[3] / "shared/reference/pg-block-bench"


def written(folder):
    """The details, once both texts are seen to keep their bounds."""
    mail = write_summary(folder).read_text("utf-8")
    details = (folder / "details.txt").read_text("utf-8")
    assert max(map(plain_text.width, (mail + details).splitlines())) <= 72
    assert len(mail.splitlines()) <= 100
    assert "\x1b" not in mail
    return details


def summary_of(folder, **study):
    make_study(folder, **({"raw": False} | study))
    return written(folder)


def flowed(text):
    return " ".join(text.split())


def row(text, first):
    return next(line.split() for line in text.splitlines() if line.split()[:1] == [first])


def test_it_names_machine_version_patches_method_and_what_is_not_pinned(tmp_path):
    def patch(record):
        record["build"] |= {"source": "commit 1a2b3c of URL", "patches": ["fix.patch (sha256 9f)"]}
        record["settings"]["bgwriter_lru_maxpages"] = "100"

    text = flowed(summary_of(tmp_path, workloads=EVERY_KIND, wal=(8,), edit=patch, lock_yaml="x"))
    for expected in (
        "Host alpha: cpu Example CPU @ 3.00GHz; cores 8; kernel 6.1.0; memory 16 GB",
        "version 18.6; source commit 1a2b3c of URL; patches fix.patch (sha256 9f)",
        "Settings that count pages, not pinned: bgwriter_lru_maxpages 100",
        "regime fits in shared buffers (3 cells)",
        "derived from TPC-H. Their results are not comparable with official TPC-H results",
        "pagesweep run study.lock.yaml",
    ):
        assert expected in text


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


def test_a_preview_shows_its_holes_and_every_reason(tmp_path):
    cell = make_study(tmp_path, workloads=[RW], rounds=0, tables=False).context.cells[0]
    left_out = [cell | {"data_block_kb": "1", "wal_block_kb": "8", "reason": "Why."}]
    text = summary_of(
        tmp_path,
        workloads=[RW],
        data=(2, 4, 8, 32),
        wal=(8,),
        origin="preview",
        missing=[{"data_block_kb": 32}, {"data_block_kb": 4, "round": 3}],
        unsupported=[{"data_block_kb": 2}],
        left_out=left_out,
    )
    assert "8 of 12 trials have finished, and 1 cell has none" in text
    assert "rw, 4 kB data / 8 kB WAL: round 3\n" in text
    assert "Unsupported in 1 cell: index row size 400 exceeds" in text
    assert "Left out at the start: 1 cell: Why." in text
    assert row(text, "32/8") == ["32/8", "missing"]


def test_the_printed_findings_carry_notes_warnings_and_the_published_result(tmp_path):
    make_study(
        tmp_path,
        workloads=[RO, RW],
        raw=False,
        notes=["Only a demonstration."],
        published="Someone found 40%.",
        warnings=[({"workload": "rw"}, "no_checkpoint", "None ran.")],
        edit=lambda record: record["storage"].update(loop_image="8GB"),
    )
    text = findings_text(tmp_path)
    assert "Note: Only a demonstration." in text
    assert "Storage default ran on a loop image" in text
    assert "- the runs spanned no checkpoint (6 of 12 cells; rw)" in text
    assert "measured elsewhere and not by this study:\n> Someone found 40%." in text
    assert "Tables" not in text


def test_hosts_are_listed_and_shown_when_they_disagree(tmp_path):
    def split(record):
        if (record["host"]["name"], record["cell"]["data_block_kb"]) == ("beta", "4"):
            record["measurements"][0]["value"] *= 0.5

    study = {"data": (4, 8), "wal": (8,), "rounds": 6, "noise": 0.0001, "effect": 0}
    text = flowed(
        summary_of(tmp_path, workloads=[RO], hosts=("alpha", "beta"), edit=split, **study)
    )
    assert "Hosts alpha, beta:" in text
    assert "ro, 4 kB data / 8 kB WAL, throughput: 0.0% on alpha and -50.0% on beta" in text


def test_long_wide_and_hostile_names_keep_to_72_columns(tmp_path):
    workload = Workload("表" * 60, "sql", {"clients": [1, 2]}, ("x" * 200, "\x1b[2J\nnext"))
    text = summary_of(tmp_path, workloads=[workload], name="n" * 150, notes=["a\tb" * 60])
    assert "\x1b" not in text


def test_a_study_with_no_finished_trial_still_gets_both_files(tmp_path):
    text = summary_of(tmp_path, workloads=[RW], origin="preview", missing=[{}])
    assert "0 of 18 trials have finished" in text
    assert "There is no verdict" in write_report(tmp_path).read_text("utf-8")


def test_a_metric_of_unknown_direction_gets_no_verdict(tmp_path):
    lines = [f"w,{size},8,{n},joules,{size * 10 + n}" for size in (4, 8) for n in (1, 2, 3)]
    source = tmp_path / "measurements.csv"
    source.write_text("\n".join(["workload,data_block_kb,wal_block_kb,round,metric,value", *lines]))
    folder = analyze_csv(source, "theirs", tmp_path)
    text = flowed(written(folder))
    assert "it is not known which way this metric is good" in text
    assert "did not make them" in text
    assert "fresh cluster" not in write_report(folder).read_text("utf-8")


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published results are not here")
def test_imported_runs_are_said_to_be_aborted_and_not_interleaved(tmp_path):
    text = flowed(written(import_folder(REFERENCE / "pgbench-xeon", "xeon", tmp_path)))
    assert "Aborted, and in no statistic: 3 runs" in text
    assert "32 kB data / 8 kB WAL, -59.4% (" in text
    assert "- the runs were not interleaved (10 of 10 cells)" in text
    assert "Machine, version and patches were not recorded." in text


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.text(max_size=90), min_size=2, max_size=9))
def test_no_text_makes_a_line_wider_than_72_columns(fields):
    lines = [*plain_text.wrap(" ".join(fields), "- "), *plain_text.table([fields, fields[::-1]])]
    assert all(plain_text.width(line) <= 72 and line.isprintable() for line in lines)


def test_the_mail_gives_each_caution_once(tmp_path):
    warnings = [({}, "stolen_cpu", "Steal was 9%."), ({}, "assert_build", "It has assertions.")]
    aside = ["port was set aside: a trial has its own."]
    summary_of(tmp_path, workloads=EVERY_KIND, wal=(8,), warnings=warnings, set_aside=aside)
    mail = flowed((tmp_path / "summary.txt").read_text())
    for caution in ("hypervisor", "Build pg18 was compiled with assertions", "assertions", *aside):
        assert mail.count(caution) == 1


def test_an_index_entry_is_never_larger_than_its_size_field_can_say():
    assert [limits(size).btree_entry for size in (8, 16, 32)] == [2704, 5432, 8191]
