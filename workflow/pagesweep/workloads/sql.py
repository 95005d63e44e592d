"""The user's own schema, transactions and queries."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pagesweep.bench.bench import Bench
from pagesweep.bench.queries import measure_queries
from pagesweep.cache import walk
from pagesweep.core.main_results import QUERIES, StepMetric
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.keys.fields import NAME, Count, Input, InputPath, Many, Problem, Section
from pagesweep.postgres.cluster import DATABASE, Cluster
from pagesweep.postgres.sqltext import statements
from pagesweep.workloads.base import Needs, server_file
from pagesweep.workloads.queried import Queried
from pagesweep.workloads.timed import Timed

_GUESSED_QUERY_SECONDS = 1
_WRITES = re.compile(r"(insert|update|delete|merge|truncate|create|drop|alter)\b", re.IGNORECASE)


class Transaction(Section):
    file: InputPath = Field(description="A pgbench script.")
    weight: Count = Field(1, description="How often it runs, against the others.")


def _weighted(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    match = re.fullmatch(r"(.+)@(\d+)", given)
    return {"file": match[1], "weight": match[2]} if match else {"file": given}


class Sql(Timed, Queried):
    OWN_DATA: ClassVar = True

    kind: Literal["sql"]
    setup: Many[InputPath] = Field(
        (), description="psql scripts or `pg_dump` files, run in order to make the data."
    )
    data: Many[InputPath] = Field(
        (), description="Files that those scripts read, so that editing one is noticed."
    )
    transactions: Many[Annotated[Transaction, BeforeValidator(_weighted)]] = Field(
        (), description="pgbench scripts, each `file`, `file@weight` or `{file:, weight:}`."
    )
    queries: Many[InputPath] = Field((), description="Files of one statement each.")

    @model_validator(mode="after")
    def _usable_files(self) -> Self:
        if not self.transactions and not self.queries:
            raise ValueError("measures nothing. Add `transactions` or `queries`.")
        for index, transaction in enumerate(self.transactions):
            _text(Path(transaction.file.path), ("transactions", index))
        taken = {*LOAD_STEPS, *SUM_STEPS, *(f"q{n:02}" for n in range(1, 23))}
        for index, query in enumerate(self.queries):
            path, place = Path(query.path), ("queries", index)
            if path.stem in taken or not re.fullmatch(NAME, path.stem):
                cure = "Rename the file, with letters, digits and . _ -."
                raise Problem(place, f"{path.stem!r} is taken or cannot name a step. {cure}")
            taken.add(path.stem)
            if (count := len(statements(_text(path, place)))) != 1:
                raise Problem(place, f"{path} holds {count} statements. Give each a file.")
        return self

    @property
    def analytical(self) -> bool:
        return not self.transactions

    @property
    def read_only(self) -> bool:
        """Taking turns, its sessions are held to that."""
        return bool(self.alternate)

    def cannot_alternate(self) -> str | None:
        for given in (*self.queries, *(one.file for one in self.transactions)):
            text = Path(given.path).read_text(encoding="utf-8-sig", errors="replace")
            if any(map(_WRITES.match, statements(re.sub(r"(?m)^\s*\\.*", "", text)))):
                return f"{given.path} writes, and its writes would land in the others' turns"
        return super().cannot_alternate()

    def axes(self) -> dict[str, tuple[Any, ...]]:
        unused = () if self.transactions else ("clients", "rate")
        return {name: values for name, values in super().axes().items() if name not in unused}

    def parameters(self) -> dict[str, Any]:
        queries = {Path(query.path).stem: query.sha256 for query in self.queries}
        return super().parameters() | {"queries": queries}

    def dataset(self) -> dict[str, Any]:
        return {"kind": "sql", "files": [one.sha256 for one in (*self.setup, *self.data)]}

    def load(self, cluster: Cluster) -> None:
        for given in self.data:
            given.unchanged()
        for given in self.setup:
            path = given.unchanged()
            if _is_archive(path):
                flags = ["--exit-on-error", "--no-owner", "--no-acl", "--no-tablespaces"]
                cluster.client("pg_restore", *flags, f"--dbname={DATABASE}", path)
            else:
                flags = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--output=/dev/null"]
                cluster.client("psql", *flags, "--file", path)
        cluster.execute("VACUUM (FREEZE, ANALYZE)")

    def after_start(self, cluster: Cluster) -> None:
        # Each trial samples anew, under its own settings, so that a plan's luck can show.
        if self.queries:
            cluster.execute("ANALYZE")

    def measure(self, bench: Bench) -> None:
        bench.add_sizes()
        # Queries first: the transactions change the data, and by more in a faster variant.
        queries = {Path(one.path).stem: statements(_read(one))[0] for one in self.queries}
        if queries:
            measure_queries(bench, dict(sorted(queries.items())), self.procedure(may_write=True))
        scripts = [
            f"--file={server_file(bench.cluster, f'script-{n}.sql', _read(one.file))}@{one.weight}"
            for n, one in enumerate(self.transactions)
        ]
        if scripts:
            self.drive(bench, scripts)

    def main_results(self) -> list[StepMetric]:
        return super().main_results() * bool(self.transactions) + [QUERIES] * bool(self.queries)

    def summed_steps(self) -> list[str]:
        return [Path(query.path).stem for query in self.queries]

    def estimate(self) -> Needs:
        paths = [Path(one.path) for one in (*self.setup, *self.data)]
        size = 3 * sum(file.stat().st_size for path in paths for file in (path, *walk(path)))
        seconds: float = len(self.queries) * self.executions * _GUESSED_QUERY_SECONDS
        seconds += self.run_seconds() if self.transactions else 0
        return Needs(seconds, size, size, load_seconds=size / 30e6)


def _text(path: Path, place: tuple[str, int]) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (UnicodeDecodeError, IsADirectoryError):
        raise Problem(place, f"{path} is not UTF-8 text. Save it so.") from None


def _read(given: Input) -> str:
    return given.unchanged().read_text(encoding="utf-8-sig")


def _is_archive(path: Path) -> bool:
    """pg_dump's directory, custom and tar formats."""
    if path.is_dir():
        return True
    with path.open("rb") as file:
        return file.read(7).startswith((b"PGDMP", b"toc.dat"))
