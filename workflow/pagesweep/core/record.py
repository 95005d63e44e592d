"""The record: a trial's versioned JSON result.

A record's `raw` folder, relative to the record's own folder, holds the raw output:

    server.log, pgbench.txt     what the programs printed
    series.csv                  one row a second, with the columns in SERIES_COLUMNS
    plans/<step>.json           EXPLAIN (FORMAT JSON) of a query: the object that holds "Plan"
    plans/<step>.txt            the same plan as text
    plans/<step>.analyze.json   EXPLAIN (ANALYZE, BUFFERS), run after the timed runs
    plans/<step>.sql            the query
    statement-plans.json        for each of `details.statements`, its plan's JSON or null

Each is there only if the workload made it.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, short_hash

FORMAT = 1
STATEMENT_PLANS = "statement-plans.json"
# Rows that are no type of WAL record, and no function.
PAGE_HEADERS, PADDING, OTHER_FUNCTIONS = "(page headers)", "(padding)", "(other functions)"

# `second` is 0 at the start of the timed window and negative in the warm-up. `checkpoint` is 1
# where a checkpoint starts. A field that was not measured is empty.
SERIES_COLUMNS = (
    "second",
    "tps",
    "latency_ms",
    "cpu_percent",
    "iowait_percent",
    "disk_util_percent",
    "device_read_bytes",
    "device_write_bytes",
    "checkpoint",
)

Status = Literal["ok", "timeout", "unsupported", "unavailable", "aborted"]
# Why a trial that was to take turns did not: too little room, or what turns would have hidden.
Apart = Literal["room", "carry_over", "writeback", ""]
Regime = Literal["fits in shared buffers", "fits in memory", "exceeds memory", ""]


class Measurement(TypedDict):
    """One value. Records hold no sums over steps: the tables add those."""

    step: str  # empty for a transactional run, and for the sizes of a database
    metric: str
    value: float | None  # None unless `ok`, except that a `timeout` holds the time limit
    status: Status


class QueryResult(TypedDict):
    step: str
    plan_hash: str
    digest: str  # of the result in a normal form; empty if no run finished
    rows: int | None
    runs: list[float]  # seconds
    writes: bool  # the statement changes the database


class Notice(TypedDict):
    """A warning that one trial can raise alone. It becomes a row of `warnings.csv`."""

    code: str
    message: str


class HostFacts(TypedDict):
    name: str
    cpu: str
    cores: int
    memory_bytes: int
    kernel: str
    os: str


class BuildFacts(TypedDict):
    version: str  # as the server says it: "18.6"
    source: str  # in words: "release 18.6", "commit 1a2b... of URL", "local source, sha256 ..."
    patches: list[str]  # each "name (sha256 ...)"
    configure: list[str]
    cflags: str
    compiler: str
    sha256: str
    seconds: float
    pgbench_sha256: str


class Wait(TypedDict):
    wait: str  # `CPU`, or a wait event as `Type:Name`
    share: float  # of the active backends' time; a trial's shares add up to 1
    samples: NotRequired[int]  # how often a session was found in it, if that was counted


class RelationPart(TypedDict):
    relation: str
    part: str  # `heap`, `toast` or an index's name
    bytes_before: int
    bytes_after: int
    bytes_loaded: NotRequired[int]  # before the warm-up, where that is known


class StatementCounts(TypedDict):
    """Over the timed run. `mean_ms` to `wal_bytes` are for one call."""

    text: str  # in its normal form, which has no constants
    calls: int
    rows: int
    mean_ms: float
    buffer_misses: float
    wal_bytes: float
    stdev_ms: float | None  # of the calls, if there were several
    plan_hash: str


class WalRecordCounts(TypedDict):
    """For one transaction of the timed run."""

    record: str  # as pg_waldump names it: `Heap/HOT_UPDATE`
    count: float
    record_bytes: float
    image_bytes: float
    share_read: float  # of the run's WAL; under 1, that part stands for the whole


class FunctionTime(TypedDict):
    step: str  # a query, or empty for the transactions
    symbol: str
    samples: int
    us_per_tx: float  # of a query, for one run


class Details(TypedDict):
    """What explains a result, and is no single number."""

    waits: list[Wait]
    relations: list[RelationPart]
    statements: NotRequired[list[StatementCounts]]  # if they were counted
    wal_records: NotRequired[list[WalRecordCounts]]
    profile: NotRequired[list[FunctionTime]]
    drift: NotRequired[float]  # of throughput, from the timed run's start to its end, as a share


class TurnFacts(TypedDict):
    stretch: int  # 1 for the usual turns, more for longer ones, and 0 for none
    seconds: float  # of one turn; 0 if that was one run of a query
    carry_over: list[float]  # effect and error, as in core/carry_over.py; empty if unknown
    stray: float  # the share of its device writes that the kernel made in others' turns
    apart: Apart


def no_turns() -> TurnFacts:
    return {"stretch": 0, "seconds": 0, "carry_over": [], "stray": 0, "apart": ""}


class Record(TypedDict):
    format: int
    pagesweep: str
    cell: dict[str, str]  # every cell column but `step`, as the tables spell it
    round: int
    kind: str  # pgbench, insert, copy, tpcc, tpch or sql
    parameters: dict[str, Any]  # the workload's, with sizes in bytes and times in seconds
    read_only: bool  # the transactions write nothing; false if unknown or if there are none
    status: Literal["ok", "unsupported"]
    message: str  # why it is unsupported
    started: float  # seconds since 1970
    finished: float
    raw: str
    host: HostFacts
    build: BuildFacts
    storage: dict[str, str]  # read back from the system, ready to print
    storage_settings: dict[str, str]  # the settings that this cell's storage asks for
    asked_settings: dict[str, str]  # all that the study asks for, and scaled page costs
    settings: dict[str, str]  # all in force but paths; sizes in bytes
    regime: Regime
    method: int
    tuning: dict[str, str]  # of the host: its governor, SMT, swap and so on
    stolen_share: float | None  # of the CPU time, by the hypervisor
    cpus: dict[str, str]  # of `server` and `client`; empty unless they were pinned
    layout: str  # the seed by which the server was linked; empty unless it was shuffled
    sitting: str  # the same for all its members; empty if only the round says what belongs together
    alternate: bool  # the members took turns, rather than run one after another
    turns: TurnFacts  # from method 3 on
    details: Details
    measurements: list[Measurement]  # in an unsupported record, the main ones with that status
    queries: list[QueryResult]
    warnings: list[Notice]
    checksum: NotRequired[str]  # SHA-256 of all the rest, as compact JSON with sorted keys


class DamagedRecord(PagesweepError):
    """The file is cut off or is no record."""

    def __init__(self, path: Path, cause: Exception) -> None:
        problem = f"it lacks {cause}" if isinstance(cause, KeyError) else cause
        super().__init__(
            f"{path}: not a whole record ({problem}). Run the study again: it is restored from its "
            "attempt, or else measured."
        )


def checksum_of(stored: Mapping[str, Any]) -> str:
    return short_hash({key: value for key, value in stored.items() if key != "checksum"}, 64)


def read_stored(path: Path) -> Any:
    """A record as it was written, which is what its checksum is of."""
    try:
        stored = read_json(path)
        version = int(stored["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRecord(path, error) from None
    if version > FORMAT:
        raise PagesweepError(
            f"{path}: written by a newer pagesweep (format {version}). Upgrade pagesweep."
        )
    return stored


def read_record(path: Path) -> Record:
    """A record of any release, with every field of today's."""
    stored = read_stored(path)
    try:
        return _upgraded(stored)
    except (KeyError, TypeError) as error:
        raise DamagedRecord(path, error) from None


