"""The few relations that account for a difference in size, and rows that move into TOAST."""

from statistics import fmean

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.deciding.links import Link
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import RelationRow

MOST_PARTS = 3
LEAST_PART = 0.1  # of the whole difference
# Of a table's bytes. An empty TOAST table has an index of a page or two, which stays below this.
TOAST_SHIFT = 0.25
LEAST_TOAST = 256 * 1024
MUCH_LARGER = 1.25
LEAST_OF_ALL = 0.01  # of the bytes of all tables and indexes

_Part = tuple[str, str]


@once
def sizes(results: Results) -> dict[CellColumns, dict[_Part, float]]:
    """Each relation's heap, TOAST and indexes, in bytes, before a run that may grow them.

    A faster variant adds more rows in the same time, which says nothing about its pages.
    """
    found: dict[CellColumns, dict[_Part, float]] = {}
    by_part = grouped(results.read(RelationRow), lambda row: (row.cell, (row.relation, row.part)))
    for (cell, part), rows in by_part.items():
        found.setdefault(cell, {})[part] = fmean(row.bytes_before for row in rows)
    return found


def beside_baseline(results: Results, cell: CellColumns) -> list[dict[_Part, float]]:
    """The baseline's sizes, and the cell's."""
    return [sizes(results).get(side, {}) for side in (results.baseline_of(cell), cell)]


def account_in(results: Results, grid: Grid, cell: CellColumns) -> list[Link]:
    """The parts that make up much of a cell's difference in this grid's size."""
    if catalogs := mostly_catalogs(results, grid, cell):
        return [Link("catalogs", "", *catalogs)]
    whole = (grid.outcomes[cell].mean or 0) - (grid.outcomes[grid.baseline].mean or 0)
    return [] if grid.metric.endswith("_per_tx") else account(results, cell, whole, grid.metric)


def account(results: Results, cell: CellColumns, whole: float, metric: str) -> list[Link]:
    """The parts that make up much of a difference of `whole` bytes."""
    if not whole:
        return []
    base, own = beside_baseline(results, cell)
    tables, indexes = (metric != other for other in ("index_bytes", "table_bytes"))
    # A part that one side does not list may be among the rest that a record sums up.
    shares = {
        part: (own[part] - base[part]) / whole
        for part in own.keys() & base.keys()
        if (tables if part[1] in ("heap", "toast") else indexes)
    }
    links = toasted(results, cell) if tables else []
    told = {(link.name, "toast") for link in links}
    named = [part for part in shares if shares[part] >= LEAST_PART and part not in told]
    named = sorted(named, key=lambda part: (-shares[part], part))[: MOST_PARTS - len(links)]
    if not links and sum(shares[part] for part in named) < 0.5:
        return []
    return [*links, *(_link(*part, base[part], own[part]) for part in named)]


@once
def _exact_sizes(results: Results) -> dict[CellColumns, dict[_Part, float]]:
    """Those that hold the same rows in every variant: as loaded, or of parts that did not grow."""
    found: dict[CellColumns, dict[_Part, float]] = {}
    by_part = grouped(results.read(RelationRow), lambda row: (row.cell, (row.relation, row.part)))
    for (cell, part), rows in by_part.items():
        if loaded := [row.bytes_loaded for row in rows if row.bytes_loaded is not None]:
            found.setdefault(cell, {})[part] = fmean(loaded)
        elif len({size for row in rows for size in (row.bytes_before, row.bytes_after)}) == 1:
            found.setdefault(cell, {})[part] = rows[0].bytes_before
    return found


def resized(results: Results, cell: CellColumns) -> list[list[Link]]:
    """By table, the parts whose size differs much from the baseline's; the most bytes first.

    A size needs no interval, so one trial of each shows it.
    """
    base, own = (_exact_sizes(results).get(one, {}) for one in (results.baseline_of(cell), cell))
    least = max(LEAST_TOAST, LEAST_OF_ALL * sum(base.values()))
    tables: dict[str, list[Link]] = {}
    for relation, part in sorted(own.keys() & base.keys()):
        small, large = sorted(change := (base[relation, part], own[relation, part]))
        if large - small >= least and large >= MUCH_LARGER * small and relation[0] != "(":
            tables.setdefault(relation, []).append(_link(relation, part, *change))
    return sorted(tables.values(), key=lambda links: -moved_bytes(links))


def moved_bytes(links: list[Link]) -> float:
    return sum(abs(link.after - link.before) for link in links)


def _link(relation: str, part: str, before: float, after: float) -> Link:
    if part in ("heap", "toast"):
        return Link("heap" if part == "heap" else "toast", relation, before, after)
    return Link("index", part, before, after)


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


def toasted(results: Results, cell: CellColumns) -> list[Link]:
    """If any, the table with the most bytes that only one side keeps in TOAST."""
    base, own = beside_baseline(results, cell)

    def toast(side: dict[_Part, float], relation: str) -> tuple[float, float]:
        size = side.get((relation, "toast"), 0)
        return size, size / ((size + side[relation, "heap"]) or 1)

    found = []
    for relation in sorted(name for name, part in own.keys() & base.keys() if part == "heap"):
        (size, share), (base_size, base_share) = toast(own, relation), toast(base, relation)
        if abs(share - base_share) >= TOAST_SHIFT and abs(size - base_size) >= LEAST_TOAST:
            found.append(Link("rows", relation, base_size, size))
    return sorted(found, key=lambda link: -abs(link.after - link.before))[:1]
