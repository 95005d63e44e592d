"""What is measured again, and what never is. The tables must match the study afterwards."""

import json
import os
import shutil

import pytest

from pagesweep import cache
from project import Project, jobs, study

pytestmark = pytest.mark.real  # test_work.py has every kind of edit, without servers

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1}
READS |= {"clients": 1, "warmup": 0, "duration": 1}
BASE = study(READS, grid={"data_block": ["4kB", "8kB"]})


@pytest.fixture(scope="module")
def finished(open_folder):
    project = Project(open_folder()).write(BASE)
    project.run()
    return project


@pytest.fixture
def moved(finished, project):
    """A copy of the finished study, without `.snakemake/`."""
    shutil.copytree(finished.folder / "results", project.folder / "results")
    return project.write(BASE)


def measured(project, content, *words):
    """Runs the study, checks that nothing was lost, and returns the records measured anew."""
    before = project.attempts()
    project.write(content).run(*words)
    after = project.attempts()
    assert before.items() <= after.items()
    return [json.loads(after[path]) for path in sorted(after.keys() - before.keys())]


def shown(project):
    """The trials in the tables, once figures, summary and report are seen to agree with them."""
    rows = project.table("measurements", metric="tps")
    for row in rows:
        record = json.loads((project.folder / row["record"]).read_text())
        assert float(row["value"]) == pytest.approx(tps(record))
    workloads = {row["workload"] for row in rows}
    figures = json.loads((project.results / "figures/index.json").read_text())
    assert {figure["workload"] for figure in figures} == workloads
    for name in ("summary.txt", "report.html"):
        assert all(workload in (project.results / name).read_text() for workload in workloads)
    return sorted(row["record"] for row in rows)


def test_an_unchanged_study_has_nothing_to_do_also_where_it_was_moved(finished, moved):
    assert "Nothing to be done" in finished.run()
    assert "Nothing to be done" in moved.snakemake("all", "-c1", "--configfile", "study.yaml")
    assert len(shown(moved)) == 2


def tps(record):
    return next(one["value"] for one in record["measurements"] if one["metric"] == "tps")


def assert_compared_with_each_other(project, records):
    rival, baseline = sorted(records, key=lambda record: record["cell"]["data_block_kb"] == "8")
    assert rival["sitting"] == baseline["sitting"]
    (row,) = project.table("summary", metric="tps", data_block_kb=rival["cell"]["data_block_kb"])
    assert float(row["ratio"]) == pytest.approx(tps(rival) / tps(baseline))


def test_a_size_that_is_added_is_compared_with_a_baseline_of_its_own(moved):
    earlier = moved.records()
    new = measured(moved, BASE | {"grid": {"data_block": [4, 8, 32]}})
    assert_compared_with_each_other(moved, new)
    assert_compared_with_each_other(moved, earlier)
    assert len(shown(moved)) == 4


def test_a_changed_workload_is_never_pooled_and_changing_it_back_runs_nothing(moved):
    original = shown(moved)
    changed = study(**BASE | {"workloads": [READS | {"settings": {"work_mem": "5MB"}}]})
    assert len(measured(moved, changed)) == 2
    assert set(shown(moved)).isdisjoint(original)
    assert moved.table("settings", name="work_mem")[0]["value"] == "5242880"
    assert measured(moved, BASE | {"baseline": {"data_block": 4}}) == []
    assert shown(moved) == original
    assert moved.table("settings", name="work_mem")[0]["value"] == "4194304"
    assert {row["data_block_kb"] for row in moved.table("summary", verdict="baseline")} == {"4"}


def test_a_file_that_is_asked_for_by_its_path_follows_the_study(moved):
    assert measured(moved, BASE | {"margin": "7%"}, "results/s/summary.txt") == []
    assert "7%" in (moved.results / "summary.txt").read_text()


def test_the_lock_file_runs_as_the_same_study(moved):
    assert "version: '18." in (moved.results / "study.lock.yaml").read_text()
    assert "Nothing to be done" in moved.run("results/s/study.lock.yaml")


def test_touching_every_file_or_snakemakes_own_triggers_run_no_trial(moved):
    original = shown(moved)
    for path in sorted(moved.folder.rglob("*"), reverse=True):
        os.utime(path)
    shutil.rmtree(moved.results / ".stamps")  # as an upgrade that renames them would
    triggers = ["--rerun-triggers", "mtime", "params", "input", "code", "software-env"]
    assert measured(moved, BASE, *triggers) == []
    assert shown(moved) == original


@pytest.mark.alone
def test_without_the_cache_only_new_trials_run_and_what_they_need_is_made_again(moved):
    moved.env = {"PAGESWEEP_CACHE": str(moved.folder / "empty-cache")}
    assert "Nothing to be done" in moved.run()
    moved.env = {}
    for shelf in ("builds", "datasets"):
        for entry in cache.entries(cache.root(), shelf):
            if "-d4-w8" in entry.folder.name and _is_ours(entry, moved):
                entry.remove()
    new = measured(moved, BASE | {"rounds": 2}, "oltp")
    assert [record["round"] for record in new] == [2, 2]
    assert {r["build"]["sha256"] for r in new} == {r["build"]["sha256"] for r in moved.records()}


def _is_ours(entry, project):
    hashes = {record["build"]["sha256"] for record in project.records()}
    return entry.folder.parent.name == "datasets" or (entry.facts() or {}).get("sha256") in hashes


def test_asking_for_the_baselines_record_runs_that_trial_alone(finished, project):
    path = finished.record_paths()[1].relative_to(finished.folder)
    listed = jobs(project.write(BASE).run(path))
    assert (listed["build_variant"], listed["measure_batch"]) == (1, 1)
    assert project.record_paths() == [project.folder / path]


def test_forcing_the_baseline_measures_its_rival_too_and_keeps_the_earlier_ones(moved):
    path = moved.record_paths()[1]
    new = measured(moved, BASE, "tables", "--forcerun", path.relative_to(moved.folder))
    assert moved.records() == new
    assert {record["raw"][-3:] for record in new} == {"002"}
    assert_compared_with_each_other(moved, new)


def test_a_lost_baseline_is_measured_with_its_rival_whose_cut_record_is_restored_first(moved):
    rival, baseline = moved.record_paths()
    os.truncate(rival, 100)
    os.truncate(baseline, 100)
    shutil.rmtree(baseline.with_suffix(".attempts"))
    assert_compared_with_each_other(moved, measured(moved, BASE, "tables"))
    assert len(list(moved.results.glob("trials/*/*/*.damaged"))) == 2


def test_one_figure_can_be_asked_for_and_no_other_is_redrawn(moved):
    figure, other = sorted((moved.results / "figures").glob("*.png"))[:2]
    figure.unlink()
    drawn = other.stat().st_mtime_ns
    moved.run(figure.relative_to(moved.folder))
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert other.stat().st_mtime_ns == drawn
