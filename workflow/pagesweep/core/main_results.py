"""What a workload is run for. The answer, the checks and the figures all weigh these results."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.metrics import COUNTERS, METRICS, PERCENTILES, TIMES, describe
from pagesweep.core.steps import SUM_STEPS, is_query
from pagesweep.errors import suggest


class StepMetric(NamedTuple):
    step: str
    metric: str


TPS, LATENCY = StepMetric("", "tps"), StepMetric("", "latency_mean_ms")
# The one that best stands for a workload comes first.
LATENCIES = [LATENCY, *(StepMetric("", metric) for metric in PERCENTILES)]
QUERIES, LOAD, COPY = (StepMetric(step, "seconds") for step in ("queries", "load", "copy"))
# These count against a variant although they are no main results. So does each query's time.
TAILS, LONGEST = ("latency_p99_ms", "latency_p95_ms"), "latency_max_ms"
FAILURES = "failed_ratio"


def is_side_result(step: str, metric: str) -> bool:
    if step:  # a script's own tails are not: a rare one's would never be bounded
        return metric == QUERIES.metric and is_query(step)
    return metric in (*TAILS, LONGEST, FAILURES)


def of_transactions(*, paced: bool) -> StepMetric:
    """At a fixed rate every variant has the same throughput, and latency is the result."""
    return LATENCY if paced else TPS


def _named_results(word: str, usual: list[StepMetric], timed: Sequence[str]) -> list[StepMetric]:
    """What a word of `main` means for a workload with these usual results and timed steps."""
    own = [result.step for result in usual]
    steps = [step for step in dict.fromkeys([*own, *timed]) if step]
    step, _, metric = (f"{word}:seconds" if word in steps else word).rpartition(":")
    if step and step not in steps:
        raise ValueError(
            f"it has no step {step}. {suggest(step, steps) if steps else 'Remove it.'}"
        )

    def possible(name: str) -> list[StepMetric]:
        if describe(name).family == "size" and not name.endswith("_per_tx"):
            places = [] if step else [""]
        elif name in (*TIMES, "rows_per_second", *COUNTERS):
            places = [step] if step else [one for one in own if one]
        else:
            places = [] if step or "" not in own else [""]
        return [StepMetric(place, name) for place in places if describe(name, place).good]

    if not (found := possible(metric.lower())):
        choices = [*filter(possible, METRICS), *([] if step else steps)]
        raise ValueError(
            f"{word!r} is no result that it can be judged by. {suggest(metric, choices)}"
        )
    return found


class Outcome(NamedTuple):
    """What a kind of workload is run for."""

    usual: list[StepMetric]
    steps: Sequence[str] = ()  # its timed steps, if the usual results are their sums

    def chosen(self, main: Sequence[str] | None) -> list[StepMetric]:
        """Those that the key `main` names, or else the usual ones."""
        named = (one for word in main or () for one in _named_results(word, *self))
        return list(dict.fromkeys(named)) or self.usual

    def recorded(self) -> list[StepMetric]:
        """What a record must hold for the usual ones. An unsupported cell has these as such."""
        direct = [result for result in self.usual if result.step not in SUM_STEPS]
        return [*(StepMetric(step, "seconds") for step in self.steps), *direct]


def main_results(
    context: StudyContext, baseline: CellColumns, have: Collection[StepMetric]
) -> list[StepMetric]:
    """Of the results that a baseline's grids have, the main ones.

    A live study names them. Any other table gets those that the workloads would name.
    """
    if named := context.main.get(baseline.workload):
        wanted = list(map(StepMetric._make, named))
    else:
        paced = LATENCY in have and re.match(r"[\d.]*[1-9]", baseline.value("rate"))
        speed = [r for r in (of_transactions(paced=bool(paced)), *LATENCIES) if r in have][:1]
        wanted = [*speed, StepMetric("", "seconds"), QUERIES]
        wanted.append(LOAD if LOAD in have else COPY)
    judged = [result for result in have if describe(result.metric, result.step).good]
    return [result for result in wanted if result in have] or sorted(judged or have)[:1]
