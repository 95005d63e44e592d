"""A statement is its text without constants, so it is the same one in every variant and version."""

import re
from functools import lru_cache

from pagesweep.core.placeholders import CUT, with_placeholders
from pagesweep.files import short_hash

COMMITS = "COMMIT"  # of the transactions that wrote, whether or not they said so
OTHERS = "(other statements)"
MEAN_TIME = "mean_ms"  # the metric of a statement's row in side_results.csv
PRELOADED, LIBRARY = "shared_preload_libraries", "$libdir/pagesweep_statements"

_LONGEST = 10_000  # characters
_ID = re.compile(r"statement-[0-9a-f]{8}")
_QUOTED_NAME = re.compile(r'("[^"]*")')
_VALUE = r"(?:\?|\.\.\.|(?i:null|true|false|default)\b)(?:::\w+)?"
_VALUES = rf"{_VALUE}(?:, {_VALUE})*+"
# What differs from one call to the next, beside the constants themselves.
_ALIKE = [
    (re.compile(pattern), same)
    for pattern, same in (
        (r"\s+", " "),
        (r"(?<![\w$])\$\d+", "?"),
        (r"(?i)([-+*/%<>=(\[,] ?|\b(?:select|and|or|between|when|then|else) )-\?", r"\1?"),
        (r" ?, ?", ", "),
        (r"(?<=[(\[]) | (?=[)\]])", ""),
        (rf"(?i:\b(in ?\(|array ?\[)){_VALUES}(?=[)\]])", rf"\1{CUT}"),
        (rf"(?i:\b(values ?))\({_VALUES}\)(?:, \({_VALUES}\))*+", rf"\1({CUT})"),
        (r"\?(?:(?:, \?){3}|(?:, \?){0,2}, \.\.\.)(?:, \?|, \.\.\.)*+", f"?, {CUT}"),
    )
]


def normal_form(sql: str) -> str:
    """On one line, with `?` for constants and parameters, and one spelling for their lists."""
    parts = _QUOTED_NAME.split(with_placeholders(sql))
    for pattern, same in _ALIKE:
        parts[::2] = (pattern.sub(same, part) for part in parts[::2])
    text = "".join(parts).strip("; ")
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} {CUT}"


@lru_cache(maxsize=2**14)
def statement_id(text: str) -> str:
    return f"statement-{short_hash(text, 8)}"


def is_statement(step: str) -> bool:
    """Among the side results, a statement's id stands in the place of a step."""
    return bool(_ID.fullmatch(step))
