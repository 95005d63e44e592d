"""Every metric's name, its label and the way in which it is good."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["higher", "lower"] | None


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str
    good: Direction


# Counted over a run as `<name>`, and over its transactions as `<name>_per_tx`.
COUNTERS = {
    "wal_bytes": "WAL generated",
    "full_page_images": "full-page images",
    "pg_wal_write_bytes": "WAL written by PostgreSQL",
    "pg_data_write_bytes": "data written by PostgreSQL",
    "device_write_bytes": "written to the device",
    "device_read_bytes": "read from the device",
    "deferred_write_bytes": "device writes deferred to the closing checkpoint",
    # These four exist only where data and WAL have devices of their own.
    "data_device_write_bytes": "written to the data device",
    "data_device_read_bytes": "read from the data device",
    "wal_device_write_bytes": "written to the WAL device",
    "wal_device_read_bytes": "read from the WAL device",
}

_PLAIN = {
    "tps": Metric("throughput", "tps", "higher"),
    "rows_per_second": Metric("rows a second", "rows/s", "higher"),
    "seconds": Metric("time", "s", "lower"),
    "seconds_min": Metric("fastest time", "s", "lower"),
    "latency_mean_ms": Metric("mean latency", "ms", "lower"),
    "latency_p50_ms": Metric("median latency", "ms", "lower"),
    "latency_p95_ms": Metric("95th percentile latency", "ms", "lower"),
    "latency_p99_ms": Metric("99th percentile latency", "ms", "lower"),
    "latency_max_ms": Metric("maximum latency", "ms", "lower"),
    "cache_hit_ratio": Metric("cache hit ratio", "", "higher"),
    "table_bytes": Metric("table size", "bytes", "lower"),
    "index_bytes": Metric("index size", "bytes", "lower"),
    "database_bytes": Metric("database size", "bytes", "lower"),
    "transactions": Metric("transactions", "", None),
    "checkpoints": Metric("checkpoints", "", None),
}


def describe(metric: str, step: str = "") -> Metric:
    """What is known of a metric. One from someone else's table gets no direction."""
    if metric in _PLAIN:
        return _PLAIN[metric]
    counter = metric.removesuffix("_per_tx")
    if counter not in COUNTERS:
        return Metric(metric, "", None)
    per_tx = counter != metric
    label = COUNTERS[counter] + (" per transaction" if per_tx else "")
    # A step is a fixed amount of work. In a fixed time, a faster variant rightly writes more.
    # Images differ in size between variants, and deferring a write is neither good nor bad.
    judged = (per_tx or step) and counter not in ("full_page_images", "deferred_write_bytes")
    return Metric(label, "bytes" if counter.endswith("bytes") else "", "lower" if judged else None)
