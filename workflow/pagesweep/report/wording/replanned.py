"""The part that changed plans have in a difference, and the key that tests their cause."""

from pagesweep.core.steps import is_query
from pagesweep.report.deciding.plans import other_plan
from pagesweep.report.deciding.replanned import Replanned, replanned
from pagesweep.report.results import Results
from pagesweep.report.wording import names
from pagesweep.tables.rows import ScoreRow

PAGE_COSTS = (
    "The planner's costs count pages; `page_costs: scaled` shows whether that is why plans change."
)
_SCALED = "Plans change although `page_costs` is scaled."


def has_changed_plans(results: Results, row: ScoreRow) -> bool:
    found = replanned(results, row)
    return (
        bool(found.changed) if found else is_query(row.cell.step) and other_plan(results, row.cell)
    )


def share_in_plans(results: Results, row: ScoreRow) -> str:
    """Of the time of all queries. Empty for any other result, and where plans are not known."""
    if not (found := replanned(results, row)):
        return ""
    whole = (
        f"the difference in {names.place(results, row.cell)} "
        f"with {names.difference(results, row.cell)}"
    )
    if not found.changed:
        return f"None of {whole} {'is shown to lie' if found.mixed else 'lies'} in changed plans."
    return f"{_part(found, whole)}."


def _part(found: Replanned, whole: str) -> str:
    which = f"changed plans ({found.changed} of {found.queries} queries)"
    if found.share < 0:
        return f"None of {whole} lies in {which}, which go the other way"
    if found.share > 1.005:
        return f"All of {whole} lies in {which}; the other queries go the other way"
    return f"{'All' if found.share > 0.995 else f'{found.share:.0%}'} of {whole} lies in {which}"


def page_costs(results: Results, row: ScoreRow) -> str:
    """Where plans changed together with the page size."""
    cell, changed = row.cell, has_changed_plans(results, row)
    if not changed or cell.data_block_kb == results.baseline_of(cell).data_block_kb:
        return ""
    return _SCALED if cell.value("page_costs") == "scaled" else PAGE_COSTS
