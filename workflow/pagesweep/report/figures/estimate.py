"""A value with its interval, as bars and lines show it."""

from dataclasses import dataclass

from pagesweep.report.readings import Reading

_FAR = 1e9


@dataclass(frozen=True)
class Span:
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
    # An interval that reaches zero or has no upper end must run off a logarithmic axis.
    return Span(point.ratio, max(point.ratio_low, 1 / _FAR), min(point.ratio_high or _FAR, _FAR))
