from collections.abc import Sequence

from pagesweep.compat.report.figures.results import Point, point_of
from pagesweep.report.figures.kinds.storage import over_storages


def average(points: Sequence[Point]) -> Point:
    return point_of(over_storages(points))  # type: ignore[arg-type]
