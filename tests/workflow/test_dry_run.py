"""The DAG, and the commands that need no build."""

import os
import shutil

import pytest

from project import COMMITS, ROOT, jobs, study

TPCH = {"name": "olap", "kind": "tpch", "scale": 0.01}


def test_a_bare_dry_run_lists_the_default_study_and_starts_nothing(project):
    (tools := project.folder / "bin").mkdir()
    for name in ("bash", "which"):  # no compiler, conda or PostgreSQL
        (tools / name).symlink_to(shutil.which(name))
    project.env = {"PATH": str(tools), "PAGESWEEP_CACHE": str(project.folder / "cache")}
    listed = jobs(project.snakemake("--dry-run"))
    assert listed["build_variant"] == 3
    assert (listed["load_dataset"], listed["generate_tpch"]) == (9, 1)
    assert listed["measure_batch"] == 4 * 2  # the first rounds of each grid
    assert listed["write_tables"] == listed["draw_figures"] == listed["write_report"] == 1
    assert not (project.folder / "cache").exists()
    assert not (project.folder / "results").exists()


def test_another_study_has_nothing_of_the_default_mixed_in(project):
    project.write(study())
    flags = ["--configfile", "study.yaml", "--config", "rounds=2", "--dry-run"]
    listed = jobs(project.snakemake("all", *flags))
    assert (listed["build_variant"], listed["measure_batch"]) == (1, 2)
    assert "generate_tpch" not in listed


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("builds", {"build_variant": 2}),
        ("datasets", {"build_variant": 2, "load_dataset": 2, "generate_tpch": 1}),
        ("oltp", {"build_variant": 2, "load_dataset": 2, "measure_batch": 2}),
    ],
)
def test_a_target_lists_only_its_own_stages(project, target, wanted):
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    project.write(study(COMMITS, TPCH, grid={"wal_block": [4, 8]}, rounds="auto"))
    listed = jobs(project.run(target, "--dry-run"))
    heavy = ("build_variant", "load_dataset", "generate_tpch", "measure_batch")
    assert {rule: listed[rule] for rule in heavy if rule in listed} == wanted


def test_a_mistake_is_one_message_under_bare_snakemake_too(project):
    project.write(study(grid={"data_block": "3kB"}))
    output = project.snakemake("--dry-run", "--configfile", "study.yaml", fails=True)
    assert "study.yaml, line 3: grid.data_block: 3kB is not a power of two" in output
    assert "Snakefile" not in output.splitlines()[-1]


def test_init_never_overwrites(project):
    project.write("mine")
    assert "here already" in project.pagesweep("init", fails=True)
    assert (project.folder / "study.yaml").read_text() == "mine"


def test_check_recommends_loading_when_the_copies_would_not_fit(project):
    free = os.statvfs(project.folder).f_bavail * os.statvfs(project.folder).f_frsize
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    big = {"name": "w", "kind": "pgbench", "scale": free // 10 // (15 * 2**20)}
    content = study(big, grid={"data_block": [1, 2, 4, 8], "wal_block": [1, 2, 4, 8]})
    assert "Set `datasets: load`" in project.write(content).pagesweep("check", fails=True)
    output = project.write(content | {"datasets": "load"}).pagesweep("check")
    assert "Builds to make:   16 of 16" in output


def test_a_real_run_tests_the_machine_before_it_builds(project):
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    project.write(study(storage={"path": "missing"}, settings={"shared_buffers": "7TB"}))
    output = project.run(fails=True)
    assert "storage default: path" in output
    assert "Lower shared_buffers" in output
    assert not (project.folder / "cache/sources").exists()


def test_a_checkout_may_have_braces_in_its_path(project):
    for name in ("workflow", "envs", "config", "resources", "profiles"):
        shutil.copytree(ROOT / name, project.folder / "{a}" / name)
    project.env = {"PYTHONPATH": str(project.folder / "{a}/workflow")}
    assert jobs(project.write(study()).run("--dry-run"))["measure_batch"] == 1


def test_no_dataset_is_made_where_each_trial_loads_its_own(project):
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    listed = jobs(project.write(study(COMMITS, datasets="load")).run("all", "--dry-run"))
    assert "measure_batch" in listed
    assert "load_dataset" not in listed
