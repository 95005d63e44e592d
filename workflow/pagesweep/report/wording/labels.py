"""Numbers, counts and lists in words."""

import math
from collections.abc import Iterable, Sequence

from pagesweep.core.metrics import Direction, describe
from pagesweep.core.units import NO_VALUE, show_number, show_size

TPCH = "derived from TPC-H"
TPCC = "derived from TPC-C"
# Not letters, which would read as units after a number.
MARKS = {"better": "*", "worse": "!", "equivalent": "=", "inconclusive": "?"}
# For each column of series.csv: heading, unit, and the least that its axis reaches, so that an
# idle resource looks idle.
TRACKS = {
    "tps": ("Throughput, tps", "", 0),
    "latency_ms": ("Mean latency", "ms", 0),
    "cpu_percent": ("CPU", "%", 100),
    "iowait_percent": ("iowait", "%", 10),
    "disk_util_percent": ("Disk utilisation", "%", 100),
    "device_read_bytes": ("Read from the device, a second", "bytes", 2**20),
    "device_write_bytes": ("Written to the device, a second", "bytes", 2**20),
}


def quantity(value: float | None, metric: str) -> str:
    """A metric's value with its unit: `1,234 tps`, `8.12 kB`, `99.50%`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    if describe(metric).is_share:
        return f"{100 * value:.2f}%"
    unit = describe(metric).unit
    return show_size(value) if unit == "bytes" else f"{show_number(value)} {unit}".strip()


def from_to(before: float | None, after: float | None, metric: str) -> str:
    """`8,294 to 4,198 bytes`, `1.20 to 40 MB`, `80.1% to 99.6%`. Empty if either is unknown."""
    if before is None or after is None:
        return ""
    if describe(metric).is_share:
        return f"{before:.1%} to {after:.1%}"
    unit = describe(metric).unit
    if unit == "bytes" and max(before, after) >= 100_000:
        return f"{show_size(before)} to {show_size(after)}"
    shown = (
        f"{value:,.0f}" if unit == "bytes" else show_number(value) for value in (before, after)
    )
    return f"{' to '.join(shown)} {unit}".strip()


def percent(ratio: float | None) -> str:
    """A ratio as a percentage of the baseline: `98.5%`, `250%`."""
    if ratio is None or not math.isfinite(ratio):
        return NO_VALUE
    return f"{100 * ratio:,.1f}%" if ratio < 1.9995 else f"{100 * ratio:,.0f}%"


def change(ratio: float | None) -> str:
    """A ratio as a difference from the baseline: `+12.3%`, `-0.4%`, `0.0%`."""
    if ratio is None or not math.isfinite(ratio):
        return NO_VALUE
    difference = round(100 * (ratio - 1), 1)
    if difference == 0:
        return "0.0%"
    return f"{difference:+,.1f}%" if abs(difference) < 100 else f"{difference:+,.0f}%"


def margin(share: float) -> str:
    return f"{100 * share:g}%"


def verdicts(margin: str) -> dict[str, str]:
    """The one word for each verdict of the tables."""
    others = {"equivalent": f"within {margin}", "inconclusive": "not known"}
    return {"better": "better", "worse": "worse", **others}


def direction(good: Direction) -> str:
    return f"{good} is better" if good else "neither way is better"


def widest_factor(ratios: Iterable[float | None]) -> float:
    """How far a scale must reach from 1, either way, to hold them all."""
    return max((max(r, 1 / r) for r in ratios if r is not None and r > 0), default=1.0)


def count(how_many: int, noun: str) -> str:
    """`1 round`, `5 rounds`."""
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def share(fraction: float | None) -> str:
    return NO_VALUE if fraction is None else f"{show_number(100 * fraction, 2)}%"


def joined(*parts: str, between: str = ", ") -> str:
    """Those that are not empty."""
    return between.join(filter(None, parts))


def listed(items: Sequence[str], most: int = 0) -> str:
    """`a, b and c`, or with a limit `a, b and 7 more`."""
    if most and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return joined(", ".join(items[:-1]), *items[-1:], between=" and ")


def first(items: list[str], most: int, elsewhere: str = "") -> list[str]:
    """Of too many, the first; and then how many more there are, and where."""
    if len(items) <= most + 1:
        return items
    return [*items[:most], joined(f"and {len(items) - most:,} more", elsewhere, between=" in ")]


def cut(text: str, most: int) -> str:
    """Also inside a word: a hash or a path may be all that there is."""
    return text if len(text) <= most else f"{text[:most]}..."


def clean(text: str) -> str:
    """On one line, and without what a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
