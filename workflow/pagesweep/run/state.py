"""What the jobs of one run share: the plan, and the work as it stood at the start."""

import os
import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.files import write_atomically
from pagesweep.schedule.waves import Wave
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan

FOLDER = "PAGESWEEP_RUN"  # of this run's files
PARENT = "PAGESWEEP_PARENT"  # the Snakemake process whose jobs these are
BEGAN = "PAGESWEEP_BEGAN"  # when the run began, less the time that it waited for another

RUNS = Path(".snakemake/pagesweep-runs")
# Every live run in a folder shares this lock, which tells Snakemake's own from a stale one.
ALIVE = Path(".snakemake/pagesweep.alive")


@dataclass(frozen=True)
class Run:
    """A run goes on for days. Its jobs never read the study file, which may be edited meanwhile."""

    plan: Plan
    on_cluster: bool = False
    workloads: frozenset[str] = frozenset()  # the names of those that are measured in whole
    first: Wave = field(default_factory=Wave)
    demanded: frozenset[str] = frozenset()  # the trials that are asked for by path, or forced
    forced: frozenset[str] = frozenset()  # those of them that are finished already
    to_prepare: frozenset[str] = frozenset()  # the stamps of sources, builds and datasets
    rehearsals: dict[str, list[Cell]] = field(default_factory=dict)  # by job
    to_mend: bool = False
    checked_last: bool = False  # a target fails for what has failed, once the report is written

    @property
    def busy(self) -> bool:
        """It builds, loads or measures, so its time counts as spent."""
        return bool(self.first or self.to_prepare)

    @property
    def has_work(self) -> bool:
        return self.busy or self.to_mend

    @property
    def began(self) -> float:
        return float(os.environ[BEGAN])

    @property
    def folder(self) -> Path:
        return Path(os.environ[FOLDER], self.plan.study.study)

    def wave(self, number: int) -> Wave:
        wave: Wave = pickle.loads(self.wave_file(number).read_bytes()) if number else self.first
        return wave

    def newest_wave(self) -> Wave:
        numbers = (int(path.stem) for path in self.folder.glob("waves/*.pickle"))
        return self.wave(max(numbers, default=0))

    def wave_file(self, number: int | str) -> Path:
        return self.folder / f"waves/{number}.pickle"

    def save(self) -> None:
        write_atomically(self.folder / "run.pickle", pickle.dumps(self))

    @classmethod
    def load(cls, study: str) -> "Run":
        """`study` may be a pattern."""
        try:
            path = next(Path(os.environ[FOLDER]).glob(f"{study}/run.pickle"))
        except (KeyError, StopIteration):
            raise PagesweepError(f"This job belongs to no run. Is {FOLDER} passed on?") from None
        run: Run = pickle.loads(path.read_bytes())
        return replace(run, plan=run.plan.narrowed())
