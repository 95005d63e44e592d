"""How far a study has come."""

from collections import Counter

from pagesweep.core.units import show_time
from pagesweep.run.forecast import forecast
from pagesweep.run.layout import Layout
from pagesweep.study.cells import Trial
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


def status_lines(plan: Plan) -> list[str]:
    left = (layout := Layout(plan)).unfinished()
    failed = [(t, cause) for t in left if (cause := attempts.last_failure(t.record(plan.folder)))]
    planned = Counter(cell.workload.name for cell in plan.cells * plan.study.most_rounds)
    open_ = Counter(trial.cell.workload.name for trial in left)
    broken = Counter(trial.cell.workload.name for trial, _ in failed)
    width = max(map(len, ["workload", *planned]))
    lines = [f"{'workload':{width}}  {'done':>7}  {'failed':>7}  {'to do':>7}"]
    for name in sorted(planned):
        counts = planned[name] - open_[name], broken[name], open_[name] - broken[name]
        lines.append(f"{name:{width}}" + "".join(f"  {count:7}" for count in counts))
    done, total = planned.total() - len(left), planned.total()
    lines.append(
        f"{done} of {total} trials done, {len(failed)} failed, {len(left) - len(failed)} to do."
    )
    if left:
        ahead = forecast(plan, left)
        lines.append(f"Time left: about {show_time(ahead.seconds)} ({ahead.basis}).")
    for trial, cause in failed[:_SHOWN_FAILURES]:
        lines.append(f"Failed: {trial.key}: {cause.splitlines()[0]}")
    return lines + complaints(layout)
