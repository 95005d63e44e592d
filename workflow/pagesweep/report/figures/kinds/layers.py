"""Bytes by layer: from the WAL that is generated down to what the device sees."""

from collections.abc import Iterator
from dataclasses import dataclass

from pagesweep.core.metrics import COUNTERS
from pagesweep.report import labels
from pagesweep.report.figures import facets, wording
from pagesweep.report.figures.chart import Chart, make_chart
from pagesweep.report.figures.page import INK, MUTED, Page, line_height, wrap
from pagesweep.report.figures.results import Key, Measure, Point, Results, key
from pagesweep.report.figures.rows import HEIGHT, Row, draw_frame, make_rows

_POSTGRES, _DEVICE, _READ = "#56b4e9", "#e69f00", "#009e73"
# Side by side, not stacked: the same byte passes through several layers.
_LAYERS = {
    "wal_bytes": _POSTGRES,
    "full_page_images": "",  # a count, which has no place on a scale of bytes
    "pg_wal_write_bytes": _POSTGRES,
    "pg_data_write_bytes": _POSTGRES,
    "device_write_bytes": _DEVICE,
    "wal_device_write_bytes": _DEVICE,
    "data_device_write_bytes": _DEVICE,
    "deferred_write_bytes": _DEVICE,
    "device_read_bytes": _READ,
}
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


def charts(results: Results) -> Iterator[Chart]:
    for first in results.points:
        suffix = first.metric.removeprefix("wal_bytes")
        # Totals compare only where the work is fixed, as in a COPY.
        fixed = Measure(first.workload, first.step, "rows_per_second") in results.points
        if not first.metric.startswith("wal_bytes") or suffix != ("" if fixed else "_per_tx"):
            continue
        measures = {name: Measure(first.workload, first.step, name + suffix) for name in _LAYERS}
        layers = {
            name: {key(point.cell): point for point in results.points[measure]}
            for name, measure in measures.items()
            if measure in results.points
        }
        if len(layers.keys() - {"full_page_images"}) < 2:
            continue
        for family in facets.group(results.points[first], ["scale"]):
            everything = [layer[key(p.cell)] for layer in layers.values() for p in family]
            if facets.worth_drawing(everything, first.metric):
                for points in facets.split_rows(results, family):
                    yield _chart(results, first, points, layers)


def _chart(
    results: Results, first: Measure, points: list[Point], layers: dict[str, dict[Key, Point]]
) -> Chart:
    def amounts(point: Point) -> tuple[Amount, ...]:
        found = {name: layer[key(point.cell)] for name, layer in layers.items()}
        return tuple(
            Amount(one.value, one.status if one.value is None else labels.quantity(one.value, name))
            for name, one in found.items()
        )

    per = "per transaction" if first.metric.endswith("_per_tx") else "in total"
    step = f"{labels.step(first.step)}, " if first.step else ""
    return make_chart(
        results,
        facets.cells(points),
        topic=(first.step, "layers"),
        title=f"{step}bytes by layer, {per}",
        caption=(
            wording.explain_mean(points),
            "All bars share one scale, from zero. The layers do not add up, since the same byte",
            "passes through several: blue is counted by PostgreSQL, the rest by the device.",
            "Full-page images are a count." if "full_page_images" in layers else "",
            wording.explain_holes(layer[key(p.cell)] for layer in layers.values() for p in points),
        ),
        body=Layers(
            tuple((COUNTERS[name], _LAYERS[name]) for name in layers), make_rows(points, amounts)
        ),
    )
