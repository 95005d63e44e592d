"""A comparison as text for a mail."""

from collections.abc import Iterator

from pagesweep.axes import words
from pagesweep.core.grids import grouped
from pagesweep.report.deciding.comparison import Match, Side, SideBySide
from pagesweep.report.text import tables
from pagesweep.report.text.layout import apart, each, heading, table, wrap
from pagesweep.report.wording import comparison as said
from pagesweep.report.wording.differences import Difference
from pagesweep.report.wording.labels import cut, first
from pagesweep.version import __version__

MOST_ROWS = 30


def mail(comparison: SideBySide, differences: list[Difference]) -> Iterator[str]:
    yield from heading(f"pagesweep comparison {comparison.name}", "=")
    yield from wrap(f"{said.headline(comparison)} The baseline is {said.baseline(comparison)}.")
    yield ""
    for side in comparison.sides:
        yield from wrap(said.introduction(side), f"{side.letter}: ")
    for title, sentences in said.findings(comparison).items():
        yield from ["", f"{title}:", *each(first(sentences, 4, "report.html"))]
    legend = tables.legend("its study's margin")
    yield from [*heading("Main results"), *wrap(f"Change and interval. {legend}")]
    for head, matches in comparison.by_heading(comparison.largest(MOST_ROWS)).items():
        yield from apart(wrap(said.directed_title(head), "* "))
        letters = ["", *(text for side in comparison.sides for text in (f"{side.letter}  ", ""))]
        yield from table([letters, *(_row(match, comparison.sides) for match in matches)])
    if rest := comparison.shared[MOST_ROWS:]:
        yield f"And {len(rest):,} smaller effects in report.html."
    yield from heading("What differed")
    for topic, own in grouped(differences, lambda one: one.topic).items():
        told = first([_difference(one) for one in own], 8, "report.html")
        yield from wrap(f"{topic}: {'; '.join(told)}.", "- ")
    yield from [] if differences else ["Nothing that was recorded."]
    yield from [*heading("Cautions"), *each([*said.cautions(comparison), said.READING])]
    yield from ["", f"Written by pagesweep {__version__}."]


def _difference(one: Difference) -> str:
    values = (f"{side.letter} {cut(value, 60)}" for side, value in one.values.items())
    return f"{one.name} ({', '.join(values)})"


def _row(match: Match, sides: list[Side]) -> list[str]:
    row = [words.short_variant(match.cell, words.differing([match.cell, match.heading.baseline]))]
    for side in sides:
        reading = match.found[side][1] if side in match.found else None
        row += [tables.change(reading), tables.interval(reading)]
    return row
