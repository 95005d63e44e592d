"""The start and the end of a run, in Snakemake's own process."""

import atexit
import contextlib
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.errors import PagesweepError
from pagesweep.files import ROOT
from pagesweep.host.locks import locked
from pagesweep.progress import say
from pagesweep.run import checks, state
from pagesweep.run.forecast import forecast, missing_stamps
from pagesweep.run.layout import Layout, Mode, renew_study_stamp
from pagesweep.study.load import default_study, load_plan
from pagesweep.trial import attempts

# Every live run in a folder shares this lock, which tells Snakemake's own from a stale one.
ALIVE = Path(".snakemake/pagesweep.alive")
RUNS = Path(".snakemake/pagesweep-runs")
_TRIAL_RULES = ("measure_oltp", "measure_olap")

_until_exit = contextlib.ExitStack()


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would wrap an error in a traceback."""
    try:
        yield
    except PagesweepError as error:
        sys.exit(f"Error: {error}")


def open_study(workflow: Any) -> Layout:
    with _plainly():
        os.environ[state.PARENT] = str(os.getpid())
        if workflow.remote_exec:
            run = state.Run.load()
            return Layout(run.plan, lambda _: Mode(run.batched, forcing=bool(run.forced)))
        plan = load_plan(_study_file(workflow), workflow.config_settings.config)
        return Layout(plan, lambda layout: _begin(workflow, layout))


def _begin(workflow: Any, layout: Layout) -> Mode:
    asked = workflow.dag_settings
    forcing = bool(asked and (asked.forceall or asked.forcetargets or asked.forcerun))
    mode = Mode(batched=workflow.non_local_exec, forcing=forcing)
    if workflow.executor_plugin and not workflow.dryrun:
        _prepare(layout, mode, set(asked.targets))
    return mode


def _study_file(workflow: Any) -> Path:
    files = workflow.overwrite_configfiles
    if len(files) > 1:
        raise PagesweepError("--configfile takes one study. Put targets before that flag.")
    path = Path(files[0]) if files else default_study()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _prepare(layout: Layout, mode: Mode, targets: set[str]) -> None:
    """Remove what only looks finished, before Snakemake decides what is to do."""
    _until_exit.enter_context(locked(ALIVE, shared=True))
    folder = (RUNS / f"{time.time():.0f}-{os.getpid()}").absolute()
    folder.mkdir(parents=True)
    os.environ[state.VARIABLE] = str(folder)
    if mode.batched:
        # A batch's stamp says only that it has been tried in this run.
        shutil.rmtree(Path(layout.stamp("batch", "any")).parent, ignore_errors=True)
        # All of a node's memory; the executor has no way to say so.
        os.environ.setdefault("SBATCH_MEM_PER_NODE", "0")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for record in map(Path, layout.records()):
        if record.exists() and not attempts.looks_whole(record):
            say(f"{record} is cut off, and will be restored or measured again.")
            record.replace(record.with_suffix(".damaged"))
    # For a file that is asked for by its path, Snakemake would not miss the study's stamp.
    if any("/" in str(target) for target in targets) and not Path(layout.study_stamp).exists():
        renew_study_stamp(Path(layout.study_stamp))
    # `all` needs no build once its trials are done, but these targets ask for the cache itself.
    if targets & {"builds", "datasets"}:
        for stamp in missing_stamps(layout):
            Path(stamp).unlink(missing_ok=True)


def job_command(workflow: Any) -> str:
    """The command of every job. Under `--sdm conda`, the environment brings the Python."""
    own = any(one.name == "CONDA" for one in workflow.deployment_settings.deployment_method)
    words = ["python" if own else sys.executable, str(ROOT / "workflow/scripts/job.py")]
    return shlex.join(words).replace("{", "{{").replace("}", "}}")


def start(workflow: Any, layout: Layout) -> None:
    plan, jobs = layout.plan, list(workflow.dag.needrun_jobs())
    queue, forced, batched = [], {}, layout.mode.batched
    with _plainly():
        for job in jobs:
            if job.rule.name in _TRIAL_RULES:
                trial = layout.trial(job.wildcards.trial)
                attempts.secure(record := trial.record(plan.folder))
                newest = attempts.newest(record)
                # Snakemake also calls a job forced that was only cut off before it could report.
                if newest and layout.mode.forcing and workflow.dag.reason(job).forced:
                    forced[trial.key] = str(newest)
                if trial.key in forced or not newest:
                    queue.append(trial)
        queue.sort(key=lambda trial: -layout.priority(trial.key))
        builds = [plan.variants[j.wildcards.name] for j in jobs if j.rule.name == "build_variant"]
        if queue or builds:
            _until_exit.enter_context(locked(cache.in_use_lock(), shared=True))
            ahead = forecast(plan, queue, builds)
            if problems := checks.problems(ahead, measuring_here=not batched):
                raise PagesweepError("\n".join(problems))
            say("\n".join(ahead.lines()))
    places = {trial.key: place for place, trial in enumerate(queue, 1)}
    state.Run(plan, places, forced, batched).save()


def failed(workflow: Any) -> None:
    if not (failures := state.failures()):
        return
    lines = [f"\n{len(failures)} failed:"]
    for failure in failures:
        cause = failure.cause.replace("\n", "\n    ")
        lines += [f"- {failure.what}", f"    {cause}", f"    Log: {failure.log}"]
    study = shlex.quote(str(_study_file(workflow)))
    lines += [
        "Every finished trial is kept; the same command goes on from here.",
        f"`pagesweep preview {study}` reports on what is finished.",
    ]
    say("\n".join(lines))
