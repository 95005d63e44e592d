"""The WAL axis as a control. Reading writes no WAL, so an effect there is an error of method."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pagesweep.analysis.intervals import Noise, paired_ratio
from pagesweep.analysis.model import Evidence
from pagesweep.analysis.series import GridSeries
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.core.statements import is_statement
from pagesweep.core.steps import times_queries
from pagesweep.tables.rows import Caveat, Fact, ScoreRow, SideRow

# A study has thousands of these comparisons. This chance of a false alarm is shared by all its
# totals, and again by all its single queries, so that their number does not blunt the totals.
_ALPHA = 0.01


@dataclass(frozen=True)
class Controls:
    """A read-only result with another WAL block size than the baseline's only repeats its twin's.

    So no round is spent on it, and the answer takes the twin's result in its place.
    """

    wal_block: str = ""  # the baseline's
    planned: Collection[CellColumns] = ()
    read_only: Collection[str] = ()
    writing: Collection[tuple[str, str]] = ()

    @classmethod
    def of(cls, context: StudyContext, facts: Collection[Fact]) -> "Controls":
        if not context.wal_controls:
            return cls()
        return cls(
            context.baseline.get("wal_block_kb", ""),
            set(map(CellColumns.of, context.cells)),
            {fact.subject for fact in facts if fact.name == "read_only"},
            Evidence(facts=set(facts)).writing,
        )

    def twin(self, cell: CellColumns) -> CellColumns | None:
        """Of a cell at one step, if it is a control there."""
        twin = cell._replace(wal_block_kb=self.wal_block)
        own_step = cell.step and not is_statement(cell.step)
        reads = times_queries(cell.step) if own_step else cell.workload in self.read_only
        reads = reads and (cell.workload, cell.step) not in self.writing
        return twin if reads and twin != cell and twin.at("") in self.planned else None

    def covers(self, row: ScoreRow | SideRow) -> bool:
        """One that fails or times out is judged for itself."""
        return row.status == "ok" and self.twin(row.cell) is not None


class _Test(NamedTuple):
    cell: CellColumns
    reference: CellColumns
    pairs: list[tuple[float, float]]
    noise: Noise
    metric: str


def wal_control(grids: list[GridSeries], evidence: Evidence, margin: float) -> Iterator[Caveat]:
    writing = evidence.writing
    reading = [
        grid
        for grid in grids
        if _only_reads(grid, evidence.read_only)
        and (grid.baseline.workload, grid.baseline.step) not in writing
    ]
    for family in grouped(reading, lambda grid: grid.is_headline).values():
        tests = [test for grid in family for test in _tests(grid)]
        for test in tests:
            found = paired_ratio(test.pairs, test.noise, _ALPHA / len(tests))
            if found.ratio is None or found.low is None or found.high is None:
                continue
            if found.low > 1 + margin or found.high < 1 - margin:
                label = describe(test.metric).label
                what = f"The {label} of {test.cell.step}" if test.cell.step else label.capitalize()
                yield Caveat(
                    test.cell,
                    None,
                    "wal_control",
                    f"{what} differs by {found.ratio - 1:+.1%} from that with "
                    f"{test.reference.wal_block_kb} kB WAL pages, although it only reads. So "
                    "something else differs too, such as the plan, the files' layout or the "
                    "machine's state, and it may be in other ratios as well.",
                )


def _only_reads(grid: GridSeries, read_only: set[str]) -> bool:
    if grid.baseline.step:
        return grid.metric == "seconds" and times_queries(grid.baseline.step)
    speed = grid.metric == "tps" or (grid.is_headline and describe(grid.metric).family == "speed")
    return speed and grid.baseline.workload in read_only


def _tests(grid: GridSeries) -> Iterator[_Test]:
    """Each cell against the one that differs only in having the baseline's WAL block size."""
    finished = grid.finished
    for cell, series in finished.items():
        reference = cell._replace(wal_block_kb=grid.baseline.wal_block_kb)
        if reference != cell and reference in finished:
            pairs = list(series.pairs(finished[reference]).values())
            noise = grid.noise if reference == grid.baseline else replace(grid.noise, baseline=0)
            if len(pairs) > 1:
                yield _Test(cell, reference, pairs, noise, grid.metric)
