"""Sittings, storage that moved, and what records say beside their numbers."""

import json
import os
import shutil

import pytest

from pagesweep.analysis.conditions import changes
from pagesweep.analysis.pipeline import write_tables
from pagesweep.analysis.stopping import standings
from pagesweep.core.record import read_record
from pagesweep.importers.external import analyze_csv
from pagesweep.tables.files import read_rows, read_table
from pagesweep.tables.rows import Caveat, Fact, RelationRow, ScoreRow, WaitRow
from pagesweep.trial import attempts
from synthetic import RO, SQL, make_study

DISK = {
    **{"filesystem": "ext4", "mount_options": "rw,relatime", "device": "nvme0n1"},
    **{"device_model": "Example NVMe 1TB", "counted_devices": "nvme0n1"},
}
TMPFS = {"filesystem": "tmpfs", "mount_options": "rw,nosuid", "counted_devices": "none"}


def small(folder, **options):
    usual = {"workloads": [RO], "wal": [8], "raw": False, "noise": 0, "effect": 0}
    return make_study(folder, **(usual | options))


def ratios(tables):
    return {r.cell.data_block_kb: (round(r.ratio, 6), r.pairs) for r in read_rows(tables, ScoreRow)}


def warned(tables):
    return [(row.cell.data_block_kb, row.round, row.code) for row in read_rows(tables, Caveat)]


def again(study):
    return analyze_csv(study.tables / "measurements.csv", "again", study.folder) / "tables"


def keep(path, record, sitting, pace, partner=None, companion=False):
    """As a sitting keeps a member. Returns the record in its attempt."""
    record["sitting"] = sitting
    record["measurements"][0]["value"] *= pace
    if partner:
        record["partner"] = os.path.relpath(partner, path.parent)
    attempts.finish(path, attempts.begin(path), record, companion=companion)
    kept = path.parent / record["raw"] / "record.json"
    if not companion:
        shutil.copy(kept, path)
    return kept


@pytest.fixture
def sat(tmp_path):
    """32 kB had sittings of its own with the baseline, when the machine was half as fast."""
    study = small(tmp_path, tables=False)
    for number in range(3):
        first, base, late = study.records[3 * number : 3 * number + 3]
        extra = keep(base, read_record(base), f"b{number}", 0.5, companion=True)
        keep(late, read_record(late), f"b{number}", 0.5, extra)
        partner = keep(base, read_record(base), f"a{number}", 1)
        keep(first, read_record(first), f"a{number}", 1, partner)
    return study


def test_a_trial_is_paired_with_the_baseline_of_its_own_sitting(sat):
    write_tables(sat.context, sat.records, sat.tables)
    for tables in (sat.tables, again(sat)):
        assert ratios(tables) == {"4": (1, 3), "32": (1, 3)}
        assert warned(tables) == []
        assert len(read_table(tables, "trials")) == 12
    assert {now.rounds for now in standings(sat.context, sat.records).values()} == {3}


def test_a_baseline_that_was_measured_again_still_has_its_old_partners(sat):
    keep(sat.records[1], read_record(sat.records[1]), "anew", 3)
    write_tables(sat.context, sat.records, sat.tables)
    assert ratios(sat.tables) == {"4": (1, 3), "32": (1, 3)}


def test_a_partner_takes_the_columns_that_the_study_now_has(sat):
    rivals = [path for path in sat.records if path.parent.name.startswith("d32")]
    cells = {path: read_record(path)["cell"] | {"settings": "jit=off"} for path in rivals}
    write_tables(sat.context, cells, sat.tables, cells)
    (row,) = (row for row in read_rows(sat.tables, ScoreRow) if row.cell.settings)
    assert (row.ratio, row.pairs) == (pytest.approx(1), 3)


@pytest.mark.parametrize("damage", ["changed", "cut", "lost"])
def test_a_partner_that_is_not_sound_leaves_its_sitting_unpaired(sat, damage):
    (path,) = sat.folder.rglob("sitting-b1/record.json")
    record = read_record(path)
    record["measurements"][0]["value"] *= 2
    path.write_text(json.dumps(record)[: 100 if damage == "cut" else None])
    if damage == "lost":
        path.unlink()
    write_tables(sat.context, sat.records, sat.tables)
    for tables in (sat.tables, again(sat)):
        assert ratios(tables)["32"] == (1, 2)
        assert warned(tables) == [("32", 2, "unpaired_sitting")]


