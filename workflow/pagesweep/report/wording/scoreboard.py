"""The scorecard as a picture, for the page and the figure alike: what it shows, and where."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.findings import leading_scores
from pagesweep.report.deciding.rule import variant_columns
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names, phrases
from pagesweep.tables.rows import ScoreRow

EARLY = "Stopped early: its change rests on the rounds until then, and tends to be overstated."

# The factors at which an axis may have its outer ticks. It runs on a little beyond them.
_FACTORS = (1.05, 1.1, 1.15, 1.25, 1.5, 2.0, 4.0, 10.0)
_OVERHANG = 1.25
_STUB = 0.04
_HOLES = {
    "missing": "not run",
    "no_baseline": "no baseline",
    "baseline_timeout": "baseline timed out",
    "both_timeout": "both timed out",
}


@dataclass(frozen=True)
class Score:
    """A variant in one main result. Places run from 0 at the worse end to 1 at the better."""

    cell: CellColumns
    label: str
    named: bool  # by the answer
    verdict: str
    word: str  # the verdict, or why there is none
    change: str
    interval: str
    early: bool
    place: float | None
    span: tuple[float, float] | None


@dataclass(frozen=True)
class ScorePanel:
    title: str
    direction: str
    ticks: tuple[tuple[float, str], ...]
    band: tuple[float, float]  # the margin
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Scoreboard:
    panels: list[tuple[Grid | None, ScorePanel]]
    note: str

    @property
    def early(self) -> bool:
        return any(score.early for _, panel in self.panels for score in panel.scores)


def scoreboard(results: Results) -> Scoreboard:
    by_result, every = leading_scores(results), results.scorecard
    rows = [row for each in by_result for row in each]
    factor = axis_factor(rows, results.context.margin)
    named = CellColumns.of(decide(results).variant or {})
    panels = []
    for each in by_result:
        is_named = [variant_columns(row.cell, results.context) == named for row in each]
        grid = results.grid(each[0].cell, each[0].metric)
        panels.append((grid, score_panel(results, each, factor, is_named)))
    note = (
        f"Change against {names.baseline(results)}; better is to the right. The 95% intervals "
        "hold for all main results at once, so they can be wider than a grid's own."
    )
    if set(BLOCK_COLUMNS) <= set(results.varying_anywhere):
        note += " Variants are data/WAL page sizes."
    if len(rows) < len(every):
        note += (
            f" Shown: {len(rows):,} of {len(every):,} comparisons, those that differ most "
            "clearly; tables/scorecard.csv has them all."
        )
    return Scoreboard(panels, note)


def axis_factor(rows: Sequence[ScoreRow], margin: float) -> float:
    """It holds every ratio, and intervals up to a point: a wild one must not flatten the rest."""
    ratios = labels.widest_factor([1 + 2 * margin, *(row.ratio for row in rows)])
    ends = labels.widest_factor(end for row in rows for end in (row.ratio_low, row.ratio_high))
    needed = max(ratios, min(ends, max(1.5, ratios**2)))
    return next((factor for factor in _FACTORS if factor**_OVERHANG >= needed), _FACTORS[-1])


def score_panel(
    results: Results, rows: list[ScoreRow], factor: float, named: list[bool]
) -> ScorePanel:
    first, margin = rows[0].cell, results.context.margin
    metric = describe(rows[0].metric, first.step)

    def place(ratio: float) -> float:
        reach = math.log(ratio, factor**_OVERHANG) if ratio > 0 else -1.0
        return (1 + max(-1.0, min(1.0, -reach if metric.good == "lower" else reach))) / 2

    def between(low: float, high: float) -> tuple[float, float]:
        start, end = sorted((place(low), place(high)))
        # What lies wholly beyond an end of the axis is seen to run off there.
        return min(start, 1 - _STUB), max(end, _STUB)

    def score(row: ScoreRow, is_named: bool) -> Score:
        reading, low, high = results.reading(row), row.ratio_low, row.ratio_high
        word = phrases.verdicts(results).get(row.verdict, "")
        if row.status != "ok":
            word = ", ".join(filter(None, (word, _HOLES.get(row.status, row.status))))
        change = "" if row.ratio is None else labels.change(row.ratio)
        # A timeout leaves a bound, which says something only if it decides.
        bounded = row.ratio is None and row.verdict in ("better", "worse") and reading.bound
        if bounded:
            change = ("≥" if row.timeouts else "≤") + labels.change(reading.bound)
        has_interval = row.ratio is not None and low is not None
        interval = phrases.interval(reading).replace("%", "") if has_interval and high else ""
        return Score(
            cell=row.cell.at(""),
            label=_label(results, row.cell),
            named=is_named,
            verdict=row.verdict,
            word=word or "no verdict",
            change=change,
            interval=interval,
            early=results.stopped_early(row),
            place=None if row.ratio is None else place(row.ratio),
            span=between(low or 0, high or math.inf) if has_interval or bounded else None,
        )

    return ScorePanel(
        title=names.title(results, first, rows[0].metric),
        direction=labels.direction(metric.good),
        ticks=tuple(
            (place(r), f"{r - 1:+.0%}" if r != 1 else "0") for r in (1 / factor, 1, factor)
        ),
        band=between(1 - margin, 1 + margin),
        scores=tuple(map(score, rows, named)),
    )


def _label(results: Results, cell: CellColumns) -> str:
    """`4/8 kB, build new`, or `4 kB data`: only what sets variants apart."""
    blocks = [column for column in BLOCK_COLUMNS if column in results.varying_anywhere]
    sizes = f"{words.short_variant(cell)} kB" if blocks[1:] else words.variant(cell, blocks)
    return labels.joined(sizes, names.panel(results, cell))
