"""Which metrics are drawn, and how their cells are divided into figures and panels."""

from collections.abc import Iterable, Iterator, Sequence

from pagesweep.core import columns
from pagesweep.core.grids import natural_key, ordered
from pagesweep.core.metrics import describe
from pagesweep.report import labels
from pagesweep.report.figures.results import Cell, Key, Measure, Point, Results, key

DATA, WAL = labels.BLOCK_COLUMNS
CONDITIONS = tuple(columns.CONDITIONS)

RATES = ("tps", "rows_per_second")
BYTES = ("wal_bytes", "device_write_bytes", "device_read_bytes")
# Less than one WAL record header a transaction is background activity, and its ratios are noise.
_NEGLIGIBLE_BYTES = 24
_MOST_ROWS = 64


def group(points: Iterable[Point], columns: Sequence[str]) -> list[list[Point]]:
    """The points that agree in these columns, with the groups in their natural order."""
    groups: dict[Key, list[Point]] = {}
    for point in points:
        groups.setdefault(key(point.cell, columns), []).append(point)
    return [groups[values] for values in sorted(groups, key=order)]


def order(values: Key) -> tuple[object, ...]:
    return tuple(map(natural_key, values))


def axis(points: Iterable[Point], column: str) -> list[str]:
    return ordered((point.cell[column] for point in points), column)


def by_variant(points: Iterable[Point]) -> list[Point]:
    return sorted(points, key=lambda point: order(key(point.cell, (DATA, WAL))))


def cells(points: Iterable[Point]) -> list[Cell]:
    return [point.cell for point in points]


def differing(points: Iterable[Point]) -> list[str]:
    """The conditions that tell these points' panels apart."""
    return [column for column in labels.varying(cells(points)) if column in CONDITIONS]


def split(results: Results, points: list[Point], panels: int) -> Iterator[list[Point]]:
    """Divide points into figures of at most so many panels, along whole conditions if possible.

    Panels that share a baseline are the last to be parted.
    """
    groups = group(points, CONDITIONS)
    if len(groups) <= panels:
        yield points
        return
    first, *others = sorted(differing(points), key=lambda c: c in results.context.baseline)
    if others:
        for part in group(points, [first]):
            yield from split(results, part, panels)
        return
    figures = -(-len(groups) // panels)
    each = -(-len(groups) // figures)
    for start in range(0, len(groups), each):
        yield [point for panel in groups[start : start + each] for point in panel]


def split_rows(results: Results, points: list[Point]) -> Iterator[list[Point]]:
    """The same for figures that give each point a row, and each panel a heading."""
    tallest = max(len(panel) for panel in group(points, CONDITIONS))
    return split(results, points, max(1, _MOST_ROWS // (tallest + 1)))


def has_two_axes(points: Sequence[Point]) -> bool:
    return len(axis(points, DATA)) > 1 and len(axis(points, WAL)) > 1


def worth_drawing(points: Iterable[Point], metric: str) -> bool:
    least = _NEGLIGIBLE_BYTES if metric.endswith(("_bytes", "_bytes_per_tx")) else None
    return any(
        point.status == "timeout"
        or (point.status == "unsupported" and metric in (*RATES, "seconds"))
        or (point.value is not None and (least is None or point.value >= least))
        for point in points
    )


def _is_foreign(metric: str) -> bool:
    """Whoever brings a metric of their own wants to see it."""
    return describe(metric).label == metric and metric not in ("transactions", "checkpoints")


def main_measures(results: Results) -> list[Measure]:
    """What decides for or against a page size. The tables hold the rest."""
    chosen: list[Measure] = []
    for workload, step in dict.fromkeys((m.workload, m.step) for m in results.points):
        there = [m.metric for m in results.points if (m.workload, m.step) == (workload, step)]
        wanted = [*RATES, "seconds"]
        if "rows_per_second" in there:
            wanted = ["rows_per_second", *BYTES]
        elif step == "load":
            wanted.append("wal_bytes")
        elif not step:
            wanted += [f"{name}_per_tx" for name in BYTES] + ["cache_hit_ratio"]
            wanted += [] if "tps" in there else ["database_bytes"]
        wanted += [metric for metric in there if _is_foreign(metric)]
        chosen += [Measure(workload, step, metric) for metric in wanted if metric in there]
    # Someone else's table may hold none of these, and should not end without a figure.
    covered = {measure.workload for measure in chosen}
    return chosen + [measure for measure in results.points if measure.workload not in covered]
