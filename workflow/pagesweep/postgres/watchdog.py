"""Deadlines for waits whose length nobody knows: a load may take days, but never rests for long."""

import contextlib
import math
import time
from collections.abc import Callable

import psutil

from pagesweep.core.units import MB, show_time
from pagesweep.errors import PagesweepError

IDLE_SECONDS = 300
# An idle server's own processes stay far below both.
_WORKING_CPU_SHARE = 0.01
_WORKING_BYTES = MB


class Overdue(PagesweepError):
    """A wait has passed its deadline."""


class Watchdog:
    """Ends a wait after `seconds`, or when a server has done no work for `idle` seconds."""

    def __init__(
        self,
        what: str,
        pid: int,
        explain: Callable[[], str],
        seconds: float = math.inf,
        idle: float = IDLE_SECONDS,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._what, self._pid, self._explain = what, pid, explain
        self._seconds, self._idle, self._now = seconds, idle, now
        self._began = self._looked = now()
        self._work: tuple[float, int] | None = None

    def check(self) -> None:
        """Costs nothing but for a look at the server's processes, once in `idle` seconds."""
        now = self._now()
        overdue = now - self._began > self._seconds
        if now - self._looked > (self._idle if self._work else self._idle / 5):
            before, self._work, self._looked = self._work, _work_of(self._pid), now
            if before:
                cpu, moved = self._work[0] - before[0], self._work[1] - before[1]
                overdue |= abs(cpu) < _WORKING_CPU_SHARE * self._idle and moved < _WORKING_BYTES
        if overdue:
            waited = show_time(now - self._began)
            raise Overdue(f"Gave up after waiting {waited} for {self._what}. {self._explain()}")


def _work_of(pid: int) -> tuple[float, int]:
    """The CPU seconds and the bytes of a server so far, those of its ended processes included."""
    cpu, moved = 0.0, 0
    with contextlib.suppress(psutil.Error):
        server = psutil.Process(pid)
        for one in (server, *server.children()):
            with contextlib.suppress(psutil.Error):
                cpu += sum(one.cpu_times()[:4])
                counters = one.io_counters()
                moved += counters.read_chars + counters.write_chars
    return cpu, moved
