"""What `rounds: auto` measures next, on made-up records. No server runs."""

import shlex
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from pagesweep.commands.launch import next_command
from pagesweep.errors import PagesweepError
from pagesweep.host.locks import locked, seconds_waited
from pagesweep.run import publish
from pagesweep.run.engine import Arguments
from pagesweep.schedule import changes, looks, spending
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.waves import next_wave
from pagesweep.study.cells import Trial
from pagesweep.study.load import load_plan, plan_of
from pagesweep.trial.stored import Stored
from project import study

READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "duration": 50}
TRIAL_SECONDS = 55  # as the made-up records say


def auto(*workloads, sizes=(4, 8, 32), **keys):
    keys = {"rounds": "auto", "max_rounds": 6, "datasets": "load"} | keys
    return plan_of(study(*(workloads or [READS]), grid={"data_block": list(sizes)}, **keys))


def agenda(plan, **more):
    return Agenda(Stored(plan), prepared=True, **more)


def waves(plan, **more):
    """Of one run. Each is chosen once the one before has been dealt with."""
    wave, names = None, [one.name for one in plan.study.workloads]
    while (wave := next_wave(agenda(plan, **more), names, side_by_side=False, after=wave)).sittings:
        yield wave


def play(plan, finish, **more):
    """Returns the trials in the order in which they were measured."""
    done = []
    for wave in waves(plan, **more):
        for sitting in wave.sittings.values():
            finish(plan, sitting.trials)
            done += sitting.trials
    return done


def rounds_of(trials, size):
    return [one.round for one in trials if one.cell.variant.data_block == size * 1024]


def test_a_settled_cell_stops_and_the_baseline_runs_while_any_rival_does(finish):
    done = play(plan := auto(), finish)
    assert rounds_of(done, 32) == rounds_of(done, 8) == [1, 2, 3, 4, 5, 6]
    assert 2 <= len(rounds_of(done, 4)) < 6
    assert [cell.variant.data_block for cell in agenda(plan).settled()] == [4096]
    assert agenda(plan).possible == agenda(plan).certain() == []


def test_a_study_that_is_broken_off_in_every_sitting_decides_the_same(finish):
    whole, plan = play(auto(), finish), auto(study="t")
    while funded := agenda(plan).funded:
        rivals = [trial for trial in funded[0].trials if trial.cell != plan.baseline_of(trial.cell)]
        finish(plan, [trial for trial in funded[0].trials if trial not in rivals[1:]])
    assert Stored(plan).sound.keys() == {trial.key for trial in whole}


def test_a_cell_that_is_given_up_holds_back_no_other(finish):
    plan = auto()
    (rival,) = (cell for cell in plan.cells if cell.variant.data_block == 4096)
    done = play(plan, finish, passed_over={rival.key}, failed={rival.key})
    assert (rounds_of(done, 4), rounds_of(done, 32)) == ([], [1, 2, 3, 4, 5, 6])
    assert rounds_of(agenda(plan).certain(), 4) == [1, 2]  # in the next run


def test_a_sitting_that_leaves_no_record_is_tried_once_in_a_run(finish):
    plan = auto()
    for sitting in agenda(plan).funded:
        finish(plan, sitting.trials)
    assert [[one.round for one in wave.sittings.values()] for wave in waves(plan)] == [[3]]


def test_a_lost_baseline_of_a_later_round_is_measured_again_with_its_rivals(finish):
    play(plan := auto(), finish)
    path = Trial(plan.baseline_of(plan.cells[0]), 5).record(plan.folder)
    for copy in (path, path.with_suffix(".attempts") / "001/record.json"):
        copy.write_text("{")
    done = play(plan, finish)
    assert (rounds_of(done, 8), rounds_of(done, 32), len(done)) == ([5], [5], 2)


def test_a_budget_goes_to_first_rounds_then_to_the_nearest_decision_and_can_be_raised(finish):
    workloads = READS | {"name": "far"}, READS | {"name": "near"}

    def within(trials):
        seconds = trials * (TRIAL_SECONDS + 1) + spending.report_seconds(auto(*workloads))
        return auto(*workloads, sizes=(4, 8), budget=f"{seconds}s", max_rounds=10)

    done = play(within(11), finish)
    assert [trial.round for trial in done] == [1] * 4 + [2] * 4 + [3] * 2
    assert {trial.cell.workload.name for trial in done[8:]} == {"near"}
    assert "or more goes on from here" in agenda(within(11)).budget_lines()[0]
    assert len(play(within(14), finish)) == 4


