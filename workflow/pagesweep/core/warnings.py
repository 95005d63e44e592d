"""Every warning code: a clause that can qualify a finding, and the metrics that it undermines."""

from dataclasses import dataclass

from pagesweep.core.metrics import OF_A_SCRIPT, describe
from pagesweep.core.steps import sum_of, times_queries

# Families of metrics. One that pagesweep does not know is taken for a speed.
_SPEED = frozenset({"speed"})
_READS = frozenset({"device reads"})
_DEVICE = _READS | {"device writes"}
_WRITES = frozenset({"wal", "writes", "device writes"})
_CACHE = frozenset({"cache"})
_UPKEEP = frozenset({"upkeep"})
_TIMES = _SPEED | _UPKEEP | {"cpu"}  # all that a slower processor would change
_RUN = _SPEED | _WRITES | _DEVICE | _CACHE | {"cpu"}
_ALL = _RUN | _UPKEEP | {"size"}
_NONE: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Code:
    clause: str
    families: frozenset[str]
    steps: str = "any"  # or only "transactions", "queries" or "writing" (all but queries)
    # What raises it: a "trial" alone, comparing its record with that of its "baseline", or the
    # "tables", from which a second analysis finds it again.
    source: str = "trial"
    spoils_sum: bool = False  # the sum that its step adds to compares different work


