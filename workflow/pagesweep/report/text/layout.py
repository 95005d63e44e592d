"""Paragraphs and tables that never pass 72 columns, whatever the names in them."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 72
MOST_FIELD = 28

_GLUE = "\N{NO-BREAK SPACE}"
_UNBROKEN = re.compile(r"\d kB data / \d+ kB WAL|\d kB (data|WAL)\b|\d ([kMGT]?B|s|ms|tps)\b")


def clean(text: str) -> str:
    """On one line, and without what a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def wrap(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """`first` leads the first line, and `rest` the others; by default they hang under it."""
    text = _UNBROKEN.sub(lambda found: found[0].replace(" ", _GLUE), clean(text))
    rest = " " * len(first) if rest is None else rest
    for columns in range(WIDTH, WIDTH // 2 - 1, -1):
        lines = textwrap.wrap(
            text, columns, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
        if all(width(line) <= WIDTH for line in lines):
            break
    return [line.replace(_GLUE, " ") for line in lines]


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
    return ["", *lines, rule * max(map(width, lines), default=0)]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Right-aligned after the first column. One that is too wide continues underneath."""
    columns = [[_field(text) for text in column] for column in zip(*rows, strict=True)]
    widths = [max(map(width, column)) for column in columns]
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
            line = name + " " * (widths[0] - width(name))
            for i in block:
                line += " " * (gap + widths[i] - width(columns[i][row])) + columns[i][row]
            lines.append(line.rstrip())
    return lines


def _field(text: str) -> str:
    # Trailing blanks keep the digits of a column in line.
    text = clean(text) + " " * (len(text) - len(text.rstrip(" ")))
    if width(text) <= MOST_FIELD:
        return text
    text = text[:MOST_FIELD]
    while width(text) > MOST_FIELD - 3:
        text = text[:-1]
    return f"{text}..."
