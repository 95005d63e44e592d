"""The data that the page's script draws from, held to a size that opens quickly."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from pagesweep.axes import named, words
from pagesweep.core.columns import CELL_COLUMNS, CellColumns, unpaired
from pagesweep.core.grids import grouped, step_key
from pagesweep.core.main_results import LOAD
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.page_costs import find_twins
from pagesweep.report.deciding.queries import Query, find_queries, rank
from pagesweep.report.deciding.variables import extremes
from pagesweep.report.page import addresses, cells
from pagesweep.report.page.queries import query_data
from pagesweep.report.page.statements import statement_data
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording import answer, cautions, labels, names, overruled, phrases
from pagesweep.report.wording.findings import tell
from pagesweep.report.wording.queries import overview, story
from pagesweep.report.wording.scoreboard import EARLY
from pagesweep.report.wording.series import WARM_UP, is_followed
from pagesweep.tables.rows import Block, Value

# In bytes of JSON. With the series, the page stays under 15 MB.
GRID_BUDGET = 7_000_000
TREE_BUDGET = 2_500_000

Item = TypeVar("Item")
_Values = dict[tuple[CellColumns, str], list[list[Any]]]


@dataclass(frozen=True)
class Payload:
    data: dict[str, Any]
    cell_ids: dict[CellColumns, int]
    grid_ids: dict[Grid, int]
    query_ids: dict[Query, int]


def build_payload(results: Results) -> Payload:
    grids = _grids_that_fit(results)
    baselines = _numbered(grid.baseline for grid in grids)
    cell_ids = _numbered(cell for baseline in baselines for cell in results.members[baseline])
    grid_ids = _numbered(grids)
    query_ids = _numbered(query for query in _worth_a_row(results) if query.grid in grid_ids)
    messages: dict[tuple[str, str], int] = {}
    blocks: dict[Block, int] = {}
    values = _values(results, blocks)
    explanations = cells.explanations(results, grids, cell_ids)
    by_baseline = grouped(grids, lambda grid: grid.baseline)
    overviews, queries = _queries(results, list(query_ids), grid_ids, cell_ids)
    data = {
        "columns": CELL_COLUMNS,
        "verdicts": phrases.verdicts(results),
        "earlyText": EARLY,
        "overruled": {"mark": overruled.MARK, "lead": overruled.LEAD},
        "warmUpText": WARM_UP,
        "notes": [f"Study {results.context.name}.", *cautions.notes(results)],
        "tracks": [[column, *track] for column, track in labels.TRACKS.items()],
        "margin": results.context.margin,
        "marginText": phrases.margin(results),
        "cells": cells.cell_data(results, list(cell_ids), blocks),
        "blocks": [(*block, "")[:3] for block in blocks],
        "situations": [
            {
                "workload": baseline.workload,
                "conditions": _conditions(results, baseline),
                "cells": [cell_ids[cell] for cell in results.members[baseline]],
                "layers": cells.layer_grids(by_baseline[baseline], grid_ids),
                "waits": cells.wait_data(results, baseline, cell_ids),
            }
            for baseline in baselines
        ],
        "grids": [
            _grid(results, grid, cell_ids)
            | {
                "situation": baselines[grid.baseline],
                "explanations": explanations.get(grid, {}),
                "opposed": {
                    cell_ids[one.cell]: why
                    for one in grid.rivals
                    if (why := phrases.opposed(results, grid, one))
                },
                "inAnswer": cells.in_answer(results, grid, cell_ids),
                "outcomes": _outcomes(results, grid, cell_ids, values, messages),
            }
            for grid in grids
        ],
        "opening": _opening(results, grid_ids),
        "warnings": list(messages),
        "overviews": overviews,
        "queries": queries,
        **statement_data(results),
    }
    return Payload(data, cell_ids, grid_ids, query_ids)


def _opening(results: Results, grid_ids: Mapping[Grid, int]) -> int:
    """The grid that is shown first: of many points, the worst."""
    found = extremes(results)
    grid = found and results.grid(found.worst.cell, found.worst.metric)
    return grid_ids.get(grid, 0) if grid else 0


def _numbered(items: Iterable[Item]) -> dict[Item, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _worth_a_row(results: Results) -> list[Query]:
    """A baseline that is alone in its row stands beside the other builds or storages instead."""
    every = find_queries(results)
    compared = {query.grid for query in every if query.row != (query.grid.baseline,)}
    return [q for q in every if q.row != (q.grid.baseline,) or q.grid not in compared]


def _conditions(results: Results, baseline: CellColumns) -> list[tuple[str, str]]:
    """Each axis that tells its workload's grids apart, with its value in words."""
    found = []
    for column in names.condition_columns(results, baseline):
        if column != "options":
            found.append((named(column).key, words.condition(column, baseline.value(column))))
            continue
        spelt = dict.fromkeys(cell.options for cell in results.cells_of[baseline.workload])
        every = [_options(options) for options in spelt]
        for name in dict.fromkeys(name for own in every for name in own):
            if len({own.get(name) for own in every}) > 1:
                found.append((name, _options(baseline.options).get(name, "")))
    return found


@lru_cache(maxsize=1024)
def _options(spelt: str) -> dict[str, str]:
    return {
        name: words.condition("options", f"{name}={value}")
        for name, value in unpaired(spelt).items()
    }


def _leading(grid: Grid) -> tuple[bool, bool, int]:
    metric = describe(grid.metric, grid.step)
    return not metric.shown, not metric.good, metric.layer


