"""The axis of a plot: where a value lies on it, and its ticks in the metric's own unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.ticker import LogLocator, MaxNLocator

from pagesweep.core.units import byte_unit, show_size
from pagesweep.report.figures.colours import BAND, FAINT, MUTED
from pagesweep.report.figures.page import Box, Page
from pagesweep.report.readings import Reading
from pagesweep.report.wording.labels import widest_factor

_STEPS = (1, 2, 2.5, 5, 10)


class Span(NamedTuple):
    """A value, and the ends of its whisker."""

    value: float
    low: float
    high: float


def amount_of(point: Reading) -> Span | None:
    """The mean, between the lowest and the highest round.

    An interval of this mean would hold the drift between rounds, which pairing removes from the
    ratio. It would seem to contradict the verdict, so the rounds' plain range is shown.
    """
    if point.value is None or point.min is None or point.max is None:
        return None
    return Span(point.value, point.min, point.max)


def ratio_of(point: Reading) -> Span | None:
    """The ratio to the baseline, in its 95% interval if it has one."""
    if point.timeouts or not point.ratio or point.ratio < 0:
        return None
    if point.ratio_low is None:
        return Span(point.ratio, point.ratio, point.ratio)
    return Span(point.ratio, point.ratio_low, point.ratio_high or math.inf)


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = 1
    ticks: tuple[tuple[float, str], ...] = ()
    log: bool = False
    origin: float = 0  # this tick's rule is dark
    band: tuple[float, float] | None = None  # is shaded
    falling: bool = False  # it runs from high to low

    def place(self, value: float) -> float:
        """From 0 to 1. What lies beyond an end is at that end."""
        value = min(max(value, self.low), self.high)
        if self.log:
            place = math.log(value / self.low, self.high / self.low)
        else:
            place = (value - self.low) / (self.high - self.low)
        return 1 - place if self.falling else place

    def draw(self, page: Page, box: Box, upward: bool = False) -> None:
        """Frame, band and rules of the box, and the labels under it or to its left."""
        left, top, width, height = box

        def rule(value: float) -> tuple[list[float], list[float]]:
            if upward:
                return [left, left + width], [top + height * (1 - self.place(value))] * 2
            return [left + width * self.place(value)] * 2, [top, top + height]

        page.boxes([(box, "none")] if self.ticks else [], FAINT)
        if self.band:
            ((x, _), (y, _)), ((_, right), (_, bottom)) = map(rule, self.band)
            page.boxes([((x, y, right - x, bottom - y), BAND)])
        for value, label in self.ticks:
            xs, ys = rule(value)
            page.line(xs, ys, MUTED if value == self.origin else FAINT, lw=0.6)
            if upward:
                page.text(left - 0.06, ys[0], label, size=7.5, align="right", colour=MUTED)
            else:
                page.text(xs[0], ys[1] + 0.1, label, size=7.5, align="center", colour=MUTED)


def _label(value: float, unit: str = "") -> str:
    return f"{value:,.7g} {unit}".strip().replace(" %", "%") if value else "0"


def from_zero(least: float, most: float, unit: str = "", steps: int = 3) -> Scale:
    """Round ticks that enclose both values and zero. The unit `share` is shown in percent."""
    least, most = min(least, 0), max(most, 0)
    divisor, suffix = {"bytes": byte_unit(most), "share": (0.01, "%")}.get(unit, (1, unit))
    high = most / divisor if most > least else 1
    values = MaxNLocator(steps, steps=_STEPS).tick_values(least / divisor, high)
    ticks = tuple((float(value) * divisor, _label(value, suffix)) for value in values)
    return Scale(ticks[0][0], ticks[-1][0], ticks)


def between(start: float, end: float) -> Scale:
    values = MaxNLocator(10, steps=_STEPS, integer=True).tick_values(start, end)
    return Scale(start, end, tuple((float(v), _label(v)) for v in values if start <= v <= end))


def logarithmic(least: float, most: float, unit: str = "") -> Scale:
    low, high = least / 1.6, most * 1.6  # far enough apart to hold a tick
    subs = (1, 2, 5) if high / low < 300 else (1,)
    locator = LogLocator(2, numticks=8) if unit == "bytes" else LogLocator(subs=subs)
    values = [float(value) for value in locator.tick_values(low, high) if low <= value <= high]
    ticks = tuple((v, show_size(v) if unit == "bytes" else _label(v, unit)) for v in values)
    return Scale(low, high, ticks, log=True)


def around_baseline(ratios: Sequence[Span], margin: float) -> Scale:
    """It holds every ratio, and intervals up to a point: a wild one must not flatten the rest."""
    widest = widest_factor(ratio.value for ratio in ratios)
    ends = widest_factor(end for ratio in ratios for end in ratio)
    # At least a tenth, or a difference of 1% would fill the figure.
    reach = 1.03 * max(1.1, widest, min(ends, max(2, widest**2)))
    if reach < 2:
        changes = MaxNLocator(4, steps=_STEPS).tick_values(1 / reach - 1, reach - 1)
        values = [1 + change for change in changes]
    else:
        step = 2 if reach < 10 else 10 ** math.ceil(math.log10(reach) / 2)
        values = [step**power for power in range(-2, 3)]
    ticks = tuple((float(v), _label(100 * v, "%")) for v in values if 1 / reach <= v <= reach)
    return Scale(1 / reach, reach, ticks, log=True, origin=1, band=(1 - margin, 1 + margin))
