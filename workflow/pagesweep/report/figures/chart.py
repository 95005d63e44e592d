"""A figure as pure data, and the words that every figure carries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.figures import facets
from pagesweep.report.figures.page import Page
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names, phrases

# Worth saying even where the whole study has only one value.
ALWAYS_NAMED = ("scale", "clients", "options", "settings")


class Body(Protocol):
    """A frozen dataclass of plain values, so that its `repr` tells whether it has changed."""

    def draw(self, page: Page) -> None: ...


@dataclass(frozen=True)
class Chart:
    name: tuple[str, ...]  # the parts of its file name
    workload: str
    title: str
    subtitle: str
    caption: str
    notes: str  # a figure gets posted alone, so it carries the study's caveats
    body: Body
    cells: frozenset[CellColumns] = field(default=frozenset(), repr=False)  # without their step


def chart_of(
    results: Results,
    cells: Sequence[CellColumns],
    *,
    topic: Iterable[str],
    title: str,
    caption: Iterable[str],
    body: Body,
    metrics: Sequence[str],
) -> Chart:
    """A chart of these cells, named and headed by the conditions that they share."""
    first, workload = cells[0], cells[0].workload
    differing = words.differing(cells)
    # One that shows several factors names them in its panels.
    alike = len({cell.value("shrink") for cell in cells}) == 1
    subject = words.modelled(first, workload) if alike else workload
    shared = [c for c in facets.CONDITIONS if c not in (*differing, "workload", "step")]
    named = [c for c in shared if c in ALWAYS_NAMED or c in results.varying_anywhere]
    blocks = [column for column in BLOCK_COLUMNS if column not in differing]
    subtitle = [
        words.in_words(first.having(shrink=""), [*named, *blocks]),
        labels.TPCH if workload in results.tpch else "",
        labels.TPCC if workload in results.tpcc else "",
        f"baseline: {names.baseline(results)}",
    ]
    distinctive = [column for column in [*shared, *blocks] if column in results.varying[workload]]
    return Chart(
        name=(
            workload,
            *topic,
            *dict.fromkeys(words.tag(c, getattr(first, c)) for c in distinctive),
        ),
        workload=workload,
        title=f"{subject}: {title}",
        subtitle=" · ".join(part for part in subtitle if part),
        caption=" ".join(sentence for sentence in caption if sentence),
        notes=caveats(results, [(cell, metric) for cell in cells for metric in metrics]),
        body=body,
        cells=frozenset(cell.at("") for cell in cells),
    )


def caveats(results: Results, shown: Sequence[tuple[CellColumns, str]]) -> str:
    """The study's notes, and the warnings that undermine these metrics of these cells."""
    context = results.context
    unfinished = ", a preview of the trials finished so far" if context.origin == "preview" else ""
    notes = [f"Study {context.name}{unfinished}.", *context.notes]
    # A ratio is no better than its baseline, which may be in another figure.
    compared = {*shown, *((results.baseline_of(cell), metric) for cell, metric in shown)}
    own = results.facts.get("storage_settings", {})
    for storage in sorted({cell.storage for cell, _ in compared} & own.keys()):
        notes.append(f"Storage {storage} runs with {phrases.assignments(own[storage])}.")
    codes = {
        doubt.code
        for cell, metric in compared
        for doubt in doubts(results).on(cell.at(""), cell.step, metric)
    }
    return " ".join([*notes, phrases.caution(sorted(codes))] if codes else notes)
