"""For `check`: what a study compares, and which defaults it has to go without."""

import contextlib
from collections.abc import Iterator

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.units import KB, show_size
from pagesweep.errors import PagesweepError
from pagesweep.host.account import scratch_parent
from pagesweep.host.cpus import Topology
from pagesweep.study.cells import Cell, spelt
from pagesweep.study.plan import Plan
from pagesweep.trial.conduct import writes_to_zfs
from pagesweep.trial.space import holds_memory, pinning, seats
from pagesweep.workloads.base import point_of

_STOCK = 8 * KB
ZFS_WRITES = "ZFS writes the data of all servers out together"


def comparison_lines(plan: Plan) -> Iterator[str]:
    yield f"Baseline: {words.variant(CellColumns.of(plan.baseline), plan.baseline)}."
    for key in ("data_block", "wal_block"):
        if _STOCK not in getattr(plan.study.grid, key):
            yield (
                f"grid.{key} lacks 8kB, so nothing is compared with PostgreSQL's default. Add it."
            )
    for name, cells in grouped(plan.cells, lambda cell: cell.workload.name).items():
        rivals = _rivals(plan, cells)
        controls = sum(map(plan.is_control, rivals))
        if not all(map(plan.baseline_of, cells)):
            yield f"{name}: a baseline is left out, so its rivals get no ratio. Name another."
        elif not rivals:
            yield f"{name} has no rival, so it compares nothing. Give `grid` another page size."
        elif controls == len(rivals):
            yield (
                f"{name} writes no WAL, so its WAL page sizes are controls, and it has no rival. "
                "Give `grid` another page size."
            )


def model_lines(plan: Plan) -> list[str]:
    """What really runs, for each model."""
    said = []
    for cell in (cell for cell in plan.cells if cell.model):
        own, real = spelt(point_of(cell.workload)), cell.axes
        limits = cell.workload.memory or ()
        parts = [
            words.condition("scale", own.get("scale", "")),
            f"shared buffers of {show_size(cell.buffer_bytes)}",
            *([f"{show_size(limit)} of memory" for limit in limits] or ["all data in memory"]),
        ]
        subject = words.in_words(CellColumns.of(cell.columns), ["workload", "scale"])
        model = words.condition("shrink", real["shrink"]).capitalize()
        said.append(f"{model} of {subject}: {', '.join(filter(None, parts))}.")
    return list(dict.fromkeys(said))


def forgone_defaults(plan: Plan, cells: list[Cell]) -> list[str]:
    """A line for each, of the cells that are still to be measured."""
    lines = [
        f"Build {source.name} keeps one layout: under -flto, each link compiles the whole server."
        for source in (cell.variant.source for cell in cells)
        if source.section.layouts == "shuffled" and not source.section.shuffles
    ]
    topology, given = Topology.read(), {one.name: one for one in plan.study.workloads}
    if any(cell.cpus == "auto" and not pinning(cell, topology) for cell in cells):
        lines.append("No CPUs are pinned: there is only one, which the server and pgbench share.")
    for cell in cells:
        if reason := cell.workload.no_cycles_because:
            lines.append(f"{cell.workload.name} is not timed in whole checkpoint cycles: {reason}.")
    for cell, *_ in grouped(_rivals(plan, cells), lambda one: id(plan.baseline_of(one))).values():
        name = cell.workload.name
        with contextlib.suppress(PagesweepError, OSError):  # the machine's checks say why
            if given[name].alternate and (reason := _no_turns(plan, cell)):
                lines.append(f"{name} takes no turns: {reason}.")
    return list(dict.fromkeys(lines))


def _rivals(plan: Plan, cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if (plan.baseline_of(cell) or cell).key != cell.key]


def _no_turns(plan: Plan, cell: Cell) -> str | None:
    if not cell.workload.takes_turns:
        own = plan.study.made_storage(cell.storage.name)
        return cell.workload.cannot_alternate() or own
    if writes_to_zfs(cell, scratch := scratch_parent()):
        return ZFS_WRITES
    if holds_memory(cell, scratch):
        return "its `memory` limit holds for the whole machine"
    if cell.workload.alternate is True:  # then too little room is a problem
        return None
    try:
        seats(cell, scratch)
    except PagesweepError:
        return "there is not the memory or disk for two of its servers"
    return None
