"""The record: a trial's versioned JSON result.

A record's `raw` folder, relative to the record's own folder, holds the raw output:

    server.log, pgbench.txt     what the programs printed
    series.csv                  one row a second, with the columns in SERIES_COLUMNS
    plans/<step>.json           EXPLAIN (FORMAT JSON) of a query: the object that holds "Plan"
    plans/<step>.txt            the same plan as text
    plans/<step>.analyze.json   EXPLAIN (ANALYZE, BUFFERS), run after the timed runs
    plans/<step>.sql            the query

Each is there only if the workload made it.
"""

import json
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash

FORMAT = 1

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
    writes: NotRequired[bool]  # the statement changes the database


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


class RelationPart(TypedDict):
    relation: str
    part: str  # `heap`, `toast` or an index's name
    bytes_before: int
    bytes_after: int


class Details(TypedDict, total=False):
    """What explains a result, and is no single number."""

    waits: list[Wait]
    relations: list[RelationPart]


class Record(TypedDict):
    format: int
    pagesweep: str
    cell: dict[str, str]  # every cell column but `step`, as the tables spell it
    round: int
    kind: str  # pgbench, insert, copy, tpch or sql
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
    method: NotRequired[int]  # 1 if absent
    tuning: NotRequired[dict[str, str]]  # of the host: its governor, SMT, swap and so on
    stolen_share: NotRequired[float]  # of the CPU time, by the hypervisor
    cpus: NotRequired[dict[str, str]]  # of `server` and `client`, if they were pinned
    layout: NotRequired[str]  # the seed by which the server was linked, if it was shuffled
    sitting: NotRequired[str]  # the same for all that took turns with it
    partner: NotRequired[str]  # the record of that sitting's baseline, from this record's folder
    details: NotRequired[Details]
    measurements: list[Measurement]  # in an unsupported record, the main ones with that status
    queries: list[QueryResult]
    warnings: list[Notice]
    checksum: NotRequired[str]  # SHA-256 of all the rest, as compact JSON with sorted keys


class DamagedRecord(PagesweepError):
    """The file is cut off or is no record."""


def checksum_of(record: Record) -> str:
    return short_hash({key: value for key, value in record.items() if key != "checksum"}, 64)


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedRecord(
            f"{path}: not a whole record ({error}). Run the study again: "
            "it is restored from its attempt, or else measured."
        ) from None
    if version > FORMAT:
        raise PagesweepError(
            f"{path}: written by a newer pagesweep (format {version}). Upgrade pagesweep."
        )
    return cast(Record, record)
