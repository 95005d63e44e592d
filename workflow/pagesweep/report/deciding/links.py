"""One thing that moved together with a result."""

from typing import Literal, NamedTuple

from pagesweep.report.readings import Grid

LinkKind = Literal["counter", "wait", "step", "plan", "rows", "heap", "toast", "index", "catalogs"]


class Link(NamedTuple):
    """`rows` are those of a table that move into TOAST, or out of it."""

    kind: LinkKind
    name: str = ""  # of the metric, wait, step or relation
    before: float = 0  # with the baseline
    after: float = 0
    weight: float = float("inf")  # how much of the story it is; the lightest is dropped first
    grid: Grid | None = None  # where its numbers are
    other_plan: bool = False
