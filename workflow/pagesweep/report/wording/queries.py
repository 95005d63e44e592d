"""Queries and their plans in words."""

from collections import Counter
from collections.abc import Iterator

from pagesweep.core.columns import CellColumns
from pagesweep.core.steps import step_label
from pagesweep.report.deciding.page_costs import Twins
from pagesweep.report.deciding.plans import other_plan, same_plan
from pagesweep.report.deciding.queries import NOT_KNOWN, Query
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import names, phrases
from pagesweep.report.wording.labels import joined, listed

TRENDS = {
    "improves": "It gets faster with larger pages.",
    "worsens": "It gets slower with larger pages.",
    "flaps": "Its time goes both up and down as the pages grow.",
    "flat": "Its time is within the margin of the baseline's at every page size.",
    "plan": "The plan decides it, not the page size.",
    NOT_KNOWN: "The verdicts do not show how its time moves with the page size.",
}
CAUSES = {
    "none": "It ran one plan throughout.",
    "data_block": "Its plan changes with the page size, and is stable within each size.",
    "unstable": "Its plan varies within one page size, which points at ANALYZE's sampling.",
    "both": "Some page sizes share no plan, and its plan also varies within one size, which "
    "points at ANALYZE's sampling.",
}
# In the order in which they are told.
FATES = {
    "plan removed": "removes the plan change of",
    "plan kept": "leaves a plan change in",
    "plan added": "brings a new plan change in",
    "regression removed": "removes the regression of",
    "regression open": "leaves it not known whether the regression remains in",
    "regression kept": "leaves a regression in",
    "regression added": "shows a regression, where stock costs showed none, in",
}


def story(results: Results, query: Query, twins: Twins | None) -> str:
    """A query in a few sentences."""
    grid = query.grid
    if len(query.row) == 1:
        parts = []
    elif not query.is_classed:
        parts = ["It is not classed, since its baseline differs in more than the page size."]
    elif query.reversal:
        parts = [f"{TRENDS['plan'].removesuffix('.')}: {_reversal(results, query)}."]
    else:
        parts = [TRENDS[query.trend]]
    for kind, outcome in (("loss", query.worst), ("gain", query.best)):
        if outcome and (grid, outcome) not in query.reversal:
            there = " there" if query.off_row else ""
            parts.append(f"Its largest {kind}{there} is {_at_size(results, grid, outcome)}.")
    if query.off_row:
        if parts:
            parts[0] = f"With {_wal(query.row[0])}: {parts[0][0].lower()}{parts[0][1:]}"
        parts += _beyond_the_row(results, query)
    if query.cause == "data_block" and len(query.runs) <= len(query.row):
        parts.append("Its plans differ, but one trial a size cannot rule out ANALYZE's sampling.")
    else:
        parts.append(CAUSES.get(query.cause, "No plan was recorded."))
    parts.append(phrases.storage_settings(results, [(grid, cell) for cell in query.row]))
    if twins and twins.fates:
        parts.append(scaled_costs([twins]))
    return joined(*parts, between=" ")


def _wal(cell: CellColumns) -> str:
    return f"{cell.wal_block_kb} kB WAL pages"


def _beyond_the_row(results: Results, query: Query) -> Iterator[str]:
    for kind, verdict, own in (("loss", "worse", query.worst), ("gain", "better", query.best)):
        others = (one for one in query.off_row if one.verdict == verdict)
        largest = max(others, key=lambda one: one.effect, default=None)
        if largest and largest.effect > (own.effect if own else 0):
            yield (
                f"Over all WAL page sizes, its largest {kind} is "
                f"{extreme(results, query.grid, largest)}."
            )


def trend_name(trend: str) -> str:
    return "the plan decides" if trend == "plan" else trend


def overview(group: list[Query]) -> str:
    ranked = "ranked by the time shown to be lost, then gained"
    if len(group[0].row) == 1:
        return f"Time with {_wal(group[0].row[0])}, {ranked}."
    counts = Counter(query.trend for query in group)
    tally = ", ".join(f"{trend_name(one)} {counts[one]}" for one in TRENDS if counts[one])
    return f"Time by page size, with {_wal(group[0].row[0])}, {ranked}. With larger pages: {tally}."


def extreme(results: Results, grid: Grid, outcome: Reading) -> str:
    """`+62.0% (+40.1% to +87.3%) at 32 kB, on another plan`. WAL is named if the grid varies it."""
    return _at_size(results, grid, outcome, _with_wal(grid, outcome.cell))


def _with_wal(grid: Grid, cell: CellColumns) -> str:
    varied = len({other.wal_block_kb for other in grid.outcomes}) > 1
    return f" with {_wal(cell)}" if varied else ""


def _at_size(results: Results, grid: Grid, outcome: Reading, wal: str = "") -> str:
    cell = outcome.cell.at(grid.step)
    size = (
        f" at {cell.data_block_kb} kB" if "data_block_kb" in results.varying[cell.workload] else ""
    )
    text = f"{phrases.effect(grid, outcome)}{size}{wal}"
    if other_plan(results, cell):
        return f"{text}, on another plan"
    return f"{text}, on the same plan" if same_plan(results, cell) else text


def reversed_by_plan(results: Results, query: Query) -> str:
    """`at 32 kB its time is +62% on one plan (1 MB ...), and -28% on another (16 MB ...)`."""
    grid, first = query.reversal[0]
    return _reversal(results, query, _with_wal(grid, first.cell))


def _reversal(results: Results, query: Query, wal: str = "") -> str:
    sides = []
    for verdict in ("worse", "better"):
        outcomes = [outcome for _, outcome in query.reversal if outcome.verdict == verdict]
        ratios = sorted(o.ratio for o in outcomes if o.ratio is not None)
        changes = dict.fromkeys(f"{ratio - 1:+.0%}" for ratio in ratios[:1] + ratios[-1:])
        cells = (outcome.cell for outcome in outcomes)
        where = [names.conditions(results, c) or names.panel(results, c) for c in cells]
        sides.append((" to ".join(changes) or verdict, "; ".join(where[:3])))
    (loss, slow), (gain, fast) = sides
    size = f"{query.reversal[0][1].cell.data_block_kb} kB{wal}"
    return f"at {size} its time is {loss} on one plan ({slow}), and {gain} on another ({fast})"


def scaled_costs(twins: list[Twins]) -> str:
    parts = []
    for fate, verb in FATES.items():
        hits = [
            f"{step_label(pair.stock.grid.step)} ({', '.join(sizes)} kB)"
            for pair in twins
            if (sizes := pair.fates.get(fate))
        ]
        if hits:
            parts.append(f"{verb} {listed(hits, 3)}")
    if not parts:
        return "Where both ran, neither stock nor scaled costs show a plan change or a loss."
    return f"Scaling the page costs {'; '.join(parts)}."
