"""The effect of who went before, over the rounds, and when it is too large for turns."""

import math
from collections.abc import Iterable
from statistics import NormalDist, fmean
from typing import NamedTuple

from pagesweep.core.record import TurnFacts

# The chance of a false alarm in a grid, at each look.
ALPHA = 0.002
# Of a trial's device writes, the share that the kernel may make in others' turns: for those bytes
# to be reported, and for turns to be taken at all.
STRAY_FOR_BYTES, STRAY_FOR_TURNS = 0.05, 0.2


class CarryOver(NamedTuple):
    """By what share a turn is faster after this cell's than after its baseline's."""

    effect: float
    error: float  # standard

    def at_least(self, alpha: float) -> float:
        """The size that it is sure to have."""
        return max(0, abs(self.effect) + NormalDist().inv_cdf(alpha / 2) * self.error)

    def shows(self, alpha: float, margin: float) -> bool:
        return self.at_least(alpha) > 0 and abs(self.effect) > margin / 2


def pooled(trials: Iterable[TurnFacts], stretch: int) -> CarryOver | None:
    """Over those of one cell that had such turns."""
    found = [
        CarryOver(*one["carry_over"])
        for one in trials
        if one["carry_over"] and one["stretch"] == stretch
    ]
    if not found:
        return None
    error = math.hypot(*(one.error for one in found)) / len(found)
    return CarryOver(fmean(one.effect for one in found), error)
