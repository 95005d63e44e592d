"""`index.md`: the few figures worth posting, and then the names of the rest."""

import re
from collections.abc import Iterator, Mapping

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.deciding import effects
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.waits import samples
from pagesweep.report.figures.chart import Chart
from pagesweep.report.results import Results
from pagesweep.report.wording.labels import clean
from pagesweep.report.wording.phrases import compared
from pagesweep.report.wording.series import is_followed, why_no_series
from pagesweep.report.wording.sweeps import sweeps
from pagesweep.report.wording.waits import TOO_FEW

MOST_POSTED = 5


def worth_posting(results: Results, charts: Mapping[str, Chart]) -> list[str]:
    def showing(cell: CellColumns, *topic: str) -> list[str]:
        start = (cell.workload, *topic)
        named = (n for n, chart in charts.items() if chart.name[: len(start)] == start)
        return [name for name in named if cell.at("") in charts[name].cells][:1]

    def candidates() -> Iterator[str]:
        yield from (name for name, chart in charts.items() if not chart.workload)
        answer = decide(results)
        cited = compared(results, [*answer.gains[:1], *answer.losses[:1]])
        for grid, cell in cited:
            yield from showing(cell, grid.step, grid.metric)
        for grid, cell in cited:
            yield from showing(cell, grid.step, "profile")
        for row in effects.firm_effects(results)[:1]:
            own = showing(row.cell, row.cell.step, row.metric)
            yield from own or showing(row.cell, "", "layers")
        for grid, cell in cited:
            yield from showing(cell, "overview" if grid.step else "waits")
        for grid in results.main:
            yield from showing(grid.baseline, grid.step, grid.metric)

    chosen: dict[str, None] = {}
    for name in candidates():  # each costs a search of all charts
        chosen[name] = None
        if len(chosen) == MOST_POSTED:
            break
    return list(chosen)


def index_text(results: Results, charts: Mapping[str, Chart]) -> str:
    first = worth_posting(results, charts)
    lines = [
        f"# Figures of {_plain(results.context.name)}",
        "",
        "Worth posting, in this order:",
        "",
    ]
    lines += [
        f"{number}. [{_plain(charts[name].title)}]({name}.png)"
        for number, name in enumerate(first, 1)
    ]
    rest = grouped((name for name in charts if name not in first), lambda n: charts[n].workload)
    for workload, names in rest.items():
        links = ", ".join(f"[{name}]({name}.png)" for name in names)
        lines += ["", f"More of {_plain(workload)}: {links}."]
    for sentence in _not_drawn(results, charts):
        lines += ["", sentence]
    return "\n".join([*lines, "", "Each is also there as SVG."]) + "\n"


def _not_drawn(results: Results, charts: Mapping[str, Chart]) -> Iterator[str]:
    drawn = {chart.name[:2] for chart in charts.values()}
    followed = {grid.baseline.workload for grid in results.main if is_followed(results, grid)}
    for workload, cells in results.cells_of.items():
        name = _plain(workload)
        if workload in sweeps(results):
            yield (
                f"Of the many values of the variables of {name}, only those with the lowest and "
                "the highest ratio have figures of their own. report.html shows each."
            )
        if workload in followed and (workload, "series") not in drawn:
            trials = [trial for cell in cells for trial in results.trials.get(cell, [])]
            if why := why_no_series([trial for trial in trials if trial.status == "ok"]):
                yield f"No figure shows {name} over time: {why}."
        if (workload, "waits") not in drawn and any(cell in samples(results) for cell in cells):
            yield f"No figure shows the waits of {name}. {TOO_FEW}"


def _plain(text: str) -> str:
    """A user's name for something stays text in Markdown."""
    return re.sub(r"[\\`*_\[\]<>&$~]", r"\\\g<0>", clean(text))
