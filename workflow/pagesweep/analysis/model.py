"""What the tables are made from, whether it came from records, a CSV file or an import.

Rows are named tuples: a large study has a million of them, and they go to the files as they are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pagesweep.record import LOAD_STEPS, SUM_STEPS

Item = TypeVar("Item")
Key = TypeVar("Key")

# The metrics that a time limit bounds.
TIMES = ("seconds", "seconds_min")


class Cell(NamedTuple):
    """The cell columns, as the tables spell them."""

    workload: str = ""
    scale: str = ""
    clients: str = ""
    options: str = ""
    step: str = ""
    build: str = ""
    storage: str = ""
    filesystem: str = ""
    fs_block_kb: str = ""
    recordsize: str = ""
    wal_segment_mb: str = ""
    settings: str = ""
    data_block_kb: str = ""
    wal_block_kb: str = ""

    def at(self, step: str) -> "Cell":
        return self._replace(step=step)


class Value(NamedTuple):
    """A row of `measurements.csv`."""

    cell: Cell
    round: int
    host: str
    metric: str
    value: float | None  # None unless `ok`
    status: str = "ok"
    record: str = ""
    at_least: float | None = None  # of a time that ran into its limit


class Trial(NamedTuple):
    """A row of `trials.csv`."""

    cell: Cell
    round: int
    host: str = ""
    kind: str = ""
    status: str = "ok"
    message: str = ""
    regime: str = ""
    started: float | None = None
    finished: float | None = None
    record: str = ""
    raw: str = ""


class Plan(NamedTuple):
    cell: Cell
    round: int
    plan_hash: str


class Result(NamedTuple):
    """A row of `results.csv`."""

    cell: Cell
    round: int
    digest: str
    rows: int | None = None


class Caveat(NamedTuple):
    """A row of `warnings.csv`. It has no round if it is about several."""

    cell: Cell
    round: int | None
    code: str
    message: str


class Setting(NamedTuple):
    """A row of `settings.csv`."""

    cell: Cell
    name: str
    value: str


class Fact(NamedTuple):
    """A row of `facts.csv`."""

    topic: str
    subject: str
    name: str
    value: str


@dataclass(frozen=True)
class Setup:
    """What a trial ran with, which should be the same for its baseline."""

    trial: Trial
    version: str
    compiler: str
    pgbench: str  # the binary's hash; empty if it drove nothing
    settings: dict[str, str]
    asked: frozenset[str]  # names of the settings that the study or the storage asks for


@dataclass(frozen=True)
class Evidence:
    """All that is known of a study. Other people's data leaves most of it empty."""

    values: list[Value] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    setups: list[Setup] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)  # where there are no setups to give them
    plans: list[Plan] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    facts: set[Fact] = field(default_factory=set)
    read_only: set[str] = field(default_factory=set)  # workloads whose transactions write nothing


def is_query(step: str) -> bool:
    return step not in ("", *LOAD_STEPS, *SUM_STEPS)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
