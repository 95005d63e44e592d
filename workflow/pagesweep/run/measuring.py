"""The jobs that measure: one trial, one batch on a node, or round after round."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pagesweep import progress
from pagesweep.core.grids import grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import write_json
from pagesweep.host.account import scratch_parent
from pagesweep.host.locks import locked
from pagesweep.run import setbacks, state
from pagesweep.run.layout import Layout
from pagesweep.run.shortcut import note_done
from pagesweep.run.state import Failure, Run
from pagesweep.run.supervision import Failed, report_failure
from pagesweep.schedule.agenda import Agenda, Batch, Memory
from pagesweep.schedule.checks import machine_problems
from pagesweep.schedule.spending import charge_trial, report_seconds, spent
from pagesweep.study.cells import Cell, Trial
from pagesweep.trial import attempts
from pagesweep.trial.sitting import measure, measure_together


def measure_trial(run: Run, name: str, output: Path) -> None:
    trial = run.plan.trial(name)
    if _is_due(run, trial) and not run.batched:  # on a cluster, its batch has tried
        together = [trial]
        if trial.cell.workload.alternate:
            together = next(batch for batch in run.plan.batches().values() if trial in batch)
        _measure_queued(run, [one for one in together if one.key in run.queue or one == trial])
    if _is_due(run, trial):
        raise Failed  # it has been said why
    attempts.restore(output)


def measure_batch(run: Run, name: str, output: Path) -> None:
    """On a cluster: the trials that get compared, on this node."""
    _measure_queued(run, [trial for trial in run.plan.batches()[name] if trial.key in run.queue])
    write_json(output, {})


def measure_rounds(run: Run, name: str, output: Path) -> None:
    """`rounds: auto`. On a cluster, `name` is a batch of the first rounds, or a grid."""
    memory: Memory = {}
    settled: set[str] | None = None
    while True:
        with _claim(run, name, memory) as (agenda, batch):
            settled = _tell_standing(run, name, agenda, settled)
            if not batch or state.stop_file().exists():
                break
            done = sum(bool(found.sound) for found in agenda.copies.values())
            most = f"at most {done + len(agenda.possible())}"
            for group in _sittings(batch.trials):
                if tried := _measure(run, group, done + 1, most):
                    done += len(tried)
                    for trial in tried:
                        attempts.restore(trial.record(run.plan.folder))
    if not run.batched and not agenda.funded:
        if not agenda.failed and not run.queue:
            agenda.check_budget()  # if builds and loads have taken it all, there is no report
        for line in agenda.outlook():
            progress.say(line)
    # A failure in a first round must not hold up the later ones.
    failed = (run.plan.trial(key).cell.key for key in setbacks.failed_trials(run.plan))
    own = {cell.key for cell in agenda.grids.get(name, ())} if run.batched else run.open_cells
    if any(key in own for key in failed):
        raise Failed
    write_json(output, {})


@contextlib.contextmanager
def _claim(run: Run, name: str, memory: Memory) -> Iterator[tuple[Agenda, Batch | None]]:
    """The batch that is next for this job. While it runs, other nodes count its time as gone."""
    claims = state.folder() / "under-way" / run.plan.study.study
    claims.mkdir(parents=True, exist_ok=True)
    with locked(claims.with_name("lock")):
        passed_over = setbacks.passed_over(run.plan) | run.queue.keys()
        failed = setbacks.failed_cells(run.plan)
        under_way = {path.name for path in claims.iterdir()}
        agenda = Agenda(
            run.plan, Layout(run.plan).copies, memory, passed_over, under_way, True, failed
        )
        own = (
            one
            for one in agenda.funded
            if one.trials[0].cell.key in run.open_cells
            and (not run.batched or name in (one.name, one.grid))
        )
        if batch := next(own, None):
            (claims / batch.name).touch()
    try:
        yield agenda, batch
    finally:
        if batch:
            (claims / batch.name).unlink()


def _tell_standing(run: Run, name: str, agenda: Agenda, before: set[str] | None) -> set[str]:
    """Returns the keys of the settled cells."""
    settled, rivals = agenda.settled(), len(agenda.rivals())
    new = [cell for cell in settled if before is not None and cell.key not in before]
    new = [cell for cell in new if not run.batched or cell in agenda.grids.get(name, ())]
    for grid, cells in grouped(new, lambda cell: _conditions(run, cell)).items():
        variants = ", ".join(cell.variant.sizes for cell in cells)
        progress.say(f"Settled: {grid}: {variants} ({len(settled)} of {rivals} cells so far)")
    left = report_seconds(run.plan)
    left += sum(agenda.costs.trial(trial.cell) for trial in agenda.possible())
    if budget := run.plan.study.budget:
        left = min(left, max(0, budget - spent(run.plan)))
    progress.tell("outlook", settled=len(settled), rivals=rivals, seconds=left, at_most=True)
    return {cell.key for cell in settled}


def _is_due(run: Run, trial: Trial) -> bool:
    found = attempts.examine(trial.record(run.plan.folder))
    return not found.sound or str(found.attempt) == run.forced.get(trial.key)


def _sittings(trials: Sequence[Trial]) -> list[Sequence[Trial]]:
    """Of one batch: all together if they take turns, else each alone."""
    return [trials] if trials and trials[0].cell.workload.alternate else [[one] for one in trials]


def _measure_queued(run: Run, trials: Sequence[Trial]) -> None:
    for group in _sittings(trials):
        place = min(run.queue.get(trial.key, 1) for trial in group)
        if run.seconds_left:
            progress.tell("outlook", seconds=run.seconds_left[place - 1])
        for trial in _measure(run, group, place, str(len(run.queue))):
            if not _is_due(run, trial):
                note_done(trial.record(run.plan.folder))


def _measure(run: Run, group: Sequence[Trial], place: int, total: str) -> list[Trial]:
    """One trial, or one sitting. Failures are noted, not raised. Returns those that were tried."""
    plan, passed_over = run.plan, setbacks.passed_over(run.plan)
    trials = [
        one
        for one in group
        if _is_due(run, one) and passed_over.isdisjoint({one.key, one.cell.key})
    ]
    if not trials or (run.open_cells and state.stop_file().exists()):
        return []
    _announce(run, trials, place, total)
    failures: dict[str, Exception] = {}
    try:
        scratch = scratch_parent(node_local=run.batched)
        if run.batched and (problems := machine_problems([one.cell for one in trials], scratch)):
            raise PagesweepError("\n".join(problems))
        if trials[0].cell.workload.alternate:
            failures = measure_together(plan, trials, scratch, lambda one: _is_due(run, one))
        else:
            measure(plan, trials[0], scratch, lambda: _is_due(run, trials[0]))
    except Exception as error:
        failures = {one.key: error for one in trials if _is_due(run, one)}
    charge_trial(plan)
    for trial in (one for one in trials if one.key in failures):
        log = plan.folder / f"logs/trials/{trial.key}.failed.log"
        report_failure(Failure(f"trial {trial.key}", "", str(log), trial.key), failures[trial.key])
        if trial.cell.key in setbacks.given_up(plan):
            cell = f"{_conditions(run, trial.cell)}, {trial.cell.variant}"
            progress.say(f"{cell} has failed twice alike, and is not tried again in this run.")
    return trials


def _conditions(run: Run, cell: Cell) -> str:
    columns = cell.columns
    extras = [f"{key} {columns[key]}" for key in ("scale", "clients") if columns[key]]
    extras += [columns[key] for key in ("options", "settings") if columns[key]]
    extras += [columns["storage"]] * (len(run.plan.study.storage) > 1)
    return ", ".join([columns["workload"], *extras])


def _announce(run: Run, trials: list[Trial], place: int, total: str) -> None:
    first, last = trials[0], place + len(trials) - 1
    which, who = f"Trial {place}", str(first.cell.variant)
    if last > place:
        which, who = f"Trials {place} to {last}", f"{len(trials)} variants in turns"
    words = f"{_conditions(run, first.cell)}, {who}, round {first.round}"
    progress.say(f"{which} of {total}: {words}", kind="trial")
