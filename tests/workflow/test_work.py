"""What a run would measure, after each kind of edit, loss or forcing. No server runs."""

import json
import shutil

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.run.engine import Invocation
from pagesweep.run.work import plan_run
from pagesweep.study.cells import Trial
from pagesweep.study.load import load_plan, plan_of
from pagesweep.study.presets import preset_names, preset_text
from pagesweep.trial.stored import Stored
from project import COMMITS, POSTGRES, study

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "duration": 1}
TPCH = {"name": "olap", "kind": "tpch", "scale": 0.01}
BASE = study(COMMITS, READS, grid={"data_block": [1, 4, 8]})


def work(plan, *targets, forced=(), **call):
    return plan_run(Stored(plan), Invocation(frozenset(targets), frozenset(forced), **call))


def sizes(run):
    """Of each sitting."""
    sittings = run.first.sittings.values()
    return [sorted(cell.variant.data_block >> 10 for cell in one.cells) for one in sittings]


def record(plan, size):
    (cell,) = (c for c in plan.cells if c.key.startswith(f"reads/d{size}-"))
    return Trial(cell, 1).record(plan.folder)


@pytest.fixture
def plan(finish):
    """The study BASE, finished."""
    for sitting in work(plan := plan_of(BASE)).first.sittings.values():
        finish(plan, sitting.trials)
    return plan


@pytest.mark.parametrize(
    ("change", "due"),
    [
        ({}, []),
        ({"grid": {"data_block": [1, 4, 8, 32]}}, [[8, 32]] * 2),
        ({"workloads": [COMMITS | {"clients": [1, 2]}, READS]}, [[1, 4, 8]]),
        ({"workloads": [COMMITS, READS, COMMITS | {"name": "more"}]}, [[1, 4, 8]]),
        ({"rounds": 2}, [[1, 4, 8]] * 2),
        ({"workloads": [COMMITS, READS | {"duration": 2}]}, [[1, 4, 8]]),
        ({"workloads": [COMMITS, READS | {"scale": 2}]}, [[1, 4, 8]]),
        ({"workloads": [COMMITS, READS | {"script": "tpcb-like"}]}, [[1, 4, 8]]),
        ({"study": "t"}, [[1, 4, 8]] * 2),
        ({"postgres": POSTGRES | {"name": "mine"}}, [[1, 4, 8]] * 2),
        ({"postgres": POSTGRES | {"patches": []}}, [[1, 4, 8]] * 2),
        ({"postgres": POSTGRES | {"cflags": "-O1"}}, [[1, 4, 8]] * 2),
        ({"storage": {"name": "disk"}}, [[1, 4, 8]] * 2),
        ({"workloads": [READS, COMMITS], "margin": "7%", "seed": 9, "datasets": "load"}, []),
        ({"grid": {"data_block": [8192, "4kB"]}, "baseline": {"data_block": 4}}, []),
    ],
)
def test_an_edit_brings_only_its_new_trials_and_their_baseline(plan, change, due):
    assert sizes(work(plan_of(study(**BASE | change)))) == due


def test_a_forced_trial_sits_with_its_baseline_and_a_forced_baseline_with_its_rivals(plan):
    assert sizes(work(plan, forced=[str(record(plan, 4))])) == [[4, 8]]
    assert sizes(work(plan, forced=[str(record(plan, 8))])) == [[1, 4, 8]]
    assert sizes(work(plan, force_all=True)) == [[1, 4, 8]] * 2
    assert sizes(work(plan, "builds", force_all=True)) == []


@pytest.mark.parametrize(("size", "due"), [(4, [4, 8]), (8, [1, 4, 8])])
def test_a_lost_trial_is_measured_with_all_that_it_is_compared_with(plan, size, due):
    record(plan, size).unlink()
    assert sizes(work(plan)) == [] and work(plan).to_mend
    shutil.rmtree(record(plan, size).with_suffix(".attempts"))
    assert sizes(work(plan)) == [due]


