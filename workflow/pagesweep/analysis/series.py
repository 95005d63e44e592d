"""Measurements arranged for comparing: by grid and metric, then by cell, then by block."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from pagesweep.analysis.intervals import Noise, pooled_noise
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped
from pagesweep.core.main_results import StepMetric, main_results
from pagesweep.tables.rows import Block, Value


@dataclass(frozen=True, slots=True)
class Series:
    """One cell's values of one metric."""

    ok: dict[Block, float]
    timeouts: dict[Block, float | None]  # the least that the value can be, if that is known
    status: str  # `ok` if any value is, else why none is

    @property
    def least(self) -> dict[Block, float]:
        """As if each round that timed out had ended at its limit."""
        limits = {block: limit for block, limit in self.timeouts.items() if limit is not None}
        return self.ok | limits if limits else self.ok

    def pairs(self, other: "Series") -> dict[Block, tuple[float, float]]:
        theirs = other.least
        return {b: (value, theirs[b]) for b, value in self.least.items() if b in theirs}

    def until(self, last: float) -> "Series":
        """Without the rounds after this one."""
        ok = {block: value for block, value in self.ok.items() if block[0] <= last}
        timeouts = {block: least for block, least in self.timeouts.items() if block[0] <= last}
        lacking = "unavailable" if self.ok or self.timeouts else self.status
        return Series(ok, timeouts, "ok" if ok else "timeout" if timeouts else lacking)


@dataclass(frozen=True)
class GridSeries:
    baseline: CellColumns
    metric: str
    cells: dict[CellColumns, Series]
    is_headline: bool = False  # a main result, rather than a part or a cause of one
    is_look: bool = False  # one of several, under `rounds: auto`

    @property
    def finished(self) -> dict[CellColumns, Series]:
        """The cells that never timed out. Of the others, only the lucky rounds have values."""
        return {cell: s for cell, s in self.cells.items() if s.ok and not s.timeouts}

    @cached_property
    def noise(self) -> Noise:
        """A timeout counts at its limit, or it would make its grid look quieter than a value."""
        rows = {cell: series.least for cell, series in self.cells.items() if series.ok}
        base = rows.get(self.baseline)
        noise = pooled_noise(rows.values(), base)
        # Early looks know little of the baseline's own noise, and each is a chance to misjudge it.
        return replace(noise, baseline_freedom=len(base) - 1) if base and self.is_look else noise

    def pairs(self, cell: CellColumns) -> dict[Block, tuple[float, float]]:
        """A rival's values beside the baseline's in the same block, a timeout at its limit."""
        own, base = self.cells.get(cell), self.cells.get(self.baseline)
        return own.pairs(base) if own and base and cell != self.baseline else {}

    @property
    def paired(self) -> dict[CellColumns, dict[Block, tuple[float, float]]]:
        """The same for all rivals, where neither side ever timed out."""
        cells = self.finished
        return {c: self.pairs(c) for c in cells if c != self.baseline and self.baseline in cells}

    def until(self, last: Callable[[CellColumns], float]) -> "GridSeries":
        cells = {cell: series.until(last(cell)) for cell, series in self.cells.items()}
        return replace(self, cells=cells, is_look=True)


_STATUS_ORDER = ("ok", "timeout", "unsupported", "aborted", "unavailable")


def arrange(values: Iterable[Value], context: StudyContext) -> list[GridSeries]:
    by_cell = grouped(values, lambda value: value.cell)
    grids: dict[tuple[CellColumns, str], dict[CellColumns, Series]] = {}
    for cell in sorted(by_cell, key=cell_key):
        base = baseline_of(cell, context.baseline)
        for metric, rows in grouped(by_cell[cell], lambda value: value.metric).items():
            grids.setdefault((base, metric), {})[cell] = _series(rows)
    main = {
        (whole.at(step), metric)
        for whole, keys in grouped(grids, lambda key: key[0].at("")).items()
        for step, metric in main_results(
            context, whole, [StepMetric(cell.step, m) for cell, m in keys]
        )
    }
    return [GridSeries(*key, cells, key in main) for key, cells in grids.items()]


def _series(rows: list[Value]) -> Series:
    # In one order, or the order of a file's rows would show in the last digits.
    blocks = sorted({row.block: row for row in rows}.items())
    return Series(
        {block: row.value for block, row in blocks if row.value is not None},
        {block: row.at_least for block, row in blocks if row.status == "timeout"},
        min((row.status for row in rows), key=_STATUS_ORDER.index),
    )
