"""A value with its interval, as bars and lines show it."""

from dataclasses import dataclass

from pagesweep.report.figures.results import Point

_FAR = 1e9


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def amount_of(point: Point) -> Estimate | None:
    """The mean, between the lowest and the highest round.

    An interval of this mean would hold the drift between rounds, which pairing removes from the
    ratio. It would seem to contradict the verdict, so the rounds' plain range is shown.
    """
    if point.value is None or point.least is None or point.most is None:
        return None
    return Estimate(point.value, point.least, point.most)


def ratio_of(point: Point) -> Estimate | None:
    """The ratio to the baseline, in its 95% interval if it has one."""
    if point.timeouts or not point.ratio or point.ratio < 0:
        return None
    if point.ratio_low is None:
        return Estimate(point.ratio, point.ratio, point.ratio)
    # An interval that reaches zero or has no upper end must run off a logarithmic axis.
    return Estimate(
        point.ratio, max(point.ratio_low, 1 / _FAR), min(point.ratio_high or _FAR, _FAR)
    )
