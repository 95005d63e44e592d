"""No derived file and no damaged record is believed. The stored format 1 study needs no build."""

import json
import os
import shutil
import tarfile

import pytest

from pagesweep.trial import attempts
from project import ROOT, Project, jobs

DERIVING = {"all", "lock_study", "list_builds", "write_tables", "check_results"}
DERIVING |= {"draw_figures", "write_report"}


def unpack(project):
    with tarfile.open(ROOT / "tests/data/finished-study-format-1.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "no-cache")}
    return project


def contents(project):
    paths = (path for path in project.results.rglob("*") if path.is_file())
    return {str(path.relative_to(project.results)): path.read_bytes() for path in paths}


def attempt_of(record):
    return record.with_suffix(".attempts") / "001/record.json"


def change_a_number(path):
    content = json.loads(path.read_text())
    next(one for one in content["measurements"] if one["value"])["value"] += 1
    path.write_text(json.dumps(content, indent=1) + "\n")


@pytest.fixture(scope="module")
def opened(open_folder):
    project = unpack(Project(open_folder()))
    project.stored = project.attempts()
    project.ran = jobs(project.run())
    return project


@pytest.fixture
def copy(opened, project):
    """With new times, and without `.snakemake/`."""
    unwanted = shutil.ignore_patterns(".snakemake")
    shutil.copytree(
        opened.folder, project.folder, True, unwanted, shutil.copyfile, dirs_exist_ok=True
    )
    project.env = opened.env
    return project


def test_a_released_study_opens_with_no_trial_or_build_also_from_its_lock_file(opened):
    assert opened.ran.keys() - {"fetch_source", "collect_trials"} == DERIVING
    assert opened.attempts() == opened.stored
    assert len(opened.table("trials")) == len(opened.stored)
    assert {row["data_block_kb"] for row in opened.table("builds")} == {"4", "8"}
    assert "Nothing to be done" in opened.run("results/s/study.lock.yaml")


def test_cut_edited_and_missing_files_are_made_again_as_they_were(copy):
    before, results = contents(copy), copy.results
    summary = results / "tables/summary.csv"
    summary.write_text("".join(summary.read_text().splitlines(keepends=True)[:5]))
    figure = sorted(results.glob("figures/*.png"))[0]
    for path in (figure, results / "tables/builds.csv", results / "study.lock.yaml"):
        os.truncate(path, 40)
    (results / "summary.txt").write_text("Stay")
    change_a_number(record := copy.record_paths()[0])
    damaged = contents(copy)
    listed = jobs(copy.snakemake("-n", "--configfile", "study.yaml"))
    assert contents(copy) == damaged
    output = copy.snakemake("-c1", "--configfile", "study.yaml")
    assert jobs(output) == listed
    assert f"{record.relative_to(copy.folder)} is missing or damaged" in output
    after = contents(copy)
    assert [n for n in before if "logs/" not in n and after[n] != before[n]] == []
    assert "Nothing to be done" in copy.run()


def test_a_file_from_a_clock_that_is_ahead_is_not_believed(copy):
    (copy.results / "summary.txt").write_text("edited")
    for path in copy.results.rglob("*"):
        os.utime(path, (2**31, 2**31))
    assert "write_report" in jobs(copy.run("report", "-n"))


def test_deleted_tables_are_made_by_their_target(opened):
    before = contents(opened)
    shutil.rmtree(opened.results / "tables")
    opened.run("tables")
    assert all(contents(opened)[name] == before[name] for name in before if "tables/" in name)


@pytest.mark.parametrize(
    ("name", "rule"),
    [("summary.txt", "write_report"), ("tables/builds.csv", "list_builds")],
)
def test_a_file_that_is_asked_for_by_its_path_is_not_believed_for_being_new(copy, name, rule):
    (copy.results / name).write_text("edited")
    assert rule in jobs(copy.run(f"results/s/{name}", "-n"))


def test_a_report_that_a_failed_job_left_behind_does_not_stand(copy):
    copy.run("tables", "--config", "margin=7%")
    old = {name: (copy.results / name).read_bytes() for name in ("summary.txt", "report.html")}
    usual = copy.env
    copy.env = usual | {"PAGESWEEP_MACHINE_LOCK": str(copy.folder / "study.yaml/lock")}
    assert "Error in write report" in copy.run("report", "--config", "margin=7%", fails=True)
    copy.env = usual
    for name, content in old.items():  # newer than the tables, too
        (copy.results / name).write_bytes(content)
    copy.run("report", "--config", "margin=7%")
    assert "7%" in (copy.results / "summary.txt").read_text()


def test_with_both_copies_damaged_the_trial_is_missing_and_nothing_believes_it(copy):
    record, *others = copy.record_paths()
    for path in (record, attempt_of(record)):
        change_a_number(path)
    damaged = record.read_bytes()
    output = copy.run("-n", fails=True)
    assert "an earlier release began it" in output
    assert str(attempt_of(record).relative_to(copy.folder)) in output
    assert f"{len(others)} of {len(others) + 1} trials done" in copy.pagesweep("status")
    copy.pagesweep("preview")
    assert len(copy.table("trials", copy.results / "preview")) == len(others)
    assert [path.read_bytes() for path in record.parent.glob("*.damaged")] == [damaged]
    assert attempt_of(record).read_bytes() == damaged


def cut(path):
    os.truncate(path, 100)


@pytest.mark.parametrize("damage", [cut, os.unlink, change_a_number])
@pytest.mark.parametrize("which", [attempt_of, lambda record: record], ids=["attempt", "record"])
@pytest.mark.parametrize("age", ["released", "new"])
def test_either_copy_is_mended_from_the_other(project, age, which, damage):
    record = unpack(project).record_paths()[0]
    if age == "new":
        content = json.loads(record.read_text())
        shutil.rmtree(record.with_suffix(".attempts"))
        record.unlink()
        attempts.finish(record, attempts.begin(record), content)
    if age == "new" or (which, damage) == (attempt_of, change_a_number):
        attempts.restore(record)  # as the first run does, which notes an old attempt's checksum
    sound = record.read_bytes()
    damage(which(record))
    assert attempts.examine(record).faulty == (which(record),)
    assert attempts.restore(record)
    assert record.read_bytes() == attempt_of(record).read_bytes() == sound
    assert len(list(record.parent.rglob("*.damaged"))) == (damage is not os.unlink)
