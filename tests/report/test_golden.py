"""The wording, as whole texts. `tables.tar.xz` holds the `tables/` of real studies."""

import json
import re
import tarfile
from pathlib import Path

import pytest

from explained import add_details
from pagesweep.importers.external import import_folder
from pagesweep.report.summary import findings_text, write_summary
from synthetic import INSERT, RO, RW, SQL, Workload, make_study

REFERENCE = Path(__file__).parents[3] / "shared/reference/pg-block-bench"
PUBLIC = ("summary.txt", "details.txt", "answer.json")
# This project's own words, for which a PostgreSQL user has others.
OWN_WORDS = re.compile(
    r"(?i)\b(inconclusive|equivalent|unresolved|undecided|open|firm(ly|er|est)?|settle[ds]?"
    r"|sittings?|looks?(?! like)|looking|method [12])\b"
)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    with tarfile.open(Path(__file__).parent / "golden/tables.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def details(folder):
    return write_summary(folder).with_name("details.txt").read_text("utf-8")


@pytest.mark.parametrize("name", ["default", "wal", "patch"])
def test_the_mail_of_a_real_study(studies, golden, name):
    golden(name, write_summary(studies / name).read_text("utf-8"))


@pytest.mark.parametrize("name", ["default", "wal", "patch"])
@pytest.mark.parametrize("file", PUBLIC)
def test_a_real_study_is_told_in_the_readers_words(studies, name, file):
    text = write_summary(studies / name).with_name(file).read_text("utf-8")
    if file.endswith(".json"):  # its keys, and the four answers, are for scripts
        text = str([value for key, value in json.loads(text).items() if key != "answer"])
    assert not OWN_WORDS.search(" ".join(text.split()))


def test_the_golden_mails_are_in_the_readers_words():
    paths = [p for p in Path(__file__).parent.glob("golden/*.txt") if "details" not in p.stem]
    assert paths
    for path in paths:
        text = re.sub(r"(?m)^# .*", "", path.read_text("utf-8"))  # the names of cases
        assert not OWN_WORDS.search(" ".join(text.split())), path.name


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published results are not here")
def test_the_mail_of_an_imported_study(tmp_path, golden):
    folder = import_folder(REFERENCE / "tpch-xeon", "xeon", tmp_path)
    golden("xeon", write_summary(folder).read_text("utf-8"))


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the published results are not here")
def test_imported_runs_keep_their_ratios_beside_what_aborted(tmp_path):
    text = " ".join(details(import_folder(REFERENCE / "pgbench-xeon", "xeon", tmp_path)).split())
    assert "Aborted, and in no statistic: 3 runs" in text
    assert "the runs were not interleaved (10 of 10 cells)" in text
    assert "-59.4%" in text


def test_the_details_of_queries_with_timeouts_and_two_page_costs(tmp_path, golden):
    costs = {"options": ["page_costs=scaled", "page_costs=stock"]}
    make_study(
        tmp_path,
        workloads=[Workload("olap", "tpch", costs, ("q01", "q02", "q03", "q04", "q06", "q08"))],
        wal=(8,),
        noise=0.002,
        raw=False,
        timeouts=[{"step": "q04", "data_block_kb": 32}, {"step": "q08", "data_block_kb": 8}],
    )
    golden("queries-details", details(tmp_path))


def test_the_texts_of_a_preview_with_every_kind_of_trouble(tmp_path, golden):
    def edit(record):
        add_details(record)
        record["build"] |= {"source": "commit 1a2b3c of URL", "patches": ["fix.patch (sha256 9f)"]}
        record["settings"]["bgwriter_lru_maxpages"] = "100"
        record["storage"]["loop_image"] = "8GB"

    cell = make_study(tmp_path, workloads=[RW], wal=(8,), rounds=0, tables=False).context.cells[0]
    make_study(
        tmp_path,
        workloads=[RW, SQL],
        wal=(8,),
        noise=0.002,
        raw=False,
        edit=edit,
        origin="preview",
        lock_yaml="study: synthetic",
        notes=["Only a demonstration."],
        published="Someone found 40%.",
        set_aside=["port was set aside: a trial has its own."],
        missing=[{"workload": "rw", "data_block_kb": 32, "round": 3}],
        unsupported=[{"workload": "mine", "data_block_kb": 4}],
        left_out=[cell | {"data_block_kb": "1", "reason": "Why."}],
        warnings=[
            ({"workload": "rw"}, "no_checkpoint", "None ran."),
            ({}, "assert_build", "It has assertions."),
        ],
    )
    golden("preview-details", details(tmp_path))
    golden("preview", findings_text(tmp_path))


def test_the_findings_across_storages_name_their_own_settings(tmp_path, golden):
    def faster_zfs(record):
        if record["cell"]["storage"] == "tank":
            record["storage_settings"] = {"full_page_writes": "off"}
            record["measurements"][0]["value"] *= 2

    make_study(
        tmp_path,
        workloads=[RO, INSERT],
        data=(16,),
        wal=(8,),
        noise=0.002,
        raw=False,
        storages=[{"storage": "plain"}, {"storage": "tank"}],
        baseline={"storage": "plain", "data_block_kb": "16", "wal_block_kb": "8"},
        edit=faster_zfs,
    )
    golden("storages", findings_text(tmp_path))
