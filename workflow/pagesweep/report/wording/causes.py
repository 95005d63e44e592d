"""What went with a result, in words that never say that it caused it."""

from collections.abc import Iterable

from pagesweep.core.columns import CellColumns
from pagesweep.core.record import PADDING, PAGE_HEADERS
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report.deciding import relations
from pagesweep.report.deciding.causes import Explanation
from pagesweep.report.deciding.links import Link
from pagesweep.report.deciding.wal_records import WalPart
from pagesweep.report.results import Results
from pagesweep.report.wording import labels
from pagesweep.report.wording.labels import joined, listed

_COUNTERS = {
    "hot_update_ratio": "HOT updates",
    "failed_ratio": "failed transactions",
    "buffer_misses": "buffer misses",
    "device_read_bytes": "device reading",
    "wal_bytes": "WAL generated",
    "pg_wal_write_bytes": "WAL written",
    "pg_data_write_bytes": "data written",
    "device_write_bytes": "device writing",
    "wal_syncs": "WAL syncs",
    "wal_writes": "WAL write calls",
    "server_cpu_us": "server CPU",
}
_PARTS = {
    "heap": "the heap of {}",
    "toast": "the TOAST of {}",
    "index": "index {}",
    "catalogs": "the system catalogs",
}
_PURPOSES = {
    "pruning": "heap pruning",
    "vacuum": "vacuum",
    "any_pruning": "heap pruning",
    "hot_updates": "HOT updates",
    "updates": "non-HOT updates",
    "inserts": "inserts",
    "deletes": "deletes",
    "row_locks": "row locks",
    "index_inserts": "B-tree inserts",
    "index_splits": "B-tree page splits",
    "index_cleanup": "B-tree cleanup",
    "hints": "setting hint bits",
    "new_pages": "bulk writes",
    "commits": "commits",
}
_BETWEEN_RECORDS = {PAGE_HEADERS: "WAL page headers", PADDING: "padding between records"}


def goes_with(why: Explanation) -> str:
    if not why.measured:
        return "Nothing was recorded that could explain it."
    if why.is_told:
        return ""
    links = [link for link in why.moved if link.kind not in ("function", "records")]
    steady = f"No change in {listed(list(map(_counter, why.steady)))}." if why.steady else ""
    lead = f"It goes with {listed(list(map(_link, links)))}." if links else ""
    if not why.moved and not why.of_writes:
        lead = _unexplained(why.replanned)
    wal = (_wal(link) for link in why.moved if link.wal_parts)
    profile = _functions([link for link in why.moved if link.kind == "function"])
    even = "No one function stands out in the profile." if why.even_profile else ""
    return joined(lead, *wal, profile, even, steady, between=" ")


def time_unit(microseconds: float) -> tuple[float, str]:
    """The one for times up to this, and how many microseconds it has."""
    return (1e6, "s") if microseconds >= 1e6 else (1e3, "ms") if microseconds >= 1e3 else (1, "µs")


def _unexplained(replanned: int) -> str:
    if not replanned:
        return "Nothing measured explains it."
    who = "1 query" if replanned == 1 else f"{replanned:,} queries"
    return f"{who} did not always run the baseline's plan. Nothing else measured explains it."


def _wal(link: Link) -> str:
    def told(part: WalPart) -> str:
        what = _BETWEEN_RECORDS.get(part.purpose) or f"{part.purpose} records"
        if purpose := _PURPOSES.get(part.purpose):
            what = purpose if part.images else f"the records of {purpose}"
        images = "full-page images in " if part.images else ""
        return f"{part_of_difference(part.share)} is {images}{what}"

    which = "added" if link.after > link.before else "saved"
    shares = (part.share for part in link.wal_parts)
    return f"Of the WAL {which}, {parts_told(map(told, link.wal_parts), shares)}."


def part_of_difference(share: float) -> str:
    """Of a difference. It can be more than the whole, where other parts go the other way."""
    return "all" if share > 0.995 else f"{share:.0%}"


def parts_told(texts: Iterable[str], shares: Iterable[float]) -> str:
    """With the reason, where their percentages add up to more than all."""
    excess = sum(round(100 * share) for share in shares) > 101
    return listed(list(texts)) + ("; the rest goes the other way" if excess else "")


def _functions(links: list[Link]) -> str:
    def told(link: Link) -> str:
        divisor, unit = time_unit(max(link.before, link.after))
        before, after = (show_number(time / divisor) for time in (link.before, link.after))
        return f"{link.name} ({before} to {after} {unit})"

    if not links:
        return ""
    way = "more" if links[0].after > links[0].before else "less"
    return f"The profile shows {way} time in {listed(list(map(told, links)))}."


def size(results: Results, cell: CellColumns) -> str:
    """The relations that account for a difference in size beyond the margin."""
    base, own = (sum(side.values()) for side in relations.beside_baseline(results, cell))
    if not own or not base or abs(own / base - 1) <= results.context.margin:
        return ""
    parts = "; ".join(map(_link, relations.account(results, cell, own - base, "database_bytes")))
    whole = f"Tables and indexes go from {labels.from_to(base, own, 'table_bytes')}"
    return f"{whole} ({labels.change(own / base)}){f': {parts}' if parts else ''}."


def table_sizes(links: list[Link]) -> str:
    """`the heap of docs (24.0 MB to 13.0 MB) and the TOAST of docs (18.0 MB to 32.0 MB)`."""
    return listed(list(map(_link, sorted(links, key=lambda link: link.kind == "index"))), 3)


def _counter(metric: str) -> str:
    return _COUNTERS[metric.removesuffix("_per_tx")]


def _link(link: Link) -> str:
    rose = link.after > link.before
    change = labels.from_to(
        link.before, link.after, link.grid.metric if link.grid else "table_bytes"
    )
    match link.kind:
        case "plan":
            return "another plan"
        case "counter":
            name, each = _counter(link.name), "/tx" if link.name.endswith("_per_tx") else ""
            way = "more" if rose else "fewer" if name.endswith("s") else "less"
            return f"{way} {name} ({change.replace(' bytes', ' B')}{each})"
        case "wait":
            shares = f"{link.before:.0%} to {link.after:.0%}"
            return f"{'more' if rose else 'less'} time in {link.name} ({shares})"
        case "step":
            plan = ", on another plan" if link.other_plan else ""
            return f"{step_label(link.name).removeprefix('load: ')} ({change}{plan})"
        case "rows":
            return f"the rows of {link.name} moving {'into' if rose else 'out of'} TOAST ({change})"
    return f"{_PARTS[link.kind].format(link.name)} ({change})"
