"""Raising a fixed number of rounds once the result is known is looking twice."""

import contextlib

from pagesweep.files import read_json, write_json
from pagesweep.run.layout import Layout
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan


def _noted(plan: Plan) -> dict[str, int]:
    """By cell: the rounds after which its result was first seen, if it has had more since."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(read_json(plan.folder / "looks.json"))
    return {}


def note_look(layout: Layout) -> None:
    """Before a run replaces the tables, which say how many rounds there were."""
    plan = layout.plan
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        shown = read_json(plan.folder / "tables/study.json")
        # One round gives no verdict, so there was nothing to see.
        if 2 <= (rounds := shown["rounds"]) < plan.study.most_rounds and not layout.sequential:
            seen = (cell for cell in plan.cells if layout.is_finished(Trial(cell, rounds).key))
            if looks := {cell.key: rounds for cell in seen}:
                write_json(plan.folder / "looks.json", looks | _noted(plan))


def looked_twice(plan: Plan) -> list[str]:
    """A sentence, if it was."""
    now = plan.study.rounds
    earlier = [rounds for key, rounds in _noted(plan).items() if key in plan.by_key]
    if now == "auto" or min(earlier, default=now) >= now:
        return []
    return [
        f"`rounds` was raised from {min(earlier)} to {now} after the result was known. That is "
        "looking twice, so a false verdict is more likely than stated. Under `rounds: auto` the "
        "intervals hold however often one looks."
    ]
