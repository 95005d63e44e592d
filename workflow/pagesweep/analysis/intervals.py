"""Ratios with intervals that hold for a whole grid at once. docs/method.md gives the reasons.

A *block* is one sitting, or else a round on one host. In it, drift and the machine cancel out.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

ALPHA = 0.05

Block = TypeVar("Block", bound=Hashable)


@dataclass(frozen=True)
class Noise:
    """The variance of one trial's logarithm, after the effects of cell and block are taken out."""

    variance: float = 0.0
    freedom: float = 0.0  # degrees of freedom; none if nothing was repeated
    baseline: float = 0.0  # the same variance in the baseline alone, which is in every ratio
    baseline_freedom: float | None = None  # of what that exceeds the grid's by; None: the grid's


@dataclass(frozen=True)
class Estimate:
    ratio: float | None = None
    low: float | None = None
    high: float | None = None


@lru_cache(maxsize=4096)
def critical(freedom: float, alpha: float) -> float:
    """Student's t for a two-sided test."""
    return -float(stdtrit(freedom, alpha / 2))


def variance(numbers: Sequence[float]) -> float:
    if min(numbers) == max(numbers):
        return 0.0  # and not the mean's rounding error
    mean = fmean(numbers)
    return math.fsum((number - mean) ** 2 for number in numbers) / (len(numbers) - 1)


def pooled_noise(cells: Iterable[Mapping[Block, float]], baseline: object = None) -> Noise:
    """Fit log(value) = cell + block by least squares, whichever blocks each cell has.

    `baseline` is the item of `cells` that the others are compared with, if there is one.
    """
    rows = [cell for cell in cells if len(cell) > 1 and min(cell.values()) > 0]
    if len(rows) < 2:
        return Noise()
    blocks = list(dict.fromkeys(block for row in rows for block in row))
    logs = np.log([[row.get(block, np.nan) for block in blocks] for row in rows])
    # The model is the same with cells and blocks exchanged, so solve for the fewer of them.
    if len(blocks) > len(rows):
        residuals, freedom = _two_way_residuals(logs.T)
        residuals = residuals.T
    else:
        residuals, freedom = _two_way_residuals(logs)
    if freedom < 1:
        return Noise()
    squares = (residuals**2).sum(axis=1).tolist()
    # Each cell has its share of the degrees of freedom that the blocks' effects leave.
    share = freedom / (sum(map(len, rows)) - len(rows))
    own = [s / ((len(r) - 1) * share) for r, s in zip(rows, squares, strict=True) if r is baseline]
    return Noise(math.fsum(squares) / freedom, freedom, max(own, default=0.0))


def _two_way_residuals(table: NDArray[np.float64]) -> tuple[NDArray[np.float64], int]:
    """What the effects of row and column leave of a table with NaN in its holes; and its freedom.

    With the rows' means eliminated, one system in the columns' effects is left, so the time is
    linear in the rows.
    """
    present = ~np.isnan(table)
    counts = present.sum(axis=1, keepdims=True)
    filled = np.where(present, table, 0)
    centred = (filled - filled.sum(axis=1, keepdims=True) / counts) * present
    shares = present / counts
    system = np.diag(present.sum(axis=0)) - shares.T @ present
    effects, _, rank, _ = np.linalg.lstsq(system, centred.sum(axis=0), rcond=1e-9)
    residuals = centred - (effects - (shares @ effects)[:, None]) * present
    return residuals, int(counts.sum()) - len(table) - int(rank)


def paired_ratio(pairs: Sequence[tuple[float, float]], noise: Noise, alpha: float) -> Estimate:
    """Cell over baseline, from (cell, baseline) pairs. `alpha` is this one comparison's share."""
    if not pairs or min(map(min, pairs)) < 0 or not any(base for _, base in pairs):
        return Estimate()
    if min(map(min, pairs)) == 0:
        return _ratio_of_means(pairs, alpha)
    logs = [math.log(cell) - math.log(base) for cell, base in pairs]
    centre = fmean(logs)
    if len(logs) < 2:
        return Estimate(exp(centre))
    width = half_width(variance(logs), len(logs), noise, alpha)
    return Estimate(exp(centre), exp(centre - width), exp(centre + width))


