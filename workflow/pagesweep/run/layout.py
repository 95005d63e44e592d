"""The files that the rules ask for. The Snakefile reads the study through this alone."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pagesweep.core.grids import grouped
from pagesweep.core.record import read_record
from pagesweep.errors import PagesweepError
from pagesweep.files import RESOURCES, read_json, short_hash
from pagesweep.schedule.agenda import Agenda
from pagesweep.study.cells import Cell, Source, Trial, Variant
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.rehearsal import rehearsal_cells

# What one run hands to Snakemake, which holds every job in memory. A study may be larger.
MAX_TRIALS_AT_ONCE = 50_000
BUILD_FACTS = ("version", "compiler", "seconds", "sha256")
_PRESENTING = ("core", "tables", "analysis", "report")


@dataclass(frozen=True)
class Mode:
    batched: bool = False  # trials go to a cluster's nodes
    forcing: bool = False  # finished trials may be forced
    remote: bool = False  # this is a job on a node, whose inputs were made before it was sent
    rehearsing: tuple[bool, ...] = ()  # which workloads, by whether they are analytical


class Layout:
    """Cache entries are no rule's outputs. A stamp in the study's folder stands for each."""

    def __init__(self, plan: Plan, begin: Callable[["Layout"], Mode] = lambda _: Mode()) -> None:
        self.plan, self._begin = plan, begin
        self.folder = str(plan.folder)
        self.stamps = f"{self.folder}/.stamps"
        self.size = len(plan.cells) * plan.study.most_rounds
        self.sequential = plan.study.rounds == "auto"
        self.asked: set[str] = set()  # the files that this run is to make, once it has begun

    @cached_property
    def mode(self) -> Mode:
        """Snakemake says how it was called only after the Snakefile has been read."""
        return self._begin(self)

    def ready(self, wildcards: object = None) -> list[str]:
        """Let the run begin, if it has not. As a rule's input, it names no file."""
        if "mode" not in vars(self):
            self.mode = self._begin(self)
        return []

    @cached_property
    def batches(self) -> dict[str, list[Trial]]:
        return self.plan.batches()

    @cached_property
    def _batch(self) -> dict[str, str]:
        return {trial.key: name for name, batch in self.batches.items() for trial in batch}

    @cached_property
    def _place(self) -> dict[str, int]:
        return {key: place for place, key in enumerate([*self._batch, *self.batches])}

    @cached_property
    def copies(self) -> dict[str, attempts.Copies]:
        """What is stored of each trial that has ended, by the trial's key."""
        begun = [cell for cell in self.plan.cells if Path(self.folder, "trials", cell.key).exists()]
        trials = (Trial(cell, n + 1) for cell in begun for n in range(self.plan.study.most_rounds))
        found = ((one.key, attempts.examine(one.record(self.plan.folder))) for one in trials)
        return {key: copies for key, copies in found if copies.attempt}

    def is_finished(self, key: str) -> bool:
        return key in self.copies and self.copies[key].sound is not None

    @cached_property
    def agenda(self) -> Agenda:
        return Agenda(self.plan, self.copies, {})

    def unfinished(self) -> list[Trial]:
        """Under `rounds: auto`, only those that are certain to come."""
        return self.agenda.certain() if self.sequential else self.unmeasured()

    def unmeasured(self) -> list[Trial]:
        trials = (trial for batch in self.batches.values() for trial in batch)
        return [trial for trial in trials if not self.is_finished(trial.key)]

    def check_size(self, forcing: bool = False) -> None:
        if self.sequential and not forcing:  # its trials are no jobs
            return
        done = 0 if forcing else sum(not found.faulty for found in self.copies.values())
        if self.size - done > MAX_TRIALS_AT_ONCE:
            rounds = (done + MAX_TRIALS_AT_ONCE) // len(self.plan.cells)
            cure = f"Run it with `rounds: {rounds}` first, then raise that: no trial is repeated."
            raise PagesweepError(
                f"Study {self.plan.study.study} has {self.size - done:,} trials to run; the limit "
                f"for one run is {MAX_TRIALS_AT_ONCE:,}. "
                + (cure if rounds and not forcing else "Shorten an axis, or lower `rounds`.")
            )

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {source.key: source for source in self.plan.sources}

    @cached_property
    def datasets(self) -> dict[str, Cell]:
        """A cell for each cached cluster."""
        copies = self.plan.study.datasets == "copy"
        return {cell.dataset_key: cell for cell in self.plan.cells if copies}

    @cached_property
    def shared_files(self) -> dict[str, Cell]:
        """A cell for each set of files that all variants load."""
        return {name: cell for cell in self.plan.cells if (name := self._shared_name(cell))}

    def record(self, key: str) -> str:
        return f"{self.folder}/trials/{key}.json"

    def records(self, analytical: bool | None = None) -> list[str]:
        """Those of a very large study that are sound are left out. The tables' seal covers them.

        Under `rounds: auto`, stamps stand for the records that are still to come.
        """
        large = self.size > MAX_TRIALS_AT_ONCE
        sound = {key for key, found in self.copies.items() if not found.faulty} if large else ()
        return [
            self.record(trial.key)
            for batch in self.batches.values()
            for trial in batch
            if analytical in (None, trial.cell.workload.analytical)
            and trial.key not in sound
            and (trial.key in self.copies or not self.sequential)
        ] + self.stamps_of("rounds", self.rounds_jobs(analytical))

    def rounds_jobs(self, analytical: bool | None = None) -> dict[str, list[Cell]]:
        """Under `rounds: auto`, the jobs that measure, each with its cells."""
        plans = self.sequential and not self.mode.remote
        return self.agenda.jobs(analytical, batched=self.mode.batched) if plans else {}

    @cached_property
    def every_rounds_job(self) -> dict[str, list[Cell]]:
        return self.rounds_jobs() | self.rounds_jobs(False) | self.rounds_jobs(True)

    @cached_property
    def _may_run(self) -> set[str]:
        """The keys of the cells that have trials to come."""
        trials = self.agenda.possible() if self.sequential else self.unmeasured()
        return {trial.cell.key for trial in trials}

    def rounds_inputs(self, job: str) -> list[str]:
        jobs = self.every_rounds_job
        cells = (cell for cell in jobs.get(job, ()) if cell.key in self._may_run)
        stamps = sorted({stamp for cell in cells for stamp in self._needs(cell)})
        # A grid's job is sent off once its first rounds have ended.
        firsts = (name for name in jobs if name.startswith(f"{job}-round-"))
        return stamps + self.stamps_of("rounds", firsts)

    def record_pattern(self, analytical: bool) -> str:
        names = [w.name for w in self.plan.study.workloads if w.analytical == analytical]
        choices = "|".join(name.replace(".", r"\.") for name in names) or "(?!)"
        return rf"(?:{choices})/[^/]+/round-\d+"

    def stamp(self, stage: str, name: str) -> str:
        return f"{self.stamps}/{stage}/{name}.json"

    def stamps_of(self, stage: str, names: Iterable[str]) -> list[str]:
        return [self.stamp(stage, name) for name in names]

    @cached_property
    def study_stamp(self) -> str:
        """Names the study as it now stands, and the code that presents it."""
        shown = [self.plan.with_defaults(), sorted(self.plan.by_key), _presentation()]
        return self.stamp("study", short_hash(shown))

    def build_inputs(self, variant: str) -> list[str]:
        source = self.plan.variants[variant].source
        toolchain = self.stamp("toolchain", source.section.toolchain)
        before = itertools.takewhile(
            lambda name: self.stamp("build", variant) not in self._rehearsal_builds(name),
            self.rehearsals,
        )
        waits = self._waits_for(self.stamp("build", variant), before)
        return [self.stamp("source", source.key), toolchain, *waits]

    @cached_property
    def rehearsals(self) -> dict[str, list[Cell]]:
        """Of workloads with no finished trial: a job for each variant, the baseline's first."""
        proven = {key.partition("/")[0] for key, found in self.copies.items() if found.sound}
        cells = [
            cell
            for cell in rehearsal_cells(self.plan)
            if cell.workload.analytical in self.mode.rehearsing and cell.workload.name not in proven
        ]
        cells.sort(key=lambda cell: cell != self.plan.baseline_of(cell))
        return {
            f"{variant}-{short_hash([cell.key for cell in own], 8)}": own
            for variant, own in grouped(cells, lambda cell: cell.variant.key).items()
        }

    def rehearsal_inputs(self, job: str) -> list[str]:
        if self.mode.remote:
            return []
        earlier = itertools.takewhile(lambda name: name != job, self.rehearsals)
        return self._rehearsal_builds(job) + self.stamps_of("rehearsal", earlier)

    def _rehearsal_builds(self, job: str) -> list[str]:
        return self._build_stamps(self.rehearsals[job][0].variant)

    def _waits_for(self, stamp: str, rehearsals: Iterable[str]) -> list[str]:
        """What has been made waits for nothing, or Snakemake would make it again."""
        return [] if Path(stamp).exists() else self.stamps_of("rehearsal", rehearsals)

    def build_facts(self) -> dict[str, dict[str, Any] | None]:
        """Of each variant, from its build's stamp or else from a record."""
        stored = {
            self.plan.trial(key).cell.variant.key: found.sound
            for key, found in self.copies.items()
            if found.sound
        }
        facts = {name: self.stamped_build(name) for name in self.plan.variants}
        for name, path in stored.items():
            facts[name] = facts[name] or dict(read_record(path)["build"])
        return {name: one and {k: one[k] for k in BUILD_FACTS} for name, one in facts.items()}

    def stamped_build(self, variant: str) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            facts = read_json(Path(self.stamp("build", variant)))
            return {name: facts[name] for name in BUILD_FACTS}
        return None

    def listed_builds(self, wildcards: object) -> list[str]:
        """No variant is built only to be listed: its records tell of it."""
        due = {trial.cell.variant.key for trial in self.unfinished()}
        names = (name for name in self.plan.variants if name in due or self.stamped_build(name))
        return self.stamps_of("build", names)

    def dataset_inputs(self, dataset: str) -> list[str]:
        waits = self._waits_for(self.stamp("dataset", dataset), self.rehearsals)
        return self._build_stamps(self.datasets[dataset].variant) + waits

    def files_inputs(self, name: str) -> list[str]:
        return self._waits_for(self.stamp("files", name), self.rehearsals)

    def trial_inputs(self, key: str) -> list[str]:
        """None for a finished trial, so that nothing made anew can draw it along."""
        trial = self.trial(key)
        if self._stands(trial):
            return []
        return (
            [self.stamp("batch", self._batch[key])]
            if self.mode.batched
            else self._needs(trial.cell)
        )

    def batch_inputs(self, batch: str) -> list[str]:
        cells = (trial.cell for trial in self.batches[batch] if not self._stands(trial))
        return sorted({stamp for cell in cells for stamp in self._needs(cell)})

    def batch_minutes(self, batch: str) -> int:
        """A generous time limit. A batch that is cut off keeps the trials that it finished."""
        trials = self.batches.get(batch) or [
            trial
            for name, trials in self.batches.items()
            if name.startswith(f"{batch}-round-")
            for trial in trials
        ]
        estimates = [trial.cell.workload.estimate() for trial in trials]
        seconds = 3 * sum(one.trial_seconds + one.load_seconds for one in estimates)
        return 30 + round(min(seconds, 2 * (self.plan.study.budget or seconds)) / 60)

    def priority(self, key: str) -> int:
        """Of a trial or a batch. Builds and datasets, at 0, go first, and further rounds last."""
        return -1 - self._place.get(key, len(self._place))

    def trial(self, key: str) -> Trial:
        if key not in self._batch:
            raise LookupError(f"{key} is no trial of this study as it now stands.")
        return self.plan.trial(key)

    def _stands(self, trial: Trial) -> bool:
        return not self.mode.forcing and self.is_finished(trial.key)

    def _needs(self, cell: Cell) -> list[str]:
        stamps = self._build_stamps(cell.variant) + self.stamps_of("rehearsal", self.rehearsals)
        if cell.dataset_key in self.datasets:
            stamps.append(self.stamp("dataset", cell.dataset_key))
        if name := self._shared_name(cell):
            stamps.append(self.stamp("files", name))
        return stamps

    def _build_stamps(self, variant: Variant) -> list[str]:
        driver = Variant(self.plan.driver, variant.data_block, variant.wal_block)
        return self.stamps_of("build", dict.fromkeys([variant.key, driver.key]))

    def _shared_name(self, cell: Cell) -> str | None:
        entry = cell.workload.shared_entry()
        return entry.folder.name if entry else None


def _presentation() -> str:
    """A hash of the code that makes tables, figures and report, so that an upgrade redraws."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in (*(package / name for name in _PRESENTING), RESOURCES / "report"):
        for path in sorted(folder.rglob("*.*")):
            if path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()
