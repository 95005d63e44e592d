"""The CPU time of a whole server, and of its load generator, from the kernel."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from pagesweep.host.process import children

# What ended children used is given in clock ticks, as user and as system time.
ROUNDING = 2 / os.sysconf("SC_CLK_TCK")
_ATTEMPTS = 20


@dataclass(frozen=True)
class ServerCpu:
    """Seconds, since the server started."""

    living: dict[int, float]  # by process
    ended: float

    @classmethod
    def read(cls, postmaster: int, without: int | None = None) -> "ServerCpu | None":
        """None if processes kept ending meanwhile: such a one may count twice, or not at all."""
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(OSError, psutil.Error):
                ended = _of_ended_children(postmaster)
                pids = [pid for pid in (postmaster, *children(postmaster)) if pid != without]
                living = {pid: process_seconds(pid) for pid in pids}
                if ended == _of_ended_children(postmaster):
                    return cls(living, ended)
        return None

    def since(self, earlier: "ServerCpu") -> float:
        """Exact for the living. For those that have ended meanwhile, within `ROUNDING`."""
        living = sum(now - earlier.living.get(pid, 0) for pid, now in self.living.items())
        gone = sum(then for pid, then in earlier.living.items() if pid not in self.living)
        ended = round(self.ended - earlier.ended - gone, 6)
        # Less cannot be told from rounding, and would be all the noise of a light load.
        return living + (ended if ended > ROUNDING else 0)


def process_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond. The clock is what clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def _of_ended_children(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return (int(fields[13]) + int(fields[14])) * ROUNDING / 2
