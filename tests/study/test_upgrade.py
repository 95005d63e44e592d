"""Cells keep their keys: in studies of earlier releases, and when keys or defaults change."""

from pathlib import Path

import pytest
import yaml

from pagesweep.files import write_json
from pagesweep.keys.fields import Seconds, spelt
from pagesweep.study import identity
from pagesweep.study.load import load_plan, plan_of
from pagesweep.workloads.insert import Insert
from project import ROOT

# Studies with every key, and their cells' keys by method. Releases wrote those of 1 and 2.
KEYS = yaml.safe_load((ROOT / "tests/study/cell-keys.yaml").read_text())
INSERT = {"name": "w", "kind": "insert"}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("schema.sql").write_text("CREATE TABLE t (a integer);\n")
    Path("q.sql").write_text("SELECT 1;\n")


def measured(name, method):
    """The study, with a trial of its first cell by that method."""
    write_json(Path(f"results/s/trials/{KEYS[name][method][0]}/round-1.json"), {"format": 1})
    return KEYS[name]["study"]


@pytest.mark.parametrize(
    ("name", "method"), [(name, key) for name in KEYS for key in KEYS[name] if key != "study"]
)
def test_a_study_and_its_lock_file_keep_the_keys_of_their_trials(name, method):
    study = measured(name, method)
    made = plan_of(study)
    for plan in (made, plan_of(study | {"method": method}), plan_of(made.with_defaults())):
        assert (plan.method, plan.remarks) == (method, [])
        assert list(plan.by_key) == KEYS[name][method]


def test_a_released_study_opens_whole_until_the_newest_method_is_asked_for(released_study):
    for file in ("study.yaml", "results/s/study.lock.yaml"):
        stored = load_plan(Path(file))
        assert stored.method == 1
        assert all(trial.record(stored.folder).exists() for trial in stored.trials())
        anew = load_plan(Path(file), {"method": 3})
        assert anew.method == 3
        assert not anew.by_key.keys() & stored.by_key.keys()


@pytest.mark.parametrize("has", [None, 1, 3])
def test_an_older_method_without_trials_is_only_remarked_on(has):
    plan = plan_of((measured("bare", has) if has else KEYS["bare"]["study"]) | {"method": 2})
    assert list(plan.by_key) == KEYS["bare"][3]
    assert len(plan.remarks) == 1
    assert plan.with_defaults()["method"] == 3


def test_only_later_methods_compare_builds_unasked():
    builds = {"postgres": [{"name": "stock"}, {"name": "patched"}]}
    assert "build" not in plan_of(measured("bare", 1) | builds).baseline


@pytest.mark.parametrize("method", [1, 2])
def test_an_older_study_has_the_defaults_of_its_time(method):
    older = plan_of(measured("bare", method))
    assert (older.study.rounds, older.context().wal_controls) == (5, False)
    for cell in older.cells:
        assert not (cell.cpus or cell.shuffled or cell.workload.takes_turns)
        assert "checkpoints" not in cell.workload.parameters()


def test_a_key_that_is_added_counts_only_where_it_is_not_at_its_default():
    class Later(Insert):
        pause: Seconds = spelt("1min")

    before = identity.of_workload(Insert(**INSERT))
    assert identity.of_workload(Later(**INSERT)) == before
    assert identity.of_workload(Later(**INSERT, pause="60")) == before
    assert identity.of_workload(Later(**INSERT, pause="0")) == before | {"pause": 0}
