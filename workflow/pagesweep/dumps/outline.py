"""A script's statements without its rows. A large script is read for this only once."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.core.units import MB
from pagesweep.dumps.files import opened
from pagesweep.files import short_hash
from pagesweep.postgres.sqltext import SqlStatement, split_script

_REMEMBER_ABOVE = 4 * MB
_REVISION = 1  # of what is remembered
_ADDS_ROWS = re.compile(r"insert\s|select pg_catalog\.lo(_open|write|_close)\(", re.IGNORECASE)
_COPIES_ROWS = re.compile(r"\\?copy\s+[^(\s].*\bfrom\b", re.IGNORECASE | re.DOTALL)
_VERSION = re.compile(rb"^-- Dumped (?:from database|by pg_dump) version (\d+)", re.MULTILINE)
_KEPT = 4096


def loads_rows(statement: SqlStatement) -> bool:
    return bool(_ADDS_ROWS.match(statement.text) or _COPIES_ROWS.match(statement.text))


def outline(path: Path) -> list[SqlStatement]:
    """Texts are bytes, read as Latin-1. Statements that only add rows are joined and cut short."""
    if path.stat().st_size > _REMEMBER_ABOVE:

        def remember(_: Path) -> dict[str, Any]:
            return {"statements": list(map(astuple, _read(path)))}

        name = short_hash(["outline", _REVISION, cache.content_sha256(path)], 32)
        with contextlib.suppress(OSError):  # a cache that cannot be written has its own message
            facts = cache.entry("digests", name).ensure(remember)
            return [SqlStatement(*fields) for fields in facts["statements"]]
    return _read(path)


def _read(path: Path) -> list[SqlStatement]:
    found: list[SqlStatement] = []
    adding = False
    for statement in split_script(_lines(path)):
        joins, adding = adding, bool(_ADDS_ROWS.match(statement.text))
        if joins and adding:
            found[-1] = replace(found[-1], end=statement.end, last_line=statement.last_line)
        else:
            found.append(replace(statement, text=statement.text[:_KEPT]) if adding else statement)
    return found


def _lines(path: Path) -> Iterator[str]:
    with opened(path) as file:
        yield file.readline().replace(b"\xef\xbb\xbf", b"   ", 1).decode("latin-1")
        for line in file:
            yield line.decode("latin-1")


def dumped_by(path: Path) -> int:
    """The major version of a plain dump's server or pg_dump, whichever is newer. 0 if unknown."""
    with opened(path) as file:
        return max(map(int, _VERSION.findall(file.read(MB))), default=0)
