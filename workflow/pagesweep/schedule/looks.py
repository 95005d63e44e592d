"""Changing the rule once a result is known. That is allowed, but it is said, and hides no trial."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS, StudyContext
from pagesweep.files import read_json, write_json
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan
from pagesweep.study.upgrade import stored_records
from pagesweep.trial.stored import Stored

_UNREADABLE = (OSError, ValueError, KeyError, TypeError)


@dataclass(frozen=True)
class Look:
    """The rule by which some cells' result was first shown."""

    cells: list[str]  # their keys
    rounds: int
    sequential: bool
    margin: float
    baseline: dict[str, str]
    main: dict[str, list[list[str]]]


def note_look(stored: Stored, shown: StudyContext | None = None) -> None:
    """Call it before trials are added, and with what new tables have shown."""
    looks = _looks(stored)
    looks += _first_seen(stored, shown, looks) if shown else []
    write_json(_path(stored.plan), [asdict(look) for look in looks])


def judged_by(stored: Stored) -> StudyContext:
    """The study's rule, with the rounds that it has had, and a note of each change to it."""
    context = stored.plan.context()
    looks = [one for one in _looks(stored) if not stored.plan.by_key.keys().isdisjoint(one.cells)]
    notes = dict.fromkeys(sentence for look in looks for sentence in _changes(look, context))
    # Under `rounds: auto` the cap sets each look's level, so a lower one would narrow intervals.
    caps = [look.rounds for look in looks if look.sequential and context.sequential]
    rounds = max(stored.rounds, *caps, context.rounds)
    return replace(context, rounds=rounds, notes=[*context.notes, *notes, *_dropped(stored, looks)])


def remarks(stored: Stored) -> list[str]:
    return judged_by(stored).notes[len(stored.plan.context().notes) :]


def _path(plan: Plan) -> Path:
    return plan.folder / "looks.json"


def _looks(stored: Stored) -> list[Look]:
    """Without a note, the tables tell of the last one."""
    plan = stored.plan
    with contextlib.suppress(*_UNREADABLE):
        return [Look(**one) for one in read_json(_path(plan))]
    with contextlib.suppress(*_UNREADABLE):
        shown = StudyContext.read(plan.folder / "tables")
        return _first_seen(stored, replace(shown, rounds=_first_cap(plan, shown)), [])
    return []


def _first_seen(stored: Stored, shown: StudyContext, earlier: list[Look]) -> list[Look]:
    known = {key for look in earlier if look.sequential == shown.sequential for key in look.cells}
    # One round gives no verdict, so there was nothing to see.
    seen = (cell for cell in stored.plan.cells if Trial(cell, FIRST_ROUNDS).key in stored.sound)
    cells = [cell.key for cell in seen if cell.key not in known and shown.rounds >= FIRST_ROUNDS]
    look = Look(cells, shown.rounds, shown.sequential, shown.margin, shown.baseline, shown.main)
    return [look] if cells else []


def _first_cap(plan: Plan, shown: StudyContext) -> int:
    """Format 1 may hold a note, by cell, of the rounds before they were raised."""
    with contextlib.suppress(*_UNREADABLE):
        noted = read_json(plan.folder / f"earlier-{_key(shown.sequential)}.json")
        return int(min(noted[key] for key in plan.by_key if key in noted))
    return shown.rounds


def _key(sequential: bool) -> str:
    return "max_rounds" if sequential else "rounds"


def _changes(then: Look, now: StudyContext) -> Iterator[str]:
    known = "after the result was known"
    key, change = _key(now.sequential), f"from {then.rounds} to {now.rounds} {known}"
    if then.sequential and not now.sequential:
        yield f"`rounds` was changed from auto to {now.rounds} {known}: that is testing twice."
    elif then.sequential == now.sequential and then.rounds < now.rounds:
        cure = "Under `rounds: auto` the intervals hold however often they are checked."
        if now.sequential:
            cure = "Set it high from the start, and limit the time with `budget`."
        yield (
            f"`{key}` was raised {change}. That is testing twice, so a false verdict is more "
            f"likely than stated. {cure}"
        )
    elif then.sequential == now.sequential and then.rounds > now.rounds:
        yield f"`{key}` was lowered {change}. Every finished round still counts."
    if then.margin != now.margin:
        yield f"`margin` was changed from {100 * then.margin:g}% to {100 * now.margin:g}% {known}."
    if any(now.baseline.get(column, value) != value for column, value in then.baseline.items()):
        earlier = words.variant(CellColumns.of(then.baseline), then.baseline)
        yield f"The baseline was {earlier}, and was changed {known}."
    for workload, main in then.main.items():
        if now.main.get(workload, main) != main:
            yield f"The main results of {workload} were changed {known}."


def _dropped(stored: Stored, looks: list[Look]) -> Iterator[str]:
    """Cells whose result was shown beside those that the study still has."""
    folder = stored.plan.folder / "trials"
    gone = {key for look in looks for key in look.cells} - stored.plan.by_key.keys()
    if count := sum(any(stored_records(folder / key)) for key in gone):
        yield (
            f"{count} finished cell{'s were' if count > 1 else ' was'} changed or taken out of the "
            "study after the result was known. The records are kept, and are not counted here."
        )
