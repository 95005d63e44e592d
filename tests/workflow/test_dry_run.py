"""The DAG, and the commands that need no build."""

import os
import shutil

import pytest

from pagesweep.study.presets import preset_names
from project import COMMITS, jobs, study

TPCH = {"name": "olap", "kind": "tpch", "scale": 0.01}


def test_a_bare_dry_run_lists_the_default_study_and_starts_nothing(project):
    (tools := project.folder / "bin").mkdir()
    for name in ("bash", "which"):  # no compiler, conda or PostgreSQL
        (tools / name).symlink_to(shutil.which(name))
    project.env = {"PATH": str(tools), "PAGESWEEP_CACHE": str(project.folder / "cache")}
    listed = jobs(project.snakemake("--dry-run"))
    assert listed["build_variant"] == 6
    assert (listed["load_dataset"], listed["generate_tpch"]) == (12, 1)
    assert any(rule.startswith("measure_") for rule in listed)
    assert listed["write_tables"] == listed["draw_figures"] == listed["write_report"] == 1
    assert not (project.folder / "cache").exists()
    assert not (project.folder / "results").exists()


def test_another_study_has_nothing_of_the_default_mixed_in(project):
    project.write(study())
    flags = ["--configfile", "study.yaml", "--config", "rounds=2", "--dry-run"]
    listed = jobs(project.snakemake("all", *flags))
    assert (listed["build_variant"], listed["measure_oltp"]) == (1, 2)
    assert "measure_olap" not in listed


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("builds", {"build_variant": 2}),
        ("datasets", {"build_variant": 2, "load_dataset": 2, "generate_tpch": 1}),
        ("oltp", {"build_variant": 2, "load_dataset": 2, "measure_oltp": 2}),
    ],
)
def test_a_target_asks_only_for_its_own_stages(project, target, wanted):
    project.write(study(COMMITS, TPCH, grid={"wal_block": [4, 8]}))
    listed = jobs(project.run(target, "--dry-run"))
    heavy = ("build_variant", "load_dataset", "generate_tpch", "measure_oltp", "measure_olap")
    assert {rule: listed[rule] for rule in heavy if rule in listed} == wanted


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_dry_runs(project, preset):
    trials = {"oltp-grid": 4536, "olap-grid": 126, "wal-writes": 200, "ssd-writes": 30}
    trials |= {"filesystems": 162, "zfs-recordsize": 36}
    project.pagesweep("init", preset)
    listed = jobs(project.run("--dry-run", "--quiet", "rules"))
    assert listed.get("measure_oltp", 0) + listed.get("measure_olap", 0) == trials[preset]


def test_a_mistake_is_one_message_under_bare_snakemake_too(project):
    project.write(study(grid={"data_block": "3kB"}))
    output = project.snakemake("--dry-run", "--configfile", "study.yaml", fails=True)
    assert "study.yaml, line 2: grid.data_block: 3kB is not a power of two" in output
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
