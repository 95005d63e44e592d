"""Whether a query gave the same result in every trial."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from pagesweep.analysis.model import about_rounds
from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, grouped
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import Caveat, Result, TrialRow

_LISTED = 6
# A query can read its variables and any setting, so each of these may rightly change its result.
_INPUTS = ("workload", "scale", "options", "settings", "step")


def differences(results: list[Result], baseline: Mapping[str, str]) -> Iterator[Caveat]:
    for usual, odd in _disputes(results, baseline):
        for cell, rows in grouped(odd, lambda row: row.cell).items():
            message = f"The result of {cell.step} differs from that of {_named(usual[:1])}"
            if rows[0].rows is not None and usual[0].rows not in (None, rows[0].rows):
                message += f": {rows[0].rows} rows against {usual[0].rows}"
            yield about_rounds(cell, (row.round for row in rows), "results_differ", f"{message}.")


def other_rows(
    results: list[Result], baseline: Mapping[str, str]
) -> dict[CellColumns, tuple[Result, Result]]:
    """Each rival's queries that did other work than its baseline's, with a result of both.

    Where the baseline's own result varies, as with now(), only the number of rows can tell.
    """
    by_cell, found = grouped(results, lambda row: row.cell), {}
    for cell, own in by_cell.items():
        usual = by_cell.get(baseline_of(cell, baseline), own)
        digests, counts = {row.digest for row in usual}, {row.rows for row in usual}
        if len(digests) == 1:
            odd = [row for row in own if row.digest not in digests]
        elif len(counts) == 1:
            odd = [row for row in own if row.rows not in counts]
        else:
            odd = own if all(counts) and all(row.rows == 0 for row in own) else []
        if odd:
            found[cell] = odd[0], usual[0]
    return found


def tpch_problems(tables: Path) -> list[str]:
    """A sentence for each TPC-H query with more than one result."""
    tpch = {trial.cell.workload for trial in read_rows(tables, TrialRow) if trial.kind == "tpch"}
    results = [row for row in read_rows(tables, Result) if row.cell.workload in tpch]
    problems = []
    for usual, odd in _disputes(results, StudyContext.read(tables).baseline):
        cell = usual[0].cell
        scale = f" at scale {cell.scale}" if cell.scale else ""
        problems.append(
            f"Query {cell.step} of {cell.workload}{scale} gave another result on {_named(odd)} "
            f"than on {_named(usual)}."
        )
    return problems


def _disputes(
    results: list[Result], baseline: Mapping[str, str]
) -> Iterator[tuple[list[Result], list[Result]]]:
    """For each query in dispute, the trials with the usual result and those with another."""
    # Where the settings are what is compared, though, another result spoils the comparison.
    alike = [column for column in _INPUTS if column not in baseline]
    for rows in grouped(results, lambda row: tuple(map(row.cell.value, alike))).values():
        votes = Counter(row.digest for row in rows)
        if len(votes) > 1:
            rows.sort(key=lambda row: row.cell != baseline_of(row.cell, baseline))
            usual = max(rows, key=lambda row: votes[row.digest]).digest
            yield [r for r in rows if r.digest == usual], [r for r in rows if r.digest != usual]


def _named(rows: list[Result]) -> str:
    names = []
    for name, trials in grouped(rows, lambda row: words.variant(row.cell, words.VARIANT)).items():
        rounds = sorted({trial.round for trial in trials})
        names.append(f"{name} (round{'s' * (len(rounds) > 1)} {', '.join(map(str, rounds))})")
    rest = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return "; ".join(names[:_LISTED]) + rest
