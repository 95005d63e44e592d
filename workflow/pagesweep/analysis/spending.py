"""The level of each look, so that all looks together keep one chance of a false alarm.

This is Lan and DeMets's alpha spending (1983), with Kim and DeMets's function (k/K)² (1987). It
saves most of the chance for the last looks: large effects stop early anyway, and close ones need
it. The intervals at these levels are Jennison and Turnbull's repeated confidence intervals (1989).
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from pagesweep.core.context import FIRST_ROUNDS

# The bounds are those of a known variance. Student's t at the same levels errs more often, most
# in a grid of two cells or with a noisy baseline, so a part of the chance is kept back.
_SPENT = 0.6
_STEP = 0.05
_ROUND = np.exp(-(np.arange(-8, 8 + _STEP / 2, _STEP) ** 2) / 2)
_ROUND /= _ROUND.sum()


def level(alpha: float, rounds: int, most: int) -> float:
    """The two-sided level of the look after `rounds` of at most `most`."""
    most = max(most, FIRST_ROUNDS)
    return _levels(alpha, most)[min(max(rounds, FIRST_ROUNDS), most) - FIRST_ROUNDS]


@lru_cache(maxsize=256)
def _levels(alpha: float, most: int) -> list[float]:
    """Follow the sum of the rounds' errors, and cut from its tails what each look may spend."""
    running, spent, levels = _ROUND, 0.0, []
    for rounds in range(FIRST_ROUNDS, most + 1):
        running = np.convolve(running, _ROUND)
        allowed = _SPENT * alpha * (rounds / most) ** 2
        each_tail, spent = (allowed - spent) / 2, allowed
        below = np.cumsum(running)
        edge = int(np.searchsorted(below, each_tail))
        left = below[edge] - each_tail
        bound = (len(running) / 2 - edge - 1 + left / running[edge]) * _STEP
        levels.append(2 * float(ndtr(-bound / np.sqrt(rounds))))
        running = running[edge : len(running) - edge]
        running[[0, -1]] = left
    return levels
