import math
from dataclasses import dataclass
from typing import Any

from pagesweep.core.columns import CellColumns


@dataclass(frozen=True)
class Outcome:
    """A row of `summary.csv`. What is unknown is None."""

    cell: CellColumns
    verdict: str
    status: str
    n: int = 0
    timeouts: int = 0
    pairs: int = 0
    mean: float | None = None
    stdev: float | None = None
    min: float | None = None
    median: float | None = None
    max: float | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None

    @property
    def effect(self) -> float:
        """How far from the baseline, alike in both directions. For a timeout, the least."""
        ratios = [r for r in (self.ratio, self.ratio_low, self.ratio_high) if r is not None]
        if not ratios:
            return 0.0
        ratio = ratios[0]
        return abs(math.log(ratio)) if ratio > 0 else math.inf


@dataclass(frozen=True)
class Precision:
    """A row of `grids.csv`."""

    rounds: int = 0
    noise: float | None = None
    detectable: float | None = None
    rounds_needed: float | None = None


def released_attribute(row: Any, name: str) -> Any:
    """A figure's point had `least` and `most`, and a trial had each of its cell's columns."""
    renamed = {"least": "min", "most": "max"}.get(name)
    if renamed in row._fields:
        return getattr(row, str(renamed))
    if name in CellColumns._fields and "record" in row._fields:
        return getattr(row.cell, name)
    raise AttributeError(f"{type(row).__name__!r} object has no attribute {name!r}")


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
