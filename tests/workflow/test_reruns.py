"""What is measured again, and what never is. The tables must match the study afterwards."""

import json
import os
import shutil

import pytest

from pagesweep import cache
from project import COMMITS, POSTGRES, Project, jobs, study

pytestmark = pytest.mark.real

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1}
READS |= {"clients": 1, "warmup": 0, "duration": 1}
BASE = study(COMMITS, READS, grid={"data_block": ["4kB", "8kB"], "wal_block": "4kB"})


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
        (tps,) = (one["value"] for one in record["measurements"] if one["metric"] == "tps")
        assert float(row["value"]) == pytest.approx(tps)
    workloads = {row["workload"] for row in rows}
    figures = json.loads((project.results / "figures/index.json").read_text())
    assert {figure["workload"] for figure in figures} == workloads
    for name in ("summary.txt", "report.html"):
        assert all(workload in (project.results / name).read_text() for workload in workloads)
    return sorted(row["record"] for row in rows)


def test_an_unchanged_study_has_nothing_to_do_also_where_it_was_moved(finished, moved):
    assert "Nothing to be done" in finished.run()
    assert "Nothing to be done" in moved.snakemake("all", "-c1", "--configfile", "study.yaml")
    assert len(shown(moved)) == 4


def test_adding_a_size_a_client_count_a_workload_or_a_round_runs_only_the_new_trials(moved):
    for change, new in (
        ({"grid": {"data_block": [4, 8], "wal_block": [4, 8]}}, 4),
        ({"workloads": [COMMITS | {"clients": [1, 2]}, READS]}, 2),
        ({"workloads": [COMMITS, READS, COMMITS | {"name": "more"}]}, 2),
    ):
        assert jobs(moved.write(BASE | change).run("-n"))["measure_oltp"] == new
    assert [record["round"] for record in measured(moved, BASE | {"rounds": 2})] == [2] * 4
    assert len(shown(moved)) == 8
    assert {row["n"] for row in moved.table("summary", metric="tps")} == {"2"}


def test_changing_a_workload_runs_only_it_and_changing_it_back_runs_nothing(moved):
    original = shown(moved)
    for key, value in (("duration", 2), ("scale", 2), ("script", "tpcb-like")):
        changed = BASE | {"workloads": [COMMITS, READS | {key: value}]}
        assert jobs(moved.write(changed).run("-n"))["measure_oltp"] == 2
    changed = BASE | {"workloads": [COMMITS, READS | {"settings": {"work_mem": "5MB"}}]}
    assert [record["cell"]["workload"] for record in measured(moved, changed)] == ["reads"] * 2
    assert len(set(shown(moved)) - set(original)) == 2
    assert moved.table("settings", workload="reads", name="work_mem")[0]["value"] == "5242880"
    assert measured(moved, BASE) == []
    assert shown(moved) == original
    assert moved.table("settings", workload="reads", name="work_mem")[0]["value"] == "4194304"


def test_reordering_respelling_and_a_new_baseline_margin_or_seed_run_no_trial(moved):
    changed = BASE | {"workloads": [READS, COMMITS], "margin": "7%", "seed": 9}
    changed |= {"grid": {"data_block": [8192, 4], "wal_block": 4}, "baseline": {"data_block": 4}}
    assert measured(moved, changed) == []
    assert {row["data_block_kb"] for row in moved.table("summary", verdict="baseline")} == {"4"}
    assert "7%" in (moved.results / "summary.txt").read_text()


def test_a_file_that_is_asked_for_by_its_path_follows_the_study(moved):
    assert measured(moved, BASE | {"margin": "7%"}, "results/s/summary.txt") == []
    assert "7%" in (moved.results / "summary.txt").read_text()


def test_the_lock_file_runs_as_the_same_study(moved):
    assert "version: '18." in (moved.results / "study.lock.yaml").read_text()
    assert "Nothing to be done" in moved.run("results/s/study.lock.yaml")


