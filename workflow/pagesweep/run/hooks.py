"""The start and the end of a run, in Snakemake's own process."""

import atexit
import contextlib
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from functools import cache as once
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.errors import PagesweepError
from pagesweep.files import ROOT
from pagesweep.host.locks import locked
from pagesweep.progress import say
from pagesweep.run import checks, derived, state
from pagesweep.run.engine import Engine, check_version
from pagesweep.run.forecast import forecast, missing_stamps
from pagesweep.run.layout import Layout, Mode
from pagesweep.run.status import complaints
from pagesweep.study.load import default_study, load_plan, plan_of
from pagesweep.trial import attempts

# Every live run in a folder shares this lock, which tells Snakemake's own from a stale one.
ALIVE = Path(".snakemake/pagesweep.alive")
RUNS = Path(".snakemake/pagesweep-runs")

_until_exit = contextlib.ExitStack()


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would wrap an error in a traceback."""
    try:
        yield
    except (PagesweepError, OSError) as error:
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
        return Layout(run.plan, lambda _: Mode(run.batched, forcing=bool(run.forced)))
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
    doubted = list(_only_looks_finished(layout)) if layout.plan.folder.exists() else []
    # `all` needs no build once its trials are done, but these targets ask for the cache itself.
    if call.targets & {engine.rule_name("builds"), engine.rule_name("datasets")}:
        doubted += [stamp for stamp in missing_stamps(layout) if Path(stamp).exists()]
    engine.remake(doubted)
    engine.overlook_other_inputs(layout.folder)  # a trial has none once it is finished
    if call.runs_jobs:
        _enter_run(Path.cwd())
        engine.around_jobs(lambda: _start(engine, layout), lambda: _failed(engine, layout))
        if call.on_cluster:
            # A batch's stamp says only that it has been tried in this run.
            shutil.rmtree(Path(layout.stamp("batch", "any")).parent, ignore_errors=True)
            # All of a node's memory; the executor has no way to say so.
            os.environ.setdefault("SBATCH_MEM_PER_NODE", "0")
    return Mode(batched=call.on_cluster, forcing=call.forcing)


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
    os.environ[state.VARIABLE] = str(folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


@_plainly()
def _start(engine: Engine, layout: Layout) -> None:
    """Snakemake holds its lock now, and has not yet deleted any output."""
    plan, outputs, batched = layout.plan, engine.to_make(), layout.mode.batched
    forced = {}
    for key, found in layout.copies.items():
        attempts.mend(found)
        if found.sound and outputs.get(layout.record(key)):
            forced[key] = str(found.attempt)
    due = [*layout.unfinished(), *map(plan.trial, forced)]
    queue = [trial for trial in due if layout.record(trial.key) in outputs]
    queue.sort(key=lambda trial: -layout.priority(trial.key))
    builds = [one for name, one in plan.variants.items() if layout.stamp("build", name) in outputs]
    if queue or builds:
        _until_exit.enter_context(locked(cache.in_use_lock(), shared=True))
        ahead = forecast(plan, queue, builds)
        if problems := checks.problems(ahead, measuring_here=not batched):
            raise PagesweepError("\n".join(problems))
        say("\n".join(ahead.lines()))
    places = {trial.key: place for place, trial in enumerate(queue, 1)}
    state.Run(plan, places, forced, batched).save()


def _failed(engine: Engine, layout: Layout) -> None:
    failures = [one for one in state.failures() if Path(one.log).is_relative_to(layout.folder)]
    if not failures:
        return
    lines = [f"\n{len(failures)} failed:"]
    for failure in failures:
        cause = failure.cause.replace("\n", "\n    ")
        lines += [f"- {failure.what}", f"    {cause}", f"    Log: {failure.log}"]
    study = f"{layout.folder}/study.lock.yaml" if engine.module_config else _study_file(engine)
    lines += [
        "Every finished trial is kept; the same command goes on from here.",
        f"`pagesweep preview {shlex.quote(str(study))}` reports on what is finished.",
    ]
    say("\n".join(lines))