def test_a_baseline_counts_once_for_each_sitting_that_a_rival_still_has(plan, finish):
    for size in (1, 4):
        (sitting,) = work(plan, forced=[str(record(plan, size))]).first.sittings.values()
        finish(plan, sitting.trials)
    counted = Stored(plan).counted(plan.trials())
    attempts = record(plan, 8).with_suffix(".attempts")
    assert [path for path in counted if path.name == "record.json"] == [
        attempts / "002/record.json"
    ]
    (attempts / "002/record.json").write_text("{}")
    assert sizes(work(plan)) == [[1, 8]]


def test_a_record_that_is_asked_for_brings_its_baseline_and_nothing_else(finish):
    plan = plan_of(BASE)
    assert sizes(work(plan, str(record(plan, 8)))) == [[8]]
    assert sizes(run := work(plan, str(record(plan, 4)))) == [[4, 8]]
    assert sum("/build/" in stamp for stamp in run.to_prepare) == 2
    with pytest.raises(PagesweepError, match="is no trial of this study"):
        work(plan, str(record(plan, 4)).replace("round-1", "round-2"))


@pytest.mark.parametrize("rounds", [2, "auto"])
@pytest.mark.parametrize(
    ("target", "stages", "workloads"),
    [
        ("builds", {"source", "build"}, set()),
        ("results/s/tables/builds.csv", {"source", "build"}, set()),
        ("datasets", {"source", "build", "dataset", "files"}, set()),
        ("oltp", {"source", "build", "dataset"}, {"commits"}),
        ("olap", {"source", "build", "dataset", "files"}, {"olap"}),
        ("results/s/study.lock.yaml", set(), set()),
    ],
)
def test_a_target_asks_only_for_its_own_stages_and_announces_no_other(
    finish, monkeypatch, capsys, rounds, target, stages, workloads
):
    monkeypatch.setenv("PAGESWEEP_CACHE", "empty")
    run = work(plan_of(study(COMMITS, TPCH, grid={"wal_block": [4, 8]}, rounds=rounds)), target)
    assert {stamp.split("/")[3] for stamp in run.to_prepare} == stages
    assert {trial.cell.workload.name for trial in run.first.trials} == workloads
    said = capsys.readouterr().err
    assert ("4 trials are certain. Up to 16 more" in said) == bool(workloads and rounds == "auto")
    assert "trials" not in said or workloads


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_is_planned(finish, tmp_path, preset):
    trials = {"oltp-grid": 4536, "olap-grid": 126, "wal-writes": 80, "ssd-writes": 30}
    trials |= {"filesystems": 108, "zfs-recordsize": 36}
    (tmp_path / "study.yaml").write_text(preset_text(preset))
    assert len(work(load_plan(tmp_path / "study.yaml")).first.trials) == trials[preset]


def test_an_older_methods_study_opens_but_is_measured_no_further(released_study):
    plan = load_plan(released_study / "study.yaml")
    assert not work(plan).has_work
    for more, call in (({"rounds": 2}, {}), ({}, {"force_all": True})):
        with pytest.raises(PagesweepError, match=r"`method: 3`.*or go on with the release"):
            work(load_plan(released_study / "study.yaml", more), **call)
    anew = load_plan(released_study / "study.yaml", {"method": 3})
    assert len(work(anew).first.trials) == len(plan.trials())


@pytest.mark.parametrize("file", ["study.yaml", "results/s/study.lock.yaml"])
@pytest.mark.parametrize("left", [None, '[{"na', '[{"name": "pg18"}]', "{}"])
def test_lost_notes_of_the_version_come_back_from_the_records(released_study, file, left):
    notes = released_study / "results/s/resolved.json"
    before = json.loads(notes.read_text())
    notes.write_text(left) if left else notes.unlink()
    stored = Stored(load_plan(released_study / file))
    assert len(stored.sound) == len(stored.plan.trials())
    assert json.loads(notes.read_text()) == before
