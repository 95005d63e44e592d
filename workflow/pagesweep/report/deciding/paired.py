"""The two values that a ratio is the quotient of.

A cell's mean is over all its rounds, and the baseline's over all of its own. Their quotient can
lie on the other side of 1 than the ratio, which is taken round by round.
"""

import math
from statistics import fmean, geometric_mean
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import Block, Value

_SAME_RATIO = 1e-4  # the tables round what they hold


class Paired(NamedTuple):
    baseline: float
    variant: float


@once
def _values(results: Results) -> dict[tuple[CellColumns, str], list[Value]]:
    found: dict[tuple[CellColumns, str], list[Value]] = {}
    for row in results.read(Value):
        found.setdefault((row.cell, row.metric), []).append(row)
    return found


def _by_block(results: Results, grid: Grid, cell: CellColumns) -> dict[Block, float]:
    rows = _values(results).get((cell.at(grid.step), grid.metric), [])
    return {row.block: row.value for row in rows if row.value is not None}


def pairs(results: Results, grid: Grid, outcome: Reading) -> list[Paired]:
    """Those in its ratio. Rounds after the one that decided a cell are not."""
    base, own = (_by_block(results, grid, cell) for cell in (grid.baseline, outcome.cell))
    blocks = sorted(base.keys() & own.keys())[: outcome.pairs]
    return [Paired(base[block], own[block]) for block in blocks]


def paired(results: Results, grid: Grid, outcome: Reading) -> Paired | None:
    """Geometric means; with a zero among the values, arithmetic ones, as in the ratio itself."""
    if outcome.ratio is None or not (found := pairs(results, grid, outcome)):
        return None
    mean = geometric_mean if min(map(min, found)) > 0 else fmean
    base, own = (mean(side) for side in zip(*found, strict=True))
    fits = math.isclose(own, base * outcome.ratio, rel_tol=_SAME_RATIO)
    return Paired(base, own) if fits else None


def is_opposed(grid: Grid, outcome: Reading) -> bool:
    """Whether its mean lies on one side of the baseline's, and its ratio on the other."""
    base, own = grid.base.value if grid.base else None, outcome.value
    if base is None or own is None or outcome.ratio is None:
        return False
    return (own - base) * (outcome.ratio - 1) < 0
