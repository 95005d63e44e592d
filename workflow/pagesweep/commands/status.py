"""How far a study has come."""

from collections import Counter
from collections.abc import Iterable

from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.forecast import ahead_of
from pagesweep.schedule.spending import spent_lines
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.stored import Stored

_SHOWN_FAILURES = 10


def status_lines(plan: Plan) -> list[str]:
    agenda = Agenda(stored := Stored(plan))
    left = [trial for trial in agenda.certain() if not stored.is_finished(trial)]
    failed = {
        trial.key: cause
        for trial in plan.trials()
        if trial.key not in stored.sound
        and (cause := attempts.last_failure(trial.record(plan.folder)))
    }
    keys = {
        "done": [key for key in stored.sound if stored.is_finished(plan.trial(key))],
        "failed": list(failed),
        "to do": [trial.key for trial in left if trial.key not in failed],
    }
    columns = {title: _by_workload(plan.trial(k).cell for k in own) for title, own in keys.items()}
    done, broken, due = map(len, keys.values())
    if agenda.is_auto:
        settled, rivals = agenda.settled(), agenda.rivals()
        columns |= {"decided": _by_workload(settled)}
        columns |= {"not yet": _by_workload(rivals) - columns["decided"]}
        total = (
            f"{done} trials done, {broken} failed, {due} certain to come. "
            f"{len(settled)} of {len(rivals)} cells are decided, baselines aside."
        )
    else:
        total = f"{done} of {len(stored.trials())} trials done, {broken} failed, {due} to do."
    names = sorted(_by_workload(plan.cells))
    width = max(map(len, ["workload", *names]))
    lines = [f"{'workload':{width}}" + "".join(f"  {title:>7}" for title in columns)]
    for name in names:
        lines.append(f"{name:{width}}" + "".join(f"  {n[name]:7}" for n in columns.values()))
    lines += [total, *spent_lines(plan), *agenda.budget_lines()]
    if left:
        lines.append(f"Time left: {ahead_of(agenda).span()[1]}.")
    for key, cause in list(failed.items())[:_SHOWN_FAILURES]:
        lines.append(f"Failed: {key}: {cause.splitlines()[0]}")
    return lines + stored.complaints()


def _by_workload(cells: Iterable[Cell]) -> Counter[str]:
    return Counter(cell.workload.name for cell in cells)
