"""Timing queries, and keeping their plans and a digest of their results."""

import hashlib
import json
import statistics
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.pq.abc import PGresult

from pagesweep.bench.bench import Bench, difference
from pagesweep.bench.steady import fill_buffers
from pagesweep.core.record import QueryResult
from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.plans import plan_hash
from pagesweep.postgres.statistics import number

_FLOAT4, _FLOAT8, _CHAR = 700, 701, 1042


@dataclass(frozen=True)
class Procedure:
    runs: int
    cache: str
    timeout: int
    explain_analyze: bool
    may_write: bool
    steady: bool = False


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


def measure_queries(bench: Bench, queries: Mapping[str, str], procedure: Procedure) -> None:
    (bench.raw / "plans").mkdir(exist_ok=True)
    bench.turns.meet()
    if procedure.steady and procedure.cache == "warm":
        with bench.cluster.connect() as connection:
            fill_buffers(connection)
    with bench.watched():
        for step, text in queries.items():
            runner = _Runner(bench, step, text, procedure)
            try:
                runner.measure()
            except (psycopg.ProgrammingError, psycopg.DataError) as error:
                raise PagesweepError(f"Query {step} failed: {error}") from None


class _Runner:
    def __init__(self, bench: Bench, step: str, text: str, procedure: Procedure) -> None:
        self.bench, self.step, self.text, self.procedure = bench, step, text, procedure
        self._wrote = False
        self._connection: Connection | None = None

    def measure(self) -> None:
        bench, procedure = self.bench, self.procedure
        bench.turns.meet()
        self._keep("sql", self.text)
        plan = self._execute("EXPLAIN (FORMAT JSON) ")[1].fetchall()[0][0][0]
        self._keep("json", json.dumps(plan))
        self._keep("txt", "\n".join(row[0] for row in self._execute("EXPLAIN ")[1]))
        result: QueryResult = {
            "step": self.step,
            "plan_hash": plan_hash(plan),
            "digest": "",
            "rows": None,
            "runs": [],
        }
        bench.queries.append(result)
        in_time = self._timed_runs(result)
        bench.turns.meet()
        if in_time:
            bench.add("seconds", statistics.median(result["runs"]), self.step)
            bench.add("seconds_min", min(result["runs"]), self.step)
            if procedure.explain_analyze:
                self._analyze()
        else:
            for metric in ("seconds", "seconds_min"):
                bench.add(metric, procedure.timeout, self.step, "timeout")
        self._undo_writes()
        self._disconnect()

    def _timed_runs(self, result: QueryResult) -> bool:
        """Whether all were in time. A session's first query is slower, so they share one."""
        bench, cache = self.bench, self.procedure.cache
        self._disconnect()
        before = bench.counters()
        in_time = True
        try:
            # With a warm cache, an untimed run comes first.
            for run in range(-(cache == "warm"), self.procedure.runs):
                self._undo_writes()
                if cache == "cold" or (cache == "cold-first" and run == 0):
                    self._disconnect()
                    bench.empty_caches()
                bench.turns.wait()
                seconds, cursor = self._execute(limited=True)
                result["runs"] += [seconds] * (run >= 0)
                if not result["digest"] and (rows := cursor.pgresult):
                    result["digest"] = digest(normal_rows(rows))
                    result["rows"] = max(cursor.rowcount, 0)
        except psycopg.errors.QueryCanceled as error:
            if "statement timeout" not in str(error):
                raise
            in_time = False
        self._disconnect()
        bench.note_reads(difference(before, bench.counters()))
        return in_time

    def _analyze(self) -> None:
        self._undo_writes()
        # Without timing each node, it takes about as long as a run.
        prefix = "EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) "
        try:
            explained = self._execute(prefix, limited=True)[1].fetchall()[0][0][0]
        except psycopg.errors.QueryCanceled:
            return
        self._keep("analyze.json", json.dumps(explained))

    def _execute(
        self, prefix: str = "", *, limited: bool = False
    ) -> tuple[float, psycopg.Cursor[tuple[Any, ...]]]:
        connection = self._connection = self._connection or self.bench.cluster.connect()
        transactions = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
        first = number(connection, transactions)
        try:
            with connection.transaction(force_rollback=True):
                if limited:
                    limit = f"{self.procedure.timeout}s"
                    connection.execute("SELECT set_config('statement_timeout', %s, true)", [limit])
                began = time.perf_counter()
                cursor = connection.execute((prefix + self.text).encode())
                seconds = time.perf_counter() - began
                own = "SELECT count(pg_current_xact_id_if_assigned())"
                self._wrote |= bool(number(connection, own))
                return seconds, cursor
        except psycopg.errors.QueryCanceled:
            self._wrote |= number(connection, transactions) != first
            raise

    def _undo_writes(self) -> None:
        """A rollback leaves dead rows and advanced sequences, which the next run would meet."""
        if self._wrote and self.procedure.may_write:
            if self.bench.turns.shared:
                raise PagesweepError(
                    f"Query {self.step} writes, so it cannot take turns. Remove `alternate`."
                )
            self._disconnect()
            self.bench.reset()
            self._wrote = False

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _keep(self, suffix: str, text: str) -> None:
        (self.bench.raw / f"plans/{self.step}.{suffix}").write_text(text + "\n", encoding="utf-8")
