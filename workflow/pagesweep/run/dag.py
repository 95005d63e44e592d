"""The study as the Snakefile sees it: its paths, and the input function of each rule.

Times of files say nothing about what is left to do here, so that is decided by contents, in
`work.py` and `derived.py`. Snakemake is told in its own terms: a job that is due has an input that
is newer than its output. A job lists only those of its inputs that are still to be made.
"""

import atexit
import contextlib
import itertools
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pagesweep import progress
from pagesweep.errors import PagesweepError
from pagesweep.files import ROOT
from pagesweep.host.locks import locked
from pagesweep.run import derived, state
from pagesweep.run.engine import Engine, check_version
from pagesweep.run.layout import Layout
from pagesweep.run.state import Run
from pagesweep.run.work import plan_run
from pagesweep.schedule.search import guessed_seconds
from pagesweep.schedule.spending import process_began
from pagesweep.schedule.waves import together
from pagesweep.study.cells import Cell
from pagesweep.study.load import default_study, load_plan, plan_of
from pagesweep.study.plan import Plan
from pagesweep.trial.sitting import Sitting
from pagesweep.trial.stored import Stored

_until_exit = contextlib.ExitStack()
_opened: dict[str, "Dag"] = {}  # `use rule ... with:` reads the Snakefile again


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would wrap an error in a traceback."""
    try:
        yield
    except (PagesweepError, OSError) as error:
        progress.tell("error", text=f"Error: {error}")
        sys.exit(f"Error: {error}")


class Dag:
    # Every call of Snakemake writes this file anew.
    now = ".snakemake/pagesweep.now"

    def __init__(self, plan: Plan, engine: Engine, *, on_node: bool) -> None:
        self.plan, self._engine, self._on_node = plan, engine, on_node
        self._layout = Layout(plan)
        self.stamp = self._layout.stamp
        self.begun, self.measured = self.stamp("run", "begun"), self.stamp("run", "measured")
        self.checked = self.stamp("run", "checked")
        self.environment = _literal(str(ROOT / "envs/python.yaml"))
        self.wave = str(Run(plan).wave_file("{name}"))
        self._is_empty = cache(lambda number: not self.run.wave(number))
        self._planned: dict[str, tuple[int, list[Cell]]] = {}
        self.sources = [self.stamp("source", source.key) for source in plan.sources]

    def command(self, job: str) -> str:
        """Calls the function of this name in jobs.py. With exec, signals reach it."""
        # Under `--sdm conda`, the environment brings the Python.
        python = "python" if self._engine.uses_conda else sys.executable
        words = shlex.join([python, str(ROOT / "workflow/scripts/job.py"), job])
        return f"exec {_literal(words)} {{log:q}} {{output:q}} -- {{wildcards:q}}"

    @cached_property
    @_plainly()
    def run(self) -> Run:
        if self._on_node:  # its job's inputs were made before it was sent
            return Run(self.plan, on_cluster=True)
        if self._engine.first_output("begin_run") != self.begun:
            raise PagesweepError("The module takes no `prefix`: results go to results/<study>/.")
        (run := plan_run(self._stored, self._engine.call())).save()
        _backdate([self.begun, self.measured])
        if run.on_cluster:
            # All of a node's memory; the executor has no way to say so.
            os.environ.setdefault("SBATCH_MEM_PER_NODE", "0")
        progress.tell("begin")
        return run

    def source_inputs(self, name: str) -> list[str]:
        return [self.begun] if self.stamp("source", name) in self.run.to_prepare else []

    def build_inputs(self, name: str) -> list[str]:
        """It waits for the rehearsals that do without it."""
        source, own = self.plan.variants[name].source, self.stamp("build", name)
        before = itertools.takewhile(
            lambda job: own not in self._rehearsal_builds(job), self.run.rehearsals
        )
        toolchain = self.stamp("toolchain", source.section.toolchain)
        return [toolchain, *self._due([self.stamp("source", source.key)], before)]

    def toolchain_inputs(self, name: str) -> list[str]:
        """The sources, which tell whether anything is to be compiled."""
        return self._due(self.sources, ())

    def rehearsal_inputs(self, name: str) -> list[str]:
        if self._on_node:
            return []
        earlier = itertools.takewhile(lambda job: job != name, self.run.rehearsals)
        return self._due(self._rehearsal_builds(name), earlier)

    def dataset_inputs(self, name: str) -> list[str]:
        builds = self._layout.builds_for(self._layout.datasets[name].variant)
        return self._due(builds, self.run.rehearsals)

    def files_inputs(self, name: str) -> list[str]:
        return self._due((), self.run.rehearsals)

    def sitting_inputs(self, name: str) -> list[str]:
        if sittings := self.run.first.jobs.get(name):
            return self._needs(cell for sitting in sittings for cell in sitting.cells)
        return [] if self._on_node else [self.now]  # a later wave, for which all is prepared

    def screening_inputs(self, name: str) -> list[str]:
        """All else is prepared by then, so that it knows what is left of a budget."""
        return self._due(sorted(self.run.to_prepare), self.run.rehearsals)

    def wave_inputs(self, name: str) -> list[str]:
        """All that has to end before this wave is chosen."""
        wave = self.run.wave(int(name) - 1)
        sittings = [self.stamp("sitting", one) for one in wave.jobs]
        _backdate(sittings if name != "1" else ())
        screenings = [self.stamp("screening", one) for one in wave.screenings]
        return self._due(sorted(self.run.to_prepare), ()) + sittings + screenings

    def to_prepare(self, *stages: str) -> list[str]:
        return sorted(one for one in self.run.to_prepare if Path(one).parent.name in stages)

    def sittings(self, *, analytical: bool) -> list[str]:
        """Those that are certain."""
        found = (own[0] for own in self.run.first.jobs.values())
        own = (one for one in found if one.cells[0].workload.analytical == analytical)
        return [self.stamp("sitting", one.name) for one in own]

    def all_work(self, choose_sittings: Any) -> list[str]:
        """`choose_sittings` is the checkpoint. Its `get` gives up until that wave is chosen."""
        run = self.run
        if not run.has_work:
            return []
        if self.plan.study.rounds != "auto" or not (run.workloads and run.first):
            return self.wave_inputs("1")
        for number in itertools.count(1):
            chosen = choose_sittings.get(name=str(number)).output[0]
            if self._is_empty(number):
                break
        return [str(chosen)]

    def record_inputs(self, name: str) -> list[str]:
        due = name in self.run.demanded or self.run.to_mend
        return [self.measured] if due else []

    def is_stale(self, rule: str) -> bool:
        """Whether the files that the rule derives are to be made again."""
        if rule == "write_tables" and (self.run.first or self.run.to_mend):
            return True
        if rule == "list_builds" and self.run.busy:
            return True
        return rule in self._stale or (rule == "lock_study" and bool(self._new_sources))

    def threads(self, wildcards: object) -> int:
        """A job that claims these runs alone. On a cluster it has its node anyway."""
        return 1 if self.run.on_cluster else self._engine.cores()

    def priority(self, name: str) -> int:
        """Of a sitting. Builds and datasets, at 0, go first."""
        return -1 - self._planned_as(name)[0]

    def minutes(self, name: str) -> int:
        """A generous time limit for the job that begins with this sitting."""
        estimates = [cell.workload.estimate() for cell in self._planned_as(name)[1]]
        return 30 + round(3 * sum(one.trial_seconds + one.load_seconds for one in estimates) / 60)

    def screening_minutes(self, name: str) -> int:
        """If that ends it, the next run goes on from there."""
        return 30 + round((self.plan.study.budget or 10 * guessed_seconds(self.plan, 0)) / 60)

    def _planned_as(self, name: str) -> tuple[int, list[Cell]]:
        """A sitting's place, and the cells of all that may be in its job."""
        if name not in self._planned:  # none is yet, or a screening has chosen its point since
            plan = self.plan.narrowed()
            sittings = [Sitting(*batch) for batch in plan.batches().items()]
            places = {one.name: place for place, one in enumerate(sittings)}
            for own in together(plan, sittings):
                cells = [cell for one in own for cell in one.cells]
                self._planned |= {one.name: (places[one.name], cells) for one in own}
        return self._planned[name]

    @cached_property
    def _stored(self) -> Stored:
        return Stored(self.plan)

    @property
    def _new_sources(self) -> set[str]:
        return set(self.sources) & self.run.to_prepare

    @cached_property
    @_plainly()
    def _stale(self) -> set[str]:
        stale = set(derived.stale(self._stored))
        _backdate(f"{self.plan.folder}/{derived.DERIVED[rule]}" for rule in stale)
        return stale

    def _due(self, stamps: Iterable[str], rehearsals: Iterable[str]) -> list[str]:
        if self._on_node:
            return []
        due = [stamp for stamp in stamps if stamp in self.run.to_prepare]
        return [self.begun, *due, *(self.stamp("rehearsal", job) for job in rehearsals)]

    def _needs(self, cells: Iterable[Cell]) -> list[str]:
        stamps = {stamp for cell in cells for stamp in self._layout.needs(cell)}
        return self._due(sorted(stamps), self.run.rehearsals)

    def _rehearsal_builds(self, job: str) -> list[str]:
        return self._layout.builds_for(self.run.rehearsals[job][0].variant)


