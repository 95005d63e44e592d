"""Bytes by layer: from the WAL that is generated down to what the device sees."""

from collections.abc import Iterator
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import COUNTERS, LAYERS, describe
from pagesweep.core.steps import step_label
from pagesweep.report.figures import facets, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.page import INK, MUTED, Page, line_height, wrap
from pagesweep.report.figures.rows import HEIGHT, Row, draw_frame, make_rows
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

_POSTGRES = "#56b4e9"
_DEVICE = {"device writes": "#e69f00", "device reads": "#009e73"}
_BAR, _NUMBER = 0.85, 0.8


@dataclass(frozen=True)
class Amount:
    value: float | None
    text: str


@dataclass(frozen=True)
class Layers:
    layers: tuple[tuple[str, str], ...]  # heading and colour
    rows: tuple[Row[tuple[Amount, ...]], ...]

    def draw(self, page: Page) -> None:
        widths = [_NUMBER + (_BAR if colour else 0.1) for _, colour in self.layers]
        headings = [
            wrap(heading, width - 0.12, 8.5)
            for (heading, _), width in zip(self.layers, widths, strict=True)
        ]
        top = max(map(len, headings)) * line_height(8.5) + 0.05
        frame = draw_frame(page, self.rows, top, sum(widths))
        most = max(
            amount.value or 0
            for row in self.rows
            for amount, (_, colour) in zip(row.content, self.layers, strict=True)
            if colour
        )
        left = frame.left
        for index, (_, colour) in enumerate(self.layers):
            page.paragraph(left, 0, headings[index], size=8.5)
            page.boxes(((left, y, 0.008, end - y), MUTED) for y, end in frame.groups)
            bars = []
            for row, y in zip(self.rows, frame.middles, strict=True):
                amount = row.content[index]
                length = _BAR * amount.value / most if colour and amount.value else 0.0
                bars += (
                    [((left, y - 0.32 * HEIGHT, length, 0.64 * HEIGHT), colour)] if length else []
                )
                ink = MUTED if amount.value is None else INK
                page.text(left + length + 0.05, y, amount.text, size=8, colour=ink)
            page.boxes(bars)
            left += widths[index]


def _colour(layer: str) -> str:
    """Empty for a count, which has no place on a scale of bytes."""
    metric = describe(layer)
    return _DEVICE.get(metric.family, _POSTGRES) if metric.unit == "bytes" else ""


def charts(results: Results) -> Iterator[Chart]:
    layered = (measure for measure in results.shown if describe(measure.metric).layer)
    for workload, step in dict.fromkeys((m.workload, m.step) for m in layered):
        # Totals compare only where the work is fixed, as it is in a step.
        wanted = {n: Measure(workload, step, n if step else f"{n}_per_tx") for n in LAYERS}
        measures = {name: m for name, m in wanted.items() if m in results.points}
        layers = {name: {p.cell: p for p in results.points[m]} for name, m in measures.items()}
        if sum(map(bool, map(_colour, layers))) < 2:
            continue
        first = next(iter(measures.values()))
        for family in facets.group(results.points[first], ["scale"]):
            own = {name: [layers[name][p.cell] for p in family] for name in filter(_colour, layers)}
            if any(facets.worth_drawing(points, name) for name, points in own.items()):
                for points in facets.split_rows(results, family):
                    yield _chart(results, first, points, layers)


def _chart(
    results: Results,
    first: Measure,
    points: list[Reading],
    layers: dict[str, dict[CellColumns, Reading]],
) -> Chart:
    def amounts(point: Reading) -> tuple[Amount, ...]:
        found = {name: layer[point.cell] for name, layer in layers.items()}
        return tuple(
            Amount(one.value, one.status if one.value is None else labels.quantity(one.value, name))
            for name, one in found.items()
        )

    per = "per transaction" if first.metric.endswith("_per_tx") else "in total"
    step = f"{step_label(first.step)}, " if first.step else ""
    return chart_of(
        results,
        facets.cells(points),
        metrics=list(layers),
        topic=(first.step, "layers"),
        title=f"{step}bytes by layer, {per}",
        caption=(
            wording.explain_mean(points),
            "All bars share one scale, from zero. The layers do not add up, since the same byte",
            "passes through several: blue is counted by PostgreSQL, the rest by the device.",
            *(
                f"{COUNTERS[name].capitalize()} are a count."
                for name in layers
                if not _colour(name)
            ),
            wording.explain_holes(layer[p.cell] for layer in layers.values() for p in points),
        ),
        body=Layers(
            tuple((COUNTERS[name], _colour(name)) for name in layers), make_rows(points, amounts)
        ),
    )
