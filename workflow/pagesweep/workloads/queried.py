"""The keys of workloads that time queries."""

from typing import Annotated, Literal

from pydantic import Field

from pagesweep.axes.values import Count, one_of
from pagesweep.bench.queries import Procedure
from pagesweep.keys.fields import Duration, spelt
from pagesweep.workloads.profiled import Profiled

Cache = Annotated[Literal["warm", "cold", "cold-first"], one_of("warm", "cold", "cold-first")]


class Queried(Profiled):
    runs: Count = Field(3, description="Timed runs of each query.")
    cache: Cache = Field(
        "warm",
        description="`warm`: after one untimed run. `cold`: emptied before each run. "
        "`cold-first`: emptied before a query's first run.",
    )
    timeout: Duration = Field(
        spelt("1h"), description="A query that takes longer is recorded as such."
    )
    explain_analyze: bool = Field(
        True, description="Run `EXPLAIN (ANALYZE, BUFFERS)` after a query's timed runs."
    )

    def procedure(self, *, may_write: bool) -> Procedure:
        steady = self.start == "steady"
        return Procedure(
            self.runs,
            self.cache,
            self.timeout,
            self.explain_analyze,
            may_write,
            steady,
            self.profile,
        )

    @property
    def executions(self) -> int:
        return self.runs + (self.cache == "warm") + self.explain_analyze + 2 * self.profile
