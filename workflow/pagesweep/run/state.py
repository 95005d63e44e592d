"""What the jobs of one run share: the plan as it stood at the start, and their failures."""

import contextlib
import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, short_hash, write_atomically, write_json
from pagesweep.run.shortcut import VARIABLE
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan

PARENT = "PAGESWEEP_PARENT"  # the Snakemake process whose jobs these are


@dataclass(frozen=True)
class Run:
    """A run goes on for days. Its jobs never read the study file, which may be edited meanwhile."""

    plan: Plan
    queue: dict[str, int]  # the trials to measure, each with its place from 1
    forced: dict[str, str]  # those of them that are finished already, each with its attempt
    batched: bool
    open_cells: frozenset[str] = frozenset()  # under `rounds: auto`, those that may get more rounds
    seconds_left: tuple[float, ...] = ()  # about, from each place in the queue
    rehearsals: dict[str, list[Cell]] = field(default_factory=dict)  # by job
    metered: bool = False  # it builds, loads or measures, so its time counts as spent

    def save(self) -> None:
        write_atomically(folder() / f"{self.plan.study.study}.pickle", pickle.dumps(self))

    @classmethod
    def load(cls, study: str = "*") -> "Run":
        try:
            run: Run = pickle.loads(next(folder().glob(f"{study}.pickle")).read_bytes())
        except (KeyError, StopIteration):
            raise PagesweepError("The run was not set up. Start it without --no-hooks.") from None
        return run


def folder() -> Path:
    return Path(os.environ[VARIABLE])


def stop_file() -> Path:
    """Once it exists, no further trial begins."""
    return folder() / "stop"


BROKEN_OFF = "It was killed or interrupted."


@dataclass(frozen=True)
class Failure:
    what: str
    cause: str
    log: str
    trial: str = ""  # its key, if a trial has failed

    def save(self) -> None:
        """Noted when work starts and withdrawn when it ends well, so that a kill is noted too."""
        write_json(self._path, vars(self))

    def withdraw(self) -> None:
        self._path.unlink(missing_ok=True)

    @property
    def _path(self) -> Path:
        return folder() / "failures" / f"{short_hash([self.what, self.log])}.json"


def failures() -> list[Failure]:
    found = []
    for path in (folder() / "failures").glob("*.json"):
        with contextlib.suppress(FileNotFoundError):  # another job has just ended well
            found.append(Failure(**read_json(path)))
    return sorted(found, key=lambda failure: failure.what)
