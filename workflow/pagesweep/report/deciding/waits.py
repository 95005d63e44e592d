"""The waits that were sampled, and whether often enough to tell of."""

import math
from fractions import Fraction
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import WaitRow

FEWEST_SAMPLES = 50  # a share of a half is then still uncertain by 14 points either way


@once
def waits_by_cell(results: Results) -> dict[CellColumns, dict[int, dict[str, float]]]:
    """Cell, round and wait lead to a share of the active backends' time."""
    waits: dict[CellColumns, dict[int, dict[str, float]]] = {}
    for row in results.read(WaitRow):
        waits.setdefault(row.cell, {}).setdefault(row.round, {})[row.wait] = row.share
    return waits


class WaitSamples(NamedTuple):
    number: int
    counted: bool  # else it is the least number that could give the shares


@once
def samples(results: Results) -> dict[CellColumns, WaitSamples]:
    """How often an active backend was seen, in all rounds of each cell that was sampled."""

    def of_round(rows: list[WaitRow]) -> int:
        least = math.lcm(*(Fraction(row.share).limit_denominator().denominator for row in rows))
        return sum(row.samples or 0 for row in rows) or least

    return {
        cell: WaitSamples(
            sum(map(of_round, grouped(rows, lambda row: row.round).values())),
            all(row.samples for row in rows),
        )
        for cell, rows in grouped(results.read(WaitRow), lambda row: row.cell).items()
    }


def is_sampled(results: Results, cell: CellColumns) -> bool:
    return cell in samples(results) and samples(results)[cell].number >= FEWEST_SAMPLES
