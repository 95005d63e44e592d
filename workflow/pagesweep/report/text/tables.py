"""The tables of `summary.txt` and `details.txt`."""

import re
from collections.abc import Callable, Iterator

from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.metrics import WRITTEN, describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import NO_VALUE, show_number
from pagesweep.report.deciding.doubts import Doubts
from pagesweep.report.deciding.findings import Findings
from pagesweep.report.deciding.queries import Query
from pagesweep.report.page import queries as plan_view
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import FAILED, Results
from pagesweep.report.text.layout import WIDTH, table, width, wrap
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.phrases import Speaker

LEGEND = (
    "Variants are data/WAL block sizes in kB. * better, ! worse, = equivalent, ? inconclusive, "
    "each against the baseline. > and < are bounds that follow from a timeout."
)
MOST_LISTED = 12  # a grid with more cells is printed as a matrix
MOST_GRIDS = 12  # for each workload
MOST_OVERVIEWS = 4


def result_tables(findings: Findings) -> Iterator[str]:
    speaker = findings.speaker
    main = speaker.results.scored.values()
    for workload, grids in grouped(main, lambda grid: grid.baseline.workload).items():
        curves = grouped(grids, lambda grid: (grid.baseline._replace(clients=""), grid.step))
        for curve in [curve for curve in curves.values() if len(curve) > 1][:MOST_GRIDS]:
            yield from _clients_table(speaker, curve)
        printed = sorted(grids, key=lambda grid: -grid.largest_effect)[:MOST_GRIDS]
        for grid in sorted(printed, key=grids.index):
            yield from _grid_tables(speaker, grid)
        yield from _omitted(len(grids) - MOST_GRIDS, f"grids of {workload}, with smaller effects")
    overviews = list(grouped(findings.queries, lambda query: query.conditions).values())
    for queries in overviews[:MOST_OVERVIEWS]:
        yield from _query_table(speaker, queries)
    yield from _omitted(len(overviews) - MOST_OVERVIEWS, "tables of queries")


def side_by_side(results: Results, grids: list[Grid]) -> list[str]:
    """Each grid in as few lines as it can take, and two abreast where they fit."""
    speaker, lines = Speaker(results, Doubts(results), cautious=False), []
    waiting = list(grids)
    while waiting:
        block = _brief_grid(speaker, waiting.pop(0))
        if waiting and _names(results, waiting[0]) == _names(results, grids[-len(waiting) - 1]):
            right = _brief_grid(speaker, waiting[0], named=False)
            edge = max(map(width, block)) + 3
            if len(right) == len(block) and edge + max(map(width, right)) <= WIDTH:
                pairs = zip(block, right, strict=True)
                block = [(a + " " * (edge - width(a)) + b).rstrip() for a, b in pairs]
                waiting.pop(0)
        lines += ["", *block]
    return lines


def _names(results: Results, grid: Grid) -> list[str]:
    cells = results.members[grid.baseline]
    panels = (results.panel_words(c).removeprefix("build ").removeprefix("storage ") for c in cells)
    return [f"{panel} {_short(c)}".strip() for panel, c in zip(panels, cells, strict=True)]


def _brief_grid(speaker: Speaker, grid: Grid, *, named: bool = True) -> list[str]:
    results, metric = speaker.results, describe(grid.metric, grid.step)
    cells = results.members[grid.baseline]
    title = speaker.title(grid)
    if len(cells) > MOST_LISTED:
        base = grid.outcomes.get(grid.baseline)
        lines = wrap(f"{title}; baseline {labels.quantity(base and base.value, grid.metric)}")
        for panel, each in grouped(cells, results.panel_words).items():
            lines += _matrix(grid, each, panel, _change)[1:]
        return lines
    rows = []
    for name, cell in zip(_names(results, grid), cells, strict=True):
        outcome = grid.outcomes.get(cell)
        judged = outcome and (outcome.n or outcome.timeouts)
        mean = _mean(outcome) if outcome or cell not in results.failed else FAILED
        change = _change(outcome) if judged else ""
        rows.append([name * named, mean, change, _interval(outcome) if outcome else ""])
    body = [line if named else line[2:] for line in table(rows)[1:]]
    if metric.unit == "tps":
        title = title.removesuffix(metric.label) + metric.unit
    elif metric.unit:
        title += f", {metric.unit}"
    return [*wrap(title), *body]


