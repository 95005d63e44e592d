"""PostgreSQL settings in a study: checked without a server, and brought to one spelling."""

import csv
import difflib
import functools
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from pagesweep.axes.values import SCALAR
from pagesweep.core import units
from pagesweep.errors import suggest
from pagesweep.files import RESOURCES
from pagesweep.keys.fields import Problem, listed, raise_all, reading

# settings.csv has what the servers of 15 to this one answer. Of a later one, it has only which
# settings its source has dropped. build/fit.py asks each source itself, once that is at hand.
NEWEST_KNOWN = 18

# pagesweep needs these for itself, or they would lead out of the trial's folder.
_RESERVED = re.compile(
    r"listen_addresses|port|unix_socket_\w+|data_directory|(config|hba|ident|external_pid)_file"
    r"|include\w*|\w+_command|logging_collector|lc_messages"
    r"|log_(destination|directory|filename|line_prefix|checkpoints)"
)
_ELSEWHERE = {
    "block_size": "grid.data_block",
    "wal_block_size": "grid.wal_block",
    "wal_segment_size": "grid.wal_segment",
    "data_checksums": "checksums",
}
_NOT_ON_LINUX = {
    ("dynamic_shared_memory_type", "windows"),
    ("shared_memory_type", "windows"),
    ("wal_sync_method", "fsync_writethrough"),
}
_BOOLEANS = dict.fromkeys(("on", "true", "yes", "1", "t", "y"), "on") | dict.fromkeys(
    ("off", "false", "no", "0", "f", "n"), "off"
)
_NUMBER = re.compile(r"[-+]?(\d{1,20}\.?\d{0,20}|\.\d{1,20})(e[-+]?\d{1,2})?", re.IGNORECASE)


@dataclass(frozen=True)
class Known:
    """A setting of a stock release; `low` and `high` count its unit, at 8 kB pages."""

    type: str
    unit: str  # as in pg_settings, but `block` or `wal_block` for pages
    low: float
    high: float
    choices: tuple[str, ...]
    successors: tuple[str, ...] = ()


@functools.cache
def catalogue(major: int | None = None) -> dict[str, Known]:
    """The settings of a major version; or all, each as the newest that has it."""
    with (RESOURCES / "settings.csv").open(encoding="utf-8") as file:
        return {
            row["name"]: Known(
                row["type"],
                row["unit"],
                float(row["low"] or 0),
                float(row["high"] or 0),
                tuple(row["choices"].split("|")),
                tuple(filter(None, row["successors"].split("|"))),
            )
            for row in csv.DictReader(file)
            if major is None or int(row["first"]) <= major <= int(row["last"] or major)
        }


def unknown_because(name: str, major: int) -> str | None:
    """Why a stock release of this major version would not know the setting."""
    if "." in name or name in catalogue(major):
        return None  # a name with a dot belongs to an extension
    if known := catalogue().get(name):
        later = [one for one in known.successors if not unknown_because(one, major)]
        cure = f"Use {' and '.join(later)}." if later else "Remove it, or change the version."
        return f"PostgreSQL {major} does not have this setting. {cure}"
    if major > NEWEST_KNOWN:
        return None
    near = difflib.get_close_matches(name, catalogue(major), n=1)
    return "unknown setting. " + (f"Did you mean {near[0]}?" if near else "Check its name.")


def once_admitted(name: str, major: int | None) -> bool:
    """Whether earlier releases let it through. It is then in the keys of their cells."""
    return major in (16, 17) and name in catalogue() and not re.match(r"io_|\w+_buffers", name)


def of_another_system(name: str, value: str) -> bool:
    """Whether only a server on Windows or macOS takes this value. initdb writes one such."""
    return (name, value.lower()) in _NOT_ON_LINUX


def normal_value(name: str, value: Any) -> str:
    """One spelling for all that mean the same, so that respelling repeats no trial."""
    if not isinstance(value, str) or re.search(r"[\x00-\x1f]", value):
        raise ValueError("must be one value on one line. For an axis, use grid.settings.")
    known, word = catalogue().get(name), value.strip().lower()
    if name == "debug_io_direct":
        return ",".join(sorted(part.strip() for part in word.split(",")))
    if known is None or known.type == "string" or (name == "log_min_messages" and ":" in word):
        return value
    if known.type in ("integer", "real"):
        return _normal_number(known, word)
    choices = known.choices if known.type == "enum" else ("on", "off")
    word = _BOOLEANS[word] if word not in choices and word in _BOOLEANS else word
    if word not in choices:
        raise ValueError(f"{value!r} is not possible here. {suggest(word, choices)}")
    return word


