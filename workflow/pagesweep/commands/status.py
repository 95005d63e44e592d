"""How far a study has come."""

from collections import Counter
from collections.abc import Iterable

from pagesweep.core.units import show_time
from pagesweep.run.layout import Layout
from pagesweep.schedule.forecast import forecast
from pagesweep.schedule.spending import spent
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts

_SHOWN_FAILURES = 10


def unfinished(plan: Plan) -> list[Trial]:
    return Layout(plan).unfinished()


def complaints(layout: Layout) -> list[str]:
    """Of records and attempts that are damaged. Lost trials come first, and are all named."""
    faulty = [found for found in layout.copies.values() if found.damaged]
    lines = [found.complaint() for found in faulty if not found.sound]
    mendable = [found for found in faulty if found.sound]
    lines += [found.complaint() for found in mendable[:_SHOWN_FAILURES]]
    more = len(mendable) - _SHOWN_FAILURES
    return lines + [f"So it is with {more:,} more."] * (more > 0)


def budget_lines(layout: Layout) -> list[str]:
    """The time spent, and what keeps a study under `rounds: auto` from going on."""
    seconds, budget = spent(layout.plan), layout.plan.study.budget
    of = f" of {show_time(budget)}" if budget else ""
    lines = [f"Time spent: {show_time(seconds)}{of}."] * (seconds > 0)
    outlook = layout.agenda.outlook() if layout.sequential else []
    return lines + [line for line in outlook if "budget:" in line]


def status_lines(plan: Plan) -> list[str]:
    left = (layout := Layout(plan)).unfinished()
    failed = {
        trial.key: cause
        for trial in layout.unmeasured()
        if (cause := attempts.last_failure(trial.record(plan.folder)))
    }
    keys = {
        "done": [key for key in layout.copies if layout.is_finished(key)],
        "failed": list(failed),
        "to do": [trial.key for trial in left if trial.key not in failed],
    }
    columns = {title: _by_workload(plan.trial(k).cell for k in own) for title, own in keys.items()}
    done, broken, due = map(len, keys.values())
    if layout.sequential:
        settled, rivals = layout.agenda.settled(), layout.agenda.rivals()
        columns |= {"settled": _by_workload(settled)}
        columns |= {"open": _by_workload(rivals) - columns["settled"]}
        total = (
            f"{done} trials done, {broken} failed, {due} certain to come. "
            f"{len(settled)} of {len(rivals)} cells are settled, baselines aside."
        )
    else:
        total = f"{done} of {layout.size} trials done, {broken} failed, {due} to do."
    names = sorted(_by_workload(plan.cells))
    width = max(map(len, ["workload", *names]))
    lines = [f"{'workload':{width}}" + "".join(f"  {title:>7}" for title in columns)]
    for name in names:
        lines.append(f"{name:{width}}" + "".join(f"  {n[name]:7}" for n in columns.values()))
    lines += [total, *budget_lines(layout)]
    if left:
        lines.append(f"Time left: {forecast(plan, left).span()[1]}.")
    for key, cause in list(failed.items())[:_SHOWN_FAILURES]:
        lines.append(f"Failed: {key}: {cause.splitlines()[0]}")
    return lines + complaints(layout)


def _by_workload(cells: Iterable[Cell]) -> Counter[str]:
    return Counter(cell.workload.name for cell in cells)
