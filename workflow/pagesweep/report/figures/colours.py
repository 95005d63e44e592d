"""Colour scales that readers with any common colour blindness can tell apart."""

from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from pagesweep.core.metrics import Direction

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


def ratio_colour(place: float, good: Direction) -> str:
    """`place` runs from 0 to 1, with the baseline in the middle."""
    return to_hex((_JUDGED if good else _UNJUDGED)(1.0 - place if good == "lower" else place))


def amount_colour(place: float) -> str:
    return to_hex(colormaps["Purples"](0.08 + 0.52 * place))


def plan_colour(plan_id: int) -> str:
    return NEUTRAL if plan_id == 1 else _PLANS[(plan_id - 2) % len(_PLANS)]


def ink_on(fill: str) -> str:
    red, green, blue = (channel**2.2 for channel in to_rgb(fill))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.22 else "#ffffff"
