"""Whether a sitting takes turns, and how long ones, by what its grid's earlier turns have shown."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.carry_over import ALPHA, STRAY_FOR_TURNS, pooled
from pagesweep.core.record import Apart, DamagedRecord, TurnFacts, read_record
from pagesweep.host.mounts import mount_of
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.space import holds_memory

LONGER = 5


@dataclass(frozen=True)
class Conduct:
    stretch: int = 0  # 1 for the usual turns, and 0 for one after another
    apart: Apart = ""

    def __str__(self) -> str:
        cause = "Each variant's turn affects the next one's"
        if self.apart == "writeback":
            cause = "The kernel writes one variant's pages in another's turn"
        return f"{cause}, so they " + ("take longer turns" if self.stretch else "run one at a time")


def conduct_of(plan: Plan, cells: Sequence[Cell], scratch: Path) -> Conduct:
    if not cells[0].workload.takes_turns:
        return Conduct()
    if any(writes_to_zfs(cell, scratch) for cell in cells):
        return Conduct(apart="writeback")
    if any(holds_memory(cell, scratch) for cell in cells):
        return Conduct(apart="room")
    return after([_facts(plan, cell) for cell in cells], plan.study.margin)


def after(cells: Sequence[Sequence[TurnFacts]], margin: float) -> Conduct:
    """Given the trials of each cell so far. Turns never get shorter again."""
    trials = [trial for cell in cells for trial in cell]
    if any(one["apart"] == "writeback" or one["stray"] > STRAY_FOR_TURNS for one in trials):
        return Conduct(apart="writeback")
    if any(one["apart"] == "carry_over" for one in trials):
        return Conduct(apart="carry_over")
    stretch = max([1, *(one["stretch"] for one in trials)])
    found = [effect for cell in cells if (effect := pooled(cell, stretch))]
    sizes = [
        one.at_least(ALPHA / len(found)) for one in found if one.shows(ALPHA / len(found), margin)
    ]
    if not sizes:
        return Conduct(stretch)
    # At best, a turn that is so many times as long leaves no more behind.
    if stretch < LONGER and max(sizes) / LONGER < margin / 2:
        return Conduct(LONGER)
    return Conduct(apart="carry_over")


def writes_to_zfs(cell: Cell, scratch: Path) -> bool:
    """That writes all servers' data out together, every few seconds."""
    folders = (Path(one) for one in (cell.storage.path or scratch, cell.storage.wal_path) if one)
    reads = cell.workload.read_only or cell.workload.analytical
    return not reads and any(mount_of(folder.absolute()).is_zfs for folder in folders)


def _facts(plan: Plan, cell: Cell) -> list[TurnFacts]:
    found = []
    for path in Trial(cell, 1).record(plan.folder).parent.glob("round-*.json"):
        with contextlib.suppress(DamagedRecord):
            found.append(read_record(path)["turns"])
    return found
