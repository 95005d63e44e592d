"""Under `rounds: auto`: the rounds by which each cell is judged, and at what level."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from pagesweep.analysis.series import GridSeries
from pagesweep.analysis.spending import level
from pagesweep.core.columns import CellColumns


@dataclass(frozen=True)
class Looks:
    """Of one grid, for all its steps and metrics."""

    most: int
    rivals: int  # as planned, so that no interval depends on how far the others have come
    stops: Mapping[CellColumns, int] = field(default_factory=dict)  # the round that settled a cell

    def seen(self, grid: GridSeries, number: float = math.inf) -> GridSeries:
        """The grid after this round, as if no settled cell had been measured again."""
        return grid.until(lambda cell: min(number, self.stops.get(cell.at(""), math.inf)))

    def views(self, grid: GridSeries) -> Callable[[CellColumns], GridSeries]:
        """For each cell, the grid at the look that settled it, or else as it now stands."""
        seen = cache(lambda number: self.seen(grid, number))
        return lambda cell: seen(self.stops.get(cell.at(""), math.inf))

    def level(self, alpha: float, seen: GridSeries, cell: CellColumns) -> float:
        return level(alpha, len({block[0] for block in seen.pairs(cell)}), self.most)

    def settled(self, cell: CellColumns) -> str:
        return "yes" if cell.at("") in self.stops else "no"
