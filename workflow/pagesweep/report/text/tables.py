"""The tables of `summary.txt` and `details.txt`."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pagesweep.axes.words import differing, short_variant, variant
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.main_results import LATENCY
from pagesweep.core.metrics import WRITTEN, describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import NO_VALUE, show_number
from pagesweep.report.deciding.paired import paired
from pagesweep.report.deciding.queries import Query, find_queries
from pagesweep.report.deciding.statements import as_score, statements_by_cell
from pagesweep.report.readings import Grid, Reading, firmness
from pagesweep.report.results import FAILED, LEFT_OUT, Results
from pagesweep.report.text.layout import apart, table, wrap
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.queries import overview

MOST_STATEMENTS = 5  # of a cell
MOST_LISTED = 12  # a grid with more cells is printed as a matrix


def legend(margin: str) -> str:
    return f"Variants are data/WAL page sizes in kB; intervals are in %. {marks(margin)}"


def marks(margin: str) -> str:
    words = labels.verdicts(margin)
    each = (f"{mark} {words[verdict]}" for verdict, mark in labels.MARKS.items())
    return f"{', '.join(each)}; > and < are bounds from a timeout."


def is_matrix(results: Results, grid: Grid) -> bool:
    return len(results.members[grid.baseline]) > MOST_LISTED


def brief(results: Results, grid: Grid) -> list[str]:
    """A grid in as few lines as it can take."""
    rivals = [cell for cell in results.members[grid.baseline] if cell != grid.baseline]
    if rivals and not is_matrix(results, grid):
        named = [(grid, cell, _rival(results, cell)) for cell in rivals]
        return beside_baselines(results, grid.baseline, named)
    usual = labels.quantity(grid.base.value if grid.base else None, grid.metric)
    title = names.title(results, grid.baseline.at(grid.step), grid.metric)
    lines = wrap(f"{title}; baseline {usual}")
    for panel, each in _panels(results, grid).items() if rivals else ():
        lines += _matrix(grid, each, panel, change)
    return lines


def _rival(results: Results, cell: CellColumns) -> str:
    """As the answer calls it, where that is short."""
    if names.is_patch(results, cell):
        return names.difference(results, cell)
    return variant(cell, differing([cell, results.baseline_of(cell)]))


def beside_baselines(
    results: Results, base: CellColumns, cells: list[tuple[Grid, CellColumns, str]]
) -> list[str]:
    """A row for each cell of these grids of one result, by its name. `base` gives the title."""
    first, rows = cells[0][0], [_beside_baseline(results, *one) for one in cells]
    width = max(len(row[-1]) for row in rows)
    forced = "" if first.step else phrases.forced_checkpoints(results, base.workload)
    title = labels.joined(_title(results, replace(first, baseline=base)), forced, between=", with ")
    return [*wrap(title), *table([[*row[:-1], row[-1].ljust(width)] for row in rows])]


def _beside_baseline(results: Results, grid: Grid, cell: CellColumns, name: str) -> list[str]:
    """Its name, the two values, the change, its interval and the verdict."""
    outcome = grid.outcomes.get(cell)
    if outcome is None or not (outcome.n or outcome.timeouts):
        why = LEFT_OUT if cell in results.left_out else _mean(outcome)
        return [name, FAILED if cell in results.failed else why, "", "", ""]
    if outcome.ratio is None:
        values, amount = [_mean(grid.base), _mean(outcome)], change(outcome)[:-2]
    else:
        values = list(map(show_number, paired(results, grid, outcome) or ()))
        amount = labels.change(outcome.ratio)
    is_control = results.controls.covers(grid.score(outcome))
    verdict = "control" if is_control else phrases.verdicts(results).get(outcome.verdict, "")
    return [name, " -> ".join(values), amount, interval(outcome), verdict]


def in_full(results: Results) -> Iterator[str]:
    """Every main grid with its spread, every script and query, and the statements that differ."""
    for grids in grouped(results.scored.values(), lambda grid: grid.baseline.workload).values():
        for curve in grouped(grids, lambda g: (g.baseline._replace(clients=""), g.step)).values():
            yield from _clients_table(results, curve) if curve[1:] else []
        for grid in grids:
            yield from _grid_tables(results, grid)
    for grids in results.grids_of.values():
        yield from _script_table(results, grids)
    yield from _statement_tables(results)
    for queries in grouped(find_queries(results), lambda query: query.conditions).values():
        yield from _query_table(results, queries)


def _title(results: Results, grid: Grid) -> str:
    title = names.title(results, grid.baseline.at(grid.step), grid.metric)
    return labels.joined(title, describe(grid.metric).unit)


def _panels(results: Results, grid: Grid) -> dict[str, list[CellColumns]]:
    return grouped(results.members[grid.baseline], lambda cell: names.panel(results, cell))


def interval(outcome: Reading | None) -> str:
    if outcome is None or outcome.ratio_low is None or outcome.ratio_high is None:
        return ""
    return phrases.interval(outcome).replace("%", "").replace(" to ", "..")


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


def change(outcome: Reading | None, show: Callable[[float], str] = labels.change) -> str:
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


def _footnote(results: Results, grids: list[Grid], lead: str = "") -> list[str]:
    compared = [(grid, cell) for grid in grids for cell in grid.outcomes]
    return apart(wrap(f"{lead} {phrases.storage_settings(results, compared)}"))


def _grid_tables(results: Results, grid: Grid) -> Iterator[str]:
    yield from apart(wrap(_title(results, grid), "* "))
    for name, cells in _panels(results, grid).items():
        yield from apart(wrap(f"{name}:")) if name else []
        if len(cells) <= MOST_LISTED:
            yield from apart(_spread_table(grid, cells))
        else:
            yield from apart(_matrix(grid, cells, "mean", _mean))
            yield from apart(_matrix(grid, cells, "change", change))
    yield from _opposed(results, [grid])
    yield from _footnote(results, [grid], phrases.precision(grid, results))


def _opposed(results: Results, grids: Iterable[Grid], *, named: bool = False) -> list[str]:
    found = []
    for grid in grids:
        for outcome in grid.rivals:
            if why := phrases.opposed(results, grid, outcome):
                cell = outcome.cell.at(grid.step)
                where = f" in {names.title(results, cell, grid.metric)}" if named else ""
                name = short_variant(cell, names.panel_columns(results, cell))
                found += wrap(f"{name}{where}. {why}", "", "  ")
    return apart(found)


def _spread_table(grid: Grid, cells: list[CellColumns]) -> list[str]:
    rows = [["", "n", "mean ± stdev", "min", "median", "max", "change  ", "interval, %"]]
    for cell in cells:
        outcome = grid.outcomes.get(cell)
        if outcome is None or outcome.timeouts or outcome.status != "ok":
            bound = change(outcome) if outcome and outcome.timeouts else ""
            rows.append([short_variant(cell), "", _mean(outcome), "", "", "", bound, ""])
            continue
        stdev = "" if outcome.stdev is None else f" ± {show_number(outcome.stdev, 2)}"
        spread = (show_number(value) for value in (outcome.min, outcome.median, outcome.max))
        rows.append(
            [
                short_variant(cell),
                str(outcome.n),
                _mean(outcome) + stdev,
                *spread,
                change(outcome),
                interval(outcome),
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


def _clients_table(results: Results, curve: list[Grid]) -> Iterator[str]:
    """Speed and bytes written, a row for each number of clients."""
    first = curve[0]
    beside = (grid for one in curve for grid in results.grids_of[one.baseline])
    grids = (results.scored.get(grid, grid) for grid in beside if grid.step == first.step)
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
    title = names.grid(results, first.baseline._replace(clients="", step=first.step))
    yield from apart(wrap(f"{title}, by clients: {about}", "* "))
    for name, cells in _panels(results, first).items():
        variants = _cross(cells, first.baseline)
        rows = [
            ["", *(f"{heading}  " for _, heading, _ in columns for _ in variants)],
            ["clients", *(f"{short_variant(cell)}  " for _ in columns for cell in variants)],
        ]
        for grid in curve:
            rows.append([grid.baseline.clients])
            for metric, _, show in columns:
                source = index.get((grid.baseline, metric))
                for cell in variants:
                    cell = cell._replace(clients=grid.baseline.clients)
                    outcome = source.outcomes.get(cell) if source else None
                    rows[-1].append(_mean(outcome, show) + _mark(outcome))
        yield from apart(wrap(f"{name}:")) if name else []
        yield from apart(table(rows))
    # A speed's own table follows, and says it there.
    shown = (index.get((grid.baseline, metric)) for grid in curve for metric, _, _ in columns[1:])
    yield from _opposed(results, filter(None, shown), named=True)
    yield from _footnote(results, curve)


def _cross(cells: list[CellColumns], baseline: CellColumns) -> list[CellColumns]:
    """The baseline first. Of many variants, only its row and column."""

    def differences(cell: CellColumns) -> int:
        return len({*differing([cell, baseline])} & {*BLOCK_COLUMNS})

    shown = [cell for cell in cells if len(cells) <= MOST_LISTED or differences(cell) < 2]
    return sorted(shown, key=lambda cell: differences(cell) > 0)


def _script_table(results: Results, grids: list[Grid]) -> Iterator[str]:
    scripts = [grid for grid in grids if grid.step and grid.metric == LATENCY.metric]
    if not scripts:
        return
    base = scripts[0].baseline
    yield from apart(wrap(f"{names.grid(results, base)}, by script: mean latency, ms", "* "))
    for name, cells in _panels(results, scripts[0]).items():
        rivals = [cell for cell in _cross(cells, base) if cell != base]
        rows = [["", "runs", "baseline", *(f"{short_variant(cell)}  " for cell in rivals)]]
        for grid in scripts:
            counted = results.grid(base.at(grid.step), "transactions")
            changes = (change(grid.outcomes.get(cell)) for cell in rivals)
            rows.append(
                [grid.step, _mean(counted.base if counted else None), _mean(grid.base), *changes]
            )
        yield from apart(wrap(f"{name}:")) if name else []
        yield from apart(table(rows))


def _statement_tables(results: Results) -> Iterator[str]:
    for cell, own in statements_by_cell(results).items():
        firm = [row for row in own.values() if row.verdict in ("better", "worse")]
        if len(own) < 2 or not firm:
            continue
        firm.sort(key=lambda row: -firmness(as_score(row)))
        title = f"{names.in_full(results, cell)}: {len(firm):,} of {len(own):,} statements differ"
        yield from apart(wrap(title, "* "))
        for row in firm[:MOST_STATEMENTS]:
            score = as_score(row)
            name = names.statement(results, score.cell)
            yield from wrap(f"{phrases.amount(results, score)} {name}", "  ", "    ")


def _query_table(results: Results, queries: list[Query]) -> Iterator[str]:
    title = names.row_of_queries(results, queries[0].row[0])
    yield from apart(wrap(f"{title}, single queries. {overview(queries)}", "* "))
    rows = [["", *(f"{cell.data_block_kb} kB  " for cell in queries[0].row), "class"]]
    for query in queries:
        rows.append([step_label(query.grid.step)])
        for cell in query.row:
            outcome = query.grid.outcomes.get(cell)
            if cell == query.grid.baseline:
                rows[-1].append(_mean(outcome, lambda s: labels.quantity(s, "seconds")) + "  ")
            else:
                plan = "p" if query.changes_plan_at(cell) else ""
                rows[-1].append(plan + change(outcome, _brief))
        rows[-1].append(query.trend)
    yield from apart(table(rows))
    legend = "p: that page size shares no plan with the baseline's."
    yield from _footnote(results, [query.grid for query in queries], legend)
