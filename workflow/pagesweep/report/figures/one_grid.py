"""One grid as a figure, for a notebook."""

from pathlib import Path

from matplotlib.figure import Figure

from pagesweep.core.columns import CELL_COLUMNS
from pagesweep.core.grids import ordered
from pagesweep.errors import PagesweepError
from pagesweep.report.deciding.measures import readings_by_measure
from pagesweep.report.figures import facets
from pagesweep.report.figures.kinds.grids import grid_chart
from pagesweep.report.figures.render import compose, plain_style
from pagesweep.report.readings import Grid, Measure
from pagesweep.report.results import Results


def grid_figure(
    folder: Path | str,
    workload: str,
    metric: str | None = None,
    step: str | None = None,
    **cell_columns: object,
) -> Figure:
    """Draw a grid of `results/<study>/`: of those that fit, the first, and main results first."""
    results = Results(Path(folder))
    grids = list(dict.fromkeys([*results.main, *results.grids]))
    columns = [column for column in CELL_COLUMNS if column not in results.context.baseline]
    asked = {"workload": workload, "metric": metric, "step": step, **cell_columns}
    for name, value in asked.items():
        if name not in ("metric", *columns):
            raise PagesweepError(f"{name} does not choose a grid. Use: {', '.join(columns)}.")
        if value is not None:
            choices = ordered((_value(grid, name) for grid in grids), name)
            if not (grids := [grid for grid in grids if _value(grid, name) == str(value)]):
                cure = (
                    f"Use one of: {', '.join(map(repr, choices))}." if choices else "It has none."
                )
                raise PagesweepError(f"{folder}: no grid has {name} {value!r}. {cure}")
    grid = grids[0]
    measure, cells = Measure(workload, grid.step, grid.metric), results.members[grid.baseline]
    points = [p for p in readings_by_measure(results)[measure] if p.cell.at("") in cells]
    with plain_style():
        family = points if facets.has_two_axes(points) else None
        return compose(grid_chart(results, measure, points, family))


def _value(grid: Grid, name: str) -> str:
    return str(getattr(grid if name in ("metric", "step") else grid.baseline, name))
