"""The time that screening gets under `design: search`, and what is said of it."""

import math

from pagesweep.core.screening import CONFIRMED
from pagesweep.schedule.spending import report_seconds, spent
from pagesweep.study.plan import Plan
from pagesweep.study.space import Space

_SHARE = 0.5  # of what is left of a budget
_GUESSED_SECONDS = 0.3  # of one cell at one point, with the later passes


def due_spaces(plan: Plan) -> list[Space]:
    return [space for space in plan.spaces.values() if space.is_due]


def allowed_seconds(plan: Plan, first_rounds: float) -> float:
    """For all that are due, such that these seconds are left for measuring."""
    left = (plan.study.budget or math.inf) - spent(plan) - report_seconds(plan)
    return max(0, min(_SHARE * left, left - first_rounds))


def guessed_seconds(plan: Plan, first_rounds: float) -> float:
    cells = sum(_unseen(space) * len(space.firsts) for space in due_spaces(plan))
    return min(cells * _GUESSED_SECONDS, allowed_seconds(plan, first_rounds)) if cells else 0


def search_lines(plan: Plan) -> list[str]:
    share = ", as far as half of the budget goes" if plan.study.budget else ""
    return [
        f"Points to screen: {_unseen(space):,} of {space.workload.name}{share}; then up to "
        f"{min(CONFIRMED, space.size)} are measured"
        for space in due_spaces(plan)
    ]


def _unseen(space: Space) -> int:
    return space.size - len(space.screening.probes)
