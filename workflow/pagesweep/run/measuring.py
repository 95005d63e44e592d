"""The jobs that measure: a run's beginning, a sitting, the choice of further ones, and the end."""

import contextlib
import math
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path

from pagesweep import progress
from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS
from pagesweep.core.grids import grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import write_atomically
from pagesweep.host import pauses
from pagesweep.host.account import scratch_parent
from pagesweep.progress import say
from pagesweep.run import failures
from pagesweep.run.failures import Failures
from pagesweep.run.layout import Layout
from pagesweep.run.state import Run
from pagesweep.run.supervision import Failed, wait_while_stopped
from pagesweep.schedule import changes, checks, looks
from pagesweep.schedule.agenda import Agenda, Memory
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.forecast import forecast
from pagesweep.schedule.search import allowed_seconds, due_spaces
from pagesweep.schedule.spending import charge_trial, report_seconds, spent
from pagesweep.schedule.waves import Wave, next_wave
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.kept import KeptServers, keeping_servers
from pagesweep.trial.screening import screen
from pagesweep.trial.sitting import Sitting, measure
from pagesweep.trial.stored import Stored

_MOST_PAUSES = 5


def begin_run(run: Run, name: str, output: Path) -> None:
    """Mend the records, test the machine, and say what is to come and what speaks against it."""
    plan, stamp = run.plan, Layout(run.plan).stamp
    stored = Stored(plan)
    for found in stored.copies.values():
        attempts.mend(found)
    if not run.busy:
        return
    builds = [one for key, one in plan.variants.items() if stamp("build", key) in run.to_prepare]
    possible = Agenda(stored).possible if run.first.more else []
    later = [t for one in possible for t in one.trials if t.cell.workload.name in run.workloads]
    searched = [t for t in later if t.cell.workload.name in run.first.screenings]
    certain = run.first.trials + [t for t in searched if t.round <= FIRST_ROUNDS]
    ahead = forecast(plan, certain, builds, later)
    if problems := checks.problems(ahead, measuring_here=not run.on_cluster):
        raise PagesweepError("\n".join(problems))
    say("\n".join(ahead.lines()))
    progress.tell("outlook", seconds=ahead.most_seconds, at_most=bool(run.first.more))
    if ahead.trials:
        looks.note_look(stored)
        # A cluster's nodes differ from this host anyway.
        moved = () if run.on_cluster else changes.notice(stored, ahead.cells)
        for line in (*looks.remarks(stored), *moved):
            say(line)


def screen_points(run: Run, name: str, output: Path) -> None:
    plan, failed = run.plan, Failures(run)
    cells = [cell for cell in plan.spaces[name].firsts if not failed.unprepared(cell)]
    scratch, agenda = scratch_parent(node_local=run.on_cluster), Agenda(Stored(plan))
    first_rounds, due = sum(map(agenda.seconds, agenda.firsts)), max(1, len(due_spaces(plan)))

    def go_on() -> None:
        seconds = allowed_seconds(plan, first_rounds) / due
        with pauses.noticed():
            screen(plan, plan.spaces[name].reread(), cells, scratch, seconds)

    _despite_pauses(go_on)


def measure_batch(run: Run, name: str, output: Path) -> None:
    wave = run.newest_wave()
    sittings = wave.jobs[name]
    with keeping_servers() if sittings[1:] else contextlib.nullcontext() as kept:
        for sitting in sittings:
            _measure_sitting(run, wave, sitting, kept)


def _measure_sitting(run: Run, wave: Wave, planned: Sitting, kept: KeptServers | None) -> None:
    copies = Stored(run.plan, planned.trials).copies
    forced = {key: copies[key].attempt for key in run.forced & copies.keys()}

    def go_on() -> None:
        if sitting := _still_due(run, planned, forced):
            with pauses.noticed():
                _sit(run, wave, sitting, kept)

    _despite_pauses(go_on, kept)


def _despite_pauses(go_on: Callable[[], None], kept: KeptServers | None = None) -> None:
    """What a pause has broken off is measured again, on servers of its own."""
    for _ in range(_MOST_PAUSES):
        try:
            return go_on()
        except pauses.Paused:
            if kept:
                kept.leave_only([])
            wait_while_stopped()
            say("The run or its machine was paused. What was under way is measured again.")
    raise PagesweepError(f"It was paused {_MOST_PAUSES} times. Let the machine run, and run again.")


def _sit(run: Run, wave: Wave, sitting: Sitting, kept: KeptServers | None) -> None:
    plan, name = run.plan, sitting.name
    before = list(wave.sizes)[: list(wave.sizes).index(name)]
    place = 1 + sum(map(wave.sizes.__getitem__, before))
    if not wave.more:
        left = sum(seconds for one, seconds in wave.seconds.items() if one not in before)
        progress.tell("outlook", seconds=left + report_seconds(plan))

    def announce(trials: Sequence[Trial]) -> None:
        nonlocal place
        say(_headline(plan, wave, trials, place), kind="trial")
        place += len(trials)

    scratch = scratch_parent(node_local=run.on_cluster)
    if run.on_cluster and (problems := checks.machine_problems(sitting.cells, scratch)):
        raise PagesweepError("\n".join(problems))
    for trial, error in measure(plan, sitting, scratch, announce, kept):
        log = plan.folder / f"logs/trials/{trial.key}.failed.log"
        failures.note(run, f"trial {trial.key}", trial.key, error, log)
        if trial.cell.key in Failures(run).given_up():
            cell = f"{_conditions(plan, trial.cell)}, {trial.cell.variant}"
            say(f"{cell} has failed twice alike, and is not tried again in this run.")
    charge_trial(plan)


