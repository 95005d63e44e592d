"""Raising a fixed number of rounds once the result is known is looking twice."""

import contextlib

from pagesweep.files import read_json, write_json
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.stored import Stored


def _key(plan: Plan) -> str:
    return "max_rounds" if plan.study.rounds == "auto" else "rounds"


def _noted(plan: Plan) -> dict[str, int]:
    """By cell: the most rounds that it could have when its result was first seen."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(read_json(plan.folder / f"earlier-{_key(plan)}.json"))
    return {}


def note_look(stored: Stored) -> None:
    """Before a run replaces the tables, which say how many rounds there were."""
    plan = stored.plan
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        shown = read_json(plan.folder / "tables/study.json")
        if plan.study.rounds == "auto" and not shown.get("sequential"):
            return
        # One round gives no verdict, so there was nothing to see.
        if 2 <= (rounds := shown["rounds"]) < plan.study.most_rounds:
            seen = (cell for cell in plan.cells if stored.is_finished(Trial(cell, rounds)))
            if looks := {cell.key: rounds for cell in seen}:
                write_json(plan.folder / f"earlier-{_key(plan)}.json", looks | _noted(plan))


def looked_twice(plan: Plan) -> list[str]:
    """A sentence, if it was."""
    now, key = plan.study.most_rounds, _key(plan)
    earlier = min((n for cell, n in _noted(plan).items() if cell in plan.by_key), default=now)
    cure = "Under `rounds: auto` the intervals hold however often one looks."
    if key == "max_rounds":
        cure = "Set it high from the start, and limit the time with `budget`, which may be raised."
    sentence = (
        f"`{key}` was raised from {earlier} to {now} after the result was known. That is looking "
        f"twice, so a false verdict is more likely than stated. {cure}"
    )
    return [sentence] if earlier < now else []
