"""Finding the worst and the best of many points by short, noisy probes. All of this is pure.

It is successive halving: every point is probed once, and then ever fewer from each end again. No
verdict rests on a probe, since the extremes of a thousand are extreme by luck too.
"""

import itertools
import math
import random
import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

WORST, BEST = 3, 2  # the points that are then measured
CONFIRMED = WORST + BEST
PASSES = 5
_KEPT_SHARE, _FEWEST_KEPT = 1 / 8, 6  # of each end: by the first pass, and by any
_WITNESSES = 30  # points that are probed again whatever they gave, which shows the noise
_FEWEST_WITNESSES = 5
_MISS = 0.05

# By point and by what is compared there, the logarithm of the variant's time over the baseline's
# in each pass. It is infinite where only the variant has failed.
Probes = Mapping[int, Mapping[str, Sequence[float]]]


class Coverage(NamedTuple):
    points: int
    seen: int = 0
    # A point that was seen and not chosen may take longer by this share. None: there is no telling.
    missable: float | None = None


def _typical(probes: Probes, point: int) -> list[float]:
    return [statistics.median(passes) for passes in probes[point].values()]


def _ends(probes: Probes, among: Collection[int]) -> tuple[list[int], list[int]]:
    """The points from the worst down, and from the best down."""
    typical = {point: _typical(probes, point) for point in sorted(among) if probes.get(point)}
    worst = sorted(typical, key=lambda point: -max(typical[point]))
    return worst, sorted(typical, key=lambda point: min(typical[point]))


def witnesses(seen: Collection[int], seed: int) -> list[int]:
    return random.Random(seed).sample(sorted(seen), min(_WITNESSES, len(seen)))


def probed_again(probes: Probes, number: int, among: Collection[int], seed: int) -> list[int]:
    """The points of a later pass, the most urgent first. `among` were in the one before."""
    kept = max(_FEWEST_KEPT, math.ceil(_KEPT_SHARE * len(probes) / 2 ** (number - 2)))
    groups = [end[:kept] for end in _ends(probes, among)]
    groups += [witnesses(probes, seed)] if number == 2 else []
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*groups))
    return [point for point in dict.fromkeys(mixed) if point is not None]


def extremes(probes: Probes) -> list[int]:
    """Of those that were probed most often, unless time ran out before that was enough of them."""
    passes = {point: max(map(len, own.values())) for point, own in probes.items() if own}
    least = sorted(passes.values(), reverse=True)[: 2 * _FEWEST_KEPT][-1:]
    worst, best = _ends(probes, [point for point in passes if passes[point] >= least[0]])
    return list(dict.fromkeys([*worst[:WORST], *best[:BEST]]))


def missable(probes: Probes, chosen: Collection[int], seed: int) -> float | None:
    """A point that is slower than this would have been chosen, 19 times in 20.

    To be left out, it must have looked no worse than the worst one that was. Half of the chance is
    for the first pass, and half for the later ones, whose medians are less noisy.
    """
    from scipy.special import stdtrit  # every job imports this module

    left = [max(_typical(probes, one)) for one in probes if probes[one] and one not in chosen]
    repeats = (passes[:2] for one in witnesses(probes, seed) for passes in probes[one].values())
    steps = [two[1] - two[0] for two in repeats if two[1:] and math.isfinite(sum(two))]
    if not left:
        return 0
    if len(steps) < _FEWEST_WITNESSES or max(left) == math.inf:
        return None
    noise = math.sqrt(statistics.fmean(step**2 for step in steps) / 2)
    return max(0, math.expm1(max(left) - noise * float(stdtrit(len(steps), _MISS / 2))))
