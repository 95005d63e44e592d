"""Seeing checkpoints start, and making a run a whole number of their cycles."""

import math
import re
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pagesweep.postgres.cluster import Cluster

SHORTEST_TIMEOUT = 30  # of checkpoint_timeout, in seconds
# With log_error_verbosity=verbose, the message begins with its code.
_STARTING = re.compile(rb"^(\d+\.\d+) \w+ LOG: +(?:00000: )?checkpoint starting:", re.MULTILINE)


class CheckpointLog:
    """The server's log tells of a checkpoint at once; its statistics only later."""

    def __init__(self, log: Path) -> None:
        self._log, self._read = log, log.stat().st_size
        self._starts: list[float] = []

    def starts(self) -> list[float]:
        """The times of those that have started since this object was made."""
        if self._log.stat().st_size > self._read:
            with self._log.open("rb") as file:
                file.seek(self._read)
                text = file.read()
            whole = text.rfind(b"\n") + 1
            self._read += whole
            self._starts += map(float, _STARTING.findall(text, 0, whole))
        return self._starts


@dataclass(frozen=True)
class Cycles:
    count: int
    seconds: float

    @property
    def timed(self) -> bool:
        """Whether the server's own timer, with its spread writes, can run cycles this short."""
        return self.seconds >= SHORTEST_TIMEOUT

    def covering(self, seconds: float) -> "Cycles":
        return Cycles(max(1, math.ceil(seconds / self.seconds - 1e-9)), self.seconds)

    @property
    def duration(self) -> int:
        return math.ceil(self.count * self.seconds - 1e-9)


class Requests:
    """Asks for an immediate checkpoint at the start of each cycle, without holding up the run."""

    def __init__(self, cluster: Cluster, cycles: Cycles) -> None:
        self._cycles, self._connection = cycles, cluster.connect("template1")
        self._pool = ThreadPoolExecutor(1)
        self._asked: list[Future[object]] = []

    def tick(self, elapsed: float) -> None:
        asked = len(self._asked)
        if asked < self._cycles.count and elapsed >= asked * self._cycles.seconds:
            self._asked.append(self._pool.submit(self._connection.execute, "CHECKPOINT"))

    def finish(self) -> bool:
        """Whether they were all done within the run."""
        in_time = all(request.done() for request in self._asked)
        for request in self._asked:
            request.result()
        self._pool.shutdown()
        self._connection.close()
        return in_time
