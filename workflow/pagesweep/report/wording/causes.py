"""What went with a result, in words that never say that it caused it."""

from pagesweep.core.columns import CellColumns
from pagesweep.core.steps import step_label
from pagesweep.report.deciding import relations
from pagesweep.report.deciding.causes import Explanation
from pagesweep.report.deciding.links import Link
from pagesweep.report.results import Results
from pagesweep.report.wording import labels
from pagesweep.report.wording.labels import listed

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


def goes_with(why: Explanation) -> str:
    if not why.measured:
        return "Nothing was recorded that could explain it."
    steady = f" No change in {listed(list(map(_counter, why.steady)))}." if why.steady else ""
    if why.moved:
        return f"It goes with {listed(list(map(_link, why.moved)))}.{steady}"
    return steady.strip() if why.of_writes else f"Nothing measured explains it.{steady}"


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
