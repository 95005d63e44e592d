"""The three ways in which a heat map shows a point: its amount, its ratio and its plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pagesweep.core.main_results import QUERIES
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.plans import plans_by_cell
from pagesweep.report.figures import colours, wording
from pagesweep.report.figures.facets import DATA, key
from pagesweep.report.figures.scales import Scale
from pagesweep.report.figures.tiles import HeatMap, Legend, Tile
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import NOT_MEASURED, Results
from pagesweep.report.wording.labels import widest_factor

DATA_AXIS = "page (kB)"
FILLED = (
    "Only cells judged better or worse are filled; the others show their colour as a strip, and "
    "are hatched if not known."
)
# Full colour needs at least the first of these, so that a difference of 2% stays pale.
_REACHES = (1.25, 1.5, 2.0, 4.0)
_SHADES = [step / 20 for step in range(21)]


@dataclass(frozen=True)
class View:
    heading: str
    tile: Callable[[Reading], Tile]
    legend: Legend | None

    def heat_map(
        self, rows: Sequence[Sequence[Reading]], column: str, upward: str, condition: str
    ) -> HeatMap:
        return HeatMap(
            condition=condition,
            heading=self.heading,
            across=DATA_AXIS,
            upward=upward,
            columns=tuple(point.cell.data_block_kb for point in rows[0]),
            rows=tuple(getattr(row[0].cell, column) for row in rows),
            tiles=tuple(tuple(map(self.tile, row)) for row in rows),
            legend=self.legend,
        )


def in_rows(
    points: Sequence[Reading], across: list[str], column: str, upward: list[str]
) -> list[list[Reading]]:
    """A panel's points in rows from the top, with a hole wherever the study has no cell."""
    there = {key(point.cell, (DATA, column)): point for point in points}

    def at(data: str, value: str) -> Reading:
        cell = points[0].cell._replace(**{DATA: data, column: value})
        return there.get((data, value)) or Reading(cell, points[0].metric, status=NOT_MEASURED)

    return [[at(data, value) for data in across] for value in reversed(upward)]


def amounts(points: Sequence[Reading], measure: Measure) -> View:
    # From zero, so that values that are nearly equal look nearly equal.
    values = [0.0, *(point.value for point in points if point.value)]
    scale = Scale(min(values), max(values)) if values[1:] else Scale()
    usual = wording.usual_rounds(points)

    def tile(point: Reading) -> Tile:
        remark = wording.remark(point, usual)
        if point.value is None:
            return _hole(point, remark)
        text = wording.amount(point.value, measure.metric)
        fill = colours.amount_colour(scale.place(point.value))
        return Tile(text, remark, fill, baseline=point.is_baseline)

    low, high = (wording.amount(v, measure.metric) if v else "0" for v in (scale.low, scale.high))
    legend = Legend(tuple(map(colours.amount_colour, _SHADES)), (low, "", high))
    return View(wording.amount_title(measure), tile, legend if values[1:] else None)


def ratios(results: Results, points: Sequence[Reading], measure: Measure) -> View:
    good = describe(measure.metric, measure.step).good
    # A timeout's bound says more about the time limit than the cell, and would pale all the rest.
    widest = widest_factor(point.ratio for point in points)
    reach = next((reach for reach in _REACHES if reach >= widest), _REACHES[-1])
    scale = Scale(1 / reach, reach, log=True)

    def tile(point: Reading) -> Tile:
        plain = unmarked(point)
        return replace(plain, text=plain.text + wording.overruled_mark(point, results))

    def unmarked(point: Reading) -> Tile:
        text, ratio = wording.ratio(point), point.bound or (None if point.timeouts else point.ratio)
        if ratio is None:
            return (
                Tile(text, baseline=point.is_baseline) if point.value is not None else _hole(point)
            )
        if point.is_baseline:
            return Tile("100%", "baseline", colours.NEUTRAL, baseline=True)
        detail = "timeout" if point.timeouts else wording.interval(point)
        colour = colours.ratio_colour(scale.place(ratio), good)
        if point.verdict in ("better", "worse"):
            return Tile(text, detail, colour)
        unknown = point.verdict == "inconclusive"
        return Tile(text, detail, colours.NEUTRAL, band=colour, hatched=unknown)

    below, above = {
        "higher": (" (worse)", " (better)"),
        "lower": (" (better)", " (worse)"),
        None: ("", ""),
    }[good]
    low, high = f"≤{100 / reach:.0f}%{below}", f"≥{100 * reach:.0f}%{above}"
    shades = tuple(colours.ratio_colour(shade, good) for shade in _SHADES)
    legend = Legend(shades, (low, "100%", high))
    if good == "lower":  # better is to the right, as everywhere
        legend = Legend(shades[::-1], (high, "100%", low))
    with_intervals = any(map(wording.interval, points))
    return View(f"% of baseline{', 95% interval' if with_intervals else ''}", tile, legend)


def plans(results: Results) -> View:
    def tile(point: Reading) -> Tile:
        ids = plans_by_cell(results).get(point.cell)
        if not ids:
            return Tile("–", baseline=point.is_baseline)
        band = colours.plan_colour(ids[1]) if len(ids) > 1 else ""
        return Tile(plan_numbers(ids), "", colours.plan_colour(ids[0]), band, point.is_baseline)

    return View("Plan", tile, None)


def plan_numbers(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:3])) + (", …" if len(ids) > 3 else "")


def has_plans(results: Results, points: Sequence[Reading], measure: Measure) -> bool:
    planned = plans_by_cell(results)
    return measure.metric == QUERIES.metric and any(point.cell in planned for point in points)


def _hole(point: Reading, detail: str = "") -> Tile:
    # On two lines, the holes of a cross design do not widen every column.
    if point.status == NOT_MEASURED:
        return Tile("not", "measured")
    return Tile(point.status, detail, baseline=point.is_baseline)
