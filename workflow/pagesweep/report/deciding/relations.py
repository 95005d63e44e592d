"""The few relations that account for a difference in size, and rows that move into TOAST."""

from statistics import fmean

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

MOST_PARTS = 3
LEAST_PART = 0.1  # of the whole difference
# Of a table's bytes. An empty TOAST table has an index of a page or two, which stays below this.
TOAST_SHIFT = 0.25
LEAST_TOAST = 256 * 1024

_Part = tuple[str, str]
_TABLE = {"heap": "heap", "toast": "TOAST"}


def sizes(results: Results, cell: CellColumns) -> dict[_Part, float]:
    """Each relation's heap, TOAST and indexes, in bytes, before a run that may grow them.

    A faster variant adds more rows in the same time, which says nothing about its pages.
    """
    by_part = grouped(results.relations.get(cell, []), lambda row: (row.relation, row.part))
    return {part: fmean(row.bytes_before for row in rows) for part, rows in by_part.items()}


def account(results: Results, cell: CellColumns, *, smaller: bool) -> list[str]:
    """A clause for each part that makes up much of the difference in all tables and indexes."""
    own, base = (sum(sizes(results, c).values()) for c in (cell, results.baseline_of(cell)))
    return _parts(results, cell, abs(own - base) * (-1 if smaller else 1), "database_bytes")


def account_in(results: Results, grid: Grid, cell: CellColumns) -> list[str]:
    """A clause for each part that makes up much of a cell's difference in this grid's size."""
    if catalogs := mostly_catalogs(results, grid, cell):
        return [f"the system catalogs ({labels.from_to(*catalogs, grid.metric)})"]
    whole = (grid.outcomes[cell].mean or 0) - (grid.outcomes[grid.baseline].mean or 0)
    return [] if grid.metric.endswith("_per_tx") else _parts(results, cell, whole, grid.metric)


def _parts(results: Results, cell: CellColumns, whole: float, metric: str) -> list[str]:
    if not whole:
        return []
    own, base = sizes(results, cell), sizes(results, results.baseline_of(cell))
    tables, indexes = (metric != other for other in ("index_bytes", "table_bytes"))
    # A part that one side does not list may be among the rest that a record sums up.
    shares = {
        part: (own[part] - base[part]) / whole
        for part in own.keys() & base.keys()
        if (tables if part[1] in _TABLE else indexes)
    }
    clauses = toasted(results, cell)[:1] if tables else []
    told = {(relation, "toast") for relation in _moved(own, base)[:1]}
    named = [part for part in shares if shares[part] >= LEAST_PART and part not in told]
    named = sorted(named, key=lambda part: (-shares[part], part))[: MOST_PARTS - len(clauses)]
    if not clauses and sum(shares[part] for part in named) < 0.5:
        return []
    for relation, part in named:
        name = f"the {_TABLE[part]} of {relation}" if part in _TABLE else f"index {part}"
        change = labels.from_to(base[relation, part], own[relation, part], metric)
        clauses.append(f"{name} ({change})")
    return clauses


def mostly_catalogs(results: Results, grid: Grid, cell: CellColumns) -> tuple[float, float] | None:
    """Their size in the baseline and in the cell, if they are most of a database's difference.

    Every catalog takes a page or two, which shows in a small database and in no real one.
    """
    if grid.metric != "database_bytes":
        return None
    grids = [grid, *(results.grid(cell, name) for name in ("table_bytes", "index_bytes"))]
    means = [
        [one.outcomes[side].mean if one and side in one.outcomes else None for one in grids]
        for side in (grid.baseline, cell)
    ]
    if None in (*means[0], *means[1]):
        return None
    (base, *base_own), (whole, *own) = ([mean or 0 for mean in side] for side in means)
    before, after = base - sum(base_own), whole - sum(own)
    return (before, after) if whole != base and (after - before) / (whole - base) > 0.5 else None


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