def moved(size, rounds, storage=TMPFS, pace=7.8, name="default"):
    def edit(record):
        cell = record["cell"]
        there = cell["data_block_kb"] in size and record["round"] in rounds
        there = there and cell["storage"] == name
        record["storage"] = storage if there else DISK | {"device_model": cell["storage"]}
        record["measurements"][0]["value"] *= pace if there else 1

    return edit


@pytest.mark.parametrize(("size", "unpaired"), [("4", ["4"]), ("8", ["4", "32"])])
def test_a_trial_on_tmpfs_is_not_paired_with_one_on_a_disk(tmp_path, size, unpaired):
    study = small(tmp_path, edit=moved([size], [2]))
    for tables in (study.tables, again(study)):
        assert ratios(tables) == {one: (1, 3 - (one in unpaired)) for one in ("4", "32")}
        assert warned(tables) == [(one, 2, "unpaired_storage") for one in unpaired]
        assert "file system tmpfs" in read_rows(tables, Caveat)[0].message


def test_a_devices_new_name_is_no_change(tmp_path):
    renamed = DISK | {"device": "nvme1n1", "counted_devices": "nvme1n1", "device_model": "default"}
    study = small(tmp_path, edit=moved(["4"], [2], renamed, 1))
    assert ratios(study.tables)["4"] == (1, 3) and warned(study.tables) == []


def test_a_baseline_on_another_named_storage_is_still_compared(tmp_path):
    study = small(
        tmp_path,
        data=[8],
        storages=[{"storage": "disk"}, {"storage": "ram"}],
        baseline={"data_block_kb": "8", "wal_block_kb": "8", "storage": "disk"},
        edit=moved(["8"], [1, 2, 3], name="ram"),
    )
    assert ratios(study.tables) == {"8": (7.8, 3)} and warned(study.tables) == []


def test_changes_names_what_differs_in_host_and_storage():
    before = {"host": {"name": "a", "kernel": "6.1", "cores": 8}, "storage": DISK}
    after = {"host": {"name": "a", "kernel": "6.12", "cores": 8}, "storage": TMPFS}
    assert changes(before, after) == [
        "kernel: 6.1, now 6.12",
        "file system: ext4, now tmpfs",
        "mount options: rw,relatime, now rw,nosuid",
    ]
    options = [{"mount_options": o} for o in ("rw,logdev=/dev/sdb", "logdev=/dev/sdc,rw")]
    assert changes(*({"storage": DISK | one} for one in options)) == []


def test_waits_relations_and_facts_reach_the_tables_and_a_second_analysis(tmp_path):
    def edit(record):
        part = {"relation": "t", "part": "heap", "bytes_before": 2**40, "bytes_after": 2**40 + 1}
        waits = [{"wait": "CPU", "share": 0.25}, {"wait": "IO:DataFileRead", "share": 0.75}]
        record["details"] = {"waits": waits, "relations": [part]}
        record |= {"method": 2, "cpus": {"server": "1", "client": "0"}, "tuning": {"smt": "on"}}
        record |= {"layout": f"1/{record['round']}", "stolen_share": record["round"] / 100}

    study = small(tmp_path, edit=edit)
    for tables in (study.tables, again(study)):
        waits, relations = read_rows(tables, WaitRow), read_rows(tables, RelationRow)
        assert [row[1:] for row in waits[:2]] == [(1, "CPU", 0.25), (1, "IO:DataFileRead", 0.75)]
        assert (len(waits), relations[-1][1:]) == (18, (3, "t", "heap", 2**40, 2**40 + 1))
        facts = [(fact.name, fact.value) for fact in read_rows(tables, Fact)]
        new = {"method": "2", "server_cpus": "1", "smt": "on", "layouts": "shuffled"}
        assert new.items() <= set(facts) and len(dict(facts)) == len(facts)


@pytest.mark.parametrize("writes", [False, True])
def test_the_wal_control_spares_a_statement_that_writes(tmp_path, writes):
    def edit(record):
        record["queries"][0]["writes"] = writes
        for one in record["measurements"]:
            if one["step"] == "monthly" and record["cell"]["wal_block_kb"] == "4":
                one["value"] *= 2

    study = small(tmp_path, workloads=[SQL], data=[8], wal=[4, 8], edit=edit)
    for tables in (study.tables, again(study)):
        steps = {row.cell.step for row in read_rows(tables, Caveat) if row.code == "wal_control"}
        assert steps == (set() if writes else {"monthly", "queries"})