CODES = {
    "no_checkpoint": _Code("the runs spanned no checkpoint", _SPEED | _WRITES, "transactions"),
    "drift": _Code("throughput was still drifting", _RUN, "transactions"),
    "common_drift": _Code("all variants drifted together, which cancels in their ratios", _NONE),
    "not_aged": _Code("updated tables were as freshly loaded", _RUN, "transactions"),
    "not_hot": _Code("most updates were not HOT, so bloat was still growing", _NONE),
    "stolen_cpu": _Code("the hypervisor took CPU time away", _TIMES),
    "foreign_cpu": _Code("other processes used the CPU", _TIMES),
    "foreign_io": _Code("other processes used the device", _SPEED | _DEVICE),
    "client_saturated": _Code("the load generator was saturated", _SPEED, "writing"),
    "cpu_governor": _Code("the CPU's clock followed its load", _TIMES),
    "huge_page_stalls": _Code("transparent huge pages were always on", _TIMES),
    "numa": _Code("the server roamed over NUMA nodes", _TIMES),
    "shared_core": _Code("server and load generator shared a core", _SPEED),
    "swapping": _Code("the machine swapped", _SPEED | _DEVICE),
    "fsync_off": _Code("fsync was off", _SPEED | {"writes", "device writes"}, "writing"),
    "sync_disabled": _Code("ZFS ignored syncs", _SPEED | {"device writes"}, "writing"),
    "storage_upkeep": _Code("the storage was busy with its own upkeep", _SPEED | _UPKEEP | _DEVICE),
    "partly_direct": _Code("ZFS cached direct writes", _SPEED | {"device writes"}, "writing"),
    "tmpfs": _Code("the data was in memory, on tmpfs", _SPEED | _DEVICE),
    "no_device_reads": _Code("next to nothing was read from the device", _SPEED | _READS),
    "no_device_counters": _Code("the device has no counters", _DEVICE),
    "failed_transactions": _Code("some transactions failed", _RUN, "transactions"),
    "rate_not_reached": _Code("the requested rate was not reached", _SPEED, "transactions"),
    "extra_checkpoints": _Code("unplanned checkpoints ran", _SPEED | _WRITES, "writing"),
    "long_cycles": _Code("the model's checkpoints came late", _SPEED | _WRITES, "transactions"),
    "cache_not_emptied": _Code("the cache could not be emptied", _SPEED | _READS, "queries"),
    "loop_image": _Code("the file system was on a loop image", _SPEED | _DEVICE),
    "torn_pages": _Code("the settings risk torn pages", _SPEED | _WRITES, "writing"),
    "lock_waits": _Code("the run measured mostly waiting for row locks", _SPEED, "transactions"),
    "client_waits": _Code("the server mostly waited for its clients", _SPEED, "transactions"),
    "after_failed": _Code("recovery or vacuum could not be measured", _UPKEEP, "transactions"),
    "lost_commits": _Code("crash recovery lost committed work", _ALL),
    "empty_tables": _Code("the tables were empty", _RUN),
    "no_rows": _Code("an UPDATE or DELETE matched no row", _RUN, "transactions"),
    "partial_log": _Code("the log lacked some of the statements", _RUN, "transactions"),
    "out_of_order": _Code("the replay stalled on the log's order", _SPEED, "transactions"),
    "other_role": _Code("some sessions ran under another role than in the log", _NONE),
    "unoptimised_build": _Code("the server was built without optimisation", _TIMES),
    "assert_build": _Code("the server was built with assertions", _TIMES),
    "unpaired_sitting": _Code("some rounds lacked the baseline", _NONE, source="tables"),
    "unpaired_storage": _Code("the storage changed within a round", _RUN, source="tables"),
    "unsupported": _Code("some cells cannot run this workload", _NONE),
    "late": _Code("some rounds ran at another time than the baseline", _SPEED, source="tables"),
    "method_1": _Code(
        "an earlier release timed clusters before their steady state", _RUN, "writing"
    ),
    "split_indexes": _Code(
        "an earlier release's ageing inflated the index", _CACHE | _READS | {"size"}
    ),
    "other_compiler": _Code(
        "it was built with another compiler than its baseline", _TIMES, source="baseline"
    ),
    "other_pgbench": _Code(
        "another pgbench drove it than its baseline", _SPEED, "writing", source="baseline"
    ),
    "unpaired_host": _Code(
        "some rounds ran on another host than the baseline", _RUN, source="tables"
    ),
    "no_baseline": _Code("its baseline was not measured", _NONE, source="tables"),
    "hosts_disagree": _Code("the hosts disagree", _SPEED, source="tables"),
    "wal_control": _Code(
        "the WAL page size seems to change a read-only result", _SPEED, source="tables"
    ),
    "carry_over": _Code(
        "one variant's turns affected the next one's", _SPEED, "writing", source="baseline"
    ),
    "results_differ": _Code(
        "query results differ", _RUN, "queries", source="tables", spoils_sum=True
    ),
    "settings_differ": _Code(
        "settings differed that the study did not ask for", _RUN, source="baseline"
    ),
    "stock_settings": _Code("stock settings moved with the page size", _RUN, source="baseline"),
    "version_defaults": _Code(
        "the PostgreSQL versions have different defaults", _NONE, source="baseline"
    ),
    "settings_changed": _Code("settings changed between rounds", _RUN),
    "partial_timeout": _Code("some rounds timed out", _SPEED, source="tables"),
    "no_statements": _Code("statements could not be counted", _NONE),
    "no_wal_records": _Code("the WAL could not be read by type of record", _NONE),
    "no_profile": _Code("a profile could not be taken", _NONE),
    "no_kernel_profile": _Code("the profile lacks the kernel", _NONE),
    "not_interleaved": _Code("the runs were not interleaved", _RUN),
}
# With one of these, no report calls a workload's state steady.
UNSTEADY = frozenset({"no_checkpoint", "drift", "not_aged", "not_hot", "split_indexes"})


def _known(code: str) -> _Code:
    """A code from a newer pagesweep undermines everything."""
    return CODES.get(code) or _Code(f"there was a warning ({code})", _ALL)


def clause(code: str) -> str:
    return _known(code).clause


def source(code: str) -> str:
    return _known(code).source


def concerns(code: str, warned_step: str, step: str) -> bool:
    """Whether a warning on one step, or with none on the whole trial, is about this step."""
    in_sum = bool(step) and step == sum_of(warned_step)
    return warned_step in ("", step) or (in_sum and _known(code).spoils_sum)


def undermines(code: str, metric: str, step: str | None = None) -> bool:
    """Whether a finding on this metric (of this step, if given) has to mention the warning.

    A warning on the cell or on its baseline counts. A row of `warnings.csv` that has a step is
    about that step alone.
    """
    entry = _known(code)
    if describe(metric).family not in entry.families:
        return False
    if step is None:
        return True
    if metric in OF_A_SCRIPT:
        step = ""
    query = times_queries(step)
    return {"any": True, "transactions": not step, "queries": query, "writing": not query}[
        entry.steps
    ]
