"""What `rounds: auto` measures next, on made-up records. No server runs."""

import json
import random
import threading
import time
from types import SimpleNamespace

import pytest

from pagesweep.commands.status import complaints
from pagesweep.errors import PagesweepError
from pagesweep.files import write_json
from pagesweep.host.locks import locked, seconds_waited
from pagesweep.run.layout import Layout
from pagesweep.schedule import changes, looks, spending
from pagesweep.schedule.agenda import Agenda
from pagesweep.study.cells import Trial
from pagesweep.study.load import plan_of
from pagesweep.trial import attempts
from project import study
from synthetic import RO, make_study

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "duration": 50}
TRIAL_SECONDS = 55  # as the made-up records say


@pytest.fixture
def finish(tmp_path, monkeypatch):
    """Stores a trial. 4 kB is 40% slower, and all else alike but for the workload's noise."""
    monkeypatch.chdir(tmp_path)
    made = make_study(tmp_path / "made", workloads=[RO], data=[8], wal=[8], rounds=1, tables=False)
    model = next(iter(made.records)).read_text()

    def store(plan, trial, **more):
        columns = trial.cell.columns
        noise = {"reads": 0.003, "near": 0.02}.get(columns["workload"], 0.3)
        slow = columns["data_block_kb"] == "4"
        noise = (
            0.1 if columns["data_block_kb"] == "32" and columns["workload"] == "reads" else noise
        )
        tps = 1000 * (0.6 if slow else 1) * random.Random(trial.key).lognormvariate(0, noise)
        value = {"step": "", "metric": "tps", "value": tps, "status": "ok"}
        record = json.loads(model) | {"cell": columns, "round": trial.round}
        path = trial.record(plan.folder)
        attempts.finish(path, attempts.begin(path), record | {"measurements": [value]} | more)
        attempts.restore(path)

    return store


def auto(*workloads, sizes=(4, 8, 32), **keys):
    keys = {"rounds": "auto", "max_rounds": 6, "datasets": "load"} | keys
    return plan_of(study(*(workloads or [READS]), grid={"data_block": list(sizes)}, **keys))


def agenda(plan, **more):
    return Agenda(plan, Layout(plan).copies, {}, prepared=True, **more)


def play(plan, finish, at_once=None):
    """Returns the trials in the order in which they were measured."""
    done = []
    while funded := agenda(plan).funded:
        for trial in funded[0].trials[:at_once]:
            finish(plan, trial)
            done.append(trial)
    return done


def rounds_of(trials, size):
    return [one.round for one in trials if one.cell.variant.data_block == size * 1024]


def test_a_settled_cell_stops_and_the_baseline_runs_while_any_rival_does(finish):
    done = play(plan := auto(), finish)
    assert rounds_of(done, 32) == rounds_of(done, 8) == [1, 2, 3, 4, 5, 6]
    assert 2 <= len(rounds_of(done, 4)) < 6
    assert [cell.variant.data_block for cell in agenda(plan).settled()] == [4096]
    assert agenda(plan).possible() == Layout(plan).unfinished() == []


def test_a_study_that_is_broken_off_after_every_trial_measures_the_same(finish):
    whole, broken = play(auto(), finish), play(auto(study="t"), finish, at_once=1)
    assert [trial.key for trial in broken] == [trial.key for trial in whole]


def test_a_cell_that_is_given_up_holds_back_no_other(finish):
    plan = auto(sizes=(4, 8))
    (rival,) = agenda(plan).rivals()
    for trial in agenda(plan, passed_over={rival.key}).certain():
        finish(plan, trial)
    assert agenda(plan, passed_over={rival.key}).wanted == []
    assert {trial.cell.key for trial in agenda(plan).certain()} == {rival.key}  # in the next run


def test_a_budget_goes_to_first_rounds_then_to_the_nearest_decision_and_can_be_raised(finish):
    workloads = READS | {"name": "far"}, READS | {"name": "near"}

    def within(trials):
        seconds = trials * (TRIAL_SECONDS + 1) + spending.report_seconds(auto(*workloads))
        return auto(*workloads, sizes=(4, 8), budget=f"{seconds}s", max_rounds=10)

    done = play(within(11), finish)
    assert [trial.round for trial in done] == [1] * 4 + [2] * 4 + [3] * 2
    assert {trial.cell.workload.name for trial in done[8:]} == {"near"}
    assert "or more goes on from here" in agenda(within(11)).outlook()[-1]
    assert len(play(within(14), finish)) == 4