def test_a_budget_too_small_for_the_first_rounds_is_refused_with_one_that_fits(finish):
    with pytest.raises(PagesweepError, match="is too small") as refusal:
        Agenda(Stored(auto(budget="100s"))).check_budget()
    enough = str(refusal.value).partition("`budget: ")[2].partition("`")[0]
    assert len(Agenda(Stored(auto(budget=enough))).certain()) == 6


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
    finish(plan, [Trial(plan.cells[0], 1)])
    (plan.folder / "spent.json").write_text('{"seco')
    assert spending.spent(plan) == TRIAL_SECONDS


AUTO = {"rounds": "auto", "max_rounds": 3}


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"rounds": 2}, {"rounds": 3}, "`rounds` was raised from 2 to 3"),
        ({"rounds": 3}, {"rounds": 2}, "`rounds` was lowered from 3 to 2"),
        ({"rounds": 1}, {"rounds": 3}, ""),
        ({"rounds": 2}, {"rounds": 3, "checksums": False}, ""),
        ({"rounds": 2}, AUTO, ""),
        (AUTO, AUTO | {"max_rounds": 9}, "`max_rounds` was raised"),
        (AUTO, {"rounds": 3}, "`rounds` was changed from auto"),
        (AUTO, AUTO | {"budget": "9h", "seed": 5}, ""),
        (AUTO, AUTO | {"margin": "7%"}, "`margin` was changed from 2% to 7%"),
        (AUTO, AUTO | {"baseline": {"data_block": 4}}, "The baseline was 8 kB data"),
        (AUTO, AUTO | {"grid": {"data_block": [4, 8]}}, "1 finished cell was changed or taken out"),
    ],
)
def test_a_rule_that_is_changed_after_a_result_is_said_to_be(finish, before, after, said):
    grid = {"grid": {"data_block": [4, 8, 32]}}
    first, second = (plan_of(study(READS, **grid | keys)) for keys in (before, after))
    play(first, finish)
    looks.note_look(Stored(first), first.context())
    sentence = "".join(looks.remarks(Stored(second)))
    assert sentence.startswith(said) if said else not sentence
    assert looks.remarks(Stored(first)) == []


@pytest.mark.parametrize("keys", [{"rounds": 1}, {"rounds": 3}, AUTO, AUTO | {"budget": "5min"}])
def test_following_the_advice_runs_the_rounds_that_it_promises(finish, keys):
    file = Path("my study.yaml")
    file.write_text(yaml.safe_dump(study(READS | {"name": "near"}, grid={"data_block": [8, 32]})))
    words = ["--config", *(f"{key}={value}" for key, value in keys.items())]
    before = play(plan := load_plan(file, Arguments(words).config), finish)
    publish.tables(plan, plan.folder)
    (line,) = next_command(file, words, plan.folder)
    _, _, named, *advised = shlex.split(line.removeprefix("To go on: "))
    further = load_plan(Path(named), Arguments(advised).config)
    assert play(plan, finish) == []
    assert (rounds := rounds_of(play(further, finish), 32))[0] == before[-1].round + 1
    assert agenda(further).settled() or rounds[-1] == further.study.max_rounds
    assert f"`max_rounds: {further.study.max_rounds}`" in publish.closing_words(plan.folder)
    assert next_command(file, [*words, "--forceall"], plan.folder) == []


def test_lowering_the_rounds_hides_no_trial_and_changes_no_verdict(finish):
    def tables(plan):
        publish.tables(plan, plan.folder)
        names = ("trials", "summary", "scorecard")
        return [(plan.folder / f"tables/{name}.csv").read_text() for name in names]

    play(auto(), finish)
    before = tables(auto())
    assert tables(lower := auto(max_rounds=3)) == before
    assert play(lower, finish) == []
    assert "was lowered from 6 to 3" in (lower.folder / "tables/study.json").read_text()


def test_an_attempt_whose_record_is_not_written_yet_is_no_damage(finish):
    plan = auto()
    finish(plan, [trial := Trial(plan.cells[0], 1)])
    trial.record(plan.folder).unlink()
    assert Stored(plan).complaints() == []
    trial.record(plan.folder).write_text("{")
    assert "is missing or damaged" in Stored(plan).complaints()[0]


def test_scratch_that_has_moved_is_named_before_anything_is_measured(finish, monkeypatch):
    plan = plan_of(study(READS, rounds=2))
    finish(plan, plan.trials()[:1], **changes.conditions_now(plan.cells[0].storage))
    assert list(changes.notice(Stored(plan), plan.cells)) == []
    monkeypatch.setenv("PAGESWEEP_SCRATCH", "/dev/shm")
    assert "now tmpfs" in "\n".join(changes.notice(Stored(plan), plan.cells))
