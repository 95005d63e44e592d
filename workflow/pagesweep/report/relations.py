"""The few relations that account for a difference in size, and rows that move into TOAST."""

from collections import Counter
from statistics import fmean

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report import labels
from pagesweep.report.results import Results

MOST_PARTS = 3
LEAST_PART = 0.1  # of the whole difference
# Of a table's bytes. An empty TOAST table has an index of a page or two, which stays below this.
TOAST_SHIFT = 0.25
LEAST_TOAST = 256 * 1024

_Part = tuple[str, str]


def sizes(results: Results, cell: CellColumns) -> dict[_Part, float]:
    """Each relation's heap, TOAST and indexes, in bytes, before a run that may grow them.

    A faster variant adds more rows in the same time, which says nothing about its pages.
    """
    by_part = grouped(results.relations.get(cell, []), lambda row: (row.relation, row.part))
    return {part: fmean(row.bytes_before for row in rows) for part, rows in by_part.items()}


def account(results: Results, cell: CellColumns, *, smaller: bool) -> list[str]:
    """A clause for each part that makes up much of the cell's difference from its baseline."""
    own, base = sizes(results, cell), sizes(results, results.baseline_of(cell))
    if not own or not base:
        return []
    sign = -1 if smaller else 1
    # A part that one side does not list may be among the rest that a record sums up.
    shifts = Counter({part: round(sign * (own[part] - base[part])) for part in own if part in base})
    moved = _moved(own, base)
    whole = (+shifts).total()
    clauses = toasted(results, cell)[:1]
    for (relation, part), shift in sorted((+shifts).items(), key=lambda item: (-item[1], item[0])):
        if shift >= LEAST_PART * whole and (relation not in moved[:1] or part != "toast"):
            name = f"the {part} of {relation}" if part in ("heap", "toast") else f"index {part}"
            change = labels.from_to(base[relation, part], own[relation, part], "table_bytes")
            clauses.append(f"{name.replace('the toast', 'the TOAST')} ({change})")
    return clauses[:MOST_PARTS]


def toasted(results: Results, cell: CellColumns) -> list[str]:
    """A clause for each table whose rows this cell keeps in TOAST and its baseline not, or back."""
    own, base = sizes(results, cell), sizes(results, results.baseline_of(cell))
    clauses = []
    for relation in _moved(own, base):
        before, after = (side.get((relation, "toast"), 0) for side in (base, own))
        clauses.append(
            f"the rows of {relation} moving {'into' if after > before else 'out of'} TOAST "
            f"({labels.from_to(before, after, 'table_bytes')})"
        )
    return clauses


def _moved(own: dict[_Part, float], base: dict[_Part, float]) -> list[str]:
    def toast(side: dict[_Part, float], relation: str) -> tuple[float, float]:
        size = side.get((relation, "toast"), 0)
        return size, size / ((size + side[relation, "heap"]) or 1)

    found = []
    for relation in sorted(name for name, part in own.keys() & base.keys() if part == "heap"):
        (size, share), (base_size, base_share) = toast(own, relation), toast(base, relation)
        if abs(share - base_share) >= TOAST_SHIFT and abs(size - base_size) >= LEAST_TOAST:
            found.append((-abs(size - base_size), relation))
    return [relation for _, relation in sorted(found)]
