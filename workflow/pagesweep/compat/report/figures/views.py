from collections.abc import Sequence

from pagesweep.compat.report.figures.results import Point, point_of
from pagesweep.report.figures.views import in_rows


def lay_out(
    points: Sequence[Point], across: list[str], column: str, upward: list[str]
) -> list[list[Point]]:
    rows = in_rows(points, across, column, upward)  # type: ignore[arg-type]
    return [list(map(point_of, row)) for row in rows]
