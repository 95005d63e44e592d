"""The start and the end of a run, in Snakemake's own process."""

import atexit
import contextlib
import itertools
import math
import os
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from functools import cache as once
from pathlib import Path
from types import FrameType
from typing import Any

from pagesweep import cache, progress
from pagesweep.commands.status import complaints
from pagesweep.core.grids import grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import ROOT
from pagesweep.host.locks import locked, machine
from pagesweep.progress import say
from pagesweep.run import derived, publish, setbacks, state
from pagesweep.run.engine import Engine, check_version
from pagesweep.run.layout import Layout, Mode
from pagesweep.run.shortcut import VARIABLE
from pagesweep.run.supervision import Failed, reported
from pagesweep.schedule import changes, checks, looks, spending
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.forecast import Forecast, forecast, missing_stamps
from pagesweep.study.load import default_study, load_plan, plan_of
from pagesweep.trial import attempts

# Every live run in a folder shares this lock, which tells Snakemake's own from a stale one.
ALIVE = Path(".snakemake/pagesweep.alive")
RUNS = Path(".snakemake/pagesweep-runs")

_NAMED = 5  # of the failures that have one cause

_until_exit = contextlib.ExitStack()


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would wrap an error in a traceback."""
    try:
        yield
    except (PagesweepError, OSError) as error:
        progress.tell("error", text=f"Error: {error}")
        sys.exit(f"Error: {error}")


@_plainly()
def open_study(workflow: Any) -> Layout:
    """Read the study, and see to the start and the end of its run."""
    check_version()
    engine = Engine(workflow)
    os.environ[state.PARENT] = str(os.getpid())
    given = engine.module_config
    if engine.is_remote:
        run = state.Run.load(str(given["study"]) if given else "*")
        return Layout(run.plan, lambda _: Mode(run.batched, bool(run.forced), remote=True))
    if engine.moves_paths():
        raise PagesweepError("The module takes no `prefix`: results go to results/<study>/.")
    plan = plan_of(given) if given else load_plan(_study_file(engine), engine.overrides)
    if plan.study.study not in engine.kept:
        engine.kept[plan.study.study] = new = Layout(plan, lambda layout: _begin(engine, layout))
        engine.before_planning(new.ready)
    layout: Layout = engine.kept[plan.study.study]
    if layout.plan.study != plan.study:
        raise PagesweepError(f"Two modules name their study {plan.study.study}. Rename one.")
    return layout


def _study_file(engine: Engine) -> Path:
    if len(engine.config_files) > 1:
        raise PagesweepError("--configfile takes one study. Put targets before that flag.")
    path = engine.config_files[0] if engine.config_files else default_study()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def job_command(workflow: Any) -> str:
    """The command of every job. Under `--sdm conda`, the environment brings the Python."""
    python = "python" if Engine(workflow).uses_conda else sys.executable
    command = shlex.join([python, str(ROOT / "workflow/scripts/job.py")])
    return command.replace("{", "{{").replace("}", "}}")


@_plainly()
def _begin(engine: Engine, layout: Layout) -> Mode:
    """Before Snakemake decides what is to do. A dry run decides alike, and changes nothing."""
    call = engine.call()
    layout.check_size(call.forcing)
    asked = _asked_for(engine, layout, call.targets)
    layout.mode = Mode(batched=call.on_cluster, forcing=call.forcing, rehearsing=asked)
    doubted = list(_only_looks_finished(layout)) if layout.plan.folder.exists() else []
    # `all` needs no build once its trials are done, but these targets ask for the cache itself.
    if call.targets & {engine.rule_name("builds"), engine.rule_name("datasets")}:
        doubted += [stamp for stamp in missing_stamps(layout) if Path(stamp).exists()]
    if layout.sequential:
        if asked:
            layout.agenda.check_budget()
        doubted += layout.stamps_of("rounds", layout.every_rounds_job)  # they say nothing lasting
        if not call.runs_jobs or not layout.agenda.funded:
            for line in layout.agenda.outlook():
                say(line)
    engine.remake(doubted)
    engine.overlook_other_inputs(layout.folder)  # a trial has none once it is finished
    if call.runs_jobs:
        _enter_run(Path.cwd())
        progress.tell("begin")
        engine.around_jobs(lambda: _start(engine, layout), lambda: _failed(engine, layout))
        if call.on_cluster:
            # A batch's stamp says only that it has been tried in this run.
            shutil.rmtree(Path(layout.stamp("batch", "any")).parent, ignore_errors=True)
            # All of a node's memory; the executor has no way to say so.
            os.environ.setdefault("SBATCH_MEM_PER_NODE", "0")
    return layout.mode


def _asked_for(engine: Engine, layout: Layout, targets: frozenset[str]) -> tuple[bool, ...]:
    """Which workloads are to be measured in whole, by whether they are analytical."""
    narrow = {"builds": (), "datasets": (), "oltp": (False,), "olap": (True,)}
    kinds = {engine.rule_name(name): own for name, own in narrow.items()}
    stages = [one for one in targets or ["all"] if not one.startswith(f"{layout.folder}/trials/")]
    return tuple({kind for stage in stages for kind in kinds.get(stage, (False, True))})


def _only_looks_finished(layout: Layout) -> Iterator[str]:
    for line in complaints(layout):
        say(line)
    yield from (layout.record(key) for key, found in layout.copies.items() if found.faulty)
    for name in layout.plan.variants:
        if Path(stamp := layout.stamp("build", name)).exists() and not layout.stamped_build(name):
            yield stamp
    for output, changed in derived.stale(layout):
        if edited := [path for path in changed if path.exists()]:
            say(f"{edited[0]} is not as it was written; it is made again when it is needed.")
        yield output


@once
def _enter_run(workdir: Path) -> None:
    _until_exit.enter_context(locked(ALIVE, shared=True))
    folder = workdir / RUNS / f"{time.time():.0f}-{os.getpid()}"
    folder.mkdir(parents=True)
    os.environ[VARIABLE] = str(folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


@_plainly()
def _start(engine: Engine, layout: Layout) -> None:
    """Snakemake holds its lock now, and has not yet deleted any output."""
    plan, outputs, batched = layout.plan, engine.to_make(), layout.mode.batched
    layout.asked = set(outputs)
    forced = {}
    for key, found in layout.copies.items():
        attempts.mend(found)
        if found.sound and outputs.get(layout.record(key)):
            forced[key] = str(found.attempt)
    due = [*layout.unmeasured(), *map(plan.trial, forced)]
    queue = [trial for trial in due if layout.record(trial.key) in outputs]
    queue.sort(key=lambda trial: -layout.priority(trial.key))
    builds = [one for name, one in plan.variants.items() if layout.stamp("build", name) in outputs]
    jobs = layout.every_rounds_job.items()
    cells = {c.key for job, own in jobs if layout.stamp("rounds", job) in outputs for c in own}
    certain = [one for one in layout.unfinished() if one.cell.key in cells and one not in queue]
    loads = any(path.startswith(f"{layout.stamps}/dataset/") for path in outputs)
    if busy := bool(queue or builds or certain or loads):
        _until_exit.enter_context(locked(cache.in_use_lock(), shared=True))
        _announce(layout, forecast(plan, queue + certain, builds))
        spending.charge(plan, float(os.environ.get(spending.BEGAN) or spending.process_began()))
    if cells:
        _stop_on_sigterm()
    places = {trial.key: place for place, trial in enumerate(queue, 1)}
    costs = Costs(plan)
    left = [*itertools.accumulate(costs.trial(trial.cell) for trial in reversed(queue))][::-1]
    state.Run(
        plan, places, forced, batched, frozenset(cells), tuple(left), layout.rehearsals, busy
    ).save()


def _stop_on_sigterm() -> None:
    """Snakemake then waits for the running job, which under `rounds: auto` is the whole study."""
    usual = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        state.stop_file().touch()
        progress.tell("error", text="Stopping after this trial. The same command goes on.")
        if callable(usual):
            usual(number, frame)

    if callable(usual):
        with contextlib.suppress(ValueError):  # Snakemake's API was called in a thread
            signal.signal(signal.SIGTERM, stop)


def _announce(layout: Layout, ahead: Forecast) -> None:
    """Test the machine, and say what is to come and what speaks against it."""
    plan, batched = layout.plan, layout.mode.batched
    if problems := checks.problems(ahead, measuring_here=not batched):
        raise PagesweepError("\n".join(problems))
    say("\n".join(ahead.lines()))
    seconds = ahead.seconds
    if sequential := layout.sequential and bool(ahead.trials):
        seconds = forecast(plan, layout.agenda.possible(), ahead.builds).seconds
        seconds = min(seconds, (plan.study.budget or math.inf) - spending.spent(plan))
    progress.tell("outlook", seconds=seconds, at_most=sequential)
    if ahead.trials:
        looks.note_look(layout)
        # A cluster's nodes differ from this host anyway.
        moved = () if batched else changes.notice(layout, ahead.trials)
        for line in (*looks.looked_twice(plan), *moved):
            say(line)


def _failed(engine: Engine, layout: Layout) -> None:
    failures = [one for one in state.failures() if Path(one.log).is_relative_to(layout.folder)]
    if not failures:
        return
    lines = [f"\n{len(failures)} failed:"]
    for alike in grouped(failures, lambda failure: setbacks.gist(failure.cause)).values():
        cause = alike[0].cause.replace("\n", "\n    ")
        lines += [f"- {failure.what}" for failure in alike[:_NAMED]]
        lines += [f"- and {len(alike) - _NAMED:,} more"] * (len(alike) > _NAMED)
        lines += [f"    {cause}", f"    Log: {alike[0].log}"]
    lines.append("Every finished trial is kept; the same command goes on from here.")
    if not _reported_with_holes(layout, failures):
        own = f"{layout.folder}/study.lock.yaml" if engine.module_config else _study_file(engine)
        lines.append(f"`pagesweep preview {shlex.quote(str(own))}` reports on what is finished.")
    say("\n".join(lines), kind="error")


def _reported_with_holes(layout: Layout, failures: list[state.Failure]) -> bool:
    """Snakemake runs nothing that waits for a failed job, but the other cells have a result."""
    plan, asked = layout.plan, layout.asked
    holes = setbacks.holes(layout, failures)
    if not holes or f"{layout.folder}/tables/study.json" not in asked:
        return False
    if not any(found.sound for found in Layout(plan).copies.values()):
        return False
    for rule in ("write_tables", "check_results", "draw_figures", "write_report"):
        derived.Seal(layout, rule).remove()  # the next run makes all of it again
    with contextlib.suppress(Failed), reported("write report", plan.folder / "logs/holes.log"):
        progress.tell("job", rule="write_report")
        with machine():
            publish.tables(plan, plan.folder, holes)
            if f"{layout.folder}/figures/index.json" in asked:
                publish.figures(plan.folder)
            if f"{layout.folder}/report.html" in asked:
                publish.report(plan.folder)
                say(publish.closing_words(plan.folder))
        return True
    return False
