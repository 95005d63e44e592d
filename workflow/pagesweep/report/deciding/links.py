"""One thing that moved together with a result."""

from typing import Literal, NamedTuple

from pagesweep.report.deciding.wal_records import WalPart
from pagesweep.report.readings import Grid

LinkKind = Literal[
    "counter",
    "wait",
    "step",
    "plan",
    "function",
    "records",
    "rows",
    "heap",
    "toast",
    "index",
    "catalogs",
]


class Link(NamedTuple):
    """`rows` move into TOAST or out of it. `records` are those of the WAL that is the result."""

    kind: LinkKind
    name: str = ""  # of the metric, wait, step, relation or function
    before: float = 0  # with the baseline
    after: float = 0
    weight: float = float("inf")  # how much of the story it is; the lightest is dropped first
    grid: Grid | None = None  # where its numbers are
    other_plan: bool = False
    wal_parts: tuple[WalPart, ...] = ()  # of a difference in WAL
