"""Under `design: search`: all points of a workload's variables, and those that become cells."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pagesweep.core import screening
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.screening import CONFIRMED, Coverage
from pagesweep.files import read_json, short_hash, write_json
from pagesweep.study.cells import Cell
from pagesweep.study.model import Study
from pagesweep.study.shrink import model_of
from pagesweep.workloads.base import Workload, point_count


@dataclass
class Screening:
    """How far it has come. A point is known by its number in the space."""

    # As `screening.Probes`. A point at which the baseline fails has none.
    probes: dict[int, dict[str, list[float]]] = field(default_factory=dict)
    number: int = 1  # of the pass that is under way; 0 once it has ended
    members: list[int] = field(default_factory=list)  # of that pass, if it is not the first
    left: list[int] = field(default_factory=list)  # those of the pass that are still to be probed
    chosen: list[int] = field(default_factory=list)
    budget: int | None = None  # under which it has ended

    @classmethod
    def read(cls, path: Path) -> "Screening":
        """Nothing rests on it but a choice, so one that is damaged is made again."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            found = cls(**read_json(path))
            probes = {
                int(point): {name: list(map(float, passes)) for name, passes in own.items()}
                for point, own in found.probes.items()
            }
            return replace(found, probes=probes)
        return cls()

    def write(self, path: Path) -> None:
        probes = {  # JSON has no infinity
            point: {name: list(map(str, passes)) for name, passes in own.items()}
            for point, own in self.probes.items()
        }
        write_json(path, asdict(replace(self, probes={})) | {"probes": probes})


@dataclass(frozen=True)
class Space:
    study: Study
    workload: Workload  # with all its values
    firsts: list[Cell]  # those at its first point
    screening: Screening = field(default_factory=Screening)

    @property
    def size(self) -> int:
        return point_count(self.workload)

    @cached_property
    def key(self) -> str:
        axes = list(self.workload.variable_axes.items())
        cells = sorted(cell.key for cell in self.firsts)
        return short_hash([cells, axes, self.workload.main, dict(self.study.baseline)], 10)

    @property
    def path(self) -> Path:
        return self.study.folder / f"trials/{self.workload.name}/screening-{self.key}.json"

    def reread(self) -> "Space":
        return replace(self, screening=Screening.read(self.path))

    def point(self, number: int) -> dict[str, str]:
        values = {}
        for name, own in reversed(self.workload.variable_axes.items()):
            number, place = divmod(number, len(own))
            values[name] = own[place]
        return dict(reversed(values.items()))

    def dataset_of(self, number: int) -> tuple[str, ...]:
        """The values that its setup reads."""
        free = self.workload.variables_after_setup
        return tuple(value for name, value in self.point(number).items() if name not in free)

    @property
    def is_due(self) -> bool:
        """A larger budget goes on to the points that the last had no time for."""
        done, budget = self.screening, self.study.budget or math.inf
        short = len(done.probes) < self.size and budget > (done.budget or math.inf)
        return bool(done.number) or short

    def cells(self) -> list[Cell]:
        """Those to measure. Until some are chosen, as many stand in for builds and estimates."""
        alike = (n for n in range(self.size) if self.dataset_of(n) == self.dataset_of(0))
        numbers = sorted(self.screening.chosen) or itertools.islice(alike, CONFIRMED)
        return [at_point(cell, self.point(n)) for n in numbers for cell in self.firsts]

    def probed(self) -> Iterator[tuple[CellColumns, list[float]]]:
        """Each rival at each step and point that was screened, with what its passes gave."""
        firsts = {cell.key: CellColumns.of(cell.columns) for cell in self.firsts}
        for point, own in sorted(self.screening.probes.items()):
            for name, passes in own.items():
                key, _, step = name.partition(" ")
                yield firsts[key].having(**self.point(point), step=step), passes

    def coverage(self) -> Coverage:
        done = self.screening
        if not done.chosen:
            return Coverage(self.size)
        missable = screening.missable(done.probes, done.chosen, self.study.seed)
        return Coverage(self.size, sum(map(bool, done.probes.values())), missable)


def at_point(cell: Cell, values: Mapping[str, str]) -> Cell:
    return model_of(replace(cell.real, workload=cell.real.workload.at(values)))


def probe_name(first: Cell, step: str) -> str:
    """What is compared at each point: this cell's counterpart with its baseline, at this step."""
    return f"{first.key} {step}"


def first_point(workload: Workload) -> dict[str, str]:
    return {name: values[0] for name, values in workload.variable_axes.items()}


def spaces_of(study: Study, cells: Iterable[Cell]) -> dict[str, Space]:
    own = grouped(cells, lambda cell: cell.workload.name)
    searched = (one for one in study.workloads if study.searches(one) and one.name in own)
    return {one.name: Space(study, one, own[one.name]) for one in searched}
