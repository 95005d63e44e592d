"""The parts of sentences that state a result, with all that has to be said beside it."""

from collections.abc import Iterable, Mapping

from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import FAILURES
from pagesweep.core.metrics import TIMES, describe
from pagesweep.core.statements import MEAN_TIME, is_statement
from pagesweep.core.steps import is_query, step_label
from pagesweep.core.units import show_number
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.outlook import excess
from pagesweep.report.deciding.paired import is_opposed, paired
from pagesweep.report.deciding.plans import other_plan
from pagesweep.report.deciding.side_losses import unlike
from pagesweep.report.deciding.statements import statement_of, with_baseline
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import FAILED, OTHER_ROWS, Results
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.labels import joined, listed, share
from pagesweep.tables.rows import ScoreRow

_LEAST_TIMED_CYCLE = 30  # seconds. Shorter ones are forced by CHECKPOINT.


def assignments(settings: Mapping[str, list[str]]) -> str:
    return ", ".join(f"{name}={'/'.join(values)}" for name, values in settings.items())


def caution(codes: Iterable[str]) -> str:
    return f"Caution: {listed(list(map(clause, codes)))}."


def margin(results: Results) -> str:
    return labels.margin(results.context.margin)


def verdicts(results: Results) -> dict[str, str]:
    return labels.verdicts(margin(results))


def interval(outcome: Reading | ScoreRow) -> str:
    low, high = outcome.ratio_low, outcome.ratio_high
    if low is None or high is None:
        return "no interval"
    if low < 0.1 and high > 10:  # its ends would only look like information
        return "very wide"
    return f"{labels.change(low)} to {labels.change(high)}"


def effect(grid: Grid, outcome: Reading) -> str:
    """`+11.0% (+8.1% to +14.0%)`. A timeout on either side leaves only a bound."""
    if outcome.timeouts:
        rounds = f"timed out in {outcome.timeouts} of {outcome.timeouts + outcome.n} rounds"
        # A sum that is cut short can be the smaller one, which shows no gain.
        if outcome.ratio_low is None or outcome.ratio_low <= 1:
            return f"not known ({rounds})"
        return f"at least {labels.change(outcome.ratio_low)} ({rounds})"
    if grid.base and grid.base.timeouts:
        bound = outcome.ratio_high
        known = f"{labels.change(bound)} or better" if bound else "not known"
        return f"{known} (baseline timed out)"
    return f"{labels.change(outcome.ratio)} ({interval(outcome)})"


def amount(results: Results, row: ScoreRow) -> str:
    """The same, but with no interval for what is alike in every round, as a size is."""
    grid = results.grid(row.cell, row.metric)
    if row.ratio and len(set(map(labels.change, (row.ratio, row.ratio_low, row.ratio_high)))) == 1:
        return labels.change(row.ratio)
    if row.metric == MEAN_TIME and not grid:  # a statement's
        return f"{labels.change(row.ratio)} ({interval(row)})"
    return effect(grid, results.reading(row)) if grid else "not known"


def means(results: Results, row: ScoreRow) -> str:
    """`8,294 to 4,198 bytes`: of the baseline and the cell, in the rounds of its ratio."""
    if is_statement(row.cell.step) and (own := statement_of(results, row.cell)):
        return (
            f"{labels.from_to(with_baseline(results, own).mean_ms, own.mean_ms, row.metric)} a call"
        )
    grid = results.grid(row.cell, row.metric)
    found = paired(results, grid, results.reading(row)) if grid else None
    return labels.from_to(*found, row.metric) if found else ""


def opposed(results: Results, grid: Grid, outcome: Reading) -> str:
    """Why a cell's mean and its change point in opposite directions. Empty if they do not."""
    if not grid.base or not is_opposed(grid, outcome) or labels.change(outcome.ratio) == "0.0%":
        return ""
    found = paired(results, grid, outcome)
    values = f" ({labels.from_to(*found, grid.metric)})" if found else ""
    if outcome.pairs == outcome.n == grid.base.n:
        why = f"the change is of geometric means{values}, in which one large value counts for less"
    else:
        why = (
            f"the change is of {labels.count(outcome.pairs, 'round')} measured side by "
            f"side{values}, but its mean is of {outcome.n} and the baseline's of {grid.base.n}"
        )
    return f"Mean and change point in opposite directions: {why}."


def forced_checkpoints(results: Results, workload: str) -> str:
    """`a forced checkpoint each second`, where a run has them far more often than a server."""
    cycles = {
        float(seconds) / int(count)
        for seconds in results.fact(workload, "duration")
        for count in results.fact(workload, "checkpoints")
        if count.isdecimal() and int(count) and seconds.replace(".", "", 1).isdecimal()
    }
    if not cycles or max(cycles) >= _LEAST_TIMED_CYCLE:
        return ""
    if cycles == {1}:
        return "a forced checkpoint each second"
    span = " to ".join(f"{seconds:.2g}" for seconds in sorted({min(cycles), max(cycles)}))
    return f"a forced checkpoint every {span} s"


