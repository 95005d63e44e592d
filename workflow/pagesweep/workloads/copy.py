"""A bulk load: a number of files, split among the clients."""

import hashlib
import math
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field

from pagesweep.axes.values import Count
from pagesweep.bench.bench import Bench
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.profile import Sampled, profile_afterwards
from pagesweep.bench.series import write_series
from pagesweep.bench.slices import turn_for
from pagesweep.bench.steady import add_spare_segments
from pagesweep.bench.transactions import add_counters, counted
from pagesweep.bench.watch import Watch
from pagesweep.core.main_results import COPY, Outcome
from pagesweep.errors import PagesweepError
from pagesweep.postgres.statistics import number
from pagesweep.workloads.base import Floor, Needs, server_file
from pagesweep.workloads.timed import Driven

# Each client takes every n-th file, and skips a turn that is past the last.
_SCRIPT = r"""\set turn :turn + 1
\if (:turn - 1) * :clients + :client_id < :files
COPY bulk FROM '{path}';
\endif
"""
_ROW_BYTES = 70


class Copy(Driven):
    kind: Literal["copy"]
    files: Count = Field(1024, description="Files to load, each in a COPY of its own.")
    rows: Count = Field(10_000, le=10**7, description="Rows in a file.")

    def statement(self) -> str:
        return "COPY bulk FROM 'rows.tsv';"

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        yield Floor(self.files / self.clients[0], "fewer files than clients", "`files`")

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        files = round(self.files / factor)
        return super().shrunk(factor, cycles).model_copy(update={"files": files})

    def measure(self, bench: Bench) -> None:
        cluster, clients = bench.cluster, self.clients[0]
        # All files are one cached file, so that reading them does not show at the device.
        lines = (f"{n}\t{hashlib.sha256(b'%d' % n).hexdigest()[:32]}\n" for n in range(self.rows))
        path = str(server_file(cluster, "rows.tsv", "".join(lines))).replace("'", "''")
        script = server_file(cluster, "copy.sql", _SCRIPT.format(path=path))
        cluster.execute(
            "CREATE TABLE bulk (id integer, payload text) WITH (autovacuum_enabled = off)"
        )
        if self.start == "steady":
            add_spare_segments(cluster, self.files * self.rows * _ROW_BYTES)
        bench.checkpoint()
        bench.turn_seconds = turn_for(self._load_seconds, bench.turns, cluster)
        variables = {"turn": 0, "clients": clients, "files": self.files}
        arguments = [f"--file={script}", *(f"--define={k}={v}" for k, v in variables.items())]
        load = Load(arguments, clients, self.threads, "simple")
        turns = f"--transactions={math.ceil(self.files / clients)}"
        watch = Watch(bench, clients)
        phase, used = counted(
            bench, lambda: drive(bench, load, turns, watch=watch), transactions=self.files
        )
        watch.record_waits(phase.run, paced=False)
        with cluster.connect() as connection:
            rows = number(connection, "SELECT count(*) FROM bulk")
        if rows != self.files * self.rows:
            raise PagesweepError(f"COPY loaded {rows:.0f} rows of {self.files * self.rows}.")
        write_series(bench.raw / "series.csv", [], phase.rows())
        bench.add("seconds", phase.run.summary.seconds, "copy")
        bench.add("rows_per_second", rows / phase.run.summary.seconds, "copy")
        add_counters(bench, used, "copy")
        bench.add_sizes()

        def again(sampled: Sampled) -> int:
            cluster.execute("TRUNCATE bulk")
            bench.checkpoint()
            with sampled(phase.run.summary.seconds):
                drive(bench, load, turns)
            return self.files

        if self.profile:
            profile_afterwards(bench, again)

    def outcome(self) -> Outcome:
        return Outcome([COPY])

    @property
    def _load_seconds(self) -> float:
        return self.files * self.rows / 1.2e6

    def estimate(self) -> Needs:
        seconds, size = self._load_seconds, self.files * self.rows * _ROW_BYTES
        return Needs(seconds * (2 if self.profile else 1), size, window=seconds)