def _normal_number(known: Known, word: str) -> str:
    bare = _NUMBER.fullmatch(word)
    in_pages = known.unit.endswith("block")
    if bare and (in_pages or not known.unit or float(word) <= 0):
        amount, spelt = Fraction(word), units.spell_number(float(word))
    elif not known.unit:
        raise ValueError(f"{word!r} is not a number.")
    elif in_pages or known.unit.endswith("B"):
        step = 8192 if in_pages else units.parse_size(f"1{known.unit}")
        size = round(Fraction(word) * step) if bare else units.parse_size(word)
        amount, spelt = Fraction(size, step), units.spell_size(size) if size else "0"
    else:
        tick = units.parse_time(f"1{known.unit}")
        seconds = Fraction(word) * tick if bare else units.parse_time(word)
        amount, spelt = seconds / tick, units.spell_time(seconds) if seconds else "0"
    # Limits in pages differ by variant: `out_of_range` leaves those cells out instead.
    if not in_pages and not known.low <= float(amount) <= known.high:
        limits = f"{known.low:.12g}{known.unit} to {known.high:.12g}{known.unit}"
        raise ValueError(f"{word} is out of range. Use {limits}.")
    return spelt


def counts_pages(name: str, value: str) -> bool:
    """Whether this is a number of pages, and so another number of bytes in each variant."""
    known = catalogue().get(name)
    in_pages = known is not None and known.unit.endswith("block")
    return in_pages and _NUMBER.fullmatch(value) is not None and float(value) > 0


def refused_because(
    settings: dict[str, str], data_block: int, wal_block: int, major: int | None = None
) -> str | None:
    """Why a server with these page sizes would not start with these settings."""
    direct = settings.get("debug_io_direct", "")
    for word, size in (("data", data_block), ("wal", wal_block)):
        if word in direct and size < 4096:
            return f"direct I/O (debug_io_direct={direct}) needs {word} blocks of 4 kB or more"
    for name, value in settings.items():
        known = catalogue(major).get(name)
        if known and known.unit == "block" and value.endswith("B"):
            pages = round(units.parse_size(value) / data_block)
            if pages < known.low:
                return f"{name}={value} is under PostgreSQL's limit of {known.low:.0f} blocks"
            if pages > known.high and not name.endswith("_buffers"):
                return f"{name}={value} is over PostgreSQL's limit of {known.high:.0f} blocks"
            if known.high == 2**30 / 8192 and pages % 16:  # the SLRU caches come in banks
                return f"{name}={value} is not a multiple of 16 blocks"
    return None


def _check_grouping(name: str, value: str) -> None:
    """A cost of 1.125 is no thousand, and a lock file spells it so. One of 1.000 may be."""
    kind = known.type if (known := catalogue().get(name)) else ""
    if kind == "integer" or (kind == "real" and value.endswith("0")):
        units.check_grouping(value)


def _read(data: Any, info: ValidationInfo, *, as_axes: bool) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ValueError("must be names and values, like {shared_buffers: 256MB}.")
    settings: dict[str, Any] = {}
    problems = []
    for key, given in data.items():
        name = key.lower()
        try:
            if not re.fullmatch(r"[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)*", name):
                raise ValueError("not a setting's name. Use letters, digits and _.")
            if name in settings:
                raise ValueError("given twice. Keep one of the two.")
            if name in _ELSEWHERE:
                raise ValueError(f"cannot be set here. Use the key {_ELSEWHERE[name]}.")
            if _RESERVED.fullmatch(name):
                raise ValueError(
                    "pagesweep keeps this setting to itself. Remove it, or name your whole file "
                    "in settings_file."
                )
            typed = listed(given) if as_axes else [given]
            for one in () if reading(info).earlier else typed:
                _check_grouping(name, str(one))
            values = [normal_value(name, one) for one in typed]
            if not values or len(set(values)) < len(values):
                raise ValueError("needs one value or more, and none of them twice.")
            if as_axes and any(";" in value for value in values):
                raise ValueError("a value on an axis cannot hold `;`.")
        except ValueError as error:
            problems.append(Problem((key,), str(error)))
        else:
            settings[name] = tuple(values) if as_axes else values[0]
    raise_all(problems)
    return settings


Value = Annotated[str, SCALAR]
Settings = Annotated[
    dict[str, Value], BeforeValidator(lambda data, info: _read(data, info, as_axes=False))
]
SettingAxes = Annotated[
    dict[str, tuple[Value, ...]],
    BeforeValidator(lambda data, info: _read(data, info, as_axes=True)),
]
