"""Paragraphs and tables that never pass 72 columns, whatever the names in them."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from pagesweep.report.wording.labels import clean

WIDTH = 72
WIDEST_FIELD = 28

_GLUE = "\N{NO-BREAK SPACE}"
_UNBROKEN = re.compile(
    r"\d kB data / \d+ kB WAL|\d kB (data|WAL pages|WAL|pages)\b|\d ([kMGT]?B|s|ms|tps)\b"
    r"|(?<=[.,] )[*!=?] "  # a mark in a legend
    r"|`\w+: \w+`"  # a line for the study file
)


def document(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n") + "\n"


def wrap(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """`first` leads the first line, and `rest` the others; by default they hang under it."""
    text = _UNBROKEN.sub(lambda found: found[0].replace(" ", _GLUE), clean(text))
    # textwrap counts characters, and some take two columns.
    columns = max(WIDTH // 2, WIDTH - sum(cell_len(c) > 1 for c in text))
    rest = " " * len(first) if rest is None else rest
    lines = textwrap.wrap(
        text, columns, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return [line.replace(_GLUE, " ") for line in lines]


def each(texts: Iterable[str], first: str = "- ", rest: str | None = None) -> list[str]:
    """Each text starts a line."""
    return [line for text in texts for line in wrap(text, first, rest)]


def apart(lines: Sequence[str]) -> list[str]:
    """After a blank line, if there are any."""
    return ["", *lines] if lines else []


def verbatim(lines: Sequence[str], lead: str) -> list[str]:
    """Someone's code, line by line and with its indentation, broken only where it is too wide."""
    indents = (" " * min(len(line) - len(line.lstrip()), 12) for line in lines)
    return [
        part
        for line, indent in zip(lines, indents, strict=True)
        for part in wrap(line, lead + indent, f"{lead}{indent}  ")
    ]


def heading(text: str, rule: str = "-") -> list[str]:
    lines = wrap(text)
    return ["", *lines, rule * max(map(cell_len, lines), default=0)]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Right-aligned after the first column. One that is too wide continues underneath."""
    columns = [[_field(text) for text in column] for column in zip(*rows, strict=True)]
    widths = [max(map(cell_len, column)) for column in columns]
    gap = 1 if sum(widths) + len(widths) - 1 <= WIDTH < sum(widths) + 2 * len(widths) - 2 else 2
    blocks: list[list[int]] = [[]]
    for index in range(1, len(columns)):
        if widths[0] + sum(widths[i] + gap for i in [*blocks[-1], index]) > WIDTH:
            blocks.append([])
        blocks[-1].append(index)
    lines = []
    for block in blocks:
        lines.append("")
        for row, name in enumerate(columns[0]):
            line = set_cell_size(name, widths[0])
            for i in block:
                line += " " * (gap + widths[i] - cell_len(columns[i][row])) + columns[i][row]
            lines.append(line.rstrip())
    return lines[1:]


def _field(text: str) -> str:
    # Trailing blanks keep the digits of a column in line.
    text = clean(text) + " " * (len(text) - len(text.rstrip(" ")))
    return text if cell_len(text) <= WIDEST_FIELD else f"{set_cell_size(text, WIDEST_FIELD - 3)}..."
