"""pgbench's built-in scripts."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pagesweep.axes.defined.workload import ROW_WIDTH, RowWidth
from pagesweep.axes.values import one_of
from pagesweep.bench import ageing
from pagesweep.bench.bench import Bench
from pagesweep.errors import PagesweepError
from pagesweep.files import RESOURCES
from pagesweep.keys.fields import Distinct, Problem, axis_field
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.statistics import number
from pagesweep.workloads.base import Needs
from pagesweep.workloads.timed import Timed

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


class Pgbench(Timed):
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

    def dataset(self) -> dict[str, Any]:
        aged = {"aged": ageing.REVISION} if self.start == "steady" else {}
        return self.model_dump(include={"kind", "scale", "row_width", "fillfactor"}) | aged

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
        if self.start == "steady":
            with cluster.connect() as connection:
                accounts = int(number(connection, "SELECT 'pgbench_accounts'::regclass::oid"))
            if not ageing.age_table(cluster, accounts):
                raise PagesweepError(
                    f"{self.name}: pgbench_accounts cannot be aged, since its pages are not those "
                    "of PostgreSQL's own heap. Set `start: cold`, with a long `warmup`."
                )
        cluster.execute("VACUUM (FREEZE, ANALYZE)")

    def measure(self, bench: Bench) -> None:
        bench.add_sizes()
        self.drive(bench, [f"--builtin={self.script}"])

    def estimate(self) -> Needs:
        row = (self.row_width[0] if self.row_width else 100) + 35
        size = self.scale[0] * _ROWS_PER_SCALE * (row * 100 / self.fillfactor + 23)
        return Needs(
            self.run_seconds(), size * 1.1, size, load_seconds=size / 100e6, window=self.duration
        )
