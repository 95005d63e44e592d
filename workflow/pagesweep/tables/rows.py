"""The row of each table. Its fields are the table's columns, and a cell fills several.

They are named tuples: a large study has a million of them, and they go to the files as they are.
A column that is added goes last and has a default, so that older files still open.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from pagesweep.core.columns import CELL, CONDITIONS, CellColumns

# Round, host, sitting and any move of the storage. Only what shares one is paired.
Block = tuple[int, str, str, str]


@lru_cache(maxsize=2**12)
def _shared(block: Block) -> Block:
    """A million values then hold a few blocks between them."""
    return block


class Value(NamedTuple):
    cell: CellColumns
    round: int
    host: str
    metric: str
    value: float | None  # None unless `ok`
    status: str = "ok"
    record: str = ""
    at_least: float | None = None  # of a time that ran into its limit
    sitting: str = ""  # empty if only the round says what belongs together
    moved_to: str = ""  # where it lay, if that is not where its storage usually was

    @property
    def block(self) -> Block:
        return _shared((self.round, self.host, self.sitting, self.moved_to))


class SummaryRow(NamedTuple):
    """One cell's rounds of one metric, and its ratio to the baseline.

    With a timeout on either side there is no `ratio`, even under `worse` or `better`. If the cell
    timed out, its interval has only `ratio_low`; if the baseline did, only `ratio_high`. `mean` to
    `max` are of the `n` rounds that finished, so they flatter such a cell.
    """

    cell: CellColumns
    metric: str
    n: int = 0
    mean: float | None = None
    stdev: float | None = None
    min: float | None = None
    median: float | None = None
    max: float | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = ""
    status: str = ""  # `ok` if n > 0, else why not
    timeouts: int = 0  # rounds
    pairs: int = 0  # the rounds that are in the ratio
    settled: str = ""  # of the whole cell: `yes` or `no`; empty with a fixed number of rounds


class ScoreRow(NamedTuple):
    """A rival's main result. The intervals hold for all rows at once.

    `status` is `ok` if there are pairs. With `timeout`, `baseline_timeout` and `both_timeout`,
    ratios and verdict are as in `SummaryRow`. With any other the verdict is empty: `no_baseline`,
    `unpaired`, `unsupported`, `unavailable`, `aborted`, `failed`, or `missing` (not run yet).
    """

    cell: CellColumns
    metric: str
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = ""
    status: str = ""
    timeouts: int = 0
    pairs: int = 0
    settled: str = ""
    rounds_needed: int | None = None  # about how many more would decide it, if it is open


class SideRow(NamedTuple):
    """A rival's tail, failures, query or statement: `worse`, `bounded` or `inconclusive`."""

    cell: CellColumns
    metric: str
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = ""
    status: str = ""
    timeouts: int = 0
    pairs: int = 0
    rounds_needed: int | None = None
    # Of failures: the interval of the cell's share minus the baseline's.
    excess_low: float | None = None
    excess_high: float | None = None


class GridRow(NamedTuple):
    """How precise one metric of a grid is. `noise` and `detectable` are fractions."""

    baseline: CellColumns
    metric: str
    cells: int = 0
    rounds: int = 0
    noise: float | None = None
    detectable: float | None = None
    rounds_needed: int | None = None  # to resolve the margin


class HostRow(NamedTuple):
    """A host's own ratio, in a study that ran on several."""

    cell: CellColumns
    metric: str
    host: str
    pairs: int
    ratio: float
    disagrees: int


class TrialRow(NamedTuple):
    cell: CellColumns
    round: int
    host: str = ""
    kind: str = ""
    status: str = "ok"
    message: str = ""
    regime: str = ""
    started: float | None = None
    finished: float | None = None
    record: str = ""
    raw: str = ""  # the folder of raw output, from the working directory
    sitting: str = ""  # a baseline has a row for each sitting of a round
    moved_to: str = ""

    @property
    def block(self) -> Block:
        return self.round, self.host, self.sitting, self.moved_to


