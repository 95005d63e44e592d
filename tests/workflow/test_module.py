"""The workflow as a module of another."""

import sys

import pytest
import yaml

from pagesweep.errors import PagesweepError
from pagesweep.study.load import load_plan, plan_of
from project import ROOT, jobs, study

MODULE = """
module {name}:
    snakefile: "{root}/workflow/Snakefile"
    config: {config}
use rule * from {name} {renaming}
"""


def module(content, name="sweep", renaming=""):
    return MODULE.format(name=name, root=ROOT, config=content, renaming=renaming)


def snakemake(project, snakefile, *words, **options):
    (project.folder / "Snakefile").write_text(snakefile)
    return project.pagesweep(*words, command=[sys.executable, "-m", "snakemake"], **options)


@pytest.mark.real
def test_a_module_runs_its_study_and_leaves_nothing_behind(project):
    content = study(settings={"synchronous_commit": False})
    snakefile = module(content, renaming="as sweep_*")
    assert "Trial 1 of 1" in snakemake(project, snakefile, "-c1")
    assert project.table("settings", name="synchronous_commit")[0]["value"] == "off"
    assert (project.results / "report.html").exists()
    assert not any(project.folder.glob(".snakemake/pagesweep-runs/*"))
    assert not project.processes()
    profile = ["--workflow-profile", ROOT / "profiles/default"]
    assert "Nothing to be done" in snakemake(project, snakefile, "-c1", "sweep_all", *profile)
    # Without it, Snakemake repeats the two brief jobs whose lists of inputs have become empty.
    repeated = jobs(snakemake(project, snakefile, "-n"))
    assert repeated.keys() <= {"sweep_collect_trials", "sweep_fetch_source"}
    assert "Nothing to be done" in project.write(content).run()


def test_a_module_tests_the_machine_before_it_builds(project):
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "cache")}
    snakefile = module(study(settings={"shared_buffers": "7TB"}))
    assert "Lower shared_buffers" in snakemake(project, snakefile, "-c1", fails=True)
    assert not (project.folder / "cache/sources").exists()
    assert not any(project.folder.glob(".snakemake/pagesweep-runs/*"))


def test_a_prefix_is_refused(project):
    snakefile = module(study()).replace("use rule", '    prefix: "sub"\nuse rule')
    assert "takes no `prefix`" in snakemake(project, snakefile, "-n", fails=True)


def test_two_studies_can_be_modules_of_one_workflow(project):
    snakefile = module(study(), "a", "as a_*") + module(study(study="t", rounds=2), "b", "as b_*")
    listed = jobs(snakemake(project, snakefile, "-n", "a_all", "b_all"))
    assert (listed["a_measure_batch"], listed["b_measure_batch"]) == (1, 2)


def test_a_study_that_yaml_has_typed_has_the_cells_of_its_file(project):
    text = """
    study: s
    postgres: {version: 18.6}
    checksums: no
    grid: {data_block: 8, settings: {full_page_writes: [on, off]}}
    settings: {synchronous_commit: off, random_page_cost: 20.0, wal_compression: off}
    workloads: {name: w, kind: tpch, scale: 0.10}
    """
    from_file = load_plan(project.write(text).folder / "study.yaml")
    assert plan_of(yaml.safe_load(text)).by_key.keys() == from_file.by_key.keys()
    with pytest.raises(PagesweepError, match=r"config: postgres\.version: .* in quotes"):
        plan_of(yaml.safe_load(text.replace("18.6", "15.20")))