def _interval(outcome: Reading) -> str:
    if outcome.ratio_low is None or outcome.ratio_high is None:
        return ""
    return phrases.interval(outcome).replace("%", "").replace(" to ", "..")


def _omitted(count: int, what: str) -> list[str]:
    text = f"Not printed: {count:,} further {what}; tables/summary.csv has them all."
    return ["", *wrap(text)] if count > 0 else []


def _short(cell: CellColumns) -> str:
    return labels.short_variant(cell.data_block_kb, cell.wal_block_kb)


def _mark(outcome: Reading | None) -> str:
    return f" {labels.MARKS.get(outcome.verdict, ' ') if outcome else ' '}"


def _mean(outcome: Reading | None, show: Callable[[float | None], str] = show_number) -> str:
    if outcome is None:
        return "missing"
    if outcome.timeouts:
        return "timeout"
    return show(outcome.mean) if outcome.status == "ok" else outcome.status


def _brief(ratio: float) -> str:
    """Six sizes and a class fit on a line only without the decimal of large changes."""
    return re.sub(r"^([+-]\d\d\.\d)%", lambda m: f"{float(m[1]):+.0f}%", labels.change(ratio))


def _change(outcome: Reading | None, show: Callable[[float], str] = labels.change) -> str:
    if outcome is None or (outcome.status != "ok" and not outcome.timeouts):
        return f"{_mean(outcome)}  "
    if outcome.verdict == "baseline":
        return "base  "
    if outcome.ratio is not None:
        return show(outcome.ratio) + _mark(outcome)
    if outcome.ratio_low is not None and outcome.ratio_low > 1:
        return f">{show(outcome.ratio_low)}{_mark(outcome)}"
    if outcome.ratio_high is not None:
        return f"<{show(outcome.ratio_high)}{_mark(outcome)}"
    return ("timeout" if outcome.timeouts else NO_VALUE) + _mark(outcome)


def _footnote(speaker: Speaker, grids: list[Grid], lead: str = "") -> list[str]:
    compared = [(grid, cell) for grid in grids for cell in grid.outcomes]
    parts = [lead]
    if storages := speaker.storage_settings(compared):
        parts.append(f"Here {storages}.")
    if speaker.cautious and (codes := speaker.doubts.codes(compared)):
        parts.append(phrases.caution(codes))
    return ["", *wrap(" ".join(parts))] if any(parts) else []


def _grid_tables(speaker: Speaker, grid: Grid) -> Iterator[str]:
    results = speaker.results
    unit = describe(grid.metric).unit
    yield from ["", *wrap(speaker.title(grid) + (f", {unit}" if unit else ""), "* ")]
    members = results.members[grid.baseline]
    for name, cells in grouped(members, results.panel_words).items():
        yield from ["", *wrap(f"{name}:")] if name else []
        if len(cells) <= MOST_LISTED:
            yield from _spread_table(grid, cells)
        else:
            yield from _matrix(grid, cells, "mean", _mean)
            yield from _matrix(grid, cells, "change", _change)
    yield from _footnote(speaker, [grid], phrases.precision(grid, results))


def _spread_table(grid: Grid, cells: list[CellColumns]) -> list[str]:
    rows = [["", "n", "mean ± stdev", "min", "median", "max", "change  ", "interval, %"]]
    for cell in cells:
        outcome = grid.outcomes.get(cell)
        if outcome is None or outcome.timeouts or outcome.status != "ok":
            change = _change(outcome) if outcome and outcome.timeouts else ""
            rows.append([_short(cell), "", _mean(outcome), "", "", "", change, ""])
            continue
        stdev = "" if outcome.stdev is None else f" ± {show_number(outcome.stdev, 2)}"
        spread = (show_number(value) for value in (outcome.min, outcome.median, outcome.max))
        rows.append(
            [
                _short(cell),
                str(outcome.n),
                _mean(outcome) + stdev,
                *spread,
                _change(outcome),
                _interval(outcome),
            ]
        )
    return table(rows)