def _grids_that_fit(results: Results) -> list[Grid]:
    """Those that answer and findings cite, then main results, then the others by their use."""
    claims = [*answer.claims(results), *(one for told in tell(results) for one in told.claims)]
    cited = [grid for one in claims if (grid := one.query.grid if one.query else one.grid)]
    kept: set[Grid] = set()
    baselines: set[CellColumns] = set()
    spent = 0
    for grid in dict.fromkeys([*cited, *results.main, *sorted(results.grids, key=_leading)]):
        spent += sum(115 + 16 * (o.n + o.timeouts) for o in grid.outcomes.values()) + 600
        if grid.baseline not in baselines:
            trials = (t for c in results.members[grid.baseline] for t in results.trials.get(c, []))
            spent += sum(len(t.record) + len(t.host) + 15 for t in trials)
            spent += 450 * len(results.members[grid.baseline])
        if spent > GRID_BUDGET and kept:
            break
        kept.add(grid)
        baselines.add(grid.baseline)
    # A workload opens on its main result: the transactions, else the sum of the queries.
    opening = {grid for grid in results.main if grid.step != LOAD.step}
    return [
        grid
        for grids in grouped(results.grids, lambda grid: grid.baseline).values()
        for grid in sorted(
            (grid for grid in grids if grid in kept),
            key=lambda g: (g not in opening, step_key(g.step), _leading(g)),
        )
    ]


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")


def _values(results: Results, blocks: dict[Block, int]) -> _Values:
    """Each value, or why there is none, after the number of its block. `blocks` gains those."""
    values: _Values = defaultdict(list)
    for row in sorted(results.read(Value), key=lambda row: (row.host, row.block)):
        entry = _short(row.value) if row.status == "ok" else row.status
        values[row.cell, row.metric].append([blocks.setdefault(row.block, len(blocks)), entry])
    return values


def _grid(results: Results, grid: Grid, cell_ids: Mapping[CellColumns, int]) -> dict[str, Any]:
    metric = describe(grid.metric, grid.step)
    notable = [*grid.judged("better"), *grid.judged("worse"), *grid.rivals, *grid.outcomes.values()]
    storages = phrases.storage_settings(results, [(grid, cell) for cell in grid.outcomes])
    base = grid.baseline
    conditions = (
        words.in_words(base.having(shrink=""), ("scale", "clients", "options", "settings")),
        labels.TPCH if base.workload in results.tpch else "",
        labels.TPCC if base.workload in results.tpcc else "",
        f"baseline {names.baseline(results)}",
    )
    return {
        "key": addresses.of_grid(results, grid),
        "conditions": f"Conditions: {'; '.join(filter(None, conditions))}.",
        "step": grid.step,
        "stepLabel": step_label(grid.step) or "whole run",
        "followed": is_followed(results, grid),
        "metric": grid.metric,
        "label": metric.label,
        "title": names.title(results, base.at(grid.step), grid.metric),
        "unit": "share" if metric.is_share else metric.unit,
        "good": metric.good,
        "noise": f"{phrases.precision(grid, results)} {storages}".strip(),
        "baseline": cell_ids.get(grid.baseline),
        "notable": cell_ids[notable[0].cell],
    }


def _outcomes(
    results: Results,
    grid: Grid,
    cell_ids: Mapping[CellColumns, int],
    values: _Values,
    messages: dict[tuple[str, str], int],
) -> list[list[Any]]:
    """Rows in the order of OUTCOME_FIELDS in grids.js. `messages` gains their warnings."""

    def warnings(cell: CellColumns) -> dict[str, str]:
        return {d.code: d.message for d in doubts(results).on(cell, grid.step, grid.metric)}

    of_baseline = warnings(grid.baseline)
    rows = []
    for cell, o in grid.outcomes.items():
        texts = {c: f"Baseline: {text}" for c, text in of_baseline.items()} | warnings(cell)
        rows.append(
            [
                *(cell_ids[cell], o.verdict, o.status),
                *map(_short, (o.ratio, o.ratio_low, o.ratio_high, o.mean, o.stdev)),
                *(o.n, o.timeouts, o.pairs, o.settled),
                results.stopped_early(o),
                values[cell.at(grid.step), grid.metric],
                [messages.setdefault((clause(c), t), len(messages)) for c, t in texts.items()],
            ]
        )
    return rows


def _queries(
    results: Results,
    queries: list[Query],
    grid_ids: Mapping[Grid, int],
    cell_ids: Mapping[CellColumns, int],
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    twins = {arm: t for t in find_twins(find_queries(results)) for arm in (t.stock, t.scaled)}
    groups = list(grouped(queries, lambda query: query.conditions).values())
    overview_ids = {query: number for number, group in enumerate(groups) for query in group}
    data: dict[Query, dict[str, Any]] = {}
    spent = 0
    for query in sorted(queries, key=rank):
        data[query] = query_data(results, query, cell_ids, trees=spent < TREE_BUDGET) | {
            "key": addresses.of_query(results, query),
            "grid": grid_ids[query.grid],
            "overview": overview_ids[query],
            "story": story(results, query, twins.get(query)),
        }
        spent += len(json.dumps(data[query]))
    query_ids = _numbered(queries)
    overviews = [
        {
            "label": names.row_of_queries(results, group[0].row[0]),
            "cells": [cell_ids[cell] for cell in _columns(group[0])],
            "classed": group[0].is_classed,
            "queries": [query_ids[query] for query in group],
            "note": overview(group),
        }
        for group in groups
    ]
    return overviews, [data[query] for query in queries]


def _columns(query: Query) -> tuple[CellColumns, ...]:
    return query.row if query.grid.baseline in query.row else (query.grid.baseline, *query.row)
