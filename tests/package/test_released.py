"""Studies that a release finished open with every value, and are not measured again.

Each archive is a working directory as a release left it, without the logs. Never write one anew.
"""

import csv
import tarfile
from collections import Counter
from pathlib import Path

import pytest

import pagesweep
from pagesweep.analysis.stored import read_scorecard
from pagesweep.run import publish
from pagesweep.run.engine import Invocation
from pagesweep.run.work import plan_run
from pagesweep.study.load import load_plan
from pagesweep.trial.stored import Stored
from project import ROOT, jobs

# The first release's study, and over it the tables and lock file that the second made of it.
FIRST = ("finished-study-format-1", "tables-of-format-1-by-method-2")
# Turns, `rounds: auto`, and 32 kB added when the rest was finished.
TURNS = ("finished-study-method-2-turns",)
# No key of method, rounds, CPUs, layouts, turns or checkpoints: the defaults of its time.
BARE = ("finished-study-method-2-bare",)

DERIVING = {"all", "lock_study", "list_builds", "write_tables", "check_results"}
DERIVING |= {"collect_trials", "draw_figures", "write_report"}
COMPARED = {"ratio", "ratio_low", "ratio_high", "verdict", "pairs", "settled", "rounds_needed"}


def unpack(archives, folder):
    for name in archives:
        with tarfile.open(ROOT / f"tests/data/{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")


def tables_in(folder):
    return {
        path.stem: list(csv.DictReader(path.read_text().splitlines(keepends=True)))
        for path in folder.glob("results/s/tables/*.csv")
    }


def rewritten(archives, file, folder):
    """The tables as the release wrote them, and as they are written now."""
    unpack(archives, folder)
    stored = tables_in(folder)
    plan = load_plan(Path(file))
    publish.tables(plan, plan.folder)
    return stored, tables_in(folder)


def counted(rows, columns):
    return Counter(tuple(row[column] for column in columns) for row in rows)


def assert_kept(name, stored, now, but=()):
    """A table may gain columns. Only the facts and warnings may gain rows."""
    columns = [column for column in (stored[0] if stored else ()) if column not in but]
    before, after = counted(stored, columns), counted(now, columns)
    assert before - after == Counter(), name
    assert name in ("facts", "warnings") or after == before, name


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


@pytest.fixture(params=["study.yaml", "results/s/study.lock.yaml"])
def file(request):
    return request.param


@pytest.mark.parametrize("archives", [FIRST[:1], FIRST, BARE], ids=lambda names: names[-1])
def test_the_tables_keep_every_value(project, archives, file):
    stored, now = rewritten(archives, file, project.folder)
    assert len(stored) >= 11
    for name, rows in stored.items():
        assert_kept(name, rows, now[name])


def test_only_the_ratios_of_a_size_that_was_added_later_are_corrected(project, file):
    """Without turns, the release paired 32 kB with the baseline of the run before.

    Those pairs are now left out. That also takes them out of their grid's noise, on which the
    intervals of 4 kB rest. In turns the baseline sat again, and nothing changes.
    """
    stored, now = rewritten(TURNS, file, project.folder)

    def of(tables, name, workload, *sizes):
        rows = (row for row in tables[name] if row["workload"] == workload)
        return [row for row in rows if not sizes or row["data_block_kb"] in sizes]

    for name in stored:
        if name in ("summary", "scorecard", "grids", "measurements", "trials"):
            assert_kept(name, of(stored, name, "reads"), of(now, name, "reads"))
        else:
            assert_kept(name, stored[name], now[name])
    for name in ("measurements", "trials"):
        assert_kept(name, stored[name], now[name], but={"sitting"})
    assert_kept("summary", stored["summary"], now["summary"], but=COMPARED)
    early = [of(tables, "summary", "lookups", "4", "8") for tables in (stored, now)]
    assert_kept("summary", *early, but=COMPARED - {"ratio", "pairs"})

    assert all(row["ratio"] for row in of(stored, "scorecard", "lookups", "32"))
    (added,) = of(now, "scorecard", "lookups", "32")
    assert (added["status"], added["ratio"], added["verdict"]) == ("unpaired", "", "")
    late = [(r["workload"], r["data_block_kb"]) for r in now["warnings"] if r["code"] == "late"]
    assert late == [("lookups", "32")]


@pytest.mark.parametrize("archives", [FIRST, TURNS, BARE], ids=lambda names: names[0])
def test_no_trial_is_due(project, archives, file):
    unpack(archives, project.folder)
    run = plan_run(Stored(load_plan(Path(file))), Invocation())
    assert not run.first.trials and not run.has_work


def test_a_dry_run_only_replaces_the_tables_that_hold_a_wrong_ratio(project):
    unpack(TURNS, project.folder)
    project.env = {"PAGESWEEP_CACHE": str(project.folder / "no-cache")}
    planned = jobs(project.pagesweep("run", "--dry-run"))
    assert {"write_tables"} <= set(planned) <= DERIVING


@pytest.mark.parametrize(
    ("archives", "biased"), [(FIRST, {"pgbench", "insert", "tpch", "sql"}), (BARE, set())]
)
def test_the_bias_of_method_1_is_named_where_it_applies(project, archives, biased):
    _, now = rewritten(archives, "study.yaml", project.folder)
    assert {row["workload"] for row in now["warnings"] if row["code"] == "method_1"} == biased


def test_the_first_releases_tables_are_read_in_todays_shape(project):
    unpack(FIRST[:1], project.folder)
    tables = project.results / "tables"
    old = pagesweep.load_results(project.results)
    card = read_scorecard(tables)
    unpack(FIRST[1:], project.folder)
    for row, other in zip(card, read_scorecard(tables), strict=True):
        assert row == other._replace(ratio=pytest.approx(other.ratio))
    new = pagesweep.load_results(project.results)
    assert all(list(frame.columns) == list(new[name].columns) for name, frame in old.items())
