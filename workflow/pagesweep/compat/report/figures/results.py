"""The figures' released model. Its points and results are accepted by today's figures."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pagesweep.compat.report import labels
from pagesweep.core.columns import CELL_COLUMNS, CONDITIONS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import is_baseline, step_key
from pagesweep.report.results import LEFT_OUT, NO_RESULT, NOT_MEASURED, Measure, Reading
from pagesweep.report.results import Results as Model
from pagesweep.tables.files import read_table

Cell = Mapping[str, str]
Key = tuple[str, ...]


class _Columns(dict[str, str]):
    """A released cell, which is a dictionary, that also passes for `CellColumns`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(CellColumns.of(self), name)

    def __eq__(self, other: object) -> bool:
        return key(self) == other if isinstance(other, tuple) else super().__eq__(other)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(key(self))


@dataclass(frozen=True)
class Point:
    """One cell's summary of one metric, or the hole where it would be."""

    cell: Cell
    status: str
    n: int = 0
    timeouts: int = 0
    mean: float | None = None
    least: float | None = None
    most: float | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = ""
    is_baseline: bool = False

    metric = settled = ""
    min = property(lambda self: self.least)
    max = property(lambda self: self.most)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cell", _Columns(self.cell))

    @property
    def value(self) -> float | None:
        """The mean, unless a round timed out: the mean of the others would flatter the cell."""
        return None if self.timeouts else self.mean

    @property
    def bound(self) -> float | None:
        """All that is known of the ratio after a timeout: its least value if this cell timed out,
        its greatest if the baseline did."""
        if self.ratio is not None:
            return None
        return self.ratio_low if self.timeouts else self.ratio_high


def point_of(one: Point | Reading) -> Point:
    """Of a hole or an average, which have no interval."""
    if isinstance(one, Point):
        return one
    return Point(
        one.cell._asdict(),
        one.status,
        n=one.n,
        mean=one.mean,
        ratio=one.ratio,
        is_baseline=one.is_baseline,
    )


@dataclass(frozen=True)
class Trial:
    cell: Cell
    round: int
    raw: Path


@dataclass(frozen=True, eq=False)
class Results:
    context: StudyContext
    # With a point for every cell of the workload, measured or not.
    points: Mapping[Measure, list[Point]]
    plans: Mapping[Key, tuple[int, ...]]  # each cell's plan ids, the commonest first
    unstable: frozenset[Key]  # the conditions in which plans differ within one data block size
    trials: list[Trial]
    tpch: frozenset[str]  # workloads
    warnings: Mapping[Key, Mapping[Key, set[str]]]  # columns that are set: their values: codes
    storage_settings: Mapping[str, list[str]]
    varying: Mapping[str, list[str]]  # by workload, the columns in which its cells differ
    varying_anywhere: list[str]
    model: Model | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("model"), name)


def key(cell: Cell, columns: Iterable[str] = CELL_COLUMNS) -> Key:
    return tuple(cell.get(column, "") for column in columns)


def read_results(tables: Path) -> Results:
    context = StudyContext.read(tables)
    model = Model(tables.parent) if tables.name == "tables" else None
    points = _with_holes(_points(_rows(tables, "summary")), context)
    trials = _rows(tables, "trials")
    cells: dict[str, dict[Key, Cell]] = defaultdict(dict)
    for measure, group in points.items():
        for point in group:
            cell = {**point.cell, "step": ""}
            cells[measure.workload][key(cell)] = cell
    storage_settings = defaultdict(list)
    for row in _rows(tables, "facts"):
        if row["topic"] == "storage_settings":
            storage_settings[row["subject"]].append(f"{row['name']}={row['value']}")
    return Results(
        context=context,
        model=model,
        points=points,
        plans=_plans(_rows(tables, "plans")),
        unstable=frozenset(
            key(row, CONDITIONS)
            for row in _rows(tables, "plan_changes")
            if row["cause"] in ("unstable", "both")
        ),
        trials=[
            Trial(_cell(row), int(row["round"]), Path(row["raw"]))
            for row in trials
            if row["raw"] and row["status"] == "ok"
        ],
        # Someone else's table has no trials, but only TPC-H may name its steps so.
        tpch=frozenset(
            [row["workload"] for row in trials if row["kind"] == "tpch"]
            + [measure.workload for measure in points if re.fullmatch(r"q\d\d", measure.step)]
        ).difference(row["workload"] for row in trials if row["kind"] not in ("tpch", "")),
        warnings=_warnings(_rows(tables, "warnings")),
        storage_settings=dict(storage_settings),
        varying={workload: labels.varying(own.values()) for workload, own in cells.items()},
        varying_anywhere=labels.varying(cell for own in cells.values() for cell in own.values()),
    )


