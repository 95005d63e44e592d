"""The functions whose CPU time differs between a cell and its baseline."""

from pagesweep.analysis.profiles import FunctionChange, Profile, Timing, compare_profiles
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.steps import sum_of
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ProfileRow

_Steps = dict[str, list[ProfileRow]]


@once
def _profiles(results: Results) -> dict[CellColumns, dict[int, _Steps]]:
    """By round. A query stands under its own step, and under that of all queries."""
    found: dict[CellColumns, dict[int, _Steps]] = {}
    for (cell, number), rows in grouped(results.read(ProfileRow), lambda row: row[:2]).items():
        for step in {cell.step, sum_of(cell.step) or cell.step}:
            found.setdefault(cell.at(step), {}).setdefault(number, {})[cell.step] = rows
    return found


def profiled_cells(results: Results) -> list[CellColumns]:
    """With their steps."""
    return list(_profiles(results))


def changes(results: Results, cell: CellColumns) -> list[FunctionChange]:
    """Of the transactions, or of the query or sum that is the cell's step."""
    if cell.step == "copy":  # its transactions are its one step
        cell = cell.at("")
    base, own = (_profiles(results).get(one, {}) for one in (results.baseline_of(cell), cell))
    shared = {n: base[n].keys() & own[n].keys() for n in sorted(base.keys() & own.keys())}
    return compare_profiles(
        [(_sum(base[n], steps), _sum(own[n], steps)) for n, steps in shared.items() if steps]
    )


def _sum(profiles: _Steps, steps: set[str]) -> Profile:
    total: dict[str, Timing] = {}
    for row in (row for step in sorted(steps) for row in profiles[step]):
        samples, time, chance = total.get(row.symbol, Timing())
        own = row.us_per_tx**2 / row.samples
        total[row.symbol] = Timing(samples + row.samples, time + row.us_per_tx, chance + own)
    return total
