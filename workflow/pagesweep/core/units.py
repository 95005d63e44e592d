"""Sizes, times and shares as people type them, and as pagesweep writes them.

What is spelt is exact, and can be typed again. What is shown is rounded, for reading.
"""

import math
import re
from fractions import Fraction

KB, MB, GB = 1024, 1024**2, 1024**3

NO_VALUE = "n/a"

_BYTE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")
_QUANTITY = re.compile(r"(\d{1,18}(?:\.\d{0,9})?|\.\d{1,9})\s*([a-z%]*)")
_GROUPED = re.compile(r"\+?([1-9]\d{0,2})[.,](\d{3})\s*([A-Za-z]*)")
_SIZES = {"b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix in ("", "b", "ib")
}
_TIMES: dict[str, Fraction | int] = {
    "us": Fraction(1, 10**6),
    "ms": Fraction(1, 1000),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}


def _split(text: object) -> tuple[Fraction, str]:
    """The number and its unit; the unit is "?" if the text has no such form."""
    match = _QUANTITY.fullmatch(str(text).strip().lower())
    return (Fraction(match[1]), match[2]) if match else (Fraction(0), "?")


def parse_size(text: object, small_unit: int = 1, small_below: int = 0) -> int:
    """Bytes. A bare number counts bytes, or `small_unit` if it is below `small_below`."""
    number, unit = _split(text)
    if unit and unit not in _SIZES:
        raise ValueError(f"{text!r} is not a size. Write it like 8kB, 16MB or 2GB.")
    return round(number * _SIZES.get(unit, small_unit if number < small_below else 1))


def parse_time(text: object) -> Fraction:
    """Seconds. A bare number counts seconds."""
    number, unit = _split(text)
    if unit not in _TIMES:
        raise ValueError(f"{text!r} is not a time. Write it like 90s, 1.5min or 2h.")
    return number * _TIMES[unit]


def parse_share(text: object, bare_below: float = 0.1) -> float:
    """A fraction, from `2%` or `0.02`. A larger bare number may as well be a percentage."""
    number, unit = _split(text)
    share = number / 100 if unit == "%" else number
    if unit not in ("", "%") or not 0 < share < 1:
        raise ValueError(f"{text!r} is not a share between 0% and 100%. Write it like 2%.")
    if not unit and float(share) >= bare_below:
        raise ambiguous(text, f"{spell_number(float(share))}%", f"{float(share * 100):g}%")
    return float(share)


def check_grouping(text: object) -> None:
    """In `2.000`, much of the world reads thousands."""
    if found := _GROUPED.fullmatch(str(text).strip()):
        whole, rest, unit = found.groups()
        # A fourth decimal keeps it from looking like thousands again.
        decimals = rest.rstrip("0") if rest.endswith("0") else f"{rest}0"
        raise ambiguous(text, f"{whole}.{decimals}".rstrip(".") + unit, f"{whole}{rest}{unit}")


def ambiguous(text: object, one: str, other: str) -> ValueError:
    return ValueError(f"{text} may mean {one} or {other}. Write the one that you mean.")


def spell_size(size: int) -> str:
    """Exactly, and as PostgreSQL reads it."""
    for unit, factor in (("GB", GB), ("MB", MB), ("kB", KB)):
        if size and size % factor == 0:
            return f"{size // factor}{unit}"
    return f"{size}B"


def spell_time(seconds: Fraction | float) -> str:
    """Exactly, and as PostgreSQL reads it."""
    micros = round(Fraction(seconds) * 10**6)
    for unit, factor in (("min", 60 * 10**6), ("s", 10**6), ("ms", 1000)):
        if micros and micros % factor == 0:
            return f"{micros // factor}{unit}"
    return f"{micros}us" if micros else "0s"


def spell_number(number: float) -> str:
    return f"{number:.15g}"


def show_number(value: float | None, digits: int = 3) -> str:
    """`12,345`, `12.3`, `0.0123`: at least so many significant digits, and no exponent."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    if value == 0:
        return "0"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def byte_unit(value: float) -> tuple[int, str]:
    """The divisor and the unit that suit a number of bytes. As in PostgreSQL, 1 kB is 1024 B."""
    power = 0
    while abs(value) >= 1024 ** (power + 1) and power < len(_BYTE_UNITS) - 1:
        power += 1
    return 1024**power, _BYTE_UNITS[power]


def show_size(value: float | None) -> str:
    """A number of bytes: `512 B`, `8 kB`, `1.50 MB`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    divisor, unit = byte_unit(value)
    scaled = value / divisor
    return f"{scaled:,.0f} {unit}" if scaled == int(scaled) else f"{show_number(scaled)} {unit}"


def show_time(seconds: float) -> str:
    """`45 s`, `2.5 minutes`, `3 days`."""
    for unit, factor in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * factor:
            return f"{round(seconds / factor, 1):,g} {unit}"
    return f"{seconds:.0f} s"