class WaitRow(NamedTuple):
    cell: CellColumns
    round: int
    wait: str  # `CPU`, or a wait event as `Type:Name`
    share: float  # of the active backends' time
    samples: int | None = None  # how often a session was found in it


class RelationRow(NamedTuple):
    cell: CellColumns
    round: int
    relation: str
    part: str  # `heap`, `toast` or an index's name
    bytes_before: int
    bytes_after: int
    bytes_loaded: int | None = None  # before the warm-up


class StatementRow(NamedTuple):
    """A statement in one trial. From `mean_ms` to `stdev_ms`, all is for one call."""

    cell: CellColumns
    round: int
    statement: str
    text: str
    calls: int
    rows: int
    mean_ms: float
    buffer_misses: float
    wal_bytes: float
    stdev_ms: float | None = None
    plan_hash: str = ""
    place: int = 0  # among its trial's statements, from 0 for the one with the most time
    host: str = ""
    sitting: str = ""
    moved_to: str = ""

    @property
    def block(self) -> Block:
        return self.round, self.host, self.sitting, self.moved_to


class StatementSummary(NamedTuple):
    """A statement's means over one cell's trials, and the ratio of its time to the baseline's."""

    cell: CellColumns
    statement: str
    text: str
    calls: float
    share: float  # of the time of all the cell's statements
    mean_ms: float
    buffer_misses: float
    wal_bytes: float
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = ""
    pairs: int = 0
    slower: int = 0  # of those pairs
    other_plan: int = 0  # 1 if it never ran a plan that the baseline ran


class WalRecordRow(NamedTuple):
    """For one transaction. With `(page headers)` and `(padding)`, a trial's add up to its WAL."""

    cell: CellColumns
    round: int
    record: str
    count: float  # type: ignore[assignment]
    record_bytes: float
    image_bytes: float
    share_read: float = 1  # of the run's WAL; under 1, that part stands for the whole


class ProfileRow(NamedTuple):
    """A function's CPU time in one trial. A query is its cell's step, and a run its transaction."""

    cell: CellColumns
    round: int
    symbol: str
    samples: int
    us_per_tx: float


class PlanRow(NamedTuple):
    cell: CellColumns
    round: int
    plan_id: int  # 1 is the baseline's usual plan
    plan_hash: str


class PlanChange(NamedTuple):
    conditions: tuple[str, ...]
    plans: int
    cause: str


class Result(NamedTuple):
    cell: CellColumns
    round: int
    digest: str
    rows: int | None = None


class Setting(NamedTuple):
    cell: CellColumns
    name: str
    value: str


class ProbeRow(NamedTuple):
    """A rival at a point that a search has screened. It is noisy, and bears no verdict."""

    cell: CellColumns
    probes: int
    time_ratio: float | None  # the median; none where only the rival has failed


class Caveat(NamedTuple):
    """A warning. It has no round if it is about several."""

    cell: CellColumns
    round: int | None
    code: str
    message: str


class Fact(NamedTuple):
    """`topic` is host, build, storage, storage_settings or workload, and `subject` its name."""

    topic: str
    subject: str
    name: str
    value: str


TABLES: dict[str, Any] = {
    "measurements": Value,
    "summary": SummaryRow,
    "grids": GridRow,
    "hosts": HostRow,
    "plans": PlanRow,
    "plan_changes": PlanChange,
    "results": Result,
    "settings": Setting,
    "warnings": Caveat,
    "trials": TrialRow,
    "facts": Fact,
    "screening": ProbeRow,
    "scorecard": ScoreRow,
    "side_results": SideRow,
    "waits": WaitRow,
    "relations": RelationRow,
    "statements": StatementRow,
    "statement_summary": StatementSummary,
    "wal_records": WalRecordRow,
    "profile": ProfileRow,
}

# The fields that fill several columns.
WIDE = {"cell": CELL, "baseline": CELL, "conditions": CONDITIONS}
COLUMNS = {
    name: [column for field in row._fields for column in WIDE.get(field, [field])]
    for name, row in TABLES.items()
}
