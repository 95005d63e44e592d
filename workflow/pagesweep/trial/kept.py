"""Servers that stay up from one point of a workload's variables to the next."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pagesweep.bench.bench import Bench
from pagesweep.core.columns import CellColumns
from pagesweep.host.locks import machine
from pagesweep.postgres.statistics import NEXT_XID, number
from pagesweep.study.cells import Cell


@dataclass(frozen=True)
class Running:
    stack: contextlib.ExitStack  # stops it, and removes its files
    first: Bench  # of the trial that started it
    layout: str
    xid: float  # the next one, as it started

    @property
    def is_unchanged(self) -> bool:
        return next_xid(self.first) == self.xid


def next_xid(bench: Bench) -> float:
    with bench.monitor() as monitor:
        return number(monitor, NEXT_XID)


def may_keep(cell: Cell) -> bool:
    """Not where the state of its caches is part of what is measured."""
    workload = cell.workload
    warm = workload.start == "steady" and not (workload.memory or cell.model)
    return warm and bool(workload.variables_after_setup)


class KeptServers:
    def __init__(self) -> None:
        self._running: dict[CellColumns, Running] = {}

    def has(self, cells: Sequence[Cell]) -> bool:
        return all(cell.server_columns in self._running for cell in cells)

    def leave_only(self, cells: Sequence[Cell]) -> None:
        """Those of all these cells, or none: who is compared has the same past."""
        wanted = {cell.server_columns for cell in cells} if self.has(cells) else set()
        if unwanted := self._running.keys() - wanted:
            with machine(), contextlib.ExitStack() as stack:
                for columns in unwanted:
                    stack.push(self._running.pop(columns).stack)

    def take(self, cell: Cell) -> Running | None:
        return self._running.pop(cell.server_columns, None)

    def put(self, cell: Cell, running: Running) -> None:
        self._running[cell.server_columns] = running


@contextlib.contextmanager
def keeping_servers() -> Iterator[KeptServers]:
    kept = KeptServers()
    try:
        yield kept
    finally:
        kept.leave_only([])
