"""What tells variants apart in figures that draw each as a line."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.report.figures import colours, wording
from pagesweep.report.figures.facets import key
from pagesweep.report.figures.page import INK, Page, shorten, text_width
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

MOST_LINES = len(colours.LINES)
_STORAGE = ("storage", "filesystem", "fs_block_kb", "recordsize")


@dataclass(frozen=True)
class Pen:
    label: str
    colour: str
    marker: str


def line_keys(results: Results, cells: Sequence[CellColumns]) -> tuple[str, ...]:
    """What makes a line: the block sizes, and build and storage too if the lines stay few."""
    wanted = ["build", *(_STORAGE if "storage" in results.context.baseline else ())]
    columns = (*wanted, *BLOCK_COLUMNS)
    few = len({key(cell, columns) for cell in cells}) <= MOST_LINES
    return columns if few else BLOCK_COLUMNS


def _label(cell: CellColumns, differing: Sequence[str]) -> str:
    others = labels.in_words(cell, [c for c in differing if c in ("build", *_STORAGE)])
    return ", ".join(filter(None, [shorten(others, 4.0), wording.variant_label(cell, differing)]))


def pens_for(cells: Sequence[CellColumns], baselines: Sequence[bool]) -> list[Pen]:
    """A pen for each cell. The baseline's is black."""
    differing = labels.differing(cells)
    return [
        Pen(
            _label(cell, differing) + (" (baseline)" if baseline else ""),
            INK if baseline else colours.LINES[index % MOST_LINES],
            colours.MARKERS[index % MOST_LINES],
        )
        for index, (cell, baseline) in enumerate(zip(cells, baselines, strict=True))
    ]


def draw_key(page: Page, pens: Sequence[Pen], left: float, top: float, width: float) -> float:
    """The pens' labels in as many lines as they need. Returns where they end."""
    x, y = left, top + 0.1
    for pen in pens:
        needed = 0.38 + text_width(pen.label)
        if x > left and x + needed > left + width:
            x, y = left, y + 0.2
        page.boxes([((x, y - 0.005, 0.3, 0.02), pen.colour)])
        glyph = colours.GLYPHS[colours.MARKERS.index(pen.marker)]
        page.text(x + 0.15, y, glyph, align="center", colour=pen.colour)
        page.text(x + 0.38, y, pen.label)
        x += needed + 0.25
    return y + 0.15
