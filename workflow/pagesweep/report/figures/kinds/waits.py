"""Where each variant's backends spent their time, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass

from pagesweep.report.figures import colours, facets
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.page import MUTED, Page, text_width
from pagesweep.report.figures.rows import HEIGHT, Row, draw_frame, make_rows
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import waits as wait_view

_WIDTH = 6.0


@dataclass(frozen=True)
class Waits:
    parts: tuple[tuple[str, str], ...]  # name and colour
    rows: tuple[Row[tuple[float, ...]], ...]

    def draw(self, page: Page) -> None:
        x, y = 0.0, 0.0
        for name, colour in self.parts:
            if x and x + text_width(name) > _WIDTH + 1:
                x, y = 0.0, y + 0.2
            page.boxes([((x, y + 0.02, 0.16, 0.14), colour)])
            page.text(x + 0.22, y + 0.09, name)
            x += text_width(name) + 0.45
        frame = draw_frame(page, self.rows, y + 0.3, _WIDTH)
        boxes = []
        for row, middle in zip(self.rows, frame.middles, strict=True):
            left = frame.left
            page.text(left, middle, "" if row.content else "not sampled", colour=MUTED)
            for share, (_, colour) in zip(row.content, self.parts, strict=False):
                width = _WIDTH * share
                boxes.append(((left, middle - 0.42 * HEIGHT, width, 0.84 * HEIGHT), colour))
                if width > 0.32:
                    page.text(left + width / 2, middle, f"{share:.0%}", size=8, align="center")
                left += width
        page.boxes(boxes, edge="white")


def charts(results: Results) -> Iterator[Chart]:
    sampled = {cell.workload for cell in results.waits}
    every = (
        Reading(cell, "", verdict="baseline" if cell in results.members else "")
        for cell in results.cells
        if cell.workload in sampled
    )
    for family in facets.group(every, ("workload", "scale")):
        # Figures that had to be split keep one set of colours.
        if waits := wait_view.wait_shares(results, facets.cells(family)):
            for points in facets.split_rows(results, family):
                yield _chart(results, points, waits)


def _chart(results: Results, points: list[Reading], waits: wait_view.WaitShares) -> Chart:
    parts = zip(waits.names, (colours.WAITS[place] for place in waits.colours), strict=True)
    return chart_of(
        results,
        facets.cells(points),
        metrics=["tps"],
        topic=("waits",),
        title="where active backends spent their time",
        caption=(wait_view.NOTE,),
        body=Waits(tuple(parts), make_rows(points, lambda point: waits.shares.get(point.cell, ()))),
    )
