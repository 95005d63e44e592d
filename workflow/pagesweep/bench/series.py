"""A transactional run, second by second."""

import csv
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from pagesweep.bench.ledger import Ledger
from pagesweep.core.drift import DRIFT, still_drifting
from pagesweep.core.record import SERIES_COLUMNS, Notice
from pagesweep.postgres.pgbench import PgbenchRun
from pagesweep.storage.devices import DeviceCounters

Row = dict[str, float]


class Sampler:
    """Reads a server's share of the machine whenever another second of its run has passed."""

    def __init__(self, ledger: Ledger, devices: tuple[str, ...]) -> None:
        self._ledger, self._devices = ledger, devices
        self._last = 0.0, ledger.cpu(), self._read_disk()
        self.rows: dict[int, Row] = {}

    def _read_disk(self) -> DeviceCounters | None:
        return self._ledger.devices(self._devices) if self._devices else None

    def tick(self, elapsed: float) -> None:
        then, old_cpu, old_disk = self._last
        if int(elapsed) == int(then):
            return
        self._last = _, cpu, disk = elapsed, self._ledger.cpu(), self._read_disk()
        span = elapsed - then
        used = {name: seconds - old_cpu[name] for name, seconds in cpu.items()}
        ticks = sum(list(used.values())[:8]) or 1  # the guest fields are counted twice
        waiting = used["iowait"]
        unused = used["idle"] + used["steal"] + waiting
        row = {"cpu_percent": 100 - 100 * unused / ticks, "iowait_percent": 100 * waiting / ticks}
        if disk and old_disk:
            row["disk_util_percent"] = min(100, (disk.busy_ms - old_disk.busy_ms) / span / 10)
            row["device_read_bytes"] = (disk.read_bytes - old_disk.read_bytes) / span
            row["device_write_bytes"] = (disk.write_bytes - old_disk.write_bytes) / span
        self.rows[int(elapsed) - 1] = row


@dataclass(frozen=True)
class Phase:
    """The warm-up or the timed window."""

    run: PgbenchRun
    machine: dict[int, Row]
    checkpoints: list[float]  # the seconds into the run at which each started

    def rows(self) -> list[Row]:
        """Whole seconds only: a part of one would look like a collapse."""
        latencies, rows = self.run.latencies, []
        marked = {max(0, int(start)) for start in self.checkpoints}
        for second in range(max(latencies.count_by_second)):
            count = latencies.count_by_second[second]
            row: Row = {"tps": count * latencies.one_in, "checkpoint": int(second in marked)}
            if count:
                row["latency_ms"] = latencies.total_by_second[second] / count / 1000
            rows.append(row | self.machine.get(second, {}))
        return rows


def write_series(path: Path, warmup: list[Row], timed: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, SERIES_COLUMNS, lineterminator="\n")
        writer.writeheader()
        for second, row in enumerate([*warmup, *timed], -len(warmup)):
            writer.writerow({"second": second} | {k: f"{v:.6g}" for k, v in row.items()})


def drift(tps: list[float], cycles: int | None) -> tuple[float | None, list[Notice]]:
    """Compare the last part of a run with its first: thirds, or whole checkpoint cycles."""
    # The first second includes connecting. Within one cycle, throughput is meant to change.
    length = len(tps) // (cycles or 3)
    early, late = tps[1:length], tps[len(tps) - length + 1 :]
    if cycles == 1 or len(early) < 2 or not any(early):
        return None, []
    change = statistics.fmean(late) / statistics.fmean(early) - 1
    error = math.sqrt((statistics.variance(early) + statistics.variance(late)) / len(early))
    if abs(change) <= max(DRIFT, 3 * error / statistics.fmean(early)):
        return change, []
    return change, [{"code": "drift", "message": still_drifting(change)}]
