"""A main result against the variables: a curve for one, and a heat map for two.

Of more, it is drawn for the two with the most values, and goes through the worst point.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.variables import extremes_of, variables, without_variables
from pagesweep.report.figures import colours, scales, views, wording
from pagesweep.report.figures.chart import Body, Chart, chart_of
from pagesweep.report.figures.lines import MOST_LINES, Line, Lines, Plot, Strip, pens_for
from pagesweep.report.figures.page import shorten
from pagesweep.report.figures.scales import Scale, ratio_of
from pagesweep.report.figures.tiles import HeatMap, HeatMaps, Tile
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import NOT_MEASURED, Results
from pagesweep.report.wording import labels, names
from pagesweep.tables.rows import ProbeRow, ScoreRow

_MOST_TILES = 30  # along one side; they are those around the worst point
_WITH_INTERVALS = 10  # columns
_MOST_TICKS = 12
_LINEAR_RANGE = 30


@dataclass(frozen=True)
class _Rival:
    """One variant's results at the points. Those that were only screened have no verdict."""

    cell: CellColumns  # without the variables
    measured: dict[tuple[str, ...], Reading]
    screened: dict[tuple[str, ...], Reading]


def charts(results: Results) -> Iterator[Chart]:
    apart = partial(without_variables, results)
    rows = (row for row in results.scorecard if row.cell.workload in variables(results))
    alike = grouped(rows, lambda row: (results.baseline_of(apart(row.cell)), row.metric))
    probes = grouped(results.read(ProbeRow), lambda row: results.baseline_of(apart(row.cell)))
    for (base, metric), own in alike.items():
        if not (found := extremes_of(own)):
            continue
        screened = _as_readings(probes.get(base, []), metric)
        cells = [row.cell for row in own] + [point.cell for point in screened]
        values = {
            n: _in_order({c.value(n) for c in cells}) for n in variables(results)[base.workload]
        }
        drawn = sorted((n for n in values if values[n][1:]), key=lambda n: -len(values[n]))[:2]
        if drawn:
            axes = {name: values[name] for name in drawn}
            yield _chart(results, found.worst, axes, own, screened)


def _as_readings(probes: list[ProbeRow], metric: str) -> list[Reading]:
    if not describe(metric).is_speed:
        return []
    power = -1 if describe(metric).good == "higher" else 1
    return [
        Reading(row.cell, metric)._replace(ratio=row.time_ratio**power)
        for row in probes
        if row.time_ratio
    ]


def _numbers(values: Sequence[str]) -> list[float] | None:
    with contextlib.suppress(ValueError):
        numbers = list(map(float, values))
        if all(map(math.isfinite, numbers)) and len(set(numbers)) == len(numbers):
            return numbers
    return None


def _in_order(values: set[str]) -> list[str]:
    return sorted(values, key=float) if _numbers(list(values)) else ordered(values)


def _chart(
    results: Results,
    worst: ScoreRow,
    axes: dict[str, list[str]],
    rows: list[ScoreRow],
    screened: list[Reading],
) -> Chart:
    workload, step, blank = worst.cell.workload, worst.cell.step, dict.fromkeys(axes, "")
    held = {n: worst.cell.value(n) for n in variables(results)[workload] if n not in axes}
    measured = [results.reading(row)._replace(cell=row.cell) for row in rows]
    rivals: dict[CellColumns, _Rival] = {}
    for is_measured, points in ((True, measured), (False, screened)):
        for point in (one for one in points if one.cell == one.cell.having(**held)):
            cell = point.cell.having(**blank)
            rival = rivals.setdefault(cell, _Rival(cell, {}, {}))
            own = rival.measured if is_measured else rival.screened
            own[tuple(map(point.cell.value, axes))] = point
    measure, shown = Measure(workload, step, worst.metric), list(rivals.values())
    body: Body
    if len(axes) == 1:
        body = _curves(results, shown, *next(iter(axes.items())))
        hints = ["A whisker is the 95% interval, and the band is the margin."]
        hints += (
            ["Grey dots were only screened: they are noisy, and no result."] if screened else []
        )
    else:
        around = {name: _around(own, worst.cell.value(name)) for name, own in axes.items()}
        body = _heat_maps(results, shown, around, measure)
        hints = [views.FILLED]
        if screened:
            hints = [
                "Outlined points were measured afresh. The others were only screened: their "
                "colours are noisy, and no result."
            ]
        hints += ["Only the values around the worst point are shown."] if around != axes else []
    cells = [point.cell for rival in shown for point in rival.measured.values()]
    chart = chart_of(
        results,
        [*cells, *map(results.baseline_of, cells)],
        metrics=[worst.metric],
        topic=(step, worst.metric, "by", *axes),
        title=f"{wording.measure_title(measure)} against {' and '.join(axes)}",
        caption=(
            "Each point is compared with the baseline at the same values.",
            *hints,
            "The intervals hold for all main results at once.",
        ),
        body=body,
    )
    if not (others := words.in_words(worst.cell.having(**blank), ["options"])):
        return chart
    return replace(chart, name=(*chart.name, others), title=f"{chart.title}, at {others}")


