"""A workload derived from TPC-H. Its results are not comparable with official ones."""

import os
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from pagesweep.axes.values import SCALAR
from pagesweep.bench.bench import Bench
from pagesweep.bench.ledger import kernel_would_write
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.queries import TimedQuery, measure_queries
from pagesweep.bench.slices import Slices, turn_for
from pagesweep.bench.steady import add_spare_segments
from pagesweep.cache import Entry
from pagesweep.core.main_results import LOAD, QUERIES, Outcome
from pagesweep.core.steps import LOAD_STEPS
from pagesweep.files import RESOURCES
from pagesweep.host.memory import available_memory
from pagesweep.host.mounts import mount_of
from pagesweep.keys.fields import Distinct, Input, InputPath, Program
from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.fetch import Check, copy_in, fetch
from pagesweep.postgres.sqltext import statements
from pagesweep.postgres.statistics import WAL_POSITION, number
from pagesweep.workloads import tpch_data
from pagesweep.workloads.base import Floor, Needs
from pagesweep.workloads.queried import Queried

SQL = RESOURCES / "tpch"
_CHUNK = 1 << 20
_COPY_WAL_BYTES = 1.2e9  # at scale 1; no later step writes more
_COPY_SECONDS = 15  # at scale 1; no later step takes longer
_PROFILE_SECONDS = 1  # for a query, beside its runs


def _executable(given: Input) -> Program:
    if not os.access(given.path, os.X_OK) or Path(given.path).is_dir():
        raise ValueError(f"{given.path} is not a program. Name the dbgen binary itself.")
    return Program(given.path, given.sha256)


Scale = Annotated[float, Field(le=100_000), AfterValidator(tpch_data.usable_scale)]
Query = Annotated[
    int, Field(ge=1, le=22), BeforeValidator(lambda q: re.sub(r"^[qQ]", "", str(q))), SCALAR
]


