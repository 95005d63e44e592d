"""Where each variant's backends spent their time, side by side."""

from collections.abc import Iterator

from pagesweep.report.figures import colours, facets
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.page import Pen
from pagesweep.report.figures.rows import Bar, Column, RowEntry, Rows, panels_of
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
from pagesweep.report.wording.waits import NOTE, TOO_FEW, WaitShares, sampled, wait_shares


def charts(results: Results) -> Iterator[Chart]:
    every = (
        Reading(cell, "", verdict="baseline" if cell in results.members else "")
        for cell in results.cells
    )
    for family in facets.group(every, ("workload", "scale")):
        # Figures that had to be split keep one set of colours.
        if waits := wait_shares(results, facets.cells(family)):
            for points in facets.split_rows(results, family):
                yield _chart(results, points, waits)


def _chart(results: Results, points: list[Reading], waits: WaitShares) -> Chart:
    fills = [colours.WAITS[place] for place in waits.colours]

    def entries(point: Reading) -> list[RowEntry]:
        parts = zip(waits.shares.get(point.cell, ()), fills, strict=False)
        bars = tuple(Bar(share, fill, f"{share:.0%}") for share, fill in parts)
        return [RowEntry(sampled(results, point.cell), colours.MUTED, bars=bars)]

    lacking = any(point.cell not in waits.shares for point in points)

    return chart_of(
        results,
        facets.cells(points),
        metrics=["tps"],
        topic=("waits",),
        title="where active backends spent their time",
        caption=(NOTE, TOO_FEW if lacking else ""),
        body=Rows(panels_of(points, [Column("", 6)], entries), tuple(map(Pen, waits.names, fills))),
    )
