"""Cutting a stretch of a server's work into turns of equal length, by its own time."""

import time
from collections.abc import Callable
from typing import NamedTuple

from pagesweep.bench.turns import Slot, Turns
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.pgbench import TICK

# More turns follow the machine's drift better. Longer ones lose less to stopping and starting, and
# leave less of their writes to the next.
TURNS_A_RUN = 100
SHORTEST_TURN = 0.01
_PAUSES_A_TURN = 20  # it lasts at least so many times what a pause costs


def turn_for(seconds: float, turns: Turns, cluster: Cluster) -> float:
    """The length on which all members agree, for work that takes about so long."""
    least = max(SHORTEST_TURN, _PAUSES_A_TURN * cluster.pause_seconds)
    return turns.meet(turns.stretch * max(least, seconds / TURNS_A_RUN))


class Slice(NamedTuple):
    slot: Slot
    seconds: float


class Slices:
    def __init__(
        self,
        turns: Turns,
        cluster: Cluster,
        length: float,
        between: Callable[[], None] = lambda: None,
    ) -> None:
        """`between` is called after each turn, when the server and its clock stand still."""
        self._turns, self._cluster, self._length, self._between = turns, cluster, length, between
        self._first = self._began = cluster.clock.now()
        self._number = 1
        self.taken: list[Slice] = []

    def _left(self) -> float:
        return self._first + self._number * self._length - self._cluster.clock.now()

    def check(self) -> float:
        """Lets the others run if this turn is over. Returns the seconds that are left of it."""
        if self._left() <= 0:
            with self._cluster.paused():
                ended = self._cluster.clock.now()
                self.taken.append(Slice(self._turns.slot, ended - self._began))
                self._between()
                # A turn that a long fsync has drawn out stands for several.
                laps = 1 + round(-self._left() / self._length)
                self._began, self._number = ended, self._number + laps
                self._turns.wait(laps)
        return max(0, self._left())

    def rest(self) -> None:
        """Sleep for a tick at most. It ends amid a turn, when the server is at work."""
        step = min(TICK, self._length / 2)
        if (left := self._left()) < 1.5 * step:
            time.sleep(max(0, left))
            step = min(step, self.check() / 2)
        time.sleep(step)