class Tpch(Queried):
    kind: Literal["tpch"]
    scale: Distinct[Scale] = Field((1,), description="Axis: about 1 GB of flat files each.")
    queries: Annotated[Distinct[Query], AfterValidator(lambda given: tuple(sorted(given)))] = Field(
        tuple(range(1, 23)), description="Which queries run."
    )
    dbgen: Annotated[InputPath, AfterValidator(_executable)] | None = Field(
        None, description="A tpch-dbgen binary, with `dists.dss` beside it. Default: tpchgen-cli."
    )

    @property
    def analytical(self) -> bool:
        return True

    def default_settings(self) -> dict[str, str]:
        """Checkpoints come between the load's steps, and none by chance in one."""
        held_off = {"checkpoint_timeout": "1d", "max_wal_size": "1TB", "autovacuum": "off"}
        return super().default_settings() | held_off

    @property
    def scaled_bytes(self) -> float:
        return self.estimate().data_bytes

    def nearest_factor(self, asked: int) -> float:
        if (scale := self.scale[0] / asked) < tpch_data.LEAST_SCALE:
            return asked
        return self.scale[0] / tpch_data.nearest_scale(scale)

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        least = tpch_data.LEAST_SCALE
        yield Floor(self.scale[0] / least, f"a scale under {least}")

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        scale = (tpch_data.nearest_scale(self.scale[0] / factor),)
        return super().shrunk(factor, cycles).model_copy(update={"scale": scale})

    def shared_entry(self) -> Entry:
        return tpch_data.entry(self.scale[0], self.dbgen)

    def prepare(self) -> None:
        tpch_data.ensure(self.scale[0], self.dbgen)

    def measure(self, bench: Bench) -> None:
        queries = {
            f"q{n:02}": TimedQuery(query_text(n, self.scale[0]), f"q{n:02}.sql")
            for n in self.queries
        }
        measure_queries(bench, queries, self.procedure(may_write=False))

    def time_load(self, bench: Bench) -> None:
        files = self.shared_entry().folder
        bench.turns.meet()
        _equalise_cache(files)
        bench.cluster.execute((SQL / "tables.sql").read_text())
        if self.start == "steady":
            add_spare_segments(bench.cluster, self.scale[0] * _COPY_WAL_BYTES)
        bench.checkpoint()
        clock, in_turns = bench.cluster.clock, self._loads_in_turns(bench)
        with bench.watched(), bench.cluster.connect() as connection:
            for step in LOAD_STEPS:
                check = _pacing(bench, self.scale[0] * _COPY_SECONDS if in_turns else None)
                wal, began = number(connection, WAL_POSITION), clock.now()
                load_step(connection, step, files, check)
                bench.add("seconds", clock.now() - began, step)
                bench.add("wal_bytes", number(connection, WAL_POSITION) - wal, step)
                if in_turns:
                    bench.turns.meet()
                bench.checkpoint()
        bench.add_sizes()
        bench.checkpoint()
        bench.settle()

    def _loads_in_turns(self, bench: Bench) -> bool:
        """Only if each server's pages can wait for its own checkpoint, after the step."""
        scales = bench.turns.members * self.scale[0]
        unsound = kernel_would_write(scales * _COPY_WAL_BYTES, scales * _COPY_SECONDS)
        unsound |= mount_of(bench.cluster.data).is_zfs
        return bench.turns.shared and not bench.turns.meet(unsound)

    def outcome(self) -> Outcome:
        return Outcome([QUERIES, LOAD], [*LOAD_STEPS, *(f"q{n:02}" for n in self.queries)])

    def estimate(self) -> Needs:
        scale, runs = self.scale[0], len(self.queries) * self.executions
        restarts = {"warm": 0, "cold": self.runs, "cold-first": 1}[self.cache] * len(self.queries)
        seconds = scale * (40 + runs) + 0.3 * restarts + 0.05 * len(self.queries)
        seconds += _PROFILE_SECONDS * len(self.queries) if self.profile else 0
        can_generate = self.dbgen or tpch_data.tpchgen()
        return Needs(
            seconds,
            scale * 2.2e9,
            shared_bytes=scale * 1.1e9,
            shared_seconds=8 * scale,
            lacking="" if can_generate else "tpchgen-cli is missing. Install it, or set `dbgen`.",
        )


def query_text(query: int, scale: float) -> str:
    fraction = f"{Decimal('0.0001') / Decimal(str(scale)):.20f}".rstrip("0")
    text = (SQL / f"q{query:02}.sql").read_text().replace(":fraction", fraction)
    return statements(text)[0]


def _pacing(bench: Bench, seconds: float | None) -> Check:
    """For a step that takes about so long in turns; with None, for one that takes no turns."""
    watchdog = bench.cluster.watchdog("a step of the load")
    if seconds is None:
        return watchdog.check
    slices = Slices(bench.turns, bench.cluster, turn_for(seconds, bench.turns, bench.cluster))

    def check() -> float:
        watchdog.check()
        return slices.check()

    return check


def load_step(connection: Connection, step: str, files: Path, check: Check = lambda: None) -> None:
    if step != "copy":
        for statement in statements((SQL / f"{step}.sql").read_text()):
            list(fetch(connection, statement, check))
        return
    for table in tpch_data.TABLES:
        with (files / f"{table}.tbl").open("rb") as file:
            chunks = iter(partial(file.read, _CHUNK), b"")
            copy_in(connection, f"COPY {table} FROM STDIN (DELIMITER '|')", chunks, check)


def _equalise_cache(files: Path) -> None:
    """Every variant reads the flat files from memory if they fit easily, and else from disk."""
    paths = list(files.glob("*.tbl"))
    fit = sum(path.stat().st_size for path in paths) < available_memory() / 4
    for path in paths:
        with path.open("rb", buffering=0) as file:
            if not fit:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while fit and file.read(_CHUNK):
                pass
