"""The memory, the disk and the CPUs that a trial's server takes, and how many fit at once."""

import math
from pathlib import Path

import psutil

from pagesweep import storage
from pagesweep.axes.defined.workload import LEAST_MEMORY
from pagesweep.core.units import GB, MB, parse_size, show_size, spell_size
from pagesweep.errors import PagesweepError
from pagesweep.host.cpus import CpuSets, Topology
from pagesweep.host.memory import available_memory
from pagesweep.host.mounts import mount_of
from pagesweep.storage import arc
from pagesweep.study.cells import Cell
from pagesweep.study.cpus import cpu_sets

EMPTY_CLUSTER = 30 * MB
_WAL_BYTES_PER_SECOND = 30 * MB
_SERVER_BYTES = 64 * MB  # of an empty cluster and its processes
_USABLE = 0.8


def cluster_bytes(cell: Cell) -> float:
    """A trial's cluster at its largest, with its WAL."""
    workload = cell.workload
    estimate, settings = workload.estimate(), workload.default_settings() | cell.settings
    wal = 0.0 if workload.read_only else _WAL_BYTES_PER_SECOND * estimate.trial_seconds
    wal = min(wal, parse_size(settings.get("max_wal_size", "1GB")), 2 * estimate.data_bytes + GB)
    return estimate.data_bytes + wal + EMPTY_CLUSTER + 2 * cell.wal_segment


def seats(cell: Cell, scratch: Path, stored: float = 0) -> int:
    """How many such servers can be up together. Fewer than two is an error.

    `stored` is the size of its dataset, once that is known.
    """
    estimated = cell.workload.estimate().data_bytes
    data = max(stored, estimated)
    # Its data is in the page cache, and in shared buffers too, as far as `memory` lets it.
    cached = min([data + min(data, cell.buffer_bytes), *(cell.workload.memory or ())])
    needs = {
        "memory": (cached + _SERVER_BYTES, available_memory()),
        "disk": (
            cluster_bytes(cell) + data - estimated,
            storage.capacity(cell.storage, scratch) or math.inf,
        ),
    }
    for what, (each, room) in needs.items():
        if _USABLE * room < 2 * each:
            raise PagesweepError(
                f"{cell.workload.name}: alternate: two servers need {show_size(2 * each)} of "
                f"{what}, and there is room for {show_size(_USABLE * room)}. Lower the scale, or "
                "remove this key."
            )
    return int(min(_USABLE * room / each for each, room in needs.values()))


def holds_memory(cell: Cell, scratch: Path) -> bool:
    """Whether its `memory` takes holding all the rest of the machine's. ZFS has its own cache."""
    if not cell.workload.memory:
        return False
    # Two such servers could take no turns anyway, and the kernel's eviction is the real one.
    if not cell.model and 2 * cell.workload.memory[0] > psutil.virtual_memory().total:
        return True
    spec = cell.storage
    on_zfs = bool(spec.zfs) or spec.filesystem == "zfs"
    on_zfs |= spec.kind == "folder" and mount_of(Path(spec.path or scratch).absolute()).is_zfs
    return on_zfs or not cell.workload.has_own_cache


def cache_problems(cell: Cell, scratch: Path) -> list[str]:
    """Where the storage would cache what the cell is meant to read from the device."""
    room = max(0, cell.workload.memory[0] - cell.buffer_bytes) if cell.workload.memory else None
    direct, writes = cell.settings.get("debug_io_direct", ""), not cell.workload.read_only
    use = arc.CacheUse(cell.variant.data_block, room, direct, writes, cell.checksums)
    found = list(arc.problems(cell.storage, scratch, use))
    if holds_memory(cell, scratch) and min(cell.workload.memory or [0]) < LEAST_MEMORY:
        least = spell_size(LEAST_MEMORY)
        found.append(f"shrink: on ZFS, a model needs {least} of `memory`. Lower the factor.")
    return [f"{cell.workload.name} on storage {cell.storage.name}: {one}" for one in found]


def pinning(cell: Cell, topology: Topology) -> CpuSets | None:
    workload = cell.workload
    return cpu_sets(cell.cpus, topology, None if workload.analytical else workload.connections)
