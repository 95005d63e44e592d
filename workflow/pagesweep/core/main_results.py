"""What a workload is run for. The answer, the checks and the figures all weigh these results."""

import re
from collections.abc import Collection
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.metrics import describe


class StepMetric(NamedTuple):
    step: str
    metric: str


TPS, LATENCY = StepMetric("", "tps"), StepMetric("", "latency_mean_ms")
QUERIES, LOAD, COPY = (StepMetric(step, "seconds") for step in ("queries", "load", "copy"))


def of_transactions(*, paced: bool) -> StepMetric:
    """At a fixed rate every variant has the same throughput, and latency is the result."""
    return LATENCY if paced else TPS


def main_results(
    context: StudyContext, baseline: CellColumns, have: Collection[StepMetric]
) -> list[StepMetric]:
    """Of the results that a baseline's grids have, the main ones.

    A live study names them. Any other table gets those that the workloads would name.
    """
    if named := context.main.get(baseline.workload):
        wanted = list(map(StepMetric._make, named))
    else:
        paced = LATENCY in have and re.search(r"(^|;)rate=[\d.]*[1-9]", baseline.options)
        wanted = [of_transactions(paced=bool(paced)), StepMetric("", "seconds"), QUERIES]
        wanted.append(LOAD if LOAD in have else COPY)
    judged = [result for result in have if describe(result.metric, result.step).good]
    return [result for result in wanted if result in have] or sorted(judged or have)[:1]