def test_a_new_name_source_flag_or_storage_means_new_trials_that_are_never_pooled(moved):
    for change, new in (
        ({"study": "t"}, 4),
        ({"postgres": POSTGRES | {"name": "mine"}}, 4),
        ({"postgres": POSTGRES | {"patches": []}}, 4),
        ({"postgres": POSTGRES | {"cflags": "-O1"}}, 4),
        ({"storage": {"name": "disk"}}, 4),
    ):
        assert jobs(moved.write(BASE | change).run("-n"))["measure_oltp"] == new
    assert len(measured(moved, BASE | {"workloads": [COMMITS | {"name": "renamed"}]})) == 2
    assert [path.split("/")[3] for path in shown(moved)] == ["renamed"] * 2
    assert "reads" not in (moved.results / "summary.txt").read_text().split()


def test_touching_every_file_or_snakemakes_own_triggers_run_no_trial(moved):
    original = shown(moved)
    for path in sorted(moved.folder.rglob("*"), reverse=True):
        os.utime(path)
    shutil.rmtree(moved.results / ".stamps")  # as an upgrade that renames them would
    triggers = ["--rerun-triggers", "mtime", "params", "input", "code", "software-env"]
    assert measured(moved, BASE, *triggers) == []
    assert shown(moved) == original


def test_without_the_cache_only_new_trials_run_and_what_they_need_is_made_again(moved):
    empty = moved.folder / "empty-cache"
    moved.env = {"PAGESWEEP_CACHE": str(empty)}
    assert "Nothing to be done" in moved.run()
    moved.env = {}
    for shelf in ("builds", "datasets"):
        for entry in cache.entries(cache.root(), shelf):
            if "-d4-w4" in entry.folder.name and _is_ours(entry, moved):
                entry.remove()
    new = measured(moved, BASE | {"workloads": [COMMITS | {"clients": [1, 2]}, READS]})
    assert [record["cell"]["clients"] for record in new] == ["2", "2"]
    assert {r["build"]["sha256"] for r in new} == {r["build"]["sha256"] for r in moved.records()}


def _is_ours(entry, project):
    hashes = {record["build"]["sha256"] for record in project.records()}
    return entry.folder.parent.name == "datasets" or (entry.facts() or {}).get("sha256") in hashes


def test_asking_for_one_record_runs_that_trial_alone(finished, project):
    path = finished.record_paths()[0].relative_to(finished.folder)
    listed = jobs(project.write(BASE).run(path))
    assert (listed["build_variant"], listed["load_dataset"], listed["measure_oltp"]) == (1, 1, 1)
    assert project.record_paths() == [project.folder / path]


def test_forcing_a_trial_measures_it_again_and_keeps_the_earlier_one(moved):
    path = moved.record_paths()[0]
    (new,) = measured(moved, BASE, "--forcerun", path.relative_to(moved.folder))
    assert json.loads(path.read_text()) == new
    assert new["raw"].endswith("002")
    assert len(shown(moved)) == 4


def test_a_deleted_or_truncated_record_is_restored_and_a_lost_one_measured(moved):
    deleted, truncated, lost, _ = paths = moved.record_paths()
    before = [path.read_bytes() for path in paths]
    deleted.unlink()
    os.truncate(truncated, 100)
    os.truncate(lost, 100)
    shutil.rmtree(lost.with_suffix(".attempts"))
    assert len(measured(moved, BASE)) == 1
    assert [path.read_bytes() == old for path, old in zip(paths, before, strict=True)] == [
        *(True, True, False, True)
    ]


def test_one_figure_can_be_asked_for_and_no_other_is_redrawn(moved):
    figure, other = sorted((moved.results / "figures").glob("*.png"))[:2]
    figure.unlink()
    drawn = other.stat().st_mtime_ns
    moved.run(figure.relative_to(moved.folder))
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert other.stat().st_mtime_ns == drawn
