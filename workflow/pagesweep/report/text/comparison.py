"""A comparison as text for a mail."""

from collections.abc import Iterator

from pagesweep.core.columns import BLOCK_COLUMNS
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.comparison import Match, Side, SideBySide
from pagesweep.report.text.layout import heading, table, wrap
from pagesweep.report.wording import comparison as words
from pagesweep.report.wording import labels
from pagesweep.report.wording.differences import Difference
from pagesweep.version import __version__

_MOST_FINDINGS = 4
_MOST_ROWS = 30
_MOST_DIFFERENCES = 8
_MOST_VALUE = 60


def mail_text(comparison: SideBySide, differences: list[Difference]) -> str:
    return "\n".join(_lines(comparison, differences)).strip("\n") + "\n"


def _lines(comparison: SideBySide, differences: list[Difference]) -> Iterator[str]:
    yield from heading(f"pagesweep comparison {comparison.name}", "=")
    yield from [*wrap(f"{words.headline(comparison)} The baseline is {comparison.baseline}."), ""]
    for side in comparison.sides:
        yield from wrap(words.introduction(side), f"{side.letter}: ")
    for title, sentences in words.findings(comparison, comparison.shared).items():
        yield from ["", f"{title}:"]
        for sentence in sentences[:_MOST_FINDINGS]:
            yield from wrap(sentence, "- ")
        yield from _more(len(sentences) - _MOST_FINDINGS, "result")
    yield from _tables(comparison)
    yield from heading("What differed")
    for topic, own in grouped(differences, lambda one: one.topic).items():
        told = [_difference(one) for one in own[:_MOST_DIFFERENCES]]
        yield from wrap(f"{topic}: {'; '.join(told)}.", "- ")
        yield from _more(len(own) - _MOST_DIFFERENCES, "difference")
    yield from [] if differences else ["Nothing that was recorded."]
    yield from heading("Cautions")
    for caution in (*words.cautions(comparison), words.READING):
        yield from wrap(caution, "- ")
    yield from ["", f"Written by pagesweep {__version__}."]


def _more(count: int, noun: str) -> list[str]:
    return [f"  {labels.count(count, f'further {noun}')} in report.html."] * (count > 0)


def _difference(one: Difference) -> str:
    def cut(value: str) -> str:
        return value if len(value) <= _MOST_VALUE else f"{value[:_MOST_VALUE]}..."

    values = ", ".join(f"{side.letter} {cut(value)}" for side, value in one.values.items())
    return f"{one.name} ({values})"


def _tables(comparison: SideBySide) -> Iterator[str]:
    yield from heading("Main results")
    marks = ", ".join(f"{mark} {verdict}" for verdict, mark in labels.MARKS.items())
    yield from wrap(f"Change and interval in %, by data/WAL block size in kB; {marks}.")
    for head, matches in comparison.by_heading(comparison.largest(_MOST_ROWS)).items():
        good = describe(head.metric, head.step).good
        yield from ["", *wrap(head.title + (f" ({labels.direction(good)})" if good else ""), "* ")]
        rows = [["", *(text for side in comparison.sides for text in (f"{side.letter}  ", ""))]]
        for match in matches:
            fields = (text for side in comparison.sides for text in _fields(match, side))
            rows.append([_short(match), *fields])
        yield from table(rows)[1:]
    yield from _more(len(comparison.shared) - _MOST_ROWS, "smaller effect")


def _short(match: Match) -> str:
    cell = match.cell
    rest = [c for c in labels.differing([cell, match.heading.baseline]) if c not in BLOCK_COLUMNS]
    blocks = labels.short_variant(cell.data_block_kb, cell.wal_block_kb)
    return f"{blocks} {labels.in_words(cell, rest)}".strip()


def _fields(match: Match, side: Side) -> tuple[str, str]:
    if side not in match.found:
        return "missing  ", ""
    reading = match.found[side][1]
    mark = labels.MARKS.get(reading.verdict, " ")
    if reading.ratio is None:
        why = "timeout" if reading.timeouts else reading.status.replace("ok", "no ratio")
        return f"{why} {mark}", ""
    ends = (reading.ratio_low, reading.ratio_high)
    interval = "" if None in ends else "..".join(map(labels.change, ends)).replace("%", "")
    return f"{labels.change(reading.ratio)} {mark}", interval
