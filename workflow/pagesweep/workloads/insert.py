"""Single-row commits on a new table: the load on which the WAL block size shows most."""

from typing import Literal

from pydantic import Field

from pagesweep.bench.bench import Bench
from pagesweep.keys.fields import Seconds, spelt
from pagesweep.workloads.base import Needs, server_file
from pagesweep.workloads.timed import Timed

_NEW_TABLE = ("DROP TABLE IF EXISTS commits", "CREATE TABLE commits (client integer)")
_INSERT = "INSERT INTO commits VALUES (:client_id);"
_BYTES_PER_SECOND = 5e6


class Insert(Timed):
    kind: Literal["insert"]
    warmup: Seconds = Field(spelt("0s"), description="Untimed load before the timed window.")

    def statement(self) -> str:
        return _INSERT

    def measure(self, bench: Bench) -> None:
        cluster = bench.cluster
        script = server_file(cluster, "insert.sql", _INSERT + "\n")
        cluster.execute(*_NEW_TABLE)
        self.drive(bench, [f"--file={script}"], lambda: cluster.execute(*_NEW_TABLE))
        if self.rate:  # without one, a faster variant rightly ends up larger
            bench.add_sizes()

    def estimate(self) -> Needs:
        seconds = self.run_seconds()
        return Needs(seconds, seconds * _BYTES_PER_SECOND, window=self.duration)
