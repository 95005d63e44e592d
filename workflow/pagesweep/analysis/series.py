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

    def pairs(self, other: "Series") -> dict[Block, tuple[float, float]]:
        return {b: (value, other.ok[b]) for b, value in self.ok.items() if b in other.ok}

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

    @cached_property
    def finished(self) -> dict[CellColumns, Series]:
        """The cells that never timed out. Of the others, only the lucky rounds have values."""
        return {cell: s for cell, s in self.cells.items() if s.ok and not s.timeouts}

    @cached_property
    def noise(self) -> Noise:
        base = self.finished.get(self.baseline)
        noise = pooled_noise((s.ok for s in self.finished.values()), base.ok if base else None)
        # Early looks know little of the baseline's own noise, and each is a chance to misjudge it.
        return replace(noise, baseline_freedom=len(base.ok) - 1) if base and self.is_look else noise

    @cached_property
    def paired(self) -> dict[CellColumns, dict[Block, tuple[float, float]]]:
        """Each finished cell's values beside those of the baseline in the same block."""
        base = self.finished.get(self.baseline)
        if base is None:
            return {}
        return {c: s.pairs(base) for c, s in self.finished.items() if c != self.baseline}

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
