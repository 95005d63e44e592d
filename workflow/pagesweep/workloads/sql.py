"""The user's own schema, transactions and queries."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import psycopg
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from pagesweep.axes.values import Count
from pagesweep.bench import ageing
from pagesweep.bench.bench import Bench
from pagesweep.bench.drive import Load
from pagesweep.bench.probes import probe_query, probe_transactions
from pagesweep.bench.queries import TimedQuery, explain_failure, measure_queries
from pagesweep.bench.replay import rehearse_replay
from pagesweep.core.main_results import LATENCY, QUERIES, Outcome, StepMetric
from pagesweep.core.metrics import describe
from pagesweep.core.units import MB
from pagesweep.dumps.parts import parts_of_sql
from pagesweep.errors import PagesweepError
from pagesweep.files import read_text
from pagesweep.keys.fields import Globbed, Input, InputPath, Problem, Problems, Section, matching
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.fetch import fetch
from pagesweep.postgres.mistakes import STATEMENT_MS, only_mistakes
from pagesweep.postgres.sqltext import mentions, with_values
from pagesweep.postgres.statistics import NEXT_XID, number
from pagesweep.postgres.watchdog import Overdue
from pagesweep.progress import say
from pagesweep.workloads import query_file, scripts
from pagesweep.workloads.base import Needs, Restart, server_file
from pagesweep.workloads.queried import Queried
from pagesweep.workloads.review import Review
from pagesweep.workloads.role import admit, refuse_bypass
from pagesweep.workloads.sql_replay import Replaying
from pagesweep.workloads.unmatched import rehearse_changes, watching_changes
from pagesweep.workloads.updated import Writes, age_updated, watching_updates
from pagesweep.workloads.writing import names_a_write

_GUESSED_QUERY_SECONDS = 1
_SMALL_BYTES = 100 * MB  # a dataset that is rehearsed with its rows
_ROWS_SECONDS, _SCHEMA_SECONDS = 20, 120

Role = Annotated[str, matching(r"[^\x00-\x1f]{1,63}", "a role's name")]


class Transaction(Section):
    file: InputPath = Field(description="A pgbench script.")
    weight: Count = Field(1, description="How often it runs, against the others.")


def _weighted(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    match = re.fullmatch(r"(.+)@(\d+)", given)
    return {"file": match[1], "weight": match[2]} if match else {"file": given}


class Sql(Replaying, Queried):
    USERS_SQL: ClassVar = True

    kind: Literal["sql"]
    transactions: Globbed[Annotated[Transaction, BeforeValidator(_weighted)]] = Field(
        (), description="pgbench scripts, each `file`, `file@weight` or `{file:, weight:}`."
    )
    max_tries: Count | None = Field(
        None, description="Tries of a transaction that meets a deadlock or cannot be serialized."
    )
    queries: Globbed[InputPath] = Field(
        (), description="Files of one statement each, after any `SET` or `CREATE VIEW`."
    )
    role: Role | None = Field(
        None,
        description="Runs the transactions and queries, with its settings and row security. "
        "Default: `postgres`, unless they use a table with row security. In a replay, it stands in "
        "for roles that the log or the setup lacks.",
    )
    _shown: str = PrivateAttr("")
    _reads: bool = PrivateAttr(default=False)

    @model_validator(mode="after")
    def _usable_files(self) -> Self:
        if not (self.transactions or self.queries or self.replay):
            raise ValueError("measures nothing. Add `replay`, `transactions` or `queries`.")
        if self.transactions and self.replay:
            raise Problem(("transactions",), "cannot run beside `replay`. Make them two workloads.")
        try:
            texts = self.texts()
        except PagesweepError:
            raise Problems(self._mistakes()) from None
        count = len(self.transactions)
        self._shown = scripts.shortened({Path(file).name: text for file, text in texts[:count]})
        # A word may name a table, and points that share their data must all find theirs aged.
        axes = self.variable_axes.items()
        words = [{name: one} for name, own in axes for one in own if re.search("[A-Za-z]", one)]
        for values in ({}, *words):
            filled = [with_values(text, self.values() | values) for _, text in texts]
            # Nearly every query calls a function. Were those followed, each edit would load anew.
            by_queries = Writes(Writes.of_files(filled[count:]).updated)
            self._writes |= Writes.of_files(filled[:count]) | by_queries
        return self

    def _mistakes(self) -> Iterator[Problem]:
        """Of all its files."""
        for mistake in query_file.name_mistakes([one.path for one in self.queries]):
            yield Problem(("queries",), mistake)
        texts: dict[tuple[str, str], str] = {}
        for key, given in self._files():
            try:
                texts[key, given.path] = _read(given)
            except PagesweepError as error:
                yield Problem((key,), str(error))
        for (key, file), text in texts.items():
            if key == "queries":
                found = query_file.query_mistakes(text, self.values())
            else:
                others = [one for at, one in texts.items() if at[0] == key and at[1] != file]
                found = scripts.script_mistakes(text, others, self.values(), self.protocol)
            yield from (Problem((key,), f"{file}, {mistake}") for mistake in found)

    def _files(self) -> list[tuple[str, Input]]:
        """Each with its key."""
        transactions = [("transactions", one.file) for one in self.transactions]
        return transactions + [("queries", one) for one in self.queries]

    @property
    def analytical(self) -> bool:
        return not (self.transactions or self.replay)

    @property
    def read_only(self) -> bool:
        return not self._log.writes if self._log else self._reads

    @property
    def has_own_cache(self) -> bool:
        return super().has_own_cache and not self.queries

    @property
    def awaits_rehearsal(self) -> bool:
        return self.checkpoints == "auto" and bool(self.transactions)

    def knowing(self, writes: bool | None) -> Self:
        if writes or not self.awaits_rehearsal:
            return self
        # A server that has written nothing skips its timed checkpoints.
        known = self.model_copy(update={"checkpoints": 0})
        known._reads = writes is False
        return known

    def parameters(self) -> dict[str, Any]:
        queries = {Path(query.path).stem: query.sha256 for query in self.queries}
        own = super().parameters() | {"queries": queries}
        if self.awaits_rehearsal and self.cycles:
            own["checkpoints"] = f"{self.cycles.count} if it writes"
        return own

    def texts(self) -> list[tuple[str, str]]:
        """Its transaction scripts and then its queries, each with its file."""
        return [(given.path, _read(given)) for _, given in self._files()]

    def _scripts(self) -> list[tuple[str, str]]:
        return [(one.file.path, _read(one.file)) for one in self.transactions]

    def timed_queries(self) -> dict[str, TimedQuery]:
        """By step, in the order in which they run."""
        files = sorted((Path(one.path).stem, one.path, _read(one)) for one in self.queries)
        return {
            step: query_file.read_query(file, text, self.values()) for step, file, text in files
        }

    def statement(self) -> str:
        return self._shown

    def reviewed(self, review: Review) -> Self:
        for mistake in self._mistakes():
            review.at(*mistake.place).problem(str(mistake))
        sql = super().reviewed(review)
        for file, text in self.texts():
            review.needs(parts_of_sql(text, file, certain=False))
        review.unchecked.append(f"Whether the SQL of {self.name} runs. A run tries that first.")
        for name in sorted(sql.variables_after_setup - self._variables_read()):
            cure = f"Write :{name} in the setup, a script or a query, or remove this list."
            review.at("variables", name).problem(f"all its points would be the same. {cure}")
        return sql

    def _variables_read(self) -> set[str]:
        queries = (one for given in self.queries for one in mentions(_read(given)))
        by_scripts = (name for _, text in self._scripts() for name in scripts.read_by_script(text))
        return {*by_scripts, *(one.name for one in queries)}

    @property
    def _ages(self) -> bool:
        return self.start == "steady" and self._writes != Writes()

    def dataset(self) -> dict[str, Any]:
        aged = {"aged": [ageing.REVISION, self._writes.names()]} if self._ages else {}
        return super().dataset() | aged

    def settle(self, cluster: Cluster) -> None:
        if self._ages:
            age_updated(cluster, self._writes)
        super().settle(cluster)

    def after_start(self, cluster: Cluster) -> None:
        super().after_start(cluster)
        if self.role:
            admit(cluster, self.role)
            cluster.role = self.role
        # Each trial samples anew, under its own settings, so that a plan's luck can show.
        if self.queries or self.start == "steady":
            cluster.execute("ANALYZE")

    def rehearse(self, cluster: Cluster, empty: Restart, loaded: Restart) -> bool | None:
        with cluster.connect() as connection:
            major = connection.info.server_version // 10000
        if message := self.recipe(self.database).newer_than(major):
            raise PagesweepError(message)
        rows = schema = False
        if self.estimate().dataset_bytes < _SMALL_BYTES:
            with contextlib.suppress(Overdue), cluster.time_limit(_ROWS_SECONDS):
                self.fill(cluster, rows=True)
                rows = True
            if not rows:
                empty()
        if not rows:
            with only_mistakes(cluster, rows=False, seconds=_SCHEMA_SECONDS):
                self.fill(cluster, rows=False)
                schema = True
        texts = [text for _, text in self._scripts()]
        if not (rows or schema):
            say(f"The setup of {self.name} needs its rows, so its statements were not tried.")
            return names_a_write(texts, None) or None
        loaded()
        wrote = self._try_statements(cluster, rows=rows)
        if self.replay:
            rehearse_replay(self.replayer(cluster, self.role), rows=rows)
        with cluster.connect() as connection:
            named = names_a_write(texts, connection)
        # Without rows, an UPDATE writes nothing. With them, one that did not is rare or dead.
        return wrote or (None if named and rows else named)

    def _try_statements(self, cluster: Cluster, *, rows: bool) -> bool:
        """Returns whether the transactions wrote."""
        if not self.role:
            refuse_bypass(cluster, self.texts())
        for query in self.timed_queries().values():
            with only_mistakes(cluster, rows=rows):
                _try_query(cluster, query, rows=rows)
        cluster.client_options = f"-c statement_timeout={STATEMENT_MS}"
        usual = ["--no-vacuum", f"--protocol={self.protocol}", *self.options()]
        first = _next_xid(cluster)
        for index, file in enumerate(files := self._script_files(cluster)):
            with only_mistakes(cluster, rows=rows), self._naming_files(index):
                cluster.client("pgbench", *usual, "--transactions=1", file)
        if files and rows and self.awaits_rehearsal and _next_xid(cluster) == first:
            # It may write only now and then. Whether it also fails then, the trial decides.
            with contextlib.suppress(PagesweepError), cluster.time_limit(5):
                cluster.client("pgbench", *usual, "--time=1", *files)
        wrote = _next_xid(cluster) != first

        def together(texts: Sequence[str], limit: str) -> None:
            files = (server_file(cluster, f"counted-{n}.sql", one) for n, one in enumerate(texts))
            clients = f"--client={self.clients[0]}"
            cluster.client("pgbench", *usual, clients, limit, *(f"--file={one}" for one in files))

        if rows:
            rehearse_changes(cluster, self._scripts(), together)
        return wrote

    def measure(self, bench: Bench) -> None:
        if not self.role:  # a setup that needs its rows was not rehearsed
            refuse_bypass(bench.cluster, self.texts())
        bench.add_sizes()
        with bench.cluster.connect() as connection:
            empty = scripts.empty_tables(connection, "\n".join(text for _, text in self.texts()))
        if empty:
            message = (
                f"The setup left these tables without rows: {', '.join(empty[:8])}. No page size "
                "shows on those. Load their data."
            )
            bench.warn({"code": "empty_tables", "message": message})
        # Queries first: the transactions change the data, and by more in a faster variant.
        if self.queries:
            measure_queries(bench, self.timed_queries(), self.procedure(may_write=True))
        if self.replay:
            with watching_updates(bench) if self.start == "steady" else contextlib.nullcontext():
                self.play(bench, self.role)
        if self.transactions:
            weights = [one.weight for one in self.transactions]
            with (
                watching_updates(bench) if self.start == "steady" else contextlib.nullcontext(),
                watching_changes(bench, self._scripts(), weights),
                self._naming_files(),
            ):
                self.drive(bench, [*self._script_files(bench.cluster), *self.options()])

    def cannot_screen(self) -> str | None:
        if self.replay:
            return "a replay cannot be cut short"
        if not any(describe(one.metric).is_speed for one in self.outcome().chosen(self.main)):
            return "a search goes by time, and `main` names no speed"
        return super().cannot_screen()

    def probe(self, bench: Bench, number: int) -> dict[StepMetric, float]:
        main, found = self.outcome().chosen(self.main), {}
        if asked := {one.step for one in main if one.step}:
            procedure = self.procedure(may_write=True)
            times = {
                step: probe_query(bench, step, query, procedure)
                for step, query in self.timed_queries().items()
                if asked & {step, QUERIES.step}
            }
            times[QUERIES.step] = sum(times.values())
            found = {StepMetric(step, QUERIES.metric): times[step] for step in asked & {*times}}
        if self.transactions and not (found and all(one.step for one in main)):
            arguments = [*self._script_files(bench.cluster), *self.options()]
            load = Load(arguments, self.clients[0], self.threads, self.protocol)
            with self._naming_files():
                found[LATENCY] = probe_transactions(bench, load, number)
        return found

    def script_steps(self) -> list[str]:
        files = [one.file.path for one in self.transactions]
        return scripts.steps_of(files, [one.path for one in self.queries])

    def _script_files(self, cluster: Cluster) -> list[str]:
        return [
            f"--file={server_file(cluster, f'script-{n}.sql', _read(one.file))}@{one.weight}"
            for n, one in enumerate(self.transactions)
        ]

    def options(self) -> list[str]:
        """For pgbench, beside its scripts."""
        tries = [f"--max-tries={self.max_tries}"] if self.max_tries else []
        role = [f"--username={self.role}"] if self.role else []
        values = (f"--define={name}={value}" for name, value in self.values().items())
        return [*tries, *role, *values]

    @contextlib.contextmanager
    def _naming_files(self, alone: int | None = None) -> Iterator[None]:
        """`alone` is the number of the one script that pgbench was given."""
        try:
            yield
        except PagesweepError as error:
            said = re.sub(r"^`pgbench .*\n", "", str(error))
            if alone is not None:
                said = "\n".join(re.findall(r"(?m)^pgbench: error: (?!Run was)(.*)", said)) or said
                said = re.sub(r"\bscript 0\b", f"script {alone}", said)
            error.args = (scripts.in_users_terms(said, self.texts()),)
            raise

    def outcome(self) -> Outcome:
        usual = [] if self.analytical else super().outcome().usual
        steps = [Path(query.path).stem for query in self.queries]
        return Outcome([*usual, QUERIES] if steps else usual, steps)

    def estimate(self) -> Needs:
        size = self.loaded_bytes()
        seconds: float = len(self.queries) * self.executions * _GUESSED_QUERY_SECONDS
        seconds += 0 if self.analytical else self.run_seconds()
        window = max(self.run_seconds(), self._log.seconds) if self._log else self.duration
        return Needs(seconds, size, size, load_seconds=size / 30e6, window=window)


def _next_xid(cluster: Cluster) -> float:
    with cluster.connect() as connection:
        return number(connection, NEXT_XID)


def _try_query(cluster: Cluster, query: TimedQuery, *, rows: bool) -> None:
    with contextlib.closing(query.connect(cluster)) as connection:  # which rolls it back
        connection.execute(f"BEGIN; SET LOCAL statement_timeout = {STATEMENT_MS}".encode())
        watchdog = cluster.watchdog("it")
        try:
            for piece in fetch(connection, query.text, watchdog.check):
                watchdog.check()
                last = piece
        except psycopg.Error as error:
            raise explain_failure(error, query.file, query.line) from None
        if rows:
            query.refuse_no_match(last, connection)


def _read(given: Input) -> str:
    try:
        text = read_text(given.unchanged(), most_mb=100).replace("\r\n", "\n")
    except IsADirectoryError:
        raise PagesweepError(f"{given.path} is a folder. Name its files, like *.sql.") from None
    if scripts.is_server_log(text):
        raise PagesweepError(f"{given.path} is a server log, and no SQL. Name it in `replay`.")
    return text