def _rows(tables: Path, name: str) -> list[dict[Any, Any]]:
    if name != "summary" and not (tables / f"{name}.csv").exists():
        return []
    return read_table(tables, name).to_dict("records")


def _cell(row: Mapping[str, str]) -> dict[str, str]:
    return {column: row.get(column, "") for column in CELL_COLUMNS}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _points(summary: list[dict[str, Any]]) -> dict[Measure, list[Point]]:
    points = defaultdict(list)
    for row in summary:
        timeouts = int(_finite(row["timeouts"]) or 0)
        point = Point(
            cell=_cell(row),
            status="timeout" if timeouts else row["status"],
            n=int(_finite(row["n"]) or 0),
            timeouts=timeouts,
            mean=_finite(row["mean"]),
            least=_finite(row["min"]),
            most=_finite(row["max"]),
            ratio=_finite(row["ratio"]),
            ratio_low=_finite(row["ratio_low"]),
            ratio_high=_finite(row["ratio_high"]),
            verdict=row["verdict"],
        )
        points[Measure(row["workload"], row["step"], row["metric"])].append(point)
    return points


def _with_holes(
    points: Mapping[Measure, list[Point]], context: StudyContext
) -> dict[Measure, list[Point]]:
    """Add the cells that have no row, so that no figure drops a row or column in silence."""
    expected: dict[str, dict[Key, tuple[Cell, str]]] = defaultdict(dict)

    def expect(cell: Cell, status: str) -> None:
        whole = {**_cell(cell), "step": ""}
        expected[whole["workload"]][key(whole)] = (whole, status)

    for cell in context.cells:
        expect(cell, NO_RESULT)
    for group in points.values():
        for point in group:
            expect(point.cell, NO_RESULT)
    # An unsupported record names only its main metrics, but its cell can have no others either.
    for measure, group in points.items():
        for point in group:
            if point.status == "unsupported" and not measure.step:
                expect(point.cell, "unsupported")
    for cell in context.left_out:
        expect(cell, LEFT_OUT)

    complete = {}
    for measure in sorted(points, key=lambda m: (m.workload, step_key(m.step), m.metric)):
        known = {key({**point.cell, "step": ""}) for point in points[measure]}
        holes = [
            Point({**cell, "step": measure.step}, status)
            for cell_key, (cell, status) in expected[measure.workload].items()
            if cell_key not in known
        ]
        complete[measure] = [
            replace(point, is_baseline=True) if is_baseline(point.cell, context.baseline) else point
            for point in points[measure] + holes
        ]
    return complete


def _plans(rows: list[dict[str, Any]]) -> dict[Key, tuple[int, ...]]:
    seen: dict[Key, Counter[int]] = defaultdict(Counter)
    for row in rows:
        if math.isfinite(row["plan_id"]):
            seen[key(row)][int(row["plan_id"])] += 1
    return {
        cell: tuple(plan for _, plan in sorted((-times, plan) for plan, times in ids.items()))
        for cell, ids in seen.items()
    }


def _warnings(rows: list[dict[str, Any]]) -> dict[Key, dict[Key, set[str]]]:
    found: dict[Key, dict[Key, set[str]]] = defaultdict(dict)
    for row in rows:
        columns = tuple(column for column in CELL_COLUMNS if row[column])
        found[columns].setdefault(key(row, columns), set()).add(row["code"])
    return dict(found)
