"""The memory and the disk that a trial's server takes, and how many fit at once."""

import math
from pathlib import Path

from pagesweep import storage
from pagesweep.core.units import GB, MB, parse_size, show_size
from pagesweep.errors import PagesweepError
from pagesweep.host.memory import available_memory
from pagesweep.study.cells import Cell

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
    # Its data is in the page cache, and in shared buffers too.
    needs = {
        "memory": (data + min(data, cell.buffer_bytes) + _SERVER_BYTES, available_memory()),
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
