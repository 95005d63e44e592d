"""Which cells are compared with each other, and the order in which cells are shown.

`baseline` is `StudyContext.baseline`: some cell columns, and the baseline's value in each. A grid
is the cells that agree in all other cell columns.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import chain
from typing import TypeVar

from pagesweep.axes import named
from pagesweep.core.columns import CELL_COLUMNS, CellColumns, unpaired
from pagesweep.core.steps import LOAD_STEPS

Item = TypeVar("Item")
Key = TypeVar("Key")
SortKey = tuple[tuple[float, str], ...]

_UNITS = {"b": 1, "k": 2**10, "kb": 2**10, "m": 2**20, "mb": 2**20, "gb": 2**30, "tb": 2**40}
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)(?:([kmgt]?b|[km])\b)?", re.IGNORECASE)
_STEP_RANKS = {step: rank for rank, step in enumerate(("", "load", *LOAD_STEPS, "queries"))}


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def baseline_of(cell: CellColumns, baseline: Mapping[str, str]) -> CellColumns:
    """The cell that this one is compared with, which also names its grid."""
    return cell._replace(**baseline)


@lru_cache(maxsize=4096)
def natural_key(value: str) -> SortKey:
    """Sorts 2 before 16, q2 before q10, and memory=512MB before memory=2GB."""
    parts = _NUMBER.split(value)
    numbers = [
        float(digits) * _UNITS[(unit or "b").lower()]
        for digits, unit in zip(parts[1::3], parts[2::3], strict=True)
    ]
    # The text itself comes last, so that different spellings never tie.
    return (*zip([0.0, *numbers], parts[::3], strict=True), (-1.0, value))


@lru_cache(maxsize=4096)
def step_key(step: str) -> SortKey:
    """Sorts the load and its steps first, then the sum of the queries, then each query."""
    return ((_STEP_RANKS.get(step, len(_STEP_RANKS)), ""), *natural_key(step))


@lru_cache(maxsize=4096)
def value_key(column: str, value: str) -> SortKey:
    """Sorts the values of a cell column, or of an axis in `options`."""
    if column == "step":
        return step_key(value)
    if column == "options":
        keys = (((0.0, name), *_axis_key(name, one)) for name, one in unpaired(value).items())
        return (*chain.from_iterable(keys), (-1.0, value))
    return _axis_key(column, value)


def _axis_key(name: str, value: str) -> SortKey:
    first = named(name).order
    return ((first.index(value) if value in first else len(first), ""), *natural_key(value))


def ordered(values: Iterable[str], column: str = "") -> list[str]:
    """The distinct values of a cell column, in order."""
    return sorted(set(values), key=partial(value_key, column))


def cell_key(cell: CellColumns) -> tuple[SortKey, ...]:
    return tuple(map(value_key, CELL_COLUMNS, cell))
