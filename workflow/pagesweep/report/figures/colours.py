"""Colour scales that readers with any common colour blindness can tell apart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from pagesweep.core.metrics import Direction
from pagesweep.report.wording.labels import widest_factor

INK = "#1a1a1a"
MUTED = "#555555"
FAINT = "#d0d0d0"
BAND = "#e2e2e2"
AMOUNT = "#b0acd4"
BETTER = "#2166ac"
WORSE = "#c85a00"
NEUTRAL = "#f2f2f2"

# Okabe and Ito's palette, with a brown for their yellow, which is too faint as a line.
LINES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5c00")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# Paul Tol's light palette, without the blue and orange that mean better and worse.
_PLANS = ("#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#aaaa00", "#bb99dd", "#bbcc33")
WAITS = ("#44bb99", "#eedd88", "#bb99dd", "#99ddff", "#ffaabb", "#aaaa00", "#c8c8c8")

_JUDGED = LinearSegmentedColormap.from_list(
    "judged", [WORSE, "#fdb863", NEUTRAL, "#92c5de", BETTER], N=255
)
_UNJUDGED = LinearSegmentedColormap.from_list("unjudged", ["#762a83", NEUTRAL, "#1b7837"], N=255)
# Full colour needs at least the first of these, so that a difference of 2% stays pale.
_REACHES = (1.25, 1.5, 2.0, 4.0)


@dataclass(frozen=True)
class RatioScale:
    """Centred on 1 and logarithmic: half and double are equally far from the baseline."""

    reach: float
    good: Direction

    @classmethod
    def fit(cls, ratios: Iterable[float | None], good: Direction) -> "RatioScale":
        widest = widest_factor(ratios)
        return cls(next((reach for reach in _REACHES if reach >= widest), _REACHES[-1]), good)

    def colour(self, ratio: float) -> str:
        position = math.log(min(max(ratio, 1 / self.reach), self.reach), self.reach)
        if self.good == "lower":
            position = -position
        return to_hex((_JUDGED if self.good else _UNJUDGED)((position + 1) / 2))


@dataclass(frozen=True)
class AmountScale:
    """From zero, so that values that are nearly equal look nearly equal."""

    low: float
    high: float

    @classmethod
    def fit(cls, values: Iterable[float | None]) -> "AmountScale":
        known = [0.0, *(value for value in values if value is not None)]
        return cls(min(known), max(known) if max(known) > min(known) else 1.0)

    def colour(self, value: float) -> str:
        share = (value - self.low) / (self.high - self.low)
        return to_hex(colormaps["Purples"](0.08 + 0.52 * share))


def plan_colour(plan_id: int) -> str:
    return NEUTRAL if plan_id == 1 else _PLANS[(plan_id - 2) % len(_PLANS)]


def ink_on(fill: str) -> str:
    red, green, blue = (channel**2.2 for channel in to_rgb(fill))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.22 else "#ffffff"
