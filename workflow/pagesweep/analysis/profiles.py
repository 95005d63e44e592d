"""Which functions' times differ between two variants' profiles, beyond chance.

Profiles are taken one after another, so the host may be slower throughout one of them. Each pair
is first brought to one speed, by what most of its functions did. What is left of a function's
difference is judged by its samples, by its scatter between the rounds, and by that of the others.
"""

import math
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
_LEAST_SCATTER = 0.1
_BORROWED = 4  # degrees of freedom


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
    half_width: float  # holds for all functions at once; infinite after one round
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
    tested = [name for name in means if max(means[name]) >= least and name != OTHER_FUNCTIONS]
    paced = {name: list(zip(timings[name], paces, strict=True)) for name in tested}
    differences = {
        name: [own.microseconds / pace - base.microseconds for (base, own), pace in each]
        for name, each in paced.items()
    }
    chance = {
        name: fmean(base.chance + own.chance / pace**2 for (base, own), pace in each)
        for name, each in paced.items()
    }
    widths = dict.fromkeys(tested, math.inf)
    if count > 1 and tested:
        seen = {name: variance(differences[name]) for name in tested}
        usual = float(chdtri(count - 1, 0.5)) / (count - 1)  # the median of such a variance
        beyond = median((seen[n] / usual - chance[n]) / fmean(means[n]) ** 2 for n in tested)
        freedom = _BORROWED + count - 1
        for name in tested:  # a moderated t, as for statements
            expected = chance[name] + max(beyond, _LEAST_SCATTER**2) * fmean(means[name]) ** 2
            pooled = max(chance[name], (_BORROWED * expected + (count - 1) * seen[name]) / freedom)
            widths[name] = critical(freedom, ALPHA / len(tested)) * math.sqrt(pooled / count)
    found = []
    for name in tested:
        (before, after), difference = means[name], fmean(differences[name])
        # A function that stood still while most others moved has not changed.
        size = min(abs(difference), math.copysign(1, difference) * (after - before))
        is_clear = abs(difference) > widths[name] and size >= max(least, widths[name] / 2)
        found.append(FunctionChange(name, before, after, difference, widths[name], is_clear))
    return sorted(found, key=lambda one: (not one.is_clear, -abs(one.difference), one.symbol))


def _pace(base: Profile, own: Profile) -> float:
    """How many times as long the usual function took. A few that changed do not move it."""
    ratios = [
        own[name].microseconds / base[name].microseconds
        for name in base.keys() & own.keys()
        if base[name].samples + own[name].samples >= _ENOUGH_SAMPLES
    ]
    return median(ratios) if len(ratios) >= _ENOUGH_FUNCTIONS else 1.0
