"""`inputs/`: with the files that hold rows put back, it repeats the study."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import yaml

from pagesweep.run import inputs
from pagesweep.study.load import load_plan
from pagesweep.study.resolved import Resolutions
from project import POSTGRES, study

OWN = {"name": "own", "kind": "sql", "setup": ["sql/setup.sql"], "queries": ["sql/total.sql"]}
FILES = {
    "sql/setup.sql": "\\ir tables.sql\n\\copy t FROM 'sql/rows.csv'\n",
    "sql/tables.sql": "CREATE TABLE t (n int);\n",
    "sql/rows.csv": "1\n2\n",
    "sql/total.sql": "SELECT sum(n) FROM t;\n",
    "etc/postgresql.conf": "work_mem = 7MB # password hunter2\ninclude 'more.conf'\n",
    "etc/more.conf": "primary_conninfo = 'host=a password=hunter2'\nshared_buffers = 4096\n",
}
WHOLE = study(OWN | {"data": "sql/rows.csv"}, settings_file="etc/postgresql.conf")


def fill(folder, content, more=None):
    for name, data in (FILES | {"study.yaml": yaml.safe_dump(content)} | (more or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def written(content, more=None):
    """The plan and its `inputs/`, once the version has been resolved as a run would."""
    fill(Path(), content, more)
    plan = load_plan(Path("study.yaml"))
    Resolutions(plan.folder).note(plan.sources[0].section, "18.6")
    files = inputs.write_inputs(plan, plan.folder)
    assert b"hunter2" not in b"".join(path.read_bytes() for path in files)
    return plan, (plan.folder / "inputs").absolute()


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    monkeypatch.chdir(tmp_path / "first")


def test_the_copies_give_the_same_cells(here, tmp_path, monkeypatch):
    (tmp_path / "total.sql").write_text("SELECT 1;")
    other = {"name": "other", "kind": "sql", "queries": "../total.sql"}
    mixed = other | {"name": "mixed", "transactions": "sql/total.sql@3"}
    plan, folder = written(WHOLE | {"workloads": [*WHOLE["workloads"], other, mixed]})
    shutil.copy("sql/rows.csv", folder / "sql")
    monkeypatch.chdir(shutil.move(folder, tmp_path / "second"))
    shutil.rmtree(tmp_path / "first")
    (tmp_path / "total.sql").unlink()
    again = load_plan(Path("study.yaml"))
    assert list(again.by_key) == list(plan.by_key)
    assert Path("sql/tables.sql").read_text() == FILES["sql/tables.sql"]
    assert again.study.postgres[0].release == "18.6"
    assert again.cells[0].settings["shared_buffers"] == "32MB"


def test_rows_are_only_named_and_an_earlier_copy_of_them_is_removed(here):
    more = {
        "dump.sql": "-- PostgreSQL database dump\nCREATE TABLE d AS SELECT 'hunter2';",
        "packed.sql.gz": gzip.compress(b"SELECT 1;"),
        "typed.sql": "\\i included.sql\nINSERT INTO t VALUES ('hunter2');",
        "included.sql": "COPY t FROM stdin;\nhunter2\n\\.\n",
    }
    earlier = {"results/s/inputs/dump.sql": "hunter2"}
    earlier["results/s/inputs/files.json"] = json.dumps(["dump.sql"])
    own = OWN | {"setup": ["sql/setup.sql", *list(more)[:3]], "data": "sql/rows.csv"}
    _, folder = written(study(own), more | earlier)
    told = (folder / "README.txt").read_text()
    for name in (*more, "sql/rows.csv"):
        assert not (folder / name).exists()
        assert f"{name}\n  the original: {Path(name).stat().st_size} bytes" in told


def test_a_large_file_is_named_with_its_size_and_hash(here, monkeypatch):
    monkeypatch.setattr(inputs, "LARGEST_COPY", 30)
    plan, folder = written(study(OWN))
    assert not (folder / "sql/setup.sql").exists()
    told = (folder / "README.txt").read_text()
    assert f"sql/setup.sql\n  the original: {len(FILES['sql/setup.sql'])} bytes" in told
    assert plan.study.workloads[0].setup[0].sha256 in told


def test_writing_again_removes_old_copies_and_nothing_else(here):
    _, folder = written(study(OWN))
    (measured := folder / "results/s/mine.json").write_text("{}")
    written(study())
    assert not (folder / "sql/setup.sql").exists()
    assert measured.exists()


@pytest.mark.real
def test_a_study_is_repeated_from_its_results_and_its_rows(project):
    fill(project.folder, WHOLE)
    project.run("tables", "results/s/inputs/study.yaml")
    first = [path.relative_to(project.folder) for path in project.record_paths()]
    digest = project.table("results")[0]["digest"]
    kept = shutil.move(project.results / "inputs", project.folder / "repeat")
    shutil.copy(project.folder / "sql/rows.csv", kept / "sql")
    for name in ("sql", "etc", "results"):
        shutil.rmtree(project.folder / name)
    assert POSTGRES["patches"][0] not in (kept / "study.yaml").read_text()
    again = type(project)(kept)
    again.run("tables")
    assert [path.relative_to(kept) for path in again.record_paths()] == first
    assert again.table("results")[0]["digest"] == digest