def circumstance(results: Results, row: ScoreRow) -> str:
    """`with a forced checkpoint each second`: what governs a number, and is not in its name."""
    cell, base = row.cell, results.baseline_of(row.cell)
    if describe(row.metric).family == "size":
        return ""
    found = []
    if row.metric not in TIMES or not cell.step:  # it is of transactions
        found.append(forced_checkpoints(results, cell.workload))
        rates = [rate for rate in results.fact(cell.workload, "rate") if rate != "0"]
        if len(rates) == 1 and "rate" not in names.conditions(results, cell):
            found.append(f"a fixed rate of {rates[0]} tps")
    own, usual = (
        results.facts.get("storage_settings", {}).get(one.storage, {}) for one in (cell, base)
    )
    found.append(assignments({name: own[name] for name in own if own[name] != usual.get(name)}))
    return f"with {listed([one for one in found if one])}" if any(found) else ""


def in_full(results: Results, row: ScoreRow) -> str:
    """A gain or a loss as a clause, with its numbers, its values and its circumstances."""
    text = told(results, row)
    if row.ratio is None or row.metric == FAILURES:
        return text
    return joined(text, values(results, row), circumstance(results, row))


def values(results: Results, row: ScoreRow) -> str:
    """`from 78.8 to 234 s, on another plan`."""
    own = statement_of(results, row.cell) if is_statement(row.cell.step) else None
    replanned = own.other_plan if own else other_plan(results, row.cell)
    found = means(results, row)
    return joined(f"from {found}" if found else "", "on another plan" if replanned else "")


def told(results: Results, row: ScoreRow) -> str:
    """A gain or a loss as a clause, with its numbers."""
    reading, where = results.reading(row), names.place(results, row.cell)
    what = f"{step_label(row.cell.step)} of {where}" if is_query(row.cell.step) else where
    if row.status == "unsupported":
        return f"{where} cannot run"
    if row.status == FAILED:
        return f"every trial of {where} failed"
    if row.status == OTHER_ROWS:
        own, usual = (result.rows for result in unlike(results)[row.cell])
        if own == usual or own is None or usual is None:
            return f"{what} returned other rows than with the baseline"
        return f"{what} returned {labels.count(own, 'row')}, against {usual:,} with the baseline"
    if row.status == "aborted":
        return f"every run of {what} aborted"
    if reading.timeouts and is_query(row.cell.step):
        rounds = labels.count(reading.timeouts + reading.n, "round")
        if reading.n:
            return f"{what} timed out in {reading.timeouts} of {rounds}"
        grid = results.grid(row.cell, row.metric)
        base = grid.base.value if grid and grid.base else None
        takes = f"; the baseline takes {labels.quantity(base, row.metric)}" if base else ""
        return f"{what} never finished (it timed out in {rounds}{takes})"
    if row.metric == FAILURES and row.verdict == "worse":
        return _failures(results, row, where)
    return f"{names.result(results, row.cell, row.metric)} is {amount(results, row)}"


def _failures(results: Results, row: ScoreRow, where: str) -> str:
    own, base = (
        results.reading(row._replace(cell=cell)).mean
        for cell in (row.cell, results.baseline_of(row.cell))
    )
    text = (
        f"{share(own) if own else 'some'} of the transactions of {where} failed, against "
        f"{share(base) if base else 'none'} of the baseline's"
    )
    return f"{text} ({points})" if (points := excess_points(results, row)) else text


def excess_points(results: Results, row: ScoreRow) -> str:
    """`+0.21 to +0.35 points`, for failures. Empty for anything else."""
    ends = [
        f"{'-' if end < 0 else '+'}{show_number(100 * abs(end), 2)}"
        for end in excess(results, row) or ()
    ]
    return f"{' to '.join(ends)} points" if ends else ""


def precision(grid: Grid, results: Results) -> str:
    """How noisy a grid was, what it could detect, and what it would take to resolve the margin."""
    known = grid.precision
    if known.noise is None:
        return "Noise is not known: it takes two rounds of values above zero, baseline included."
    if known.noise == 0:
        return "These values did not vary between rounds."
    text = (
        f"Noise is {share(known.noise)} a trial; the smallest effect detectable in "
        f"{labels.count(known.rounds, 'round')} is {share(known.detectable)}"
    )
    if known.rounds_needed is not None:
        needed = int(known.rounds_needed)
        verb = "would resolve" if needed > known.rounds else "suffice for"
        text += f", and {needed:,} rounds {verb} the {margin(results)} margin"
    return text + "."


def compared(results: Results, rows: Iterable[ScoreRow]) -> list[tuple[Grid, CellColumns]]:
    return [(grid, row.cell.at("")) for row in rows if (grid := results.grid(row.cell, row.metric))]


def storage_settings(results: Results, cells: Iterable[tuple[Grid, CellColumns]]) -> str:
    """A sentence, where storages are compared: their own settings are part of any difference."""
    storages = dict.fromkeys(
        name
        for grid, cell in cells
        if cell.storage != grid.baseline.storage
        for name in (cell.storage, grid.baseline.storage)
    )
    own = results.facts.get("storage_settings", {})
    if not any(name in own for name in storages):
        return ""
    each = [f"storage {n} sets {assignments(own.get(n, {})) or 'nothing'}" for n in storages]
    return f"Here {listed(each)}."
