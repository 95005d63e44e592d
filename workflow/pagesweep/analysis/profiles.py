"""Which functions' times differ between two variants' profiles, beyond chance.

Profiles are taken one after another, so the host may be slower throughout one of them. Each pair
is first brought to one speed, by what most of its functions did. What is left of a function's
difference is judged by its samples, by its scatter between the rounds, and by that of the others.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from scipy.special import chdtri

from pagesweep.analysis.intervals import ALPHA, critical, variance
from pagesweep.core.record import OTHER_FUNCTIONS

_LEAST_SHARE = 0.005  # of all the time: a smaller function is not tested, nor a difference named
_ENOUGH_SAMPLES = 20  # in a pair, for a function to tell of the host's speed
_ENOUGH_FUNCTIONS = 5
# Of a function's time. A slow host does not slow all alike, and a layout favours some.
_LEAST_SCATTER = 0.15
_BORROWED = 4  # degrees of freedom
# An interrupt is charged to whoever has the CPU, whatever process it is for.
_INTERRUPTS = re.compile(r"\w*(softirq|irqentry|irq_exit|sysvec)\w* \[kernel\]")


class Timing(NamedTuple):
    samples: int = 0
    microseconds: float = 0
    chance: float = 0  # the variance that sampling alone gives it


Profile = Mapping[str, Timing]  # by symbol


@dataclass(frozen=True)
class FunctionChange:
    """In microseconds for a transaction."""

    symbol: str
    before: float
    after: float
    difference: float  # with the host's speed taken out
    interval: tuple[float, float] | None  # of that, for all functions at once. It takes two rounds.
    is_clear: bool


def compare_profiles(pairs: Sequence[tuple[Profile, Profile]]) -> list[FunctionChange]:
    """Given the baseline's and the rival's of each round. The clear and the large come first."""
    if not pairs:
        return []
    count, paces = len(pairs), [_pace(*pair) for pair in pairs]
    timings = {
        symbol: [(base.get(symbol, Timing()), own.get(symbol, Timing())) for base, own in pairs]
        for symbol in {symbol for pair in pairs for one in pair for symbol in one}
    }
    means = {
        symbol: [fmean(pair[side].microseconds for pair in each) for side in (0, 1)]
        for symbol, each in timings.items()
    }
    least = _LEAST_SHARE * sum(before for before, _ in means.values())
    large = (name for name in means if max(means[name]) >= least)
    tested = [name for name in large if name != OTHER_FUNCTIONS and not _INTERRUPTS.fullmatch(name)]
    # Times scatter by a factor. With this added, one that was next to nothing has a logarithm too.
    floor = least / 2
    logs: dict[str, list[float]] = {name: [] for name in tested}
    chance = dict.fromkeys(tested, 0.0)
    for name in tested:
        for (base, own), pace in zip(timings[name], paces, strict=True):
            old, new = base.microseconds + floor, own.microseconds + floor * pace
            logs[name].append(math.log(new / pace / old))
            chance[name] += (base.chance / old**2 + own.chance / new**2) / count
    widths, found = _half_widths(logs, chance) if count > 1 and tested else {}, []
    for name in tested:
        (before, after), width = means[name], widths.get(name, math.inf)
        each = zip(timings[name], paces, strict=True)
        old, new = before + floor, fmean(own.microseconds / pace for (_, own), pace in each) + floor
        low, high = (new * math.exp(side * width) - old for side in (-1, 1))
        # A function that stood still while most others moved has not changed.
        moved = math.log((after + floor) / old) * (1 if new > old else -1) > width / 2
        is_clear = (low > 0 or high < 0) and moved and abs(new - old) >= least
        interval = (low, high) if widths else None
        found.append(FunctionChange(name, before, after, new - old, interval, is_clear))
    return sorted(found, key=lambda one: (not one.is_clear, -abs(one.difference), one.symbol))


def _half_widths(logs: Mapping[str, list[float]], chance: Mapping[str, float]) -> dict[str, float]:
    """By a moderated t, as for statements: each function learns its scatter from the others too."""
    count = len(next(iter(logs.values())))
    seen = {name: variance(each) for name, each in logs.items()}
    usual = float(chdtri(count - 1, 0.5)) / (count - 1)  # the median of such a variance
    beyond = max(_LEAST_SCATTER**2, median(seen[name] / usual - chance[name] for name in logs))
    freedom = _BORROWED + count - 1
    pooled = {
        name: (_BORROWED * (chance[name] + beyond) + (count - 1) * seen[name]) / freedom
        for name in logs
    }
    factor = critical(freedom, ALPHA / len(logs)) / math.sqrt(count)
    return {name: factor * math.sqrt(max(chance[name], pooled[name])) for name in logs}


def _pace(base: Profile, own: Profile) -> float:
    """How many times as long the usual function took. A few that changed do not move it."""
    ratios = [
        own[name].microseconds / base[name].microseconds
        for name in base.keys() & own.keys()
        if base[name].samples + own[name].samples >= _ENOUGH_SAMPLES
    ]
    return median(ratios) if len(ratios) >= _ENOUGH_FUNCTIONS else 1.0
