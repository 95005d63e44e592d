"""The machine's counters as one server has moved them: all but what happened in its pauses."""

import contextlib
import math
import mmap
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from pagesweep.storage.devices import DeviceCounters, read_counters

_VMSTAT = Path("/proc/vmstat")
_EXPIRY = Path("/proc/sys/vm/dirty_expire_centisecs")
_PAGES = re.compile(rb"\nnr_(dirty|writeback|dirty_background_threshold) (\d+)")
_NEARLY = 0.8  # the kernel writes until it is under its threshold, so a reading may not show more
_UNTOLD_PAGES = 125  # that each CPU may keep back from the kernel's counts


@dataclass(frozen=True)
class Clean:
    """A moment at which the server had nothing left to write."""

    time: float
    pauses: int
    unwritten: float
    written: int


class Ledger:
    def __init__(self, devices: tuple[str, ...]) -> None:
        self._devices = devices
        self._of_others: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._pauses = 0
        self._crowded_at = -math.inf  # when dirty pages were last at the kernel's threshold

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        before = self._read()
        yield
        for key, value in self._read().items():
            self._of_others[key] += value - before[key]
        self._pauses += 1

    def _read(self) -> dict[tuple[str, str], float]:
        found = {("cpu", name): value for name, value in psutil.cpu_times()._asdict().items()}
        for device in self._devices:
            found |= {(device, n): value for n, value in vars(read_counters([device])).items()}
        unwritten, threshold = _dirty_bytes()
        if unwritten > _NEARLY * threshold:
            self._crowded_at = time.monotonic()
        return found | {("memory", "unwritten"): unwritten}

    def cpu(self) -> dict[str, float]:
        times = psutil.cpu_times()._asdict()
        return {name: value - self._of_others["cpu", name] for name, value in times.items()}

    def devices(self, group: tuple[str, ...]) -> DeviceCounters:
        def of_others(name: str) -> float:
            return sum(self._of_others[device, name] for device in set(group))

        whole = read_counters(group)
        return DeviceCounters(
            whole.read_bytes - round(of_others("read_bytes")),
            whole.write_bytes - round(of_others("write_bytes")),
            whole.busy_ms - of_others("busy_ms") / len(set(group)),
        )

    def clean(self) -> Clean:
        unwritten = _dirty_bytes()[0] - self._of_others["memory", "unwritten"]
        written = self.devices(self._devices).write_bytes if self._devices else 0
        return Clean(time.monotonic(), self._pauses, unwritten, written)

    def kernel_may_have_written(self, since: Clean) -> bool:
        """By itself, and so in anybody's turn: pages that had grown old, or too many."""
        return self._crowded_at > since.time or time.monotonic() - since.time > expiry_seconds()


def stray_share(first: Clean, last: Clean) -> float:
    """Of a server's bytes between the two, how many were written in others' turns or for others.

    If there were none, its turns have cleaned as many pages as they have dirtied.
    """
    readings = 2 * (last.pauses - first.pauses + 1)
    blur = 2 * _UNTOLD_PAGES * mmap.PAGESIZE * math.sqrt(readings * (os.cpu_count() or 1))
    if abs(balance := last.unwritten - first.unwritten) <= blur:
        return 0
    return abs(balance) / max(abs(balance), last.written - first.written + max(0, balance))


def kernel_would_write(size: float, seconds: float) -> bool:
    """By itself, if so many bytes stayed dirty for so long."""
    return size > _NEARLY * _dirty_bytes()[1] or seconds > expiry_seconds()


def _dirty_bytes() -> tuple[int, int]:
    """Those that have yet to reach a device, and from how many on the kernel sends them there."""
    pages: defaultdict[bytes, int] = defaultdict(int)
    with contextlib.suppress(OSError):
        pages |= {name: int(count) for name, count in _PAGES.findall(_VMSTAT.read_bytes())}
    unwritten, threshold = pages[b"dirty"] + pages[b"writeback"], b"dirty_background_threshold"
    return unwritten * mmap.PAGESIZE, pages[threshold] * mmap.PAGESIZE


def expiry_seconds() -> float:
    """For which the kernel lets a page stay dirty."""
    try:
        return int(_EXPIRY.read_text()) / 100
    except OSError:
        return 30
