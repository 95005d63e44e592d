"""The baseline and the main results for data that comes without a study file."""

import math
from collections.abc import Mapping
from unicodedata import normalize

from pagesweep.analysis.series import arrange
from pagesweep.axes import SERVER_COLUMNS, words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.main_results import LATENCIES, TPS, StepMetric
from pagesweep.errors import PagesweepError, suggest
from pagesweep.importers.spreadsheet import block_size
from pagesweep.tables.rows import Value

NEAREST = "The usual baseline (8 kB / 8 kB) was not measured, so ratios are to the nearest:"

_SAME_RATE = 0.01
_STORAGE = ("filesystem", "fs_block_kb", "recordsize")


def choose_baseline(values: list[Value], asked: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Complete what was asked with the sizes nearest to 8 kB. Also a note, if they are others."""
    everything = {value.cell for value in values}
    cells = {value.cell for value in values if value.status in ("ok", "timeout")} or everything
    baseline = {}
    for column, text in asked.items():
        if column not in SERVER_COLUMNS:
            raise PagesweepError(
                f"baseline: {column!r} is no axis. {suggest(column, SERVER_COLUMNS)}"
            )
        wanted = block_size(column, str(text)) if column in BLOCK_COLUMNS else str(text)
        have = ordered(getattr(cell, column) for cell in cells)
        alike = (one for one in have if normalize("NFC", one) == normalize("NFC", wanted))
        if (wanted := next(alike, wanted)) not in have:
            choices = ", ".join(value or "(empty)" for value in have)
            raise PagesweepError(
                f"baseline: no measured cell has {column}={wanted}. Use one of: {choices}."
            )
        baseline[column] = wanted
        cells = {cell for cell in cells if getattr(cell, column) == wanted}
    if "storage" in baseline:
        baseline = _storage_columns(everything, cells) | baseline
    nearest = min(cells, key=_distance)
    sizes = {column: getattr(nearest, column) for column in BLOCK_COLUMNS}
    note = ""
    if any(size != "8" for column, size in sizes.items() if column not in asked):
        note = f"{NEAREST} {words.variant(nearest)}."
    return sizes | baseline, note


def at_equal_rates(context: StudyContext, values: list[Value]) -> dict[str, list[list[str]]]:
    """The main results of the workloads that seem to have run at a fixed rate: latency counts.

    Throughput stays among them, since a variant may have fallen short of the rate.
    """
    found = {}
    grids = arrange(values, context)
    for workload, own in grouped(grids, lambda grid: grid.baseline.workload).items():
        have = grouped(own, lambda grid: StepMetric(grid.baseline.step, grid.metric))
        latency = [result for result in LATENCIES if result in have][:1]
        equal = [
            math.isclose(*map(math.fsum, zip(*pairs.values(), strict=True)), rel_tol=_SAME_RATE)
            for grid in have.get(TPS, ())
            for pairs in grid.paired.values()
            if pairs
        ]
        usual = [result for result in sorted(have) if any(g.is_headline for g in have[result])]
        if latency and TPS in usual and equal and 2 * sum(equal) >= len(equal):
            found[workload] = list(map(list, dict.fromkeys(latency + usual)))
    return found


def _storage_columns(everything: set[CellColumns], chosen: set[CellColumns]) -> dict[str, str]:
    """What the baseline's storage implies, where other storages could not be held equal to it."""
    implied = {}
    for column in _STORAGE:
        own = {getattr(cell, column) for cell in chosen}
        if len(own) == 1 and own != {getattr(cell, column) for cell in everything}:
            implied[column] = own.pop()
    return implied


def _distance(cell: CellColumns) -> tuple[float, ...]:
    data, wal = (math.log2(int(size) / 8) for size in (cell.data_block_kb, cell.wal_block_kb))
    return abs(data), abs(wal), data, wal
