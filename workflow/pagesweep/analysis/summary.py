"""The rows of `summary.csv` and `grids.csv`: statistics, ratios and verdicts."""

import math
from collections.abc import Iterator
from statistics import fmean, median, median_low
from typing import NamedTuple

from pagesweep.analysis import intervals
from pagesweep.analysis.intervals import ALPHA, Estimate
from pagesweep.analysis.looks import Looks
from pagesweep.analysis.series import GridSeries, Series
from pagesweep.analysis.spending import level
from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import Direction, describe
from pagesweep.tables.rows import GridRow, SummaryRow


class Comparison(NamedTuple):
    estimate: Estimate = Estimate()
    verdict: str = ""
    pairs: int = 0


def grid_alpha(grid: GridSeries, looks: Looks | None) -> float:
    """Each cell's share of its grid's chance of a false alarm."""
    return ALPHA / max(1, looks.rivals if looks else len(repeats(grid)))


def summarise(grid: GridSeries, margin: float, looks: Looks | None = None) -> Iterator[SummaryRow]:
    alpha = grid_alpha(grid, looks)
    view = looks.views(grid) if looks else lambda _: grid
    for cell, series in grid.cells.items():
        seen = view(cell)
        own_alpha = looks.level(alpha, seen, cell) if looks else alpha
        estimate, verdict, pairs = compare(seen, cell, margin, own_alpha)
        values = list(series.ok.values())
        yield SummaryRow(
            cell,
            grid.metric,
            len(values),
            fmean(values) if values else None,
            math.sqrt(intervals.variance(values)) if len(values) > 1 else None,
            min(values, default=None),
            median(values) if values else None,
            max(values, default=None),
            estimate.ratio,
            estimate.low,
            estimate.high,
            verdict,
            series.status,
            len(series.timeouts),
            pairs,
            looks.settled(cell) if looks else "",
        )


def describe_grid(grid: GridSeries, margin: float, looks: Looks | None = None) -> GridRow:
    grid = looks.seen(grid) if looks else grid
    counts = [len(series.ok) for series in grid.cells.values() if series.ok]
    pairs = repeats(grid)
    row = GridRow(grid.baseline, grid.metric, len(counts), median_low(pairs or counts or [0]))
    if not pairs or not grid.noise.freedom:
        return row
    now = last = ALPHA / len(pairs)
    if looks:
        now, last = (level(ALPHA / looks.rivals, n, looks.most) for n in (row.rounds, looks.most))
    return row._replace(
        # What is left of a metric that never varies is rounding error.
        noise=round(math.sqrt(grid.noise.variance), 12),
        detectable=round(intervals.detectable(grid.noise, row.rounds, now), 12),
        rounds_needed=intervals.rounds_needed(grid.noise, len(pairs) + 1, margin, last),
    )


def judge(estimate: Estimate, good: Direction, margin: float) -> str:
    if estimate.low is None or estimate.high is None:
        return "inconclusive"
    if 1 - margin <= estimate.low and estimate.high <= 1 + margin:
        return "equivalent"
    if estimate.low <= 1 <= estimate.high:
        return "inconclusive"
    return "better" if (estimate.low > 1) == (good == "higher") else "worse"


def repeats(grid: GridSeries) -> list[int]:
    """The number of pairs of each cell that has enough for an interval."""
    return [count for cell in grid.cells if (count := len(grid.pairs(cell))) > 1]


def compare(grid: GridSeries, cell: CellColumns, margin: float, alpha: float) -> Comparison:
    good = describe(grid.metric, grid.baseline.step).good
    found = _compare(grid, cell, good, margin, alpha)
    return found if good else found._replace(verdict="")


def _compare(
    grid: GridSeries, cell: CellColumns, good: Direction, margin: float, alpha: float
) -> Comparison:
    series, base = grid.cells[cell], grid.cells.get(grid.baseline)
    if cell == grid.baseline:
        ratio = 1.0 if any(value > 0 for value in series.ok.values()) else None
        return Comparison(Estimate(ratio), "baseline", len(series.ok))
    if base is None or not (base.ok or base.timeouts) or not (series.ok or series.timeouts):
        return Comparison()
    pairs = list(grid.pairs(cell).values())
    estimate = intervals.paired_ratio(pairs, grid.noise, alpha)
    found = Comparison(estimate, judge(estimate, good, margin), len(pairs))
    return _one_sided(found, series, base) if series.timeouts or base.timeouts else found


def _one_sided(at_limits: Comparison, series: Series, base: Series) -> Comparison:
    """What still holds of a comparison in which each timeout stands at its limit.

    The true times are longer, so one end of the interval holds and the other is unknown. Dropping
    those rounds instead would keep only the lucky ones.
    """
    limits = [*series.timeouts.values(), *base.timeouts.values()]
    if (series.timeouts and base.timeouts) or None in limits:
        return Comparison(verdict="inconclusive")
    if series.timeouts:
        end, possible = Estimate(low=at_limits.estimate.low), "worse"
    else:
        end, possible = Estimate(high=at_limits.estimate.high), "better"
    verdict = possible if at_limits.verdict == possible else "inconclusive"
    return Comparison(end, verdict, at_limits.pairs)
