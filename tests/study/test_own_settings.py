"""A database's own settings and locale, beside those of the study."""

from pathlib import Path

import pytest
import yaml

from pagesweep.errors import PagesweepError
from pagesweep.files import write_json
from pagesweep.study.load import plan_of
from pagesweep.study.resolved import Resolutions

SETUP = """CREATE DATABASE shop WITH LOCALE_PROVIDER = builtin BUILTIN_LOCALE = 'C.UTF-8';
ALTER DATABASE shop SET work_mem TO '9MB';
ALTER DATABASE shop SET random_page_cost TO '1.1';
\\connect shop
CREATE TABLE t (a integer);
"""
MINE = {"name": "mine", "kind": "sql", "setup": "s.sql", "queries": "q.sql"}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.sql").write_text(SETUP)
    Path("q.sql").write_text("SELECT 1")


def plan(*workloads, **keys):
    return plan_of({"study": "s", "workloads": list(workloads), **keys})


def test_another_workloads_setting_does_not_replace_the_databases_own():
    own, other = plan(MINE, MINE | {"name": "other", "settings": {"work_mem": "2MB"}}).cells
    assert (own.workload._overridden, other.workload._overridden) == (set(), {"work_mem"})


def test_page_costs_that_the_database_would_override_are_not_scaled_in_silence():
    scaled = MINE | {"page_costs": "scaled"}
    with pytest.raises(PagesweepError, match="the database sets random_page_cost itself"):
        plan(scaled)
    (cell,) = plan(scaled, settings={"random_page_cost": 1.1}, grid={"data_block": 32}).cells
    assert cell.server_settings(18)["random_page_cost"] == "4.4"


def test_another_workloads_trials_under_c_change_no_locale():
    before = plan(MINE, MINE | {"name": "other", "locale": "C"})
    own, other = before.cells
    assert own.workload.locale != "C"
    record = {"format": 1, "parameters": other.workload.parameters()}
    write_json(before.folder / f"trials/{other.key}/round-1.json", record)
    assert plan(MINE, MINE | {"name": "other", "locale": "C"}).by_key.keys() == before.by_key.keys()


def test_the_lock_file_pins_an_extensions_commit():
    made = plan(MINE, postgres={"extensions": [{"git": "../rum.git", "ref": "main"}]})
    Resolutions(made.folder).note(made.study.postgres[0].extension_sources[0], "a" * 40)
    assert yaml.safe_load(made.lock_yaml())["postgres"][0]["extensions"][0]["ref"] == "a" * 40
