"""What a machine and a budget have room for."""

import math
import shutil
from dataclasses import dataclass
from typing import NamedTuple

from pagesweep import cache
from pagesweep.core.units import MB, show_size, show_time
from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS, existing
from pagesweep.host.memory import available_memory
from pagesweep.host.process import core_count
from pagesweep.schedule.forecast import forecast
from pagesweep.schedule.spending import report_seconds
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.space import cluster_bytes

# With fewer, only a very large effect gets a verdict.
FEWEST_ROUNDS = 5
_MOST_ROUNDS = 60
# Of a cluster at its largest, for each unit of scale.
PGBENCH_BYTES, TPCH_BYTES = 17 * MB, 2.2e9
_USABLE = 0.8


class TrialSize(NamedTuple):
    """The largest databases whose copying or loading is in proportion to a run of this length."""

    seconds: int
    pgbench: int
    tpch: float


TRIAL_SIZES = (
    TrialSize(2, 5, 0.03),
    TrialSize(5, 20, 0.1),
    TrialSize(10, 50, 0.3),
    TrialSize(30, 300, 0.5),
    TrialSize(60, 1000, 1),
    TrialSize(300, 7500, 10),
    TrialSize(900, 20_000, 30),
)


@dataclass(frozen=True)
class Room:
    cpus: int
    memory: int
    disk: int  # free, both where the cache is and where the clusters will be

    @classmethod
    def here(cls) -> "Room":
        free = min(shutil.disk_usage(existing(folder)).free for folder in (cache.root(), RESULTS))
        return cls(core_count(), available_memory(), free)

    @property
    def clients(self) -> int:
        """Two for each of the server's CPUs, which are about three quarters of all."""
        return min(max(4, 2 * math.ceil(0.75 * self.cpus)), 256)

    def __str__(self) -> str:
        cpus = f"{self.cpus} CPU{'s' * (self.cpus > 1)}"
        return f"{cpus}, {show_size(self.memory)} of memory and {show_size(self.disk)} of free disk"


@dataclass(frozen=True)
class Price:
    """What a study would take from now, with all that the cache holds left out."""

    variants: int
    builds: int
    preparing: float
    round_seconds: float
    report: float
    disk: float

    @classmethod
    def of(cls, plan: Plan) -> "Price":
        ahead = forecast(plan, [Trial(cell, 1) for cell in plan.cells])
        disk = ahead.cache_bytes + max(map(cluster_bytes, plan.cells))
        seconds = ahead.preparing_seconds, ahead.trial_seconds, report_seconds(plan)
        return cls(len(plan.variants), len(ahead.builds), *seconds, disk)

    def seconds(self, rounds: int) -> float:
        return self.preparing + rounds * self.round_seconds + self.report

    def rounds(self, budget: float) -> int:
        return math.floor((budget - self.seconds(0)) / self.round_seconds)

    def max_rounds(self, budget: float) -> int:
        """Settled cells leave time to the others. But each further look widens the intervals."""
        return min(math.ceil(1.25 * self.rounds(budget)), _MOST_ROUNDS)

    def has_disk(self, room: Room) -> bool:
        return self.disk <= _USABLE * room.disk

    def require(self, budget: float, room: Room) -> None:
        """For the smallest study that could be written."""
        if not self.has_disk(room):
            raise PagesweepError(
                f"The smallest such study needs {show_size(self.disk / _USABLE)} of disk, and "
                f"{show_size(room.disk)} are free. Make room, or work on a larger disk."
            )
        if self.rounds(budget) < FEWEST_ROUNDS:
            minutes = math.ceil(self.seconds(FEWEST_ROUNDS) / 60)
            raise PagesweepError(
                f"--budget: {show_time(budget)} is too short. The smallest such study takes "
                f"{show_time(self.preparing)} for builds and loads, and "
                f"{show_time(self.round_seconds)} for each of at least {FEWEST_ROUNDS} rounds. "
                f"`--budget {minutes}m` would fit."
            )

    def sentences(self, budget: float) -> list[str]:
        builds = f"{self.builds} of {self.variants} variants to build"
        rounds = min(self.rounds(budget), _MOST_ROUNDS)
        return [
            f"Builds and loads: about {show_time(self.preparing)}, with "
            f"{builds if self.builds else 'every build cached'}.",
            f"Rounds: about {rounds} of {show_time(self.round_seconds)} each fit. "
            "Cells that are decided stop sooner.",
        ]
