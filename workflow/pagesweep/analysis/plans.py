"""The rows of `plans.csv` and `plan_changes.csv`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from operator import attrgetter

from pagesweep.analysis.model import SeenPlan
from pagesweep.core.columns import CONDITIONS
from pagesweep.core.grids import baseline_of, grouped
from pagesweep.tables.rows import PlanChange, PlanRow

_conditions = attrgetter(*CONDITIONS)


def numbered(plans: list[SeenPlan], baseline: Mapping[str, str]) -> Iterator[PlanRow]:
    """Number a query's plans within each grid: the baseline's usual one, then by how common."""
    for base, rows in grouped(plans, lambda plan: baseline_of(plan.cell, baseline)).items():
        common = Counter(row.plan_hash for row in rows)
        own = Counter(row.plan_hash for row in rows if row.cell == base)
        # Until the baseline has run, no plan may pass for its plan.
        usual = max(own, key=lambda plan: (own[plan], common[plan]), default="")
        others = [plan for plan, _ in common.most_common() if plan != usual]
        numbers = {plan: number for number, plan in enumerate([usual, *others], 1)}
        for row in rows:
            yield PlanRow(row.cell, row.round, numbers[row.plan_hash], row.plan_hash)


def changes(plans: list[SeenPlan]) -> Iterator[PlanChange]:
    for conditions, rows in grouped(plans, lambda plan: _conditions(plan.cell)).items():
        by_size = [
            {row.plan_hash for row in size}
            for size in grouped(rows, lambda plan: plan.cell.data_block_kb).values()
        ]
        unstable = any(len(seen) > 1 for seen in by_size)
        if any(one.isdisjoint(other) for one, other in combinations(by_size, 2)):
            cause = "both" if unstable else "data_block"
        else:
            cause = "unstable" if unstable else "none"
        yield PlanChange(conditions, len({row.plan_hash for row in rows}), cause)
