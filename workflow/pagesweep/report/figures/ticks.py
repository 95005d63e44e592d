"""Axis limits and tick labels in plain numbers and the metric's own unit."""

import math
from collections.abc import Iterable

from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from pagesweep.core.units import byte_unit, show_size
from pagesweep.report.wording.labels import widest_factor

Ticks = tuple[tuple[float, str], ...]

# Factors that a ratio axis may reach on both sides of 1, each with its ticks in percent. The first
# keeps a difference of 1% from filling the figure.
_REACHES = {
    1.12: (90, 95, 100, 105, 110),
    1.3: (80, 90, 100, 110, 125),
    1.6: (67, 80, 100, 125, 150),
    2.2: (50, 70, 100, 140, 200),
    4.5: (25, 50, 100, 200, 400),
    11.0: (10, 30, 100, 300, 1000),
}


def plain(value: float) -> str:
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:g}"  # written out, it would run into its neighbours
    return f"{value:,.10f}".rstrip("0").rstrip(".")


def from_zero(most: float, unit: str = "", count: int = 4, least: float = 0.0) -> Ticks:
    """Round ticks from zero to at least `most`."""
    divisor, suffix = byte_unit(most) if unit == "bytes" else (1, unit)
    high = most / divisor if most > min(least, 0) else 1.0
    locator = MaxNLocator(count, steps=[1, 2, 2.5, 5, 10])
    values = locator.tick_values(min(least, 0) / divisor, max(high, 0))
    return tuple(
        (
            float(value) * divisor,
            f"{plain(value)} {suffix}".strip().replace(" %", "%") if value else "0",
        )
        for value in values
    )


def between(start: float, end: float) -> Ticks:
    """Ticks at round whole numbers."""
    values = MaxNLocator(10, steps=[1, 2, 5, 10], integer=True).tick_values(start, end)
    return tuple((float(value), plain(value + 0.0)) for value in values if start <= value <= end)


def logarithmic(least: float, most: float, unit: str = "") -> Ticks:
    """Ticks that enclose two positive values."""
    if unit == "bytes":
        step = 1 + int(math.log2(most / least) // 6)
        first, last = math.floor(math.log2(least) / step), math.floor(math.log2(most) / step) + 1
        powers = [2.0 ** (power * step) for power in range(first, last + 1)]
        return tuple((value, show_size(value)) for value in powers)
    factors = (1, 2, 5) if most / least < 100 else (1,)
    decades = range(math.floor(math.log10(least)) - 1, math.floor(math.log10(most)) + 2)
    values = [factor * 10.0**decade for decade in decades for factor in factors]
    low, high = max(v for v in values if v <= least), min(v for v in values if v > most)
    return tuple((v, f"{plain(v)} {unit}".strip()) for v in values if low <= v <= high)


def around_baseline(
    ratios: Iterable[float | None], bounds: Iterable[float | None]
) -> tuple[float, Ticks]:
    """The reach of a logarithmic ratio axis, and its ticks.

    It holds every ratio, and intervals up to a point: one wild interval must not flatten the rest.
    """
    widest, widest_bound = widest_factor(ratios), widest_factor(bounds)
    needed = 1.02 * max(widest, min(widest_bound, max(2.0, widest**2)))
    for reach, percents in _REACHES.items():
        if reach >= needed:
            return reach, tuple((percent / 100, f"{percent:,}%") for percent in percents)
    reach = 10.0 ** math.ceil(math.log10(1.02 * widest))
    return reach, tuple((value, f"{plain(100 * value)}%") for value in (1 / reach, 1.0, reach))


def apply(axis: Axis, ticks: Ticks) -> None:
    axis.set_ticks([value for value, _ in ticks], [label for _, label in ticks])
    axis.set_minor_locator(NullLocator())
