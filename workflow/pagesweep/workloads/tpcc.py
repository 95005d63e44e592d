"""Order entry, derived from TPC-C. Its schema, rows and transactions are SQL in resources/tpcc."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from pagesweep.bench.bench import Bench
from pagesweep.errors import PagesweepError
from pagesweep.files import RESOURCES, short_hash
from pagesweep.keys.fields import Distinct
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.workloads.base import Floor, Needs, server_file
from pagesweep.workloads.scaled import Scaled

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


class Tpcc(Scaled):
    kind: Literal["tpcc"]
    scale: Distinct[Annotated[int, Field(ge=1, le=10**5)]] = Field(
        (10,), description="Axis: warehouses, of about 100 MB each."
    )

    @property
    def scaled_bytes(self) -> float:
        return self.scale[0] * WAREHOUSE_BYTES

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        # Each payment updates its warehouse's row.
        yield Floor(self.scale[0] / self.clients[0], "fewer warehouses than clients")

    def dataset(self) -> dict[str, Any]:
        sql = {"sql": short_hash([_sql(name) for name in _LOAD])}
        return self.model_dump(include={"kind", "scale"}) | sql | self.aged()

    def load(self, cluster: Cluster) -> None:
        cluster.execute(f"SET tpcc.warehouses = {self.scale[0]}", *map(_sql, _LOAD))
        self.finish_load(cluster, _AGED)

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
