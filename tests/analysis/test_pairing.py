"""Sittings, storage that moved, and what records say beside their numbers."""

import json
from dataclasses import replace
from functools import partial

import pytest

from pagesweep.analysis.conditions import changes
from pagesweep.analysis.pipeline import write_tables
from pagesweep.analysis.stopping import standings
from pagesweep.core.record import read_stored
from pagesweep.importers.external import analyze_csv
from pagesweep.report.deciding.answer import decide
from pagesweep.report.results import Results
from pagesweep.tables.files import read_rows, read_table
from pagesweep.tables.rows import Caveat, Fact, RelationRow, ScoreRow, TrialRow, WaitRow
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


def a_day_later(record, pace):
    record["started"] += 86400
    record["finished"] += 86400
    record["measurements"][0]["value"] *= pace


def added_later(folder, pace, **options):
    """32 kB was added a day later, and the baseline sat again. Its first attempts come last."""

    def edit(record):
        if record["cell"]["data_block_kb"] == "32":
            a_day_later(record, pace)
            record["sitting"] = f"second-{record['round']}"

    options["drift"] = 0
    study, attempts = small(folder, edit=edit, tables=False, **options), {}
    options["seed"] = -options.get("seed", 1)
    fresh = small(folder / "fresh", tables=False, **options).records
    for (path, cell), other in zip(study.records.items(), fresh, strict=True):
        if cell["data_block_kb"] == "8":
            first, second = read_stored(path), read_stored(other)
            attempts[attempt := path.parent / first["raw"] / "record.json"] = cell
            attempt.parent.mkdir()
            path.rename(attempt)
            a_day_later(second, pace)
            path.write_text(json.dumps(second | {"sitting": f"second-{first['round']}"}))
    return replace(study, records=study.records | attempts)


def test_a_trial_is_paired_with_the_baseline_of_its_own_sitting(tmp_path):
    study = added_later(tmp_path, 0.5)
    write_tables(study.context, study.records, study.tables)
    for tables in (study.tables, again(study)):
        assert ratios(tables) == {"4": (1, 3), "32": (1, 3)}
        assert warned(tables) == []
        assert len(read_table(tables, "trials")) == 12
    raws = {row.record: row.raw for row in read_rows(study.tables, TrialRow)}
    assert raws[str(last := list(study.records)[-1])] == str(last.parent)
    assert {now.rounds for now in standings(study.context, study.records).values()} == {3}


def test_a_trial_whose_sitting_lost_its_baseline_is_left_out_of_the_ratio(tmp_path):
    study = added_later(tmp_path, 0.5)
    study.records.popitem()
    write_tables(study.context, study.records, study.tables)
    for tables in (study.tables, again(study)):
        assert ratios(tables) == {"4": (1, 2), "32": (1, 3)}
        assert warned(tables) == [("4", 3, "unpaired_sitting")]


def test_records_take_the_columns_that_the_study_now_has(tmp_path):
    study = added_later(tmp_path, 0.5)
    records = {path: cell | {"settings": "jit=off"} for path, cell in study.records.items()}
    write_tables(replace(study.context, cells=[]), records, study.tables)
    assert {row.cell.settings for row in read_rows(study.tables, ScoreRow)} == {"jit=off"}
    assert ratios(study.tables) == {"4": (1, 3), "32": (1, 3)}


def by_method_2(delay, rounds=range(1, 9), pace=1.06, stretch=1):
    """Records with no sitting. In these rounds, 32 kB ran later and on a faster machine."""

    def edit(record):
        record["method"] = 2
        del record["sitting"], record["alternate"], record["measurements"][1:]
        late = record["cell"]["data_block_kb"] == "32" and record["round"] in rounds
        for moment in ("started", "finished"):
            record[moment] = record[moment] * stretch + delay * late
        record["measurements"][0]["value"] *= pace if late else 1

    return edit


@pytest.mark.parametrize(
    ("edit", "number"),
    [
        (by_method_2(86400, [3]), 3),
        (by_method_2(-86400, [1]), 1),
        (by_method_2(400, [1]), 1),  # soon, but after the baseline's other rounds
    ],
)
def test_a_trial_with_no_sitting_is_not_paired_outside_its_round(tmp_path, edit, number):
    study = small(tmp_path, edit=edit)
    for tables in (study.tables, again(study)):
        assert ratios(tables) == {"4": (1, 3), "32": (1, 2)}
        assert warned(tables) == [("32", number, "late")]


def test_hours_apart_is_not_late_where_a_round_takes_days(tmp_path):
    assert warned(small(tmp_path, edit=by_method_2(0, stretch=500)).tables) == []


def test_a_cell_that_late_trials_settled_is_not_measured_again(tmp_path):
    study = small(tmp_path, edit=by_method_2(86400), noise=0.001, sequential=True)
    assert all(now.settled for now in standings(study.context, study.records).values())
    assert [row.verdict for row in read_rows(study.tables, ScoreRow)] == ["equivalent", ""]


def switches(make, folder):
    """In how many of 20 studies the answer is to change the page size."""
    count = 0
    for seed in range(1, 21):
        study = make(folder / str(seed), noise=0.01, rounds=5, drift=0, seed=seed)
        write_tables(study.context, study.records, study.tables)
        count += decide(Results(study.folder)).kind == "switch"
    return count


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (partial(added_later, pace=1.06), range(2)),
        (partial(small, edit=by_method_2(86400), tables=False), range(2)),
        (partial(small, edit=by_method_2(0), tables=False), range(18, 21)),
    ],
    ids=["a fresh baseline", "no sitting", "but a true gain"],
)
def test_a_machine_that_is_faster_when_a_size_is_added_gives_no_switch(tmp_path, make, expected):
    assert switches(make, tmp_path) in expected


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
        waits = [one | {"samples": int(80 * one["share"])} for one in waits]
        record["details"] = {"waits": waits, "relations": [part]}
        record |= {
            "alternate": True,
            "cpus": {"server": "1", "client": "0"},
            "tuning": {"smt": "on"},
        }
        record |= {"layout": f"1/{record['round']}", "stolen_share": record["round"] / 100}

    study = small(tmp_path, edit=edit)
    for tables in (study.tables, again(study)):
        waits, relations = read_rows(tables, WaitRow), read_rows(tables, RelationRow)
        assert [row[1:] for row in waits[:2]] == [
            (1, "CPU", 0.25, 20),
            (1, "IO:DataFileRead", 0.75, 60),
        ]
        assert (len(waits), relations[-1][1:]) == (18, (3, "t", "heap", 2**40, 2**40 + 1, None))
        facts = [(fact.name, fact.value) for fact in read_rows(tables, Fact)]
        new = {"alternate": "true", "server_cpus": "1", "smt": "on", "layouts": "shuffled"}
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
