"""Every metric, with all that is known of it. Tables, checks, text, page and figures ask here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import methodcaller
from typing import Literal

Direction = Literal["higher", "lower"] | None
# What a metric tells of. A warning names the families that it undermines.
Family = Literal[
    "speed", "cpu", "size", "cache", "wal", "writes", "device reads", "device writes", "upkeep"
]
# What was counted over a timed window, `transactions` among it. None: there is no such counter.
Window = Mapping[str, float | None]
# A run that writes nothing still sees a few records of the server's own.
WRITING_BYTES_PER_TX = 16


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str
    good: Direction
    family: Family = field(default="speed", compare=False)
    # Whether the report shows it beside the main results. The tables hold every metric.
    shown: bool = field(default=False, compare=False)
    # With this, every timed run records the metric.
    derive: Callable[[Window], float | None] | None = field(default=None, compare=False)
    # A counter's place on a byte's way from the WAL to the device; 0 if it is not a layer.
    layer: int = field(default=0, compare=False)
    # Less than this is background activity, and its ratios are noise.
    negligible: float | None = field(default=None, compare=False)
    is_share: bool = field(default=False, compare=False)  # of 1, and shown in percent
    gives_way_to: str = field(default="", compare=False)  # a metric beside which it is not drawn
    note: str = field(default="", compare=False)  # what a reader of its figure has to know

    @property
    def is_rate(self) -> bool:
        return self.unit == "tps" or self.unit.endswith("/s")

    @property
    def is_speed(self) -> bool:
        """Whether "faster" is the word for better."""
        return self.family == "speed" and (self.is_rate or self.unit in ("s", "ms"))


def share(part: str, *whole: str) -> Callable[[Window], float | None]:
    """One counter over the sum of some. Unknown if any of them is, or if the sum is 0."""

    def derive(window: Window) -> float | None:
        above, *below = (window.get(name) for name in (part, *whole))
        total = sum(count or 0 for count in below)
        return None if above is None or None in below or not total else above / total

    return derive


def _bytes(label: str, family: Family, *, shown: bool = False, layer: int = 0) -> Metric:
    # A device is never quite idle. PostgreSQL's least is the header of one WAL record.
    # A relation of a few pages has the size of its pages, and not of its rows.
    least = 100 if family.startswith("device") else 256 * 1024 if family == "size" else 24
    return Metric(label, "bytes", "lower", family, shown, layer=layer, negligible=least)


# Counted over a run as `<name>`, and over its transactions as `<name>_per_tx`.
_COUNTED = {
    "wal_bytes": _bytes("WAL generated", "wal", shown=True, layer=1),
    # Images differ in size between variants, so their number is neither good nor bad.
    "full_page_images": Metric("full-page images", "", None, "wal", layer=2),
    "pg_wal_write_bytes": _bytes("WAL written by PostgreSQL", "writes", layer=3),
    "pg_data_write_bytes": _bytes("data written by PostgreSQL", "writes", layer=4),
    "device_write_bytes": _bytes("written to the device", "device writes", shown=True, layer=5),
    "device_read_bytes": _bytes("read from the device", "device reads", shown=True, layer=9),
    "deferred_write_bytes": replace(
        _bytes("device writes deferred to the closing checkpoint", "device writes", layer=8),
        good=None,
    ),
    # These four exist only where data and WAL have devices of their own.
    "data_device_write_bytes": _bytes("written to the data device", "device writes", layer=7),
    "data_device_read_bytes": _bytes("read from the data device", "device reads"),
    "wal_device_write_bytes": _bytes("written to the WAL device", "device writes", layer=6),
    "wal_device_read_bytes": _bytes("read from the WAL device", "device reads"),
}
COUNTERS = {name: metric.label for name, metric in _COUNTED.items()}

METRICS = {
    "tps": Metric("throughput", "tps", "higher", shown=True),
    "rows_per_second": Metric("rows a second", "rows/s", "higher", shown=True),
    "seconds": Metric("time", "s", "lower", shown=True),
    "seconds_min": Metric("fastest time", "s", "lower"),
    "latency_mean_ms": Metric("mean latency", "ms", "lower"),
    "latency_p50_ms": Metric("median latency", "ms", "lower"),
    "latency_p95_ms": Metric("95th percentile latency", "ms", "lower"),
    "latency_p99_ms": Metric("99th percentile latency", "ms", "lower"),
    "latency_max_ms": Metric("maximum latency", "ms", "lower"),
    "mean_ms": Metric("time", "ms", "lower"),  # of one call of a statement
    "cache_hit_ratio": Metric(
        "cache hit ratio",
        "",
        "higher",
        "cache",
        shown=True,
        derive=share("hit_bytes", "hit_bytes", "missed_bytes"),
        is_share=True,
        note="The hit ratio counts pages found in shared buffers, not bytes: a miss reads more "
        "with larger pages, and may still be served by the kernel's cache.",
    ),
    # These two exist only on OpenZFS, whose cache all of a machine's pools share.
    "arc_hit_ratio": Metric("ZFS ARC hit ratio", "", "higher", "cache", is_share=True),
    "arc_bytes": Metric("ZFS ARC size", "bytes", None, "cache"),
    "buffer_misses_per_tx": Metric(
        "buffer misses per transaction",
        "",
        None,  # a miss reads more with larger pages
        "cache",
        derive=share("buffer_misses", "transactions"),
    ),
    "hot_update_ratio": Metric(
        "share of HOT updates",
        "",
        "higher",
        "cache",
        derive=share("hot_updates", "updates"),
        is_share=True,
    ),
    "server_cpu_us_per_tx": Metric(
        "server CPU per transaction",
        "µs",
        "lower",
        "cpu",
        derive=share("server_cpu_us", "transactions"),
    ),
    "client_cpu_us_per_tx": Metric(
        "pgbench's CPU per transaction",
        "µs",
        None,  # the same program drives every variant
        "cpu",
        derive=share("client_cpu_us", "transactions"),
    ),
    # These two exist only for a replay.
    "client_share": Metric("client's share of the time", "", None, "cpu", is_share=True),
    "concurrency": Metric("statements running at once", "", None, "cpu"),
    # Fewer may only mean that commits queued for longer, and shared one.
    "wal_writes_per_tx": Metric(
        "WAL writes per transaction",
        "",
        None,
        "writes",
        derive=share("wal_writes", "transactions"),
        negligible=0.001,
    ),
    "wal_syncs_per_tx": Metric(
        "WAL syncs per transaction",
        "",
        None,
        "writes",
        derive=share("wal_syncs", "transactions"),
        negligible=0.001,
    ),
    "autovacuums": Metric(
        "autovacuums", "", None, "writes", derive=methodcaller("get", "autovacuums")
    ),
    "failed_ratio": Metric(
        "share of failed transactions",
        "",
        "lower",
        derive=share("failed", "failed", "transactions"),
        is_share=True,
    ),
    "growth_bytes_per_tx": Metric(
        "growth per transaction",
        "bytes",
        "lower",
        "size",
        derive=share("growth_bytes", "transactions"),
        negligible=1,
    ),
    # Those of `after`. Every variant has run the same number of transactions for them.
    "recovery_seconds": Metric("crash recovery time", "s", "lower", "upkeep", shown=True),
    "recovery_wal_bytes": Metric("WAL replayed", "bytes", None, "upkeep"),
    # Larger page images replay more bytes a second, and are no sooner done.
    "recovery_wal_bytes_per_second": Metric("WAL replayed a second", "bytes/s", None, "upkeep"),
    "vacuum_seconds": Metric("vacuum time", "s", "lower", "upkeep", shown=True),
    "vacuum_wal_bytes": _bytes("WAL of the vacuum", "upkeep", shown=True),
    "table_bytes": _bytes("table size", "size"),
    "index_bytes": _bytes("index size", "size"),
    "database_bytes": replace(_bytes("database size", "size", shown=True), gives_way_to="tps"),
    "transactions": Metric("transactions", "", None),
    "checkpoints": Metric("checkpoints", "", None),
    **_COUNTED,
    **{
        f"{name}_per_tx": replace(metric, label=f"{metric.label} per transaction")
        for name, metric in _COUNTED.items()
    },
}
# The metrics that a time limit bounds.
TIMES = ("seconds", "seconds_min")
LAYERS = tuple(sorted((n for n in _COUNTED if _COUNTED[n].layer), key=lambda n: _COUNTED[n].layer))
# The counters that can stand for all that a run wrote, the most complete first.
WRITTEN = ("device_write_bytes", "pg_wal_write_bytes", "wal_bytes")
PERCENTILES = {f"latency_{name}_ms": name for name in ("p50", "p95", "p99", "max")}
# All that the step of a script has. No query has any of them.
OF_A_SCRIPT = ("transactions", "latency_mean_ms", *PERCENTILES)


def describe(metric: str, step: str = "") -> Metric:
    """What is known of a metric. One from someone else's table is shown, but gets no direction."""
    known = METRICS.get(metric) or Metric(metric, "", None, shown=True)
    # A step is a fixed amount of work. In a fixed time, a faster variant rightly writes more.
    return replace(known, good=None, shown=False) if metric in COUNTERS and not step else known
