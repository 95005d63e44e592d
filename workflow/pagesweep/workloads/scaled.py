"""What the built-in transactional workloads share: a whole scale, and tables that are aged."""

from collections.abc import Iterable
from typing import Self

from pagesweep.bench import ageing
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.errors import PagesweepError
from pagesweep.keys.fields import Distinct
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.statistics import number
from pagesweep.workloads.timed import Timed


class Scaled(Timed):
    scale: Distinct[int]

    def nearest_factor(self, asked: int) -> float:
        return self.scale[0] / scale if (scale := round(self.scale[0] / asked)) else asked

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        scale = (round(self.scale[0] / factor),)
        return super().shrunk(factor, cycles).model_copy(update={"scale": scale})

    def aged(self) -> dict[str, int]:
        """For its `dataset`."""
        return {"aged": ageing.REVISION} if self.start == "steady" else {}

    def finish_load(self, cluster: Cluster, updated: Iterable[str]) -> None:
        for table in updated if self.aged() else ():
            with cluster.connect() as connection:
                oid = int(number(connection, f"SELECT '{table}'::regclass::oid"))
            if not ageing.age_table(cluster, oid):
                raise PagesweepError(
                    f"{self.name}: {table} cannot be aged, since its pages are not those of "
                    "PostgreSQL's own heap. Set `start: cold`, with a long `warmup`."
                )
        cluster.execute("VACUUM (FREEZE, ANALYZE)")
