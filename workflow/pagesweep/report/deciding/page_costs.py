"""What `page_costs=scaled` did to the plan changes and regressions seen with `stock`."""

from collections import defaultdict
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding.queries import Query

_REGRESSIONS = {
    "worse": "regression kept",
    "better": "regression removed",
    "equivalent": "regression removed",
    "inconclusive": "regression open",
}


@dataclass(frozen=True)
class Twins:
    stock: Query
    scaled: Query

    @property
    def fates(self) -> dict[str, list[str]]:
        """The data block sizes at which each thing happened, each arm against its own baseline."""
        fates = defaultdict(list)
        for cell in self.stock.row:
            for fate in filter(None, (self._plan(cell), self._regression(cell))):
                fates[fate].append(cell.data_block_kb)
        return fates

    def _plan(self, cell: CellColumns) -> str:
        sizes = (cell.data_block_kb, self.stock.grid.baseline.data_block_kb)
        if not all(arm.plans_at(size) for arm in (self.stock, self.scaled) for size in sizes):
            return ""
        after = self.scaled.changes_plan_at(cell)
        if not self.stock.changes_plan_at(cell):
            return "plan added" if after else ""
        own, base = map(self.scaled.plans_at, sizes)
        # While some trial still runs a plan that the baseline's size never does, it is not gone.
        return "plan removed" if own <= base else "plan kept"

    def _regression(self, cell: CellColumns) -> str:
        before = self.stock.grid.outcomes.get(cell)
        after = self.scaled.grid.outcomes.get(_scaled(cell))
        if not before or not after or not before.verdict:
            return ""
        if before.verdict == "worse":
            return _REGRESSIONS.get(after.verdict, "")
        return "regression added" if after.verdict == "worse" else ""


def _scaled(cell: CellColumns) -> CellColumns:
    return cell.having(page_costs="scaled") if cell.value("page_costs") == "stock" else cell


def find_twins(queries: list[Query]) -> list[Twins]:
    by_key = {(query.conditions, query.grid.step): query for query in queries}
    return [
        Twins(query, twin)
        for query in queries
        if (twin := by_key.get((_scaled(query.conditions), query.grid.step), query)) is not query
    ]
