"""What a workload measures on: a running cluster, its counters, and a place for the results."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pagesweep.bench.ledger import Clean, Ledger, stray_share
from pagesweep.bench.own_cache import OwnCache
from pagesweep.bench.predecessors import Served
from pagesweep.bench.reads import Reads
from pagesweep.bench.relations import Sizes, read_sizes, relation_parts
from pagesweep.bench.turns import Turns
from pagesweep.core.metrics import describe
from pagesweep.core.record import Details, Measurement, Notice, QueryResult, Status
from pagesweep.core.units import MB
from pagesweep.host.activity import Activity
from pagesweep.host.cpus import CpuSets
from pagesweep.postgres import statistics
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.statistics import Counters
from pagesweep.postgres.tally import Tally
from pagesweep.storage import Volume
from pagesweep.storage.devices import read_counters

_QUIET_SECONDS = 0.05
_LONGEST_SETTLING = 5


@dataclass
class Bench:
    cluster: Cluster
    volume: Volume
    raw: Path
    round: int
    start_afresh: Callable[[], None]  # fills the stopped cluster with its dataset, and starts it
    measurements: list[Measurement] = field(default_factory=list)
    queries: list[QueryResult] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    turns: Turns = field(default_factory=Turns)
    cpus: CpuSets | None = None
    details: Details = field(default_factory=lambda: Details(waits=[], relations=[]))
    stolen_share: float = 0  # the most of any watched part
    afterwards: list[Callable[[], None]] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)  # the metrics that those will add
    reads: Reads = field(default_factory=Reads)
    always_cold: bool = False  # the caches were emptied before every timed run
    turn_seconds: float = 0  # as the members have last agreed
    served: list[Served] = field(default_factory=list)  # the turns of the timed run
    stray_share: float = 0  # the most of any counted part
    cache: OwnCache | None = None
    tally: Tally | None = None  # of the statements of a counted run
    written_to: bool = False  # by a counted run, since the data was fresh

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.devices)
        self.clean: Clean | None = None  # at its last checkpoint of ours, if it takes turns
        self.turns.aside = self._paused

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        with self.cluster.paused(), self.ledger.suspended():
            yield

    @property
    def devices(self) -> tuple[str, ...]:
        return tuple({*self.volume.data_devices, *self.volume.wal_devices})

    def add(self, metric: str, value: float | None, step: str = "", status: Status = "ok") -> None:
        status = "unavailable" if value is None and status == "ok" else status
        self.measurements.append({"step": step, "metric": metric, "value": value, "status": status})

    def warn(self, *notices: Notice) -> None:
        """Of each code, a trial keeps the first."""
        for notice in notices:
            if all(notice["code"] != known["code"] for known in self.warnings):
                self.warnings.append(notice)

    def monitor(self) -> Connection:
        return self.cluster.connect("template1")

    def sync(self) -> None:
        self.volume.flush()

    def settle(self) -> None:
        """Write out what is pending, and wait until the device has gone quiet."""
        self.sync()
        deadline = time.monotonic() + _LONGEST_SETTLING
        while self.devices and time.monotonic() < deadline:
            before = read_counters(self.devices).write_bytes
            time.sleep(_QUIET_SECONDS)
            if read_counters(self.devices).write_bytes - before < MB // 4:
                return

    @contextlib.contextmanager
    def filling(self) -> Iterator[None]:
        """Around writing the cluster's files, which shows whether the devices' counters work."""
        groups = self.volume.data_devices, self.volume.wal_devices
        before = {group: read_counters(group).write_bytes for group in groups if group}
        yield
        self.settle()
        for group, written in before.items():
            if read_counters(group).write_bytes == written:
                self._distrust(group, "a whole cluster was written and synced")

    def _distrust(self, devices: tuple[str, ...], though: str) -> None:
        self.volume = replace(self.volume, data_devices=(), wal_devices=())
        message = (
            f"The counters of {', '.join(sorted(devices))} stood still while {though}, so device "
            "bytes are unavailable."
        )
        self.warn({"code": "no_device_counters", "message": message})

    def believed(self, used: Counters) -> Counters:
        """Without the devices' counters, if those missed writes that the server synced."""
        unseen = 0 in (used.get("device_write_bytes"), used.get("wal_device_write_bytes"))
        if not unseen or not used["wal_syncs"]:
            return used
        self._distrust(self.volume.wal_devices, "PostgreSQL synced its WAL")
        return used | {name: None for name in used if describe(name).family.startswith("device")}

    def checkpoint(self) -> None:
        with self.monitor() as monitor:
            monitor.execute("CHECKPOINT")
            statistics.await_checkpointer(monitor)
        if self.turns.shared:  # a sync would write the others' pages too
            self.clean = self.ledger.clean()
        else:
            self.sync()

    def note_stray_writes(self, since: Clean | None) -> None:
        """Those that the kernel has made in the wrong turn since that checkpoint."""
        if since and self.ledger.kernel_may_have_written(since):
            if self.clean is since:
                self.checkpoint()
            self.stray_share = max(self.stray_share, stray_share(since, self.clean or since))

    def empty_caches(self) -> None:
        self.cluster.stop()
        self.warn(*self.volume.evict())
        self.cluster.start()

    def reset(self) -> None:
        """Back to the data that the trial began with."""
        self.cluster.abandon()
        self.start_afresh()
        self.written_to = False

    def run_afterwards(self) -> None:
        """What must wait until all else has been measured. It may leave the server stopped."""
        while self.afterwards:
            self.afterwards.pop(0)()

    def add_sizes(self) -> None:
        """Also of each relation, unless a run has told how they grew."""
        with self.cluster.connect() as connection:
            for metric, size in statistics.sizes(connection).items():
                self.add(metric, size)
            if not self.details["relations"]:
                sizes = read_sizes(connection)
                self.details["relations"] = relation_parts(sizes, sizes)

    def counters(self) -> Counters:
        with self.monitor() as monitor:
            found = statistics.read_counters(monitor, self.cluster.database)
        data, wal = self.volume.data_devices, self.volume.wal_devices
        groups = {"device": self.devices if data and wal else ()}
        if data and wal and set(data).isdisjoint(wal):
            groups |= {"data_device": data, "wal_device": wal}
        for name, devices in groups.items():
            reading = self.ledger.devices(devices) if devices else None
            found[f"{name}_read_bytes"] = reading.read_bytes if reading else None
            found[f"{name}_write_bytes"] = reading.write_bytes if reading else None
        arc = {} if self.turns.shared else self.volume.arc()
        found["arc_hits"] = arc.get("demand_data_hits")
        found["arc_misses"] = arc.get("demand_data_misses")
        return found

    def table_counters(self) -> Counters:
        """Reading these touches the workload's database, so read them outside of `counters`."""
        with self.cluster.connect() as connection:
            return statistics.read_table_counters(connection)

    def relation_sizes(self) -> Sizes:
        with self.cluster.connect() as connection:
            return read_sizes(connection)

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Warn of what else the machine does meanwhile."""
        with self.volume.watched() as upkeep:
            activity, before = Activity.read(), self._device_bytes()
            yield
            moved = self._device_bytes() - before if self.devices else None
            later = Activity.read()
        cores = len(self.cpus.server | self.cpus.client) if self.cpus else None
        self.stolen_share = max(self.stolen_share, activity.stolen_share(later))
        self.warn(*upkeep, *activity.notices(later, moved, cores))

    def _device_bytes(self) -> int:
        reading = read_counters(self.devices) if self.devices else None
        return reading.read_bytes + reading.write_bytes if reading else 0


def difference(before: Counters, after: Counters) -> Counters:
    return {
        name: None if (old := before[name]) is None or new is None else new - old
        for name, new in after.items()
    }