def _around(values: list[str], middle: str) -> list[str]:
    first = max(0, min(values.index(middle) - _MOST_TILES // 2, len(values) - _MOST_TILES))
    return values[first : first + _MOST_TILES]


def _across(values: list[str]) -> tuple[Scale, dict[str, float]]:
    """Words stand at equal distances."""
    places = _numbers(values) or list(map(float, range(len(values))))
    log = places[0] > 0 and places[-1] > _LINEAR_RANGE * places[0]
    log = log and places[len(places) // 2] < places[-1] / 3  # and not evenly spaced
    if log:
        room = (places[-1] / places[0]) ** 0.05
        scale = Scale(places[0] / room, places[-1] * room, log=True)
    else:
        room = (places[-1] - places[0]) * 0.05
        scale = Scale(places[0] - room, places[-1] + room, origin=math.nan)
    ticks = [(places[0], shorten(values[0]))]
    for place, value in zip(places, values, strict=True):
        if scale.place(place) - scale.place(ticks[-1][0]) > 0.9 / _MOST_TICKS:
            ticks.append((place, shorten(value)))
    return replace(scale, ticks=tuple(ticks)), dict(zip(values, places, strict=True))


def _curves(results: Results, rivals: list[_Rival], name: str, values: list[str]) -> Lines:
    across, places = _across(values)
    points = [point for one in rivals for point in (*one.measured.values(), *one.screened.values())]
    ratios = scales.around_baseline([*filter(None, map(ratio_of, points))], results.context.margin)
    cells = [rival.cell for rival in rivals]
    heading = f"% of baseline ({labels.direction(describe(points[0].metric).good)})"
    pens, strips = pens_for(results, [*cells, results.baseline_of(cells[0])]), []
    for first in range(0, len(rivals), MOST_LINES):
        lines: list[Line] = []
        key = pens[first : min(first + MOST_LINES, len(rivals))]
        for pen, rival in zip(key, rivals[first:], strict=False):
            dots = {places[value]: one.ratio for (value,), one in rival.screened.items()}
            grey = pen._replace(colour=colours.FAINT, marker=".")
            lines.insert(0, Line(grey, tuple(dots), tuple(dots.values()), joined=False))
            found = ((places[value], rival.measured.get((value,))) for value in values)
            spans = {place: ratio_of(point) for place, point in found if point}
            ys = tuple(span.value if span else None for span in spans.values())
            whiskers = tuple((x, span.low, span.high) for x, span in spans.items() if span)
            lines.append(Line(pen, tuple(spans), ys, whiskers, joined=not dots))
        strips.append(Strip((Plot(heading, ratios, tuple(lines)),), 3, tuple(key)))
    return Lines(across, name, tuple(strips))


def _heat_maps(
    results: Results, rivals: list[_Rival], axes: dict[str, list[str]], measure: Measure
) -> HeatMaps:
    (across, columns), (upward, rows) = axes.items()
    view = views.ratios(
        results, [point for one in rivals for point in one.measured.values()], measure
    )

    def tile(rival: _Rival, *point: str) -> Tile:
        if measured := rival.measured.get(point):
            own = replace(view.tile(measured), baseline=bool(rival.screened))
            return own if len(columns) <= _WITH_INTERVALS else replace(own, detail="")
        if screened := rival.screened.get(point):
            return Tile("", fill=view.tile(screened).band)
        hole = Reading(rival.cell, measure.metric, status=NOT_MEASURED)
        return Tile("") if rival.screened else view.tile(hole)

    maps = (
        HeatMap(
            condition=names.difference(results, rival.cell),
            heading=view.heading if len(columns) <= _WITH_INTERVALS else "% of baseline",
            across=across,
            upward=upward,
            columns=tuple(map(shorten, columns)),
            rows=tuple(reversed(rows)),
            tiles=tuple(tuple(tile(rival, x, y) for x in columns) for y in reversed(rows)),
            legend=view.legend,
        )
        for rival in rivals
    )
    return HeatMaps(tuple((one,) for one in maps))
