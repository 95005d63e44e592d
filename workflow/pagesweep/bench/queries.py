"""Timing queries, and keeping their plans and a digest of their results."""

import collections
import contextlib
import hashlib
import json
import math
import re
import statistics
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass

import psycopg
from psycopg.pq.abc import PGresult

from pagesweep.bench.bench import Bench, difference
from pagesweep.bench.profile import Sampled, profile_afterwards
from pagesweep.bench.steady import fill_buffers
from pagesweep.core.record import QueryResult
from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.fetch import fetch
from pagesweep.postgres.plans import plan_hash
from pagesweep.postgres.sqltext import SqlStatement
from pagesweep.postgres.statistics import NEXT_XID, number
from pagesweep.postgres.watchdog import IDLE_SECONDS

_PROFILED_SECONDS = 0.5  # a shorter query is repeated for so long, to give samples enough
_FLOAT4, _FLOAT8, _CHAR = 700, 701, 1042
_KEPT_BYTES, _BYTES_A_VALUE = 8 * MB, 24
_OF_THE_SERVER = ("08", "53", "57", "58", "XX")  # classes of errors for which its log says more
_HAS_WRITTEN = "SELECT count(pg_current_xact_id_if_assigned())"
NO_MATCH = (
    "That would time a search, and no write. Give it keys that the setup's rows have, and that its "
    "`role` may see; or remove it."
)
_PLANNED = re.compile(
    r"\(|(select|insert|update|delete|merge|values|table|with|declare)\b"
    r"|create\s+(\w+\s+){0,2}(table|materialized\s+view)\s[^(]*(\([^()]*\)[^(]*){0,2}\bas\s*"
    r"(\(|select\b|with\b|table\b|values\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Procedure:
    runs: int
    cache: str
    timeout: int
    explain_analyze: bool
    may_write: bool
    steady: bool
    profile: bool = False


@dataclass(frozen=True)
class TimedQuery:
    text: str
    file: str
    line: int = 1
    before: tuple[SqlStatement, ...] = ()  # untimed, in each of its sessions
    written: str = ""  # with its variables' names, and not their values

    def connect(self, cluster: Cluster) -> Connection:
        connection = cluster.connect(role=cluster.role)
        for statement in self.before:
            try:
                connection.execute(statement.text.encode())
            except psycopg.Error as error:
                connection.close()
                raise explain_failure(error, self.file, statement.line) from None
        return connection

    def refuse_no_match(self, last: PGresult, connection: Connection) -> None:
        """In its transaction, which tells whether a rule or a trigger wrote in its place."""
        no_rows = last.command_status in (b"UPDATE 0", b"DELETE 0", b"MERGE 0")
        if no_rows and not number(connection, _HAS_WRITTEN):
            shown = textwrap.shorten(self.text, 200, placeholder=" ...")
            raise PagesweepError(f"{self.file}, line {self.line}: 0 rows from: {shown}\n{NO_MATCH}")


def normal_rows(result: PGresult) -> Iterator[list[str | None]]:
    """Without the padding of char(n), and without the digits that depend on a sum's order."""
    for row in range(result.ntuples):
        fields: list[str | None] = []
        for column in range(result.nfields):
            value, kind = result.get_value(row, column), result.ftype(column)
            text = None if value is None else bytes(value).decode()
            if text is not None and kind in (_FLOAT4, _FLOAT8):
                text = f"{float(text):.{4 if kind == _FLOAT4 else 9}g}"
            fields.append(text.rstrip(" ") if text and kind == _CHAR else text)
        yield fields


def digest(rows: Iterator[list[str | None]]) -> str:
    """The same for the same rows in any order, since rows that tie may come in any."""
    hashes = (hashlib.sha256(json.dumps(row).encode()).digest()[:16] for row in rows)
    return f"{sum(map(int.from_bytes, hashes)) % 2**128:032x}"


def has_plan(text: str) -> bool:
    return bool(_PLANNED.match(text))


def explain_failure(error: psycopg.Error, file: str, line: int) -> PagesweepError:
    """The statement begins on this line of the user's file."""
    if shown := re.search(r"^LINE (\d+):", str(error), re.MULTILINE):
        line += (int(shown[1]) - 1) * bool(error.diag.statement_position)
    said = [error.diag.message_primary, error.diag.message_detail, error.diag.message_hint]
    return PagesweepError(f"{file}, line {line}: " + "\n".join(filter(None, said)))


def measure_queries(bench: Bench, queries: Mapping[str, TimedQuery], procedure: Procedure) -> None:
    (bench.raw / "plans").mkdir(exist_ok=True)
    bench.turns.meet()
    _warm(bench, procedure)
    before = bench.counters()
    with bench.watched():
        for step, query in queries.items():
            with _explained(query):
                _Runner(bench, step, query, procedure).measure()
    bench.reads.add(difference(before, bench.counters()))
    bench.always_cold = procedure.cache == "cold"


def time_query(bench: Bench, step: str, query: TimedQuery, procedure: Procedure) -> list[float]:
    """Only the seconds of its runs; none after a timeout."""
    with _explained(query):
        return _Runner(bench, step, query, procedure).times()


@contextlib.contextmanager
def _explained(query: TimedQuery) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if not error.sqlstate or error.sqlstate.startswith(_OF_THE_SERVER):
            raise
        raise explain_failure(error, query.file, query.line) from None


def _warm(bench: Bench, procedure: Procedure) -> None:
    if procedure.steady and procedure.cache == "warm":
        with bench.cluster.connect() as connection:
            fill_buffers(connection)


class _Runner:
    def __init__(self, bench: Bench, step: str, query: TimedQuery, procedure: Procedure) -> None:
        self.bench, self.step, self.query, self.procedure = bench, step, query, procedure
        self._result: QueryResult = {
            "step": step,
            "plan_hash": "",
            "digest": "",
            "rows": None,
            "runs": [],
            "writes": False,
        }
        self._planned = has_plan(query.text)
        self._wrote = False
        self._connection: Connection | None = None

    def measure(self) -> None:
        bench, procedure, result = self.bench, self.procedure, self._result
        bench.turns.meet()
        self._keep("sql", self.query.text)
        if self.query.written not in ("", self.query.text):
            self._keep("written.sql", self.query.written)
        if self._planned:
            plan = json.loads(self._explain("(FORMAT JSON)"))[0]
            result["plan_hash"] = plan_hash(plan)
            self._keep("json", json.dumps(plan))
            self._keep("txt", self._explain(""))
        bench.queries.append(result)
        try:
            in_time = self._timed_runs()
            bench.turns.meet()  # first, or this backend's exit would fall into another's run
        finally:
            self._disconnect()
        if in_time:
            bench.add("seconds", statistics.median(result["runs"]), self.step)
            bench.add("seconds_min", min(result["runs"]), self.step)
            if not result["digest"]:
                self._digest_apart()
            if procedure.explain_analyze and self._planned:
                self._analyze()
            if procedure.profile:
                profile_afterwards(bench, self._profiled_runs, self.step)
        else:
            for metric in ("seconds", "seconds_min"):
                bench.add(metric, procedure.timeout, self.step, "timeout")
        self._undo_writes()
        self._disconnect()

    def times(self) -> list[float]:
        try:
            in_time = self._timed_runs()
        finally:
            self._disconnect()
        self._undo_writes()
        return self._result["runs"] if in_time else []

    def _timed_runs(self) -> bool:
        """Whether all were in time. A session's first query is slower, so they share one."""
        bench, cache = self.bench, self.procedure.cache
        self._disconnect()
        try:
            # With a warm cache, an untimed run comes first.
            for run in range(-(cache == "warm"), self.procedure.runs):
                self._undo_writes()
                if cache == "cold" or (cache == "cold-first" and run == 0):
                    self._disconnect()
                    bench.empty_caches()
                bench.turns.wait()
                with self._session(limited=True) as run_statement:
                    began = time.perf_counter()
                    pieces = _if_small(run_statement(self.query.text))
                    seconds = time.perf_counter() - began
                    if pieces and self._connection:
                        self.query.refuse_no_match(pieces[-1], self._connection)
                self._result["runs"] += [seconds] * (run >= 0)
                if pieces and not self._result["digest"]:
                    self._digest(pieces)
        except psycopg.errors.QueryCanceled as error:
            if "statement timeout" not in str(error):
                raise
            return False
        return True

    def _profiled_runs(self, sampled: Sampled) -> int:
        """As the timed ones, but as many in a row as their data and their cache allow."""
        bench, cold = self.bench, self.procedure.cache == "cold"
        seconds = statistics.median(self._result["runs"])
        in_a_row = 1 if cold or self._result["writes"] else math.ceil(_PROFILED_SECONDS / seconds)
        rows = min(self.procedure.runs, math.ceil(_PROFILED_SECONDS / seconds / in_a_row))
        if bench.written_to:
            bench.reset()
            _warm(bench, self.procedure)
        try:
            # The first warms the session and the cache.
            for row in range(0 if cold else -1, rows):
                self._undo_writes()
                if cold:
                    self._disconnect()
                    bench.empty_caches()
                with (
                    self._session(limited=True) as run_statement,
                    nullcontext() if row < 0 else sampled(rows * in_a_row * seconds),
                ):
                    for _ in range(1 if row < 0 else in_a_row):
                        collections.deque(run_statement(self.query.text), maxlen=0)
        finally:
            self._disconnect()
            bench.written_to = self._wrote and self.procedure.may_write
        return rows * in_a_row

    def _digest(self, pieces: Iterable[PGresult]) -> None:
        count = 0

        def rows() -> Iterator[list[str | None]]:
            nonlocal count
            for piece in pieces:
                # The last piece has no rows, and may tell how many the statement has changed.
                count = count + piece.ntuples if piece.nfields else piece.command_tuples or 0
                yield from normal_rows(piece)

        self._result["digest"] = digest(rows())
        self._result["rows"] = count

    def _digest_apart(self) -> None:
        """Of a result that was too large to keep. Reading it is slow, so this run is not timed."""
        self._undo_writes()
        with self._session() as run_statement:
            self._digest(run_statement(self.query.text))

    def _analyze(self) -> None:
        self._undo_writes()
        # Without timing each node, it takes about as long as a run.
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            explained = self._explain("(ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON)", limited=True)
            self._keep("analyze.json", json.dumps(json.loads(explained)[0]))

    def _explain(self, options: str, *, limited: bool = False) -> str:
        prefix = f"EXPLAIN {options} "
        with self._session(limited=limited) as run_statement:
            rows = (
                row
                for piece in run_statement(prefix + self.query.text)
                for row in normal_rows(piece)
            )
            return "\n".join(row[0] or "" for row in rows)

    @contextlib.contextmanager
    def _session(self, *, limited: bool = False) -> Iterator[Callable[[str], Iterator[PGresult]]]:
        """A statement with a plan is rolled back. VACUUM and its like allow no transaction."""
        cluster, timeout = self.bench.cluster, self.procedure.timeout
        connection = self._connection = self._connection or self.query.connect(cluster)
        first = number(connection, NEXT_XID)
        # The server keeps the time limit, unless the statement is past interrupting.
        limits = (timeout + IDLE_SECONDS, math.inf) if limited else ()
        watchdog = cluster.watchdog(f"query {self.step}", *limits)
        self._wrote |= not self._planned
        try:
            with connection.transaction(force_rollback=True) if self._planned else nullcontext():
                limit = [f"{timeout}s" if limited else "0", self._planned]
                connection.execute("SELECT set_config('statement_timeout', %s, %s)", limit)
                yield lambda text: fetch(connection, text, watchdog.check)
                self._wrote |= bool(number(connection, _HAS_WRITTEN))
        except psycopg.errors.QueryCanceled:
            self._wrote |= number(connection, NEXT_XID) != first
            raise

    def _undo_writes(self) -> None:
        """A rollback leaves dead rows and advanced sequences, which the next run would meet."""
        if self._wrote and self.procedure.may_write:
            self._result["writes"], self._wrote = True, False
            self._disconnect()
            self.bench.reset()
            _warm(self.bench, self.procedure)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _keep(self, suffix: str, text: str) -> None:
        (self.bench.raw / f"plans/{self.step}.{suffix}").write_text(text + "\n", encoding="utf-8")


def _if_small(pieces: Iterator[PGresult]) -> list[PGresult]:
    """Takes all of a result, and keeps it unless it is large. A piece's first row stands for it."""
    kept, size = [], 0
    for piece in pieces:
        if piece.ntuples:
            first = (piece.get_value(0, column) for column in range(piece.nfields))
            size += piece.ntuples * sum(len(value or b"") + _BYTES_A_VALUE for value in first)
        kept.append(piece)
        if size > _KEPT_BYTES:
            collections.deque(pieces, maxlen=0)
            return []
    return kept