def _still_due(run: Run, sitting: Sitting, forced: dict[str, Path | None]) -> Sitting | None:
    """It was planned before the builds and the other sittings, which may have changed things.

    `forced` has the attempts that are to be replaced.
    """
    plan, passed_over = run.plan, Failures(run).passed_over()
    for trial in sitting.trials:
        attempts.salvage(path := trial.record(plan.folder))
        attempts.restore(path)
    stored = Stored(plan, sitting.trials)
    due = {
        trial.key
        for trial in sitting.trials
        if trial.cell.key not in passed_over
        and (
            not stored.is_finished(trial)
            or stored.copies[trial.key].attempt == forced.get(trial.key)
        )
    }
    left = Sitting.of(plan, sitting.name, sitting.trials, due)
    if not due or any(cell.key in passed_over for cell in left.cells):
        return None
    if plan.study.budget and due.isdisjoint(run.demanded):
        need = spent(plan) + Costs(plan).sitting(left.cells) + report_seconds(plan)
        return left if need <= plan.study.budget else None
    return left


def choose_sittings(run: Run, name: str, output: Path) -> None:
    """Under `rounds: auto`: look at the rounds so far, and choose the next wave."""
    plan, failed, kept = run.plan, Failures(run), run.folder / "standings.pickle"
    memory: Memory
    memory, known = pickle.loads(kept.read_bytes()) if kept.exists() else ({}, set())
    agenda = Agenda(Stored(plan), memory, failed.passed_over(), failed.holes(), prepared=True)
    before = run.wave(int(name) - 1)
    wave = next_wave(agenda, run.workloads, side_by_side=run.on_cluster, after=before)
    settled, rivals = agenda.settled(), len(agenda.rivals())
    sat = {trial.cell.key for trial in before.trials} - known
    new = (cell for cell in settled if cell.key in sat)
    for grid, cells in grouped(new, lambda cell: _conditions(plan, cell)).items():
        variants = "; ".join(_rival(plan, cell) for cell in cells)
        say(f"Decided: {grid}: {variants} ({len(settled)} of {rivals} cells so far)")
    left = report_seconds(plan) + sum(map(agenda.seconds, agenda.possible))
    left = max(0, min(left, (plan.study.budget or math.inf) - spent(plan)))
    progress.tell("outlook", settled=len(settled), rivals=rivals, seconds=left, at_most=True)
    if not wave.sittings:
        if not failed.by_key:
            agenda.check_budget()  # if builds and loads have taken it all, there is no report
        for line in agenda.budget_lines():
            say(line)
    write_atomically(kept, pickle.dumps((memory, {cell.key for cell in settled})))
    write_atomically(output, pickle.dumps(wave))


def collect_trials(run: Run, name: str, output: Path) -> None:
    """The report is written with its holes, if there is something else and a later job to fail."""
    if not run.checked_last or (run.first and not Stored(run.plan).sound):
        check_trials(run, name, output)


def check_trials(run: Run, name: str, output: Path) -> None:
    if (failed := Failures(run)).by_key:
        report = run.plan.folder / "report.html"
        holes = report.exists() and report.stat().st_mtime > run.began
        rest = "`pagesweep preview` reports on what is finished."
        rest = f"The report has the other trials: {report}" if holes else rest
        say(f"\n{failed.summary()}\n{rest}", kind="error")
        raise Failed


def _conditions(plan: Plan, cell: Cell) -> str:
    """What tells its grid from the study's others."""
    own = (one for one in plan.cells if one.workload.name == cell.workload.name)
    differing = words.differing(CellColumns.of(one.columns) for one in own)
    columns = [one for one in differing if one not in plan.baseline and one not in words.VARIANT]
    named = CellColumns.of(cell.columns)
    return words.modelled(named, words.in_words(named.having(shrink=""), ["workload", *columns]))


def _rival(plan: Plan, cell: Cell) -> str:
    base = plan.baseline_of(cell) or cell
    own = [CellColumns.of(one.columns) for one in (cell, base)]
    return words.variant(own[0], words.differing(own))


def _headline(plan: Plan, wave: Wave, trials: Sequence[Trial], place: int) -> str:
    first, total = trials[0], sum(wave.sizes.values()) + wave.more
    which, who = f"Trial {place}", str(first.cell.variant)
    if len(trials) > 1:
        which, who = (
            f"Trials {place} to {place + len(trials) - 1}",
            f"{len(trials)} variants in turns",
        )
    of = f"at most {total}" if wave.more else str(max(total, place + len(trials) - 1))
    return f"{which} of {of}: {_conditions(plan, first.cell)}, {who}, round {first.round}"