def test_a_budget_too_small_for_the_first_rounds_is_refused_with_one_that_fits(finish):
    with pytest.raises(PagesweepError, match="is too small") as refusal:
        Layout(auto(budget="100s")).agenda.check_budget()
    enough = str(refusal.value).partition("`budget: ")[2].partition("`")[0]
    assert len(Layout(auto(budget=enough)).unfinished()) == 6


def test_overlapping_work_is_charged_once_and_waiting_is_told_apart(finish, tmp_path):
    plan, began = auto(), time.time()
    spending.charge(plan, began - 100)
    spending.charge(plan, began - 60)
    assert spending.spent(plan) == pytest.approx(100, abs=time.time() - began)
    before = seconds_waited()

    def wait():
        with locked(tmp_path / "lock", waiting="the test"):
            pass

    with locked(tmp_path / "lock"):
        (waiter := threading.Thread(target=wait)).start()
        while seconds_waited() == before:
            time.sleep(0.01)
    waiter.join()
    assert seconds_waited() == seconds_waited() > before


def test_a_trial_that_ends_between_two_beats_of_the_meter_loses_no_time(finish, monkeypatch):
    plan, clock = auto(), iter([1002, 1003.5, 1003.5, 1004])
    monkeypatch.setattr(spending, "time", SimpleNamespace(time=lambda: next(clock)))
    spending.charge(plan, 1000)
    spending.charge_trial(plan)
    spending.charge(plan, 1002)
    assert (spending.spent_until_last_trial(plan), spending.spent(plan)) == (3.5, 4)


def test_with_its_note_cut_a_study_has_still_spent_the_time_of_its_trials(finish):
    plan = auto()
    finish(plan, Trial(plan.cells[0], 1))
    (plan.folder / "spent.json").write_text('{"seco')
    assert spending.spent(plan) == TRIAL_SECONDS


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"rounds": 2}, {"rounds": 3}, "`rounds` was raised from 2 to 3"),
        ({"rounds": 2}, {"rounds": 3, "checksums": False}, ""),
        ({"rounds": 2}, {"rounds": "auto"}, ""),
        ({"rounds": "auto", "max_rounds": 2}, {"rounds": "auto"}, "`max_rounds` was raised"),
    ],
)
def test_more_rounds_of_the_same_cells_after_a_result_are_looking_twice(
    finish, before, after, said
):
    first, second = (plan_of(study(READS, **keys)) for keys in (before, after))
    for trial in first.trials():
        finish(first, trial)
    write_json(first.folder / "tables/study.json", vars(first.context()))
    looks.note_look(Layout(second))
    sentence = "".join(looks.looked_twice(second))
    assert sentence.startswith(said) if said else not sentence
    assert looks.looked_twice(first) == []


def test_an_attempt_whose_record_is_not_written_yet_is_no_damage(finish):
    plan = auto()
    finish(plan, trial := Trial(plan.cells[0], 1))
    trial.record(plan.folder).unlink()
    assert complaints(Layout(plan)) == []
    trial.record(plan.folder).write_text("{")
    assert "is missing or damaged" in complaints(Layout(plan))[0]


def test_moved_scratch_is_named_with_the_trials_that_would_lose_their_partners(finish, monkeypatch):
    plan = plan_of(study(READS, grid={"data_block": [4, 8]}, rounds=2))
    *done, last = plan.trials()
    for trial in done:
        finish(plan, trial, **changes.conditions_now(trial.cell.storage))
    assert list(changes.notice(Layout(plan), [last])) == []
    monkeypatch.setenv("PAGESWEEP_SCRATCH", "/dev/shm")
    said = "\n".join(changes.notice(Layout(plan), [last]))
    assert "now tmpfs" in said
    assert "go back" in said
    assert (plan.folder / "affected.txt").read_text() == f"{done[-1].record(plan.folder)}\n"
