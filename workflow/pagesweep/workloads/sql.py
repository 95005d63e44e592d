"""The user's own schema, transactions and queries."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import psycopg
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from pagesweep.axes.values import Count
from pagesweep.bench.bench import Bench
from pagesweep.bench.queries import explain_failure, has_plan, measure_queries
from pagesweep.core.main_results import QUERIES, Outcome
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.core.units import MB
from pagesweep.dumps.parts import parts_of_sql
from pagesweep.dumps.recipe import recipe_for
from pagesweep.errors import PagesweepError
from pagesweep.files import read_text
from pagesweep.keys.document import Place
from pagesweep.keys.fields import (
    NAME,
    Globbed,
    Input,
    InputPath,
    Problem,
    Section,
)
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.fetch import fetch
from pagesweep.postgres.mistakes import STATEMENT_MS, only_mistakes
from pagesweep.postgres.sqltext import SqlStatement, split_text, statements, with_values
from pagesweep.postgres.watchdog import Overdue
from pagesweep.progress import say
from pagesweep.workloads import scripts
from pagesweep.workloads.base import Needs, Restart, server_file
from pagesweep.workloads.queried import Queried
from pagesweep.workloads.review import Review
from pagesweep.workloads.sql_data import SqlData
from pagesweep.workloads.timed import Timed

_GUESSED_QUERY_SECONDS = 1
_SMALL_BYTES = 100 * MB  # a dataset that is rehearsed with its rows
_ROWS_SECONDS, _SCHEMA_SECONDS = 20, 120
_WRITES = re.compile(r"(insert|update|delete|merge|truncate|create|drop|alter)\b", re.IGNORECASE)


class Transaction(Section):
    file: InputPath = Field(description="A pgbench script.")
    weight: Count = Field(1, description="How often it runs, against the others.")


def _weighted(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    match = re.fullmatch(r"(.+)@(\d+)", given)
    return {"file": match[1], "weight": match[2]} if match else {"file": given}


class Sql(SqlData, Timed, Queried):
    USERS_SQL: ClassVar = True

    kind: Literal["sql"]
    transactions: Globbed[Annotated[Transaction, BeforeValidator(_weighted)]] = Field(
        (), description="pgbench scripts, each `file`, `file@weight` or `{file:, weight:}`."
    )
    max_tries: Count | None = Field(
        None, description="Tries of a transaction that meets a deadlock or cannot be serialized."
    )
    queries: Globbed[InputPath] = Field((), description="Files of one statement each.")
    _shown: str = PrivateAttr("")

    @model_validator(mode="after")
    def _usable_files(self) -> Self:
        if not self.transactions and not self.queries:
            raise ValueError("measures nothing. Add `transactions` or `queries`.")
        self._shown = scripts.shortened(
            {
                Path(one.file.path).name: _text(one.file, ("transactions", index))
                for index, one in enumerate(self.transactions)
            }
        )
        taken = {*LOAD_STEPS, *SUM_STEPS, *(f"q{n:02}" for n in range(1, 23))}
        for index, query in enumerate(self.queries):
            path, place = Path(query.path), ("queries", index)
            if path.stem in taken or not re.fullmatch(NAME, path.stem):
                cure = "Rename the file, with letters, digits and . _ -."
                raise Problem(place, f"{path.stem!r} is taken or cannot name a step. {cure}")
            taken.add(path.stem)
            found = split_text(_text(query, place))
            for command in (one for one in found if one.is_command):
                where = f"{path}, line {command.line}"
                raise Problem(place, f"{where}: a query takes no backslash command. Remove it.")
            if (count := len(found)) != 1:
                raise Problem(place, f"{path} holds {count} statements. Give each a file.")
        return self

    @property
    def analytical(self) -> bool:
        return not self.transactions

    @property
    def read_only(self) -> bool:
        """Taking turns, its sessions are held to that."""
        return self.alternate

    def cannot_alternate(self) -> str | None:
        for key, given in (
            *(("queries", one) for one in self.queries),
            *(("transactions", one.file) for one in self.transactions),
        ):
            found = statements(_text(given, (key,)))
            utility = key == "queries" and not all(map(has_plan, found))
            if utility or any(map(_WRITES.match, found)):
                return f"{given.path} writes, and its writes would land in the others' turns"
        return super().cannot_alternate()

    def parameters(self) -> dict[str, Any]:
        queries = {Path(query.path).stem: query.sha256 for query in self.queries}
        return super().parameters() | {"queries": queries}

    def texts(self) -> list[tuple[str, str]]:
        """Its transaction scripts and then its queries, each with its file."""
        given = (*(one.file for one in self.transactions), *self.queries)
        return [(one.path, _read(one)) for one in given]

    def statement(self) -> str:
        return self._shown

    def reviewed(self, review: Review) -> Self:
        self._review_scripts(review)
        sql = super().reviewed(review)
        for file, text in self.texts():
            review.needs(parts_of_sql(text, file, certain=False))
        review.unchecked.append(f"Whether the SQL of {self.name} runs. A run tries that first.")
        return sql

    def _review_scripts(self, review: Review) -> None:
        texts = [_read(one.file) for one in self.transactions]
        for index, (one, text) in enumerate(zip(self.transactions, texts, strict=True)):
            others = texts[:index] + texts[index + 1 :]
            for mistake in scripts.script_mistakes(text, others, self.values(), self.protocol):
                review.at("transactions").problem(f"{one.file.path}, {mistake}")
        for query in self.queries:
            for mistake in scripts.query_mistakes(_statement(query), self.values()):
                review.at("queries").problem(f"{query.path}, {mistake}")

    def after_start(self, cluster: Cluster) -> None:
        super().after_start(cluster)
        # Each trial samples anew, under its own settings, so that a plan's luck can show.
        if self.queries:
            cluster.execute("ANALYZE")

    def rehearse(self, cluster: Cluster, empty: Restart, loaded: Restart) -> None:
        with cluster.connect() as connection:
            major = connection.info.server_version // 10000
        if message := recipe_for(self.setup, self.database).newer_than(major):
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
        if rows or schema:
            loaded()
            self._try_statements(cluster, rows=rows)
        else:
            say(f"The setup of {self.name} needs its rows, so its statements were not tried.")

    def _try_statements(self, cluster: Cluster, *, rows: bool) -> None:
        for query in self.queries:
            found = _statement(query)
            with only_mistakes(cluster, rows=rows), cluster.connect() as connection:
                connection.execute(f"BEGIN; SET LOCAL statement_timeout = {STATEMENT_MS}".encode())
                text, watchdog = with_values(found.text, self.values()), cluster.watchdog("it")
                try:
                    for _ in fetch(connection, text, watchdog.check):
                        watchdog.check()
                except psycopg.Error as error:
                    raise explain_failure(error, query.path, found.line) from None
                finally:
                    connection.close()
        read_only = " -c default_transaction_read_only=on" * self.read_only
        cluster.client_options = f"-c statement_timeout={STATEMENT_MS}{read_only}"
        for index, file in enumerate(self._script_files(cluster)):
            once = ["--no-vacuum", "--transactions=1", f"--protocol={self.protocol}", file]
            with only_mistakes(cluster, rows=rows), self._naming_files(index):
                cluster.client("pgbench", *once, *self._options())

    def measure(self, bench: Bench) -> None:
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
        found = sorted((Path(one.path).stem, one.path, _statement(one)) for one in self.queries)
        if found:
            queries = {step: with_values(one.text, self.values()) for step, _, one in found}
            places = {step: (file, one.line) for step, file, one in found}
            measure_queries(bench, queries, self.procedure(may_write=True), places)
        if self.transactions:
            with self._naming_files():
                self.drive(bench, [*self._script_files(bench.cluster), *self._options()])

    def _script_files(self, cluster: Cluster) -> list[str]:
        return [
            f"--file={server_file(cluster, f'script-{n}.sql', _read(one.file))}@{one.weight}"
            for n, one in enumerate(self.transactions)
        ]

    def _options(self) -> list[str]:
        tries = [f"--max-tries={self.max_tries}"] if self.max_tries else []
        return [*tries, *(f"--define={name}={value}" for name, value in self.values().items())]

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
            if self.read_only and "read-only transaction" in said and alone is not None:
                said += "\nA script that writes cannot take turns. Remove `alternate`."
            error.args = (scripts.in_users_terms(said, self.texts()),)
            raise

    def outcome(self) -> Outcome:
        usual = super().outcome().usual if self.transactions else []
        steps = [Path(query.path).stem for query in self.queries]
        return Outcome([*usual, QUERIES] if steps else usual, steps)

    def estimate(self) -> Needs:
        size = self.loaded_bytes()
        seconds: float = len(self.queries) * self.executions * _GUESSED_QUERY_SECONDS
        seconds += self.run_seconds() if self.transactions else 0
        return Needs(seconds, size, size, load_seconds=size / 30e6, window=self.duration)


def _text(given: Input, place: Place) -> str:
    try:
        return _read(given)
    except IsADirectoryError:
        raise Problem(place, f"{given.path} is a folder. Name its files, like *.sql.") from None
    except PagesweepError as error:
        raise Problem(place, str(error)) from None


def _read(given: Input) -> str:
    return read_text(given.unchanged(), most_mb=100).replace("\r\n", "\n")


def _statement(query: Input) -> SqlStatement:
    return split_text(_read(query))[0]
