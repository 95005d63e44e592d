"""One table for the grids that differ only in their variables, with a row for each point."""

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.deciding.variables import loss, variables, without_variables
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.text import tables

_WORST, _BEST = 8, 4  # rows, of a table that would be longer


def families(results: Results) -> list[list[Grid]]:
    """All main grids. Any without variables is alone."""

    def family(grid: Grid) -> object:
        if grid.baseline.workload not in variables(results) or tables.is_matrix(results, grid):
            return grid
        return without_variables(results, grid.baseline), grid.step, grid.metric

    return list(grouped(results.main, family).values())


def by_point(results: Results, family: list[Grid]) -> tuple[list[str], list[Grid]]:
    """Its lines, and the grids that they show."""
    grids = [results.scored[grid] for grid in family]
    if not family[1:]:
        return tables.brief(results, grids[0]), family
    rows = [(g, cell) for g in grids for cell in results.members[g.baseline] if cell != g.baseline]
    differing = words.differing(cell for _, cell in rows)

    def rank(row: tuple[Grid, CellColumns]) -> tuple[int, float]:
        own = row[0].outcomes.get(row[1])
        if not own or own.ratio is None:
            return 2, 0
        return {"worse": 1, "better": -1}.get(own.verdict, 0), loss(row[0].score(own))

    ranked = sorted(rows, key=rank, reverse=True)
    left_out = ranked[_WORST:-_BEST]
    shown = [row for row in rows if row not in left_out]
    named = [(grid, cell, words.variant(cell, differing)) for grid, cell in shown]
    base = without_variables(results, grids[0].baseline)
    lines = tables.beside_baselines(results, base, named)
    more = [f"These are the worst and the best of {len(rows):,} rows."] if left_out else []
    own = {grid.baseline for grid, _ in shown}
    return [*lines, *more], [grid for grid in family if grid.baseline in own]