def half_width(own: float, pairs: int, noise: Noise, alpha: float) -> float:
    """Of the interval for a mean of `pairs` log ratios, whose own variance is `own`.

    The grid's variance protects a cell whose few rounds agree by luck, and its own protects a
    cell that is noisier than the grid. Its own rests on few values, so it is denied the grid's
    many degrees of freedom: with them, unequal grids raise too many false alarms.
    """
    freedom = max(noise.freedom, pairs - 1)
    pooled = noise.variance + max(noise.variance, noise.baseline)
    pooled_freedom = freedom
    if noise.baseline_freedom and noise.baseline > noise.variance:  # Satterthwaite
        excess = (noise.baseline - noise.variance) / pooled
        spread = (1 - excess) ** 2 / freedom + excess**2 / noise.baseline_freedom
        pooled_freedom = min(freedom, round(1 / spread, 1))
    return max(
        critical(pooled_freedom, alpha) * math.sqrt(pooled / pairs),
        critical(min(freedom, 2 * pairs), alpha) * math.sqrt(own / pairs),
    )


def exp(power: float) -> float:
    """Two wild rounds can give an interval that is wider than a float."""
    return math.exp(min(power, 700))


def _ratio_of_means(pairs: Sequence[tuple[float, float]], alpha: float) -> Estimate:
    """Zero has no logarithm. Fieller's interval needs none, but borrows nothing from the grid."""
    count = len(pairs)
    cell, base = fmean(c for c, _ in pairs), fmean(b for _, b in pairs)
    ratio = cell / base
    if count < 2:
        return Estimate(ratio)
    (cell_var, covariance), (_, base_var) = (
        np.cov(np.array(pairs).T / base) * critical(count - 1, alpha) ** 2 / count
    ).tolist()
    if base_var >= 1:  # the baseline itself may be zero
        return Estimate(ratio)
    middle = ratio - covariance
    root = math.sqrt(max(0, middle**2 - (1 - base_var) * (ratio**2 - cell_var)))
    return Estimate(
        ratio, max(0, (middle - root) / (1 - base_var)), (middle + root) / (1 - base_var)
    )


def excess_share(
    pairs: Sequence[tuple[float, float]], among: float, alpha: float
) -> tuple[float, float]:
    """The interval of a cell's share minus its baseline's, each a count `among` so many a run.

    Rare events often agree from round to round by luck, so it is never narrower than the chance
    in the counts themselves (Poisson) allows.
    """
    excess, count = [cell - base for cell, base in pairs], len(pairs)
    width = max(
        critical(count - 1, alpha) * math.sqrt(variance(excess) / count),
        -float(ndtri(alpha / 2)) * math.sqrt(fmean(map(sum, pairs)) / among / count),
    )
    return fmean(excess) - width, fmean(excess) + width


def detectable(noise: Noise, rounds: int, alpha: float) -> float:
    """How far from 1 the ratio of a cell with the grid's usual noise must be to exclude 1."""
    return exp(half_width(2 * noise.variance, rounds, noise, alpha)) - 1


def rounds_needed(noise: Noise, cells: int, margin: float, alpha: float) -> int | None:
    """The fewest rounds at which `detectable` would be within the margin."""
    if margin <= 0:
        return None

    def enough(rounds: int) -> bool:
        then = replace(noise, freedom=(cells - 1) * (rounds - 1), baseline_freedom=None)
        return detectable(then, rounds, alpha) <= margin

    return 1 + fewest(lambda more: enough(1 + more))


def fewest(enough: Callable[[int], bool]) -> int:
    """The least number from 1 up that is enough."""
    low, high = 0, 1
    while not enough(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
