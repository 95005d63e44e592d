"""Order entry, derived from TPC-C. Its schema, rows and transactions are SQL in resources/tpcc."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from pagesweep.bench import ageing
from pagesweep.bench.bench import Bench
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.errors import PagesweepError
from pagesweep.files import RESOURCES, short_hash
from pagesweep.keys.fields import Distinct
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.statistics import number
from pagesweep.workloads.base import Floor, Needs, server_file
from pagesweep.workloads.timed import Timed

MIX = {"new_order": 45, "payment": 43, "order_status": 4, "delivery": 4, "stock_level": 4}
WAREHOUSE_BYTES = 100e6

_LOAD = ("tables", "functions", "rows", "indexes")
# An order is updated only once, and a warm-up soon ages the few warehouses and districts.
_AGED = ("stock", "customer")
_ITEM_BYTES = 12e6
_GROWTH_A_SECOND = 2e6
_LOAD_SECONDS, _CHECK_SECONDS = 6, 0.4  # for a warehouse


def _sql(name: str) -> str:
    return (RESOURCES / f"tpcc/{name}.sql").read_text(encoding="utf-8")


def check_consistency(connection: Connection) -> None:
    connection.execute("SET statement_timeout = 0")  # a study's is for its transactions
    if broken := [str(one) for (one,) in connection.execute(_sql("consistency").encode())]:
        raise PagesweepError(
            f"After the run, the data breaks TPC-C's consistency conditions: {', '.join(broken)}. "
            "This server lost or mixed up writes. Check its patches and its storage."
        )


class Tpcc(Timed):
    kind: Literal["tpcc"]
    scale: Distinct[Annotated[int, Field(ge=1, le=10**5)]] = Field(
        (10,), description="Axis: warehouses, of about 100 MB each."
    )

    @property
    def scaled_bytes(self) -> float:
        return self.scale[0] * WAREHOUSE_BYTES

    def nearest_factor(self, asked: int) -> float:
        return self.scale[0] / scale if (scale := round(self.scale[0] / asked)) else asked

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        # Each payment updates its warehouse's row.
        yield Floor(self.scale[0] / self.clients[0], "fewer warehouses than clients")

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        scale = (round(self.scale[0] / factor),)
        return super().shrunk(factor, cycles).model_copy(update={"scale": scale})

    def dataset(self) -> dict[str, Any]:
        aged = {"aged": ageing.REVISION} if self.start == "steady" else {}
        sql = {"sql": short_hash([_sql(name) for name in _LOAD])}
        return self.model_dump(include={"kind", "scale"}) | sql | aged

    def load(self, cluster: Cluster) -> None:
        cluster.execute(f"SET tpcc.warehouses = {self.scale[0]}", *map(_sql, _LOAD))
        for table in _AGED if self.start == "steady" else ():
            with cluster.connect() as connection:
                oid = int(number(connection, f"SELECT '{table}'::regclass::oid"))
            if not ageing.age_table(cluster, oid):
                raise PagesweepError(
                    f"{self.name}: {table} cannot be aged, since its pages are not those of "
                    "PostgreSQL's own heap. Set `start: cold`, with a long `warmup`."
                )
        cluster.execute("VACUUM (FREEZE, ANALYZE)")

    def script_steps(self) -> list[str]:
        return list(MIX)

    def measure(self, bench: Bench) -> None:
        bench.add_sizes()
        scripts = [
            f"--file={server_file(bench.cluster, f'{name}.sql', _sql(name))}@{weight}"
            for name, weight in MIX.items()
        ]
        self.drive(bench, [*scripts, f"--define=warehouses={self.scale[0]}"])
        bench.turns.meet()  # the check reads whole tables, so all must have counted their bytes
        with bench.cluster.connect() as connection:
            check_consistency(connection)

    def estimate(self) -> Needs:
        size, seconds = self.scaled_bytes + _ITEM_BYTES, self.run_seconds()
        return Needs(
            seconds + self.scale[0] * _CHECK_SECONDS,
            size * 1.1 + seconds * _GROWTH_A_SECOND,
            size,
            load_seconds=self.scale[0] * _LOAD_SECONDS,
            window=self.duration,
        )
