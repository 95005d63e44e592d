"""The trials that have failed in this run. A cell that fails twice alike is not tried again."""

import re
from collections import Counter
from collections.abc import Iterator

from pagesweep.core.grids import grouped
from pagesweep.run.layout import Layout
from pagesweep.run.state import BROKEN_OFF, Failure, failures
from pagesweep.study.plan import Plan


def gist(cause: str) -> str:
    """Without what differs from one try to the next: numbers, and the paths of scratch and logs."""
    return re.sub(r"\S*/\S*|\d+", "", cause)


def failed_trials(plan: Plan) -> dict[str, Failure]:
    ours = (one for one in failures() if one.trial and one.log.startswith(f"{plan.folder}/"))
    return {one.trial: one for one in ours}


def failed_cells(plan: Plan) -> dict[str, str]:
    """The causes, by the cells' keys."""
    return {plan.trial(key).cell.key: one.cause for key, one in failed_trials(plan).items()}


def given_up(plan: Plan) -> Iterator[str]:
    """The keys of those cells."""
    by_cell = grouped(failed_trials(plan).values(), lambda one: plan.trial(one.trial).cell.key)
    for key, own in by_cell.items():
        if max(Counter(gist(one.cause) for one in own).values()) > 1:
            yield key


def passed_over(plan: Plan) -> set[str]:
    """The keys of the trials, and of the cells, that this run does not try again."""
    return {*failed_trials(plan), *given_up(plan)}


def holes(layout: Layout, found: list[Failure]) -> dict[str, str]:
    """Why cells lack trials, by their keys. Empty if the run was broken off."""
    if any(one.cause == BROKEN_OFF for one in found):
        return {}
    causes = {one.what: one.cause for one in found}
    why = failed_cells(layout.plan)
    for cell in layout.plan.cells:
        for job in (f"build variant {cell.variant.key}", f"load dataset {cell.dataset_key}"):
            if job in causes:
                why[cell.key] = causes[job]
    return why
