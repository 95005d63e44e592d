"""pgbench's built-in scripts."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pagesweep.axes.defined.workload import ROW_WIDTH, RowWidth
from pagesweep.axes.values import one_of
from pagesweep.bench.bench import Bench
from pagesweep.files import RESOURCES
from pagesweep.keys.fields import Distinct, Problem, axis_field
from pagesweep.postgres.cluster import Cluster
from pagesweep.workloads.base import Floor, Needs
from pagesweep.workloads.scaled import Scaled

Script = Annotated[
    Literal["select-only", "simple-update", "tpcb-like"],
    one_of("select-only", "simple-update", "tpcb-like"),
]

_ROWS_PER_SCALE = 100_000
_BESIDE_FILLER = 16  # of pgbench's own 100 bytes, 84 are filler

_SELECT = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;"
_ACCOUNT = ("UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;", _SELECT)
_TOTALS = (
    "UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;",
    "UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;",
)
_HISTORY = (
    "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) "
    "VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);"
)
_STATEMENTS = {
    "select-only": (_SELECT,),
    "simple-update": ("BEGIN;", *_ACCOUNT, _HISTORY, "END;"),
    "tpcb-like": ("BEGIN;", *_ACCOUNT, *_TOTALS, _HISTORY, "END;"),
}


class Pgbench(Scaled):
    kind: Literal["pgbench"]
    script: Script = Field(
        "tpcb-like", description="`select-only`, `simple-update` or `tpcb-like`."
    )
    scale: Distinct[Annotated[int, Field(ge=1, le=10**6)]] = Field(
        (10,), description="Axis: 100,000 accounts, or about 15 MB, each."
    )
    row_width: Distinct[RowWidth] | None = axis_field(ROW_WIDTH)
    fillfactor: Annotated[int, Field(ge=10, le=100)] = Field(100, description="Of the tables.")

    @model_validator(mode="after")
    def _writes_for_checkpoints(self) -> Self:
        if self.checkpoints not in (0, "auto") and self.read_only:
            raise Problem(("checkpoints",), "a server that only reads has none. Remove this.")
        return self

    @property
    def read_only(self) -> bool:
        return self.script == "select-only"

    def statement(self) -> str:
        return "\n".join(_STATEMENTS[self.script])

    @property
    def scaled_bytes(self) -> float:
        return self.estimate().dataset_bytes

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        yield Floor(self.scale[0], "a scale under 1")
        if self.script == "tpcb-like":  # each transaction updates one of `scale` branches
            yield Floor(self.scale[0] / self.clients[0], "fewer branches than clients")

    def dataset(self) -> dict[str, Any]:
        return self.model_dump(include={"kind", "scale", "row_width", "fillfactor"}) | self.aged()

    def load(self, cluster: Cluster) -> None:
        initialise = ["--initialize", f"--scale={self.scale[0]}", f"--fillfactor={self.fillfactor}"]
        if self.row_width:
            cluster.client("pgbench", *initialise, "--init-steps=dt")
            script = (RESOURCES / "pgbench/wide_rows.sql").read_text()
            filler = self.row_width[0] - _BESIDE_FILLER
            cluster.execute(script.format(scale=self.scale[0], filler=filler))
            cluster.client("pgbench", *initialise, "--init-steps=p")
        else:
            cluster.client("pgbench", *initialise, "--quiet", "--init-steps=dtgp")
        self.finish_load(cluster, ["pgbench_accounts"])

    def measure(self, bench: Bench) -> None:
        bench.add_sizes()
        self.drive(bench, [f"--builtin={self.script}"])

    def estimate(self) -> Needs:
        row = (self.row_width[0] if self.row_width else 100) + 35
        size = self.scale[0] * _ROWS_PER_SCALE * (row * 100 / self.fillfactor + 23)
        return Needs(
            self.run_seconds(), size * 1.1, size, load_seconds=size / 100e6, window=self.duration
        )
