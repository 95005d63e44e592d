"""Delimited text as spreadsheets and people save it, and the numbers in it."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pagesweep import axes, files
from pagesweep.errors import PagesweepError, suggest

_MOST_LINES = 2_000_000  # memory goes by lines, and not by bytes
_BLANKS = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "\\n"))
# Spaces and apostrophes between digits can only be grouping them.
_SPACED = re.compile(r"[+-]?\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?")
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_OTHER = {".": ",", ",": "."}


def problem(path: Path, line: int, text: str) -> PagesweepError:
    return PagesweepError(f"{path}, line {line}: {text}")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def read_text(path: Path) -> str:
    try:
        # Files that were joined keep their byte order marks.
        text = files.read_text(path, most_mb=256).replace("\ufeff", "")
    except OSError as error:
        raise PagesweepError(f"{path}: {error.strerror}. Give the path of a CSV file.") from None
    if max(map(text.count, "\r\n")) > _MOST_LINES:
        raise PagesweepError(
            f"{path}: over {_MOST_LINES:,} lines, the limit. Leave out the metrics that you do not "
            "need, or give each workload a file."
        )
    return text


def rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    # StringIO would copy the text, at four times the size.
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            fields = [field.strip() for field in row]
            # A note may span lines, but one that looks like rows has swallowed them.
            if reader.line_num > line and any(
                f.count(delimiter) > 4 and re.search("[\r\n]", f) for f in fields
            ):
                raise csv.Error("a field runs on into the next rows")
            # A table that was copied from a message may still have its code fence.
            if any(fields) and not fields[0].startswith("```"):
                yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        raise problem(path, line, f"{error}. Is a quote left open?") from None


def first_rows(path: Path, text: str) -> Iterator[tuple[str, int, list[str]]]:
    """Under each delimiter, with that and their lines. The one that fits best shows the right."""
    for delimiter in ",;\t|":
        with suppress(PagesweepError):  # it is raised again if this is the right delimiter
            for line, fields in islice(rows(path, text[: 2**16], delimiter), 100):
                yield delimiter, line, fields


@dataclass(frozen=True)
class Numbers:
    """How one file writes numbers. `1,234` is read only if the file shows what it means."""

    path: Path
    mark: str  # the decimal mark; empty if the file does not show it
    grouping: bool  # whether the file is seen to group thousands with the other mark

    @classmethod
    def of(cls, path: Path, fields: Iterable[tuple[int, str]], usual: str) -> "Numbers":
        """Learn from every (line, text) that should be a number. `usual` is the mark to assume."""
        proof: dict[str, tuple[int, str]] = {}
        grouping = False
        for line, text in fields:
            if text.isdecimal():  # it fits either mark, and most fields are such
                continue
            marks = [mark for mark, form in _FORMS.items() if form.fullmatch(_unspaced(text))]
            if len(marks) == 1:
                proof.setdefault(marks[0], (line, text))
                grouping = grouping or _OTHER[marks[0]] in text
        if len(proof) > 1:
            (first, one), (line, other) = sorted(proof.values())
            raise problem(
                path,
                line,
                f"{quoted(other)} has another decimal mark than {quoted(one)} on line {first}. "
                "Use one mark throughout.",
            )
        return cls(path, next(iter(proof), usual), grouping)

    def read(self, line: int, column: str, text: str) -> float:
        plain = _unspaced(text)
        mark = self.mark or "."
        if not any(form.fullmatch(plain) for form in _FORMS.values()):
            raise problem(
                self.path, line, f"{column} is {quoted(text)}. Write a number, without a unit."
            )
        unproven = _OTHER[mark] in plain and not self.grouping
        if unproven or (not self.mark and "." in plain):
            whole = re.sub("[.,]", "", plain)
            raise problem(
                self.path,
                line,
                f"{column} is {quoted(text)}, which may be {whole} or a thousandth of that. Save "
                "the file without thousands separators, and show four decimals.",
            )
        number = float(plain.replace(_OTHER[mark], "").replace(mark, "."))
        if number and not 1e-100 < abs(number) < 1e100:
            raise problem(self.path, line, f"{column} is {quoted(text)}, which is out of range.")
        return number


@dataclass(frozen=True)
class Row:
    numbers: Numbers
    line: int
    fields: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.fields.get(column, "")

    def problem(self, text: str) -> PagesweepError:
        return problem(self.numbers.path, self.line, text)

    def has(self, column: str) -> bool:
        return self[column].lower() not in _BLANKS

    def number(self, column: str) -> float:
        return self.numbers.read(self.line, column, self[column])

    def optional(self, column: str) -> float | None:
        return self.number(column) if self.has(column) else None

    def whole(self, column: str) -> int:
        if not 0 <= (number := self.number(column)) <= 1e9 or not number.is_integer():
            raise self.problem(f"{column} is {quoted(self[column])}. Write a whole number.")
        return int(number)

    def choice(self, column: str, choices: Collection[str]) -> str:
        if (word := self[column].lower()) not in choices:
            raise self.problem(f"{column} is {quoted(word)}. {suggest(word, choices)}")
        return word

    def block_size(self, column: str) -> str:
        try:
            return block_size(column, self[column])
        except PagesweepError as error:
            raise self.problem(str(error)) from None


@cache
def block_size(column: str, text: str) -> str:
    """`8`, `8.0`, `8 kB` and `8192` are one size, as the tables spell it."""
    axis = axes.AXES[column]
    try:
        return axis.spell(TypeAdapter(axis.value).validate_python(re.sub(r",0+(?!\d)", "", text)))
    except ValidationError as error:
        raise PagesweepError(f"{column}: {error.errors()[0]['ctx']['error']}") from None


def _unspaced(text: str) -> str:
    text = text.replace("\N{MINUS SIGN}", "-")
    return re.sub(r"[\s'’]", "", text) if _SPACED.fullmatch(text) else text
