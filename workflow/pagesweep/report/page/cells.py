"""The page's data on the evidence behind a cell: its trials, layers, waits and explanations."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pagesweep.core import metrics
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.report.deciding import gaps
from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.waits import samples
from pagesweep.report.page import addresses
from pagesweep.report.page.series import collect_series
from pagesweep.report.readings import Grid
from pagesweep.report.results import FAILED, LEFT_OUT, Results
from pagesweep.report.wording import causes, environment, names
from pagesweep.report.wording.overruled import overruled
from pagesweep.report.wording.series import why_no_series
from pagesweep.report.wording.waits import NOTE, TOO_FEW, sampled, wait_shares
from pagesweep.tables.rows import Block

MOST_EXPLAINED = 2_000  # cells, which take about 0.5 MB of the page


def layer_grids(grids: list[Grid], grid_ids: Mapping[Grid, int]) -> list[tuple[str, list[int]]]:
    """For each step with several layers of bytes, their grids: per transaction, if they can be."""
    layers = [name for name in metrics.LAYERS if describe(name).unit == "bytes"]
    found = []
    for step, own in grouped(grids, lambda grid: grid.step).items():
        ids = {grid.metric: grid_ids[grid] for grid in own}
        per_transaction = [ids[f"{name}_per_tx"] for name in layers if f"{name}_per_tx" in ids]
        found.append((step, per_transaction or [ids[name] for name in layers if name in ids]))
    return [(step, ids) for step, ids in found if len(ids) > 1]


def wait_data(
    results: Results, baseline: CellColumns, cell_ids: Mapping[CellColumns, int]
) -> dict[str, Any] | None:
    cells = results.members[baseline]
    if not any(cell in samples(results) for cell in cells):
        return None
    counts = {cell_ids[cell]: sampled(results, cell) for cell in cells}
    if not (waits := wait_shares(results, cells)):
        return {"names": [], "kinds": [], "shares": {}, "samples": counts, "note": TOO_FEW}
    return {
        "samples": counts,
        "names": waits.names,
        "kinds": [f"wait-{place}" for place in waits.colours],
        "shares": {cell_ids[c]: [round(s, 4) for s in own] for c, own in waits.shares.items()},
        "note": NOTE if len(waits.shares) == len(cells) else f"{NOTE} {TOO_FEW}",
    }


def explanations(
    results: Results, grids: list[Grid], cell_ids: Mapping[CellColumns, int]
) -> dict[Grid, dict[int, str]]:
    """Of the cells that differ in a main result, the largest effects first."""
    differing = [
        (grid, outcome)
        for grid in grids
        if grid in results.scored
        for outcome in (*grid.judged("better"), *grid.judged("worse"))
        if outcome.ratio is not None
    ]
    found: dict[Grid, dict[int, str]] = defaultdict(dict)
    for grid, outcome in sorted(differing, key=lambda pair: -pair[1].effect)[:MOST_EXPLAINED]:
        found[grid][cell_ids[outcome.cell]] = causes.goes_with(explain(results, grid, outcome.cell))
    return found


def in_answer(
    results: Results, grid: Grid, cell_ids: Mapping[CellColumns, int]
) -> dict[int, dict[str, Any]]:
    """Of a main result, each rival's verdict and interval as the answer has them."""
    return {
        cell_ids[wider.cell]: {
            "verdict": wider.verdict,
            "ratio": wider.ratio,
            "low": wider.ratio_low,
            "high": wider.ratio_high,
            "differs": (wider.cell.at(grid.step), grid.metric) in overruled(results),
        }
        for wider in (results.scored[grid].rivals if grid in results.scored else [])
    }


def cell_data(
    results: Results, cells: list[CellColumns], blocks: Mapping[Block, int]
) -> list[dict[str, Any]]:
    series = collect_series({cell: results.trials.get(cell, []) for cell in cells})
    missing, refused = gaps.missing_rounds(results), results.unsupported

    def absence(cell: CellColumns) -> tuple[str, str]:
        if cell in results.left_out:
            return LEFT_OUT, results.left_out[cell]
        if cell in refused:
            return "unsupported", refused[cell]
        if cell in results.failed:
            return "" if cell in results.trials else FAILED, results.failed[cell]
        if cell in missing:
            hole = "" if cell in results.trials else "not run"
            return hole, f"No trial yet for round {', '.join(map(str, missing[cell]))}."
        return "", ""

    def no_series(cell: CellColumns) -> str:
        if cell in series:
            return ""
        why = why_no_series(results.trials.get(cell, []))
        return why or "the page has no room for it; it is series.csv in the trials' raw output"

    return [
        {
            "key": addresses.of_cell(results, cell),
            "columns": cell,
            "data": cell.data_block_kb,
            "wal": cell.wal_block_kb,
            "panel": names.panel(results, cell),
            "label": names.variant(results, cell),
            "regime": environment.regime(results, cell),
            **dict(zip(("hole", "message"), absence(cell), strict=True)),
            "records": {
                blocks[t.block]: t.record for t in results.trials.get(cell, []) if t.block in blocks
            },
            "size": causes.size(results, cell),
            "series": series.get(cell, []),
            "noSeries": no_series(cell),
        }
        for cell in cells
    ]