def _literal(text: str) -> str:
    """Snakemake would take braces in the checkout's path for a wildcard."""
    return text.replace("{", "{{").replace("}", "}}")


def _backdate(outputs: Iterable[str]) -> None:
    """One that is due must be older than this call, whatever clock it was written by."""
    before = Path(Dag.now).stat().st_mtime - 2
    for path in map(Path, outputs):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime > before:
                os.utime(path, (before, before))


@_plainly()
def open_study(workflow: Any, rules: Any, config: dict[str, Any]) -> Dag:
    """Call it with the Snakefile's globals."""
    check_version()
    engine = Engine(workflow, rules, config)
    given = engine.module_config
    if _is_sent_job():
        os.environ[state.PARENT] = str(os.getpid())
        return Dag(Run.load(str(given["study"]) if given else "*").plan, engine, on_node=True)
    plan = plan_of(given) if given else load_plan(_study_file(engine), engine.overrides)
    _enter_run(Path.cwd())
    if plan.study.study not in _opened:
        _opened[plan.study.study] = Dag(plan, engine, on_node=False)
        Run(plan).save()
    if _opened[plan.study.study].plan.study != plan.study:
        raise PagesweepError(f"Two modules name their study {plan.study.study}. Rename one.")
    return _opened[plan.study.study]


@cache
def _is_sent_job() -> bool:
    """Whether another Snakemake has started this one, for one of its jobs."""
    return state.FOLDER in os.environ and Path(os.environ[state.FOLDER]).is_dir()


def _study_file(engine: Engine) -> Path:
    if len(engine.config_files) > 1:
        raise PagesweepError("--configfile takes one study. Put targets before that flag.")
    path = engine.config_files[0] if engine.config_files else default_study()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@cache
def _enter_run(workdir: Path) -> None:
    _until_exit.enter_context(locked(workdir / state.ALIVE, shared=True))
    (folder := state.RUNS / f"{time.time():.0f}-{os.getpid()}").mkdir(0o700, parents=True)
    atexit.register(shutil.rmtree, workdir / folder, ignore_errors=True)
    Path(Dag.now).write_text(f"{folder}\n")
    os.environ |= {state.FOLDER: str(folder), state.PARENT: str(os.getpid())}
    os.environ.setdefault(state.BEGAN, str(process_began()))
