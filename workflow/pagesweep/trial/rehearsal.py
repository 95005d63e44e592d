"""Trying a workload briefly, so that what only a server can find fails in the first minutes."""

from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.files import short_hash
from pagesweep.keys.settings import NEWEST_KNOWN, catalogue
from pagesweep.postgres.cluster import Cluster
from pagesweep.progress import working
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.trial.datasets import ensure_programs, initialise, loading_settings, on_new_cluster


def _is_risky(cell: Cell) -> bool:
    """Numbers and switches are checked with the study file, if its release is a known one."""
    major = cell.variant.source.section.major
    listed = catalogue(major) if major and major <= NEWEST_KNOWN else {}
    types = {known.type if (known := listed.get(name)) else "" for name in cell.settings}
    unchecked = types - {"integer", "real", "bool"}
    return bool(unchecked or cell.workload.USERS_SQL or cell.text_rules)


def rehearsal_cells(plan: Plan) -> list[Cell]:
    """For each workload that brings input of the user's: its baseline and its smallest pages."""
    chosen: dict[str, Cell] = {}
    for workload in plan.study.workloads:
        cells = [cell for cell in plan.cells if cell.workload.name == workload.name]
        if any(map(_is_risky, cells)) or (cells and plan.file_settings):
            smallest = min(cells, key=lambda c: (c.variant.data_block, c.variant.wal_block))
            for cell in (plan.baseline_of(smallest) or smallest, smallest):
                chosen[cell.key] = cell
    return list(chosen.values())


def rehearse(plan: Plan, cell: Cell, scratch: Path) -> str | None:
    """A mistake is an error. If the schema cannot exist at this page size, returns why."""
    return _findings(plan, cell, scratch).get("unsupported")


def script_writes(plan: Plan, cell: Cell, scratch: Path) -> bool | None:
    """By the rehearsal of a baseline, so that all who are compared are measured alike."""
    if not cell.workload.awaits_rehearsal:
        return None
    base = plan.baseline_of(cell) or cell
    tried = (one for one in rehearsal_cells(plan) if one.workload.name == base.workload.name)
    chosen = next((one for one in tried if one.variant == base.variant), base)
    return _findings(plan, chosen, scratch).get("writes")


def _findings(plan: Plan, cell: Cell, scratch: Path) -> dict[str, Any]:
    programs, found = ensure_programs(plan, cell), {}

    def work(cluster: Cluster) -> None:
        cluster.replayer = programs.replayer
        found["writes"] = _try(cluster, cell, programs.major)

    def make(folder: Path) -> dict[str, Any]:
        with working(f"Trying {cell.workload.name} on {cell.variant}"):
            return on_new_cluster(programs, scratch, folder, work, keep=False) or found

    name = f"rehearsal-{short_hash([programs.build.folder.name, cell.key, cell.loaded])}"
    return cache.entry("datasets", name).ensure(make)


def _try(cluster: Cluster, cell: Cell, major: int) -> bool | None:
    settings = cell.server_settings(major)

    def empty() -> None:
        cluster.abandon()
        initialise(cluster, cell, major)
        cluster.start(settings)  # only a server can check some of them
        cluster.stop()
        cluster.start(loading_settings(cell))

    def loaded() -> None:
        cluster.stop()
        # An ANALYZE of autovacuum's would be taken for a write of the workload's.
        cluster.start(settings | {"fsync": "off", "autovacuum": "off"})
        cell.workload.after_start(cluster)

    empty()
    return cell.workload.rehearse(cluster, empty, loaded)