# Every folder of a trial lies in one that host/scratch.py names so. A setting that points there,
# as hba_file does, differs in each trial and says nothing. Any release may add another.
_OWN_PATH = re.compile(r"/pagesweep-\w{8}(?![\w.-])")


def _upgraded(stored: dict[str, Any]) -> Record:
    absent = {"method": 1, "tuning": {}, "stolen_share": None, "cpus": {}, "layout": ""}
    record = {**absent, "sitting": "", "turns": no_turns(), **stored}
    # Up to method 2, only trials that took turns had a sitting, and a rival named its baseline.
    record.setdefault("alternate", bool(record["sitting"]) and record["method"] <= 2)
    record.pop("partner", None)
    in_force = stored.get("settings", {}).items()
    record["settings"] = {name: value for name, value in in_force if not _OWN_PATH.search(value)}
    record["details"] = {"waits": [], "relations": [], **stored.get("details", {})}
    record["queries"] = [{"writes": False, **query} for query in stored.get("queries", ())]
    if record["method"] == 1 and (bias := _bias_of_method_1(stored)):
        record["warnings"] = [*stored["warnings"], {"code": "method_1", "message": bias}]
    if record["method"] == 2 and (notice := _bias_of_method_2(stored)):
        record["warnings"] = [*stored["warnings"], notice]
    return cast(Record, record)


def _bias_of_method_2(stored: dict[str, Any]) -> Notice | None:
    given = stored["parameters"]
    if stored["status"] != "ok" or given.get("start") == "cold":
        return None
    hot = (one["value"] for one in stored["measurements"] if one["metric"] == "hot_update_ratio")
    if stored["kind"] == "sql" and any(share is not None and share < 0.9 for share in hot):
        message = (
            "An earlier release's procedure left your tables as they were loaded, with full pages, "
            "and over a tenth of the updates were not HOT. That is biased against small pages."
        )
        return {"code": "not_aged", "message": message}
    # It moved one row of each page at once, and a new leaf has room for a tenth more. A row of
    # over a quarter of a page is mostly in TOAST.
    if stored["kind"] == "pgbench":
        row = (given.get("row_width") or 100) + 32
        if 4 <= int(stored["cell"]["data_block_kb"]) * 1024 // row <= 10:
            message = (
                "An earlier release's procedure aged pgbench_accounts in bulk. With so few rows to "
                "a page, that split leaves of its index which real updates would not, and can "
                "nearly double its size."
            )
            return {"code": "split_indexes", "message": message}
    return None


def _bias_of_method_1(stored: dict[str, Any]) -> str:
    if stored.get("status") != "ok":
        return ""
    if stored["kind"] == "tpch":
        return (
            "An earlier release's procedure let checkpoints and autovacuum fall inside the load's "
            "steps, at other points for each page size. The load's times and WAL include them."
        )
    if any(one["metric"] == "tps" for one in stored["measurements"]):
        return (
            "An earlier release's procedure timed a fresh cluster, which is biased against small "
            "pages: each page's first read misses, its first update finds no room, and WAL files "
            "are still being made."
        )
    return ""
