"""The functions whose CPU time differs most from the baseline's."""

from collections.abc import Iterator

from pagesweep.analysis.profiles import FunctionChange
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.steps import is_query, step_label, sum_of
from pagesweep.core.units import show_number
from pagesweep.report.deciding.functions import changes, profiled_cells
from pagesweep.report.figures import colours, facets
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.rows import Column, LabelledRow, Panel, RowEntry, Rows, judged
from pagesweep.report.figures.scales import Span, from_zero
from pagesweep.report.results import Results
from pagesweep.report.wording import names
from pagesweep.report.wording.causes import time_unit

_MOST_FUNCTIONS = 10
_MOST_FIGURES = 12  # of a workload: those with the largest clear difference
_CAPTION = (
    "CPU time of the server's processes, sampled by perf after the timed runs, as means of the "
    "rounds. The difference allows for the host's speed: what most functions gained or lost alike "
    "is taken out. Its 95% intervals hold for all functions at once, and take two rounds. Orange: "
    "clearly more time. Blue: clearly less. Hollow: it may be chance."
)

_Compared = dict[CellColumns, list[FunctionChange]]


def charts(results: Results) -> Iterator[Chart]:
    cells = sorted(profiled_cells(results), key=cell_key)
    rivals = (cell for cell in cells if cell != results.baseline_of(cell))
    compared = {cell: found for cell in rivals if (found := changes(results, cell))}
    # A single query has a figure only if there is something to see, that all queries' lacks.
    drawn = [
        cell
        for cell, found in compared.items()
        if not is_query(cell.step)
        or (found[0].is_clear and found != compared.get(cell.at(sum_of(cell.step) or "")))
    ]

    def rank(cell: CellColumns) -> tuple[bool, float]:
        first = compared[cell][0]
        return is_query(cell.step), -abs(first.difference) if first.is_clear else 0

    for own in grouped(sorted(drawn, key=rank), lambda cell: cell.workload).values():
        for cells in list(grouped(own, results.baseline_of).values())[:_MOST_FIGURES]:
            shown = {cell: compared[cell] for cell in cells[: facets.MOST_PANELS]}
            yield _chart(results, shown, len(cells))


def _chart(results: Results, compared: _Compared, rivals: int) -> Chart:
    shown = {cell: found[:_MOST_FUNCTIONS] for cell, found in compared.items()}
    every, step = [one for found in shown.values() for one in found], next(iter(shown)).step
    divisor, unit = time_unit(max(max(one.before, one.after) for one in every))

    def span(one: FunctionChange) -> Span:
        low, high = one.interval or (one.difference, one.difference)
        return Span(one.difference / divisor, low / divisor, high / divisor)

    def row(one: FunctionChange) -> LabelledRow:
        verdict = ("worse" if one.difference > 0 else "better") if one.is_clear else ""
        size = f"{'+' if one.difference > 0 else '-'}{show_number(abs(span(one).value))}"
        colour = colours.INK if one.is_clear else colours.MUTED
        means = (RowEntry(show_number(time / divisor)) for time in (one.before, one.after))
        entries = (*means, RowEntry(size, colour, (judged(span(one), verdict),)))
        return LabelledRow(one.symbol, entries, bold=one.is_clear)

    ends = [end for one in every for end in span(one)]
    scale = from_zero(min(ends), max(ends), unit, steps=4)
    columns = (
        *(Column(f"{side}, {unit}") for side in ("Baseline", "Variant")),
        Column("Difference", 3.5, scale),
    )
    panels = (
        Panel(names.difference(results, cell), columns, tuple(map(row, found)))
        for cell, found in shown.items()
    )
    subject, each = (f"{step_label(step)}, ", "run") if step else ("", "transaction")
    some = f"These are {len(shown)} of {rivals} variants, with the largest differences."
    return chart_of(
        results,
        list(shown),
        metrics=["seconds" if step else "server_cpu_us_per_tx"],
        topic=(step, "profile"),
        title=f"{subject}the functions whose time for a {each} differs most",
        caption=(_CAPTION, some if rivals > len(shown) else ""),
        body=Rows(tuple(panels)),
    )
