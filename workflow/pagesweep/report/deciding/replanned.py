"""How much of a difference in the time of all queries lies in those that changed their plan."""

import math
from statistics import fmean
from typing import NamedTuple

from pagesweep.core.main_results import QUERIES
from pagesweep.report.deciding.paired import pairs
from pagesweep.report.deciding.plans import other_plan, plans_by_cell, same_plan
from pagesweep.report.results import Results
from pagesweep.tables.rows import ScoreRow


class Replanned(NamedTuple):
    queries: int
    changed: int  # they never ran a plan that the baseline ran
    mixed: int  # they ran several plans, and share one with the baseline
    share: float  # of the difference, in the changed. The others can go the opposite way.


def replanned(results: Results, row: ScoreRow) -> Replanned | None:
    """Of a sum that differs, if plans were recorded."""
    if (row.cell.step, row.metric) != QUERIES or row.verdict not in ("better", "worse"):
        return None
    cell, seconds = row.cell.at(""), {}
    for grid in results.grids_of.get(results.baseline_of(cell), []):
        own = grid.outcomes.get(cell)
        if grid.times_a_query and own and (found := pairs(results, grid, own)):
            seconds[cell.at(grid.step)] = fmean(one.variant - one.baseline for one in found)
    whole = math.fsum(seconds.values())
    known = plans_by_cell(results)
    planned = [one for one in seconds if one in known and results.baseline_of(one) in known]
    if not planned or row.ratio is None or whole * (row.ratio - 1) <= 0:
        return None
    changed = [one for one in planned if other_plan(results, one)]
    mixed = len(seconds) - len(changed) - sum(same_plan(results, one) for one in planned)
    share = math.fsum(seconds[one] for one in changed) / whole
    return Replanned(len(seconds), len(changed), mixed, share)
