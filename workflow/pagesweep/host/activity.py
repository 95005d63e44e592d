"""What else the machine did while a trial measured."""

import contextlib
import os
import time
from dataclasses import dataclass

import psutil

from pagesweep.core.record import Notice
from pagesweep.core.units import MB, show_size
from pagesweep.host.process import core_count

STOLEN_SHARE = 0.02
FOREIGN_SHARE = 0.05
_KERNEL_THREADS = 2
_CLEANER = "nilfs_cleanerd"  # a process, but part of its file system
_SHORTEST = 2


@dataclass(frozen=True)
class Use:
    cpu: float
    io: int


@dataclass(frozen=True)
class Activity:
    """A reading of the machine. Each process's use includes that of its ended children."""

    time: float
    stolen: float
    busy: float
    own_cpu: float
    others: dict[int, Use]
    swapped: int

    @classmethod
    def read(cls) -> "Activity":
        me = psutil.Process()
        ours = {me.pid, *(child.pid for child in me.children(recursive=True))}
        own, others = 0.0, {}
        for one in psutil.process_iter():
            with contextlib.suppress(psutil.Error), one.oneshot():
                cpu = sum(one.cpu_times()[:4])
                system = _KERNEL_THREADS in (one.pid, one.ppid()) or one.name() == _CLEANER
                if one.pid in ours or system:
                    own += cpu
                    continue
                others[one.pid] = Use(cpu, 0)
                # Not every account may read this, and then only CPU time gives a process away.
                counters = one.io_counters()
                others[one.pid] = Use(cpu, counters.read_bytes + counters.write_bytes)
        times, swap = psutil.cpu_times(), psutil.swap_memory()
        busy = times.user + times.nice + times.system
        return cls(time.monotonic(), times.steal, busy, own, others, swap.sin + swap.sout)

    def stolen_share(self, later: "Activity") -> float:
        # CPU time is counted in ticks, and a few of those are no share of a very short run.
        elapsed = max(later.time - self.time, _SHORTEST)
        return (later.stolen - self.stolen) / (elapsed * (os.cpu_count() or 1))

    def notices(
        self, later: "Activity", device_bytes: float | None, cores: int | None
    ) -> list[Notice]:
        elapsed = max(later.time - self.time, _SHORTEST)
        changes = [(use, self.others.get(pid, Use(0, 0))) for pid, use in later.others.items()]
        # Either figure can overstate: the first by old children, the second by clock ticks.
        foreign = min(
            sum(max(0.0, new.cpu - old.cpu) for new, old in changes),
            (later.busy - self.busy) - (later.own_cpu - self.own_cpu),
        )
        foreign_io = sum(max(0, new.io - old.io) for new, old in changes)
        found: list[Notice] = []
        if (stolen := self.stolen_share(later)) > STOLEN_SHARE:
            message = f"The hypervisor took {stolen:.0%} of the CPU time. Use dedicated hardware."
            found.append({"code": "stolen_cpu", "message": message})
        if (share := foreign / (elapsed * (cores or core_count()))) > FOREIGN_SHARE:
            message = f"Other processes took {share:.0%} of the CPU time. Stop them and rerun."
            found.append({"code": "foreign_cpu", "message": message})
        if device_bytes is not None and foreign_io > max(MB, FOREIGN_SHARE * device_bytes):
            message = (
                f"Other processes read and wrote {show_size(foreign_io)}; the device counted "
                f"{show_size(device_bytes)} in all, and its bytes may include theirs."
            )
            found.append({"code": "foreign_io", "message": message})
        if (swapped := later.swapped - self.swapped) > MB:
            message = f"The machine swapped {show_size(swapped)}. Turn swap off, or free memory."
            found.append({"code": "swapping", "message": message})
        return found
