"""What a figure prints for a point, and the sentences that explain it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import LEFT_OUT, NO_RESULT, NOT_MEASURED, Results
from pagesweep.report.wording import labels, names, overruled, phrases

MARKS = {"equivalent": "≈", "inconclusive": "?"}
_HOLES = {
    "timeout": "a round hit the time limit",
    "unsupported": "this cell cannot run the workload",
    "unavailable": "no such counter",
    "aborted": "its runs ended early",
    LEFT_OUT: "PostgreSQL cannot run this cell",
    NO_RESULT: "no trial gave this value",
    NOT_MEASURED: "not part of the study",
}


def amount(value: float, metric: str) -> str:
    """A value with its unit, but for rates, whose unit is long and stands in the heading."""
    if describe(metric).is_rate:
        return show_number(value)
    return labels.quantity(value, metric)


def unit(measure: Measure) -> str:
    """The one that the ticks of its axis carry."""
    metric = describe(measure.metric)
    return "share" if metric.is_share else "" if metric.is_rate else metric.unit


def measure_title(measure: Measure) -> str:
    label = describe(measure.metric, measure.step).label
    return f"{step_label(measure.step)}, {label}" if measure.step else label


def amount_title(measure: Measure) -> str:
    metric = describe(measure.metric, measure.step)
    return f"Mean{f', {metric.unit}' if metric.is_rate else ''} ({labels.direction(metric.good)})"


def panel_title(panel: Sequence[Reading], differing: Sequence[str]) -> str:
    return words.in_words(panel[0].cell, differing) or ("default" if differing else "")


def ratio(point: Reading) -> str:
    """`104.2% ?`, the least possible ratio of a timeout, or why there is none."""
    mark = MARKS.get(point.verdict, "")
    if point.bound:
        return f"{'≥' if point.timeouts else '≤'} {labels.percent(point.bound)} {mark}".strip()
    if point.value is None:
        return point.status
    if point.ratio is None:
        return "no ratio"
    return f"{labels.percent(point.ratio)} {mark}".strip()


def interval(point: Reading) -> str:
    low, high = point.ratio_low, point.ratio_high
    if point.is_baseline or point.timeouts or low is None or high is None:
        return ""
    if high >= 100:
        return "very wide"
    # Rounding must not hide on which side of 100% an end lies.
    close = min(abs(low - 1), abs(high - 1)) < 0.005
    decimals = 1 if (high - low < 0.2 or close) and high < 10 else 0
    return f"{100 * low:.{decimals}f}–{100 * high:.{decimals}f}"


def usual_rounds(points: Iterable[Reading]) -> int:
    rounds = Counter(point.n for point in points if point.value is not None)
    return max(rounds, key=lambda n: (rounds[n], n), default=0)


def remark(point: Reading, usual: int) -> str:
    """What sets a cell's rounds apart from the others'."""
    if point.timeouts:
        return f"{point.timeouts} of {labels.count(point.timeouts + point.n, 'round')}"
    return labels.count(point.n, "round") if point.value is not None and point.n != usual else ""


def variant_label(cell: CellColumns, differing: Sequence[str], baseline: bool) -> str:
    """A variant by what sets it apart from its neighbours."""
    return words.variant(cell, differing or BLOCK_COLUMNS) + (" (baseline)" if baseline else "")


def explain_mean(points: Sequence[Reading]) -> str:
    rounds = usual_rounds(points)
    if rounds < 2:
        return "Values are from a single round." if rounds else ""
    even = all(point.n == rounds for point in points if point.value is not None)
    return f"Values are means of {rounds} rounds{'' if even else ' (not in every cell)'}."


def explain_whisker(points: Sequence[Reading]) -> str:
    several = usual_rounds(points) > 1
    return "The whisker on a mean spans its lowest and highest round." if several else ""


def explain_early(points: Sequence[Reading], results: Results) -> str:
    early = results.context.sequential and any(results.stopped_early(point) for point in points)
    return "Cells with fewer rounds stopped early; such a ratio leans away from 1." if early else ""


def overruled_mark(point: Reading, results: Results) -> str:
    return (
        f" {overruled.MARK}" if (point.cell, point.metric) in overruled.overruled(results) else ""
    )


def explain_overruled(points: Sequence[Reading], results: Results, *, marked: bool = True) -> str:
    found = [overruled.overruled(results).get((point.cell, point.metric)) for point in points]
    if not (verdicts := [phrases.verdicts(results)[one.verdict] for one in found if one]):
        return ""
    said = " or ".join(sorted(set(verdicts)))
    if marked:
        return f"{overruled.MARK}\N{NBSP}{overruled.LEAD} it is {said}."
    return f"{overruled.LEAD} {labels.count(len(verdicts), 'more cell')} would be {said}."


def explain_opposed(points: Sequence[Reading], results: Results) -> str:
    found = [
        (point.cell, why)
        for point in points
        if (grid := results.grid(point.cell, point.metric))
        and (outcome := grid.outcomes.get(point.cell.at("")))
        and (why := phrases.opposed(results, grid, outcome))
    ]
    told = [f"At {_in_full(results, cell)}: {why[0].lower()}{why[1:]}" for cell, why in found[:2]]
    rest = [_in_full(results, cell) for cell, _ in found[2:]]
    return " ".join(
        [*told, *([f"So they do at {'; '.join(labels.first(rest, 6))}."] if rest else [])]
    )


def _in_full(results: Results, cell: CellColumns) -> str:
    return labels.joined(names.variant(results, cell), names.conditions(results, cell))


def explain_ratio(points: Sequence[Reading], context: StudyContext) -> str:
    sentences = ["A percentage is the geometric mean of the rounds' ratios to the baseline."]
    if any(point.min == 0 and point.max for point in points):
        sentences.append("Where a round is zero, it is the ratio of the means.")
    if any(interval(point) for point in points):
        sentences.append("The 95% intervals hold for a whole grid at once.")
    return " ".join([*sentences, explain_marks(points, context)]).strip()


def explain_marks(points: Sequence[Reading], context: StudyContext) -> str:
    verdicts = {point.verdict for point in points}
    sentences = []
    if "equivalent" in verdicts:
        margin = labels.margin(context.margin)
        sentences.append(f"≈\N{NBSP}within {margin}: shown to differ by less than that.")
    if "inconclusive" in verdicts:
        sentences.append("?\N{NBSP}not known: a difference is neither shown nor ruled out.")
    if any(point.bound and point.timeouts for point in points):
        sentences.append("≥\N{NBSP}at least: the cell timed out.")
    if any(point.bound and not point.timeouts for point in points):
        sentences.append("≤\N{NBSP}at most: the baseline timed out.")
    if any(ratio(point) == "no ratio" for point in points):
        sentences.append("No ratio: the baseline is zero or has no value in these rounds.")
    return " ".join(sentences)


def explain_holes(points: Iterable[Reading]) -> str:
    statuses = {point.status for point in points}
    return " ".join(
        f"{status.capitalize()}: {meaning}."
        for status, meaning in _HOLES.items()
        if status in statuses
    )