def _matrix(
    grid: Grid, cells: list[CellColumns], corner: str, show: Callable[[Reading | None], str]
) -> list[str]:
    at = {(cell.data_block_kb, cell.wal_block_kb): cell for cell in cells}
    sizes = ordered(cell.data_block_kb for cell in cells)
    rows = [[corner, *(f"data {size}" for size in sizes)]]
    for wal in reversed(ordered(cell.wal_block_kb for cell in cells)):
        fields = (show(grid.outcomes.get(at[d, wal])) if (d, wal) in at else "" for d in sizes)
        rows.append([f"WAL {wal}", *fields])
    return table(rows)


def _clients_table(speaker: Speaker, curve: list[Grid]) -> Iterator[str]:
    """Speed and bytes written, a row for each number of clients."""
    results, first = speaker.results, curve[0]
    grids = (results.scored.get(grid, grid) for grid in results.grids if grid.step == first.step)
    index = {(grid.baseline, grid.metric): grid for grid in grids}
    unit = describe(first.metric).unit
    columns: list[tuple[str, str, Callable[[float | None], str]]] = [
        (first.metric, unit, show_number)
    ]
    about = describe(first.metric).label
    for name in WRITTEN:
        if (grid := index.get((first.baseline, name))) and any(o.n for o in grid.outcomes.values()):
            columns.append((name, "kB", lambda value: show_number(value and value / 1024)))
            about += f"; {describe(name).label}, in kB"
            if (first.baseline, f"{name}_per_tx") in index:
                columns.append((f"{name}_per_tx", "B/tx", show_number))
                about += " and in bytes a transaction"
            break
    where = results.condition_words(first.baseline._replace(clients=""))
    title = ", ".join(filter(None, (speaker.subject(first), where)))
    yield from ["", *wrap(f"{title}, by clients: {about}", "* ")]
    used = [index[key] for g in curve for m, *_ in columns if (key := (g.baseline, m)) in index]
    for name, cells in grouped(results.members[first.baseline], results.panel_words).items():
        variants = _cross(cells, first.baseline)
        rows = [
            ["", *(f"{heading}  " for _, heading, _ in columns for _ in variants)],
            ["clients", *(f"{_short(cell)}  " for _ in columns for cell in variants)],
        ]
        for grid in curve:
            rows.append([grid.baseline.clients])
            for metric, _, show in columns:
                source = index.get((grid.baseline, metric))
                for cell in variants:
                    cell = cell._replace(clients=grid.baseline.clients)
                    outcome = source.outcomes.get(cell) if source else None
                    rows[-1].append(_mean(outcome, show) + _mark(outcome))
        yield from ["", *wrap(f"{name}:")] if name else []
        yield from table(rows)
    yield from _footnote(speaker, used)


def _cross(cells: list[CellColumns], baseline: CellColumns) -> list[CellColumns]:
    """The baseline first. Of many variants, only its row and column."""

    def differences(cell: CellColumns) -> int:
        return sum(getattr(cell, c) != getattr(baseline, c) for c in BLOCK_COLUMNS)

    shown = [cell for cell in cells if len(cells) <= MOST_LISTED or differences(cell) < 2]
    return sorted(shown, key=lambda cell: differences(cell) > 0)


def _query_table(speaker: Speaker, queries: list[Query]) -> Iterator[str]:
    title = plan_view.overview_title(speaker.results, queries[0])
    yield from ["", *wrap(f"{title}, single queries. {plan_view.overview_note(queries)}", "* ")]
    rows = [["", *(f"{cell.data_block_kb} kB  " for cell in queries[0].row), "class"]]
    for query in queries:
        rows.append([step_label(query.grid.step)])
        for cell in query.row:
            outcome = query.grid.outcomes.get(cell)
            if cell == query.grid.baseline:
                rows[-1].append(_mean(outcome, lambda s: labels.quantity(s, "seconds")) + "  ")
            else:
                rows[-1].append("p" * query.changes_plan_at(cell) + _change(outcome, _brief))
        rows[-1].append(query.trend)
    yield from table(rows)
    legend = "p: that data block size shares no plan with the baseline's."
    yield from _footnote(speaker, [query.grid for query in queries], legend)
