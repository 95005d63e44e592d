"""The kinds of record that make up a difference in WAL."""

import math
from collections import Counter
from statistics import fmean
from typing import NamedTuple

from pagesweep.analysis.intervals import ALPHA, critical, variance
from pagesweep.core.columns import CellColumns
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import WalRecordRow

MOST_PARTS = 2
_LEAST_PART, _ENOUGH = 0.2, 0.75  # of the difference

# What a record is for, by its resource manager and the start of its type. The first that fits.
_PURPOSES = {
    "pruning": ("Heap2/PRUNE_ON_ACCESS",),
    "vacuum": ("Heap2/PRUNE_VACUUM", "Heap2/VACUUM", "Heap2/FREEZE", "Heap2/VISIBLE"),
    "any_pruning": ("Heap2/PRUNE",),  # before 17, that of vacuum has no type of its own
    "hot_updates": ("Heap/HOT_UPDATE",),
    "updates": ("Heap/UPDATE",),
    "inserts": ("Heap/INSERT", "Heap2/MULTI_INSERT"),
    "deletes": ("Heap/DELETE",),
    "row_locks": ("Heap/LOCK", "Heap2/LOCK", "MultiXact/"),
    "index_inserts": ("Btree/INSERT",),
    "index_splits": ("Btree/SPLIT", "Btree/NEWROOT"),
    "index_cleanup": ("Btree/",),
    "hints": ("XLOG/FPI_FOR_HINT",),
    "new_pages": ("XLOG/FPI",),
    "commits": ("Transaction/COMMIT",),
}


class WalPart(NamedTuple):
    purpose: str  # one of those above, or else the record's own name
    images: bool  # the pages that those records carry, and not the records themselves
    share: float  # of the difference


@once
def _bytes(results: Results) -> dict[CellColumns, dict[int, Counter[tuple[str, bool]]]]:
    found: dict[CellColumns, dict[int, Counter[tuple[str, bool]]]] = {}
    for row in results.read(WalRecordRow):
        fitting = (name for name, starts in _PURPOSES.items() if row.record.startswith(starts))
        purpose = next(fitting, row.record)
        own = found.setdefault(row.cell, {}).setdefault(row.round, Counter())
        own.update({(purpose, False): row.record_bytes, (purpose, True): row.image_bytes})
    return found


def wal_parts(results: Results, cell: CellColumns, *, rose: bool) -> tuple[WalPart, ...]:
    """The few that clearly went the way of the whole, the largest first."""
    base, own = (_bytes(results).get(one, {}) for one in (results.baseline_of(cell), cell))
    if len(rounds := sorted(base.keys() & own.keys())) < 2:
        return ()
    kinds = sorted({kind for side in (base, own) for n in rounds for kind in side[n]})
    shifts = {kind: [own[n][kind] - base[n][kind] for n in rounds] for kind in kinds}
    whole = sum(map(fmean, shifts.values()))
    if not whole or (whole > 0) != rose:
        return ()
    parts: list[WalPart] = []
    for kind in sorted(kinds, key=lambda kind: -fmean(shifts[kind]) / whole)[:MOST_PARTS]:
        mean, error = fmean(shifts[kind]), math.sqrt(variance(shifts[kind]) / len(rounds))
        if mean / whole < _LEAST_PART or abs(mean) <= critical(len(rounds) - 1, ALPHA) * error:
            break
        if sum(part.share for part in parts) < _ENOUGH:
            parts.append(WalPart(*kind, mean / whole))
    return tuple(parts)
