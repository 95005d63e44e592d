"""Delimited text as spreadsheets and people save it, and the numbers in it."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pagesweep.errors import PagesweepError

DELIMITERS = ",;\t|"
MAX_BYTES = 2**30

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
_OTHER = {".": ",", ",": "."}
_BLOCK_SIZES = {"data_block_kb": 32, "wal_block_kb": 64}


def problem(path: Path, line: int, text: str) -> PagesweepError:
    return PagesweepError(f"{path}, line {line}: {text}")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def is_blank(text: str) -> bool:
    return text.lower() in _BLANKS


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PagesweepError(f"{path}: {error.strerror}. Give the path of a CSV file.") from None
    if len(content) > MAX_BYTES:
        raise PagesweepError(f"{path}: larger than 1 GB. Split it by workload.")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    else:
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")  # Excel's plain "CSV" on Windows
    if "\0" in text:
        raise PagesweepError(f"{path}: not a text file. Unpack it, or save it as CSV in UTF-8.")
    # Files that were joined keep their byte order marks, and DOS ends a file with Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a")


def rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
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


def head(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows, for trying out a delimiter."""
    found: list[tuple[int, list[str]]] = []
    with suppress(PagesweepError):  # it is raised again if this is the right delimiter
        for row in islice(rows(path, text[: 2**16], delimiter), 100):
            found.append(row)
    return found


@dataclass(frozen=True)
class Numbers:
    """How one file writes numbers. `1,234` is read only if the file shows what it means."""

    path: Path
    mark: str  # the decimal mark; empty if the file does not show it
    grouping: bool  # whether the file is seen to group thousands with the other mark

    @classmethod
    def of(cls, path: Path, fields: Iterable[tuple[int, str]], usual: str = "") -> "Numbers":
        """Learn from every (line, text) that should be a number. `usual` is the mark to assume."""
        proof: dict[str, tuple[int, str]] = {}
        grouping = False
        for line, text in fields:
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

    def whole(self, line: int, column: str, text: str) -> int:
        number = self.read(line, column, text)
        if number < 0 or number != math.floor(number) or number > 1e9:
            raise problem(self.path, line, f"{column} is {quoted(text)}. Write a whole number.")
        return int(number)

    def block_size(self, line: int, column: str, text: str) -> str:
        try:
            return block_size(column, text)
        except PagesweepError as error:
            raise problem(self.path, line, str(error)) from None


def block_size(column: str, text: str) -> str:
    """`8`, `8.0`, `8 kB` and `8192` are one size, as the tables spell it."""
    sizes = [size for size in (1, 2, 4, 8, 16, 32, 64) if size <= _BLOCK_SIZES[column]]
    if found := re.fullmatch(r"(\d{1,6})(?:[.,]0+)?\s*(k|kb|kib)?", text.strip().lower()):
        for size in sizes:
            if int(found[1]) == size or (int(found[1]) == size * 1024 and not found[2]):
                return str(size)
    raise PagesweepError(f"{column} is {quoted(text)}. Use one of: {', '.join(map(str, sizes))}.")


def _unspaced(text: str) -> str:
    text = text.replace("\N{MINUS SIGN}", "-")
    return re.sub(r"[\s'’]", "", text) if _SPACED.fullmatch(text) else text
