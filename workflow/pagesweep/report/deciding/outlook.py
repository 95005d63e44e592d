"""What is still open and why, what it would take to settle it, and what settled early."""

from collections.abc import Iterable
from statistics import median

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_time
from pagesweep.report.results import LEFT_OUT, Results
from pagesweep.report.wording import labels
from pagesweep.report.wording.phrases import listed
from pagesweep.tables.rows import ScoreRow

WIDE = "the interval is too wide"
TOO_FEW = "an interval takes two rounds of a cell and its baseline"


def why_open(results: Results, row: ScoreRow) -> str:
    """A clause. More rounds cure only WIDE and TOO_FEW."""
    cell, grid = row.cell.at(""), results.grid(row.cell, row.metric)
    own, base = results.reading(row), grid.outcomes.get(grid.baseline) if grid else None
    if base is None or not (base.n or base.timeouts):
        status = base.status if base else ""
        reasons = {"aborted": "every run of the baseline aborted"}
        reasons["unsupported"] = "the baseline cannot run it"
        if results.baseline_of(cell) in results.failed:
            return "the baseline's trials failed"
        return reasons.get(status, "the baseline has no value")
    if not (own.n or own.timeouts):
        if cell in results.failed:
            return "the variant's trials failed"
        if cell in results.left_out:
            return f"the variant was {LEFT_OUT}"
        aborted = own.status == "aborted"
        return "every run of the variant aborted" if aborted else "the variant was not measured"
    if own.timeouts or base.timeouts:
        return _timeouts(results, cell, both=bool(own.timeouts and base.timeouts))
    if row.status == "unpaired":
        return "no round has both the variant and its baseline"
    if not row.verdict:
        return "it is not known which way this metric is good"
    if row.ratio_low is not None:
        return WIDE
    return TOO_FEW if own.pairs < 2 and base.max else "the baseline's value may be zero"


def _timeouts(results: Results, cell: CellColumns, *, both: bool) -> str:
    sides = (cell, results.baseline_of(cell))
    stopped = [
        (grid.step, side)
        for grid in results.grids
        if grid.times_a_query and grid.baseline == sides[1]
        for side in sides
        if side in grid.outcomes and grid.outcomes[side].timeouts
    ]
    names = listed([step_label(step) for step in dict(stopped)], 3) or "a query"
    one = "the variant" if any(side == cell for _, side in stopped) else "the baseline"
    return f"{names} timed out with {'both variant and baseline' if both else one}"


def cost(results: Results, rows: Iterable[ScoreRow]) -> str:
    """What it would take to settle these, in a sentence. Empty if more rounds would not."""
    seconds = {name: _trial_seconds(results, name) for name in results.workloads}
    wide = [row for row in rows if row.rounds_needed and why_open(results, row) == WIDE]
    wide.sort(key=lambda row: (row.rounds_needed or 0) * (seconds[row.cell.workload] or 1))

    def price(some: list[ScoreRow]) -> str:
        needs: dict[CellColumns, int] = {}
        for row in some:
            # The baseline runs as long as any of its rivals does.
            for cell in (row.cell.at(""), results.baseline_of(row.cell.at(""))):
                needs[cell] = max(needs.get(cell, 0), row.rounds_needed or 0)
        rounds = labels.count(int(_rounded(max(needs.values()))), "more round")
        if not all(seconds[cell.workload] for cell in needs):
            return rounds
        total = sum(seconds[cell.workload] * more for cell, more in needs.items())
        return f"{show_time(_rounded(total))} ({rounds})"

    if not wide:
        return ""
    nearest = wide[: len(wide) // 2]
    if len(wide) < 4 or price(nearest) == price(wide):
        return f"At this ratio and noise, a decision would take about {price(wide)}."
    # One ratio close to the margin can take a hundred times as long as the rest.
    return (
        f"At these ratios and noise, deciding the nearest {len(nearest):,} would take "
        f"about {price(nearest)}, and all "
        f"{len(wide):,} about {price(wide)}."
    )


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.2g}")


def _trial_seconds(results: Results, workload: str) -> float:
    """0 where nothing tells, as for someone else's table."""
    if known := results.context.round_seconds.get(workload):
        return known
    spans = [
        trial.finished - trial.started
        for cell, trials in results.trials.items()
        for trial in trials
        if cell.workload == workload and trial.started and trial.finished
    ]
    return median(spans) if spans else 0.0


def settled_early(results: Results) -> str:
    """Under `rounds: auto`, a sentence on the cells that stopped before the last round."""
    context = results.context
    by_cell = grouped(results.scorecard, lambda row: row.cell.at(""))
    early = [
        max(row.pairs for row in rows)
        for rows in by_cell.values()
        if all(results.stopped_early(row) for row in rows)
    ]
    if not context.sequential or not early:
        return ""
    rounds = " to ".join(map(str, sorted({min(early), max(early)})))
    return (
        f"{len(early):,} of {labels.count(len(by_cell), 'compared cell')} settled early, after "
        f"{rounds} rounds. Their intervals allow for that, but such a ratio leans away from 1, and "
        "is to the baseline of those rounds only."
    )
