"""The data that the page's script draws from, held to a size that opens quickly."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pagesweep.core import metrics
from pagesweep.core.columns import CELL_COLUMNS, CellColumns
from pagesweep.core.grids import grouped, step_key
from pagesweep.core.main_results import LOAD
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.warnings import clause
from pagesweep.report import (
    addresses,
    environment,
    gaps,
    labels,
    method,
    page_costs,
    phrases,
    plan_view,
    relations,
    score_view,
    wait_view,
)
from pagesweep.report.explanation import explain
from pagesweep.report.findings import Findings
from pagesweep.report.queries import Query, rank
from pagesweep.report.results import FAILED, LEFT_OUT, Grid, Results
from pagesweep.report.series import TRACKS, collect_series
from pagesweep.tables.rows import Block, Value

# In bytes of JSON. With the series, the page stays under 15 MB.
GRID_BUDGET = 7_000_000
TREE_BUDGET = 2_500_000
MOST_EXPLAINED = 2_000  # cells

Item = TypeVar("Item")
_Values = dict[tuple[CellColumns, str], list[list[Any]]]


@dataclass(frozen=True)
class Payload:
    data: dict[str, Any]
    cell_ids: dict[CellColumns, int]
    grid_ids: dict[Grid, int]
    query_ids: dict[Query, int]


def build_payload(findings: Findings) -> Payload:
    results = findings.speaker.results
    grids = _grids_that_fit(findings)
    baselines = _numbered(grid.baseline for grid in grids)
    cell_ids = _numbered(cell for baseline in baselines for cell in results.members[baseline])
    grid_ids = _numbered(grids)
    query_ids = _numbered(query for query in findings.queries if query.grid in grid_ids)
    messages: dict[tuple[str, str], int] = {}
    blocks: dict[Block, int] = {}
    values = _values(results, blocks)
    explanations = _explanations(results, grids, cell_ids)
    by_baseline = grouped(grids, lambda grid: grid.baseline)
    overviews, queries = _queries(findings, list(query_ids), grid_ids, cell_ids)
    data = {
        "columns": CELL_COLUMNS,
        "verdicts": score_view.verdict_words(results),
        "earlyText": score_view.EARLY,
        "notes": [f"Study {results.context.name}.", *method.notes(results)],
        "tracks": [[column, *track[:2]] for column, track in TRACKS.items()],
        "margin": results.context.margin,
        "marginText": phrases.margin(results),
        "cells": _cells(results, list(cell_ids), blocks),
        "blocks": [(*block, "")[:3] for block in blocks],
        "situations": [
            {
                "workload": baseline.workload,
                "label": results.condition_words(baseline),
                "cells": [cell_ids[cell] for cell in results.members[baseline]],
                "layers": _layers(by_baseline[baseline], grid_ids),
                "waits": _waits(results, baseline, cell_ids),
            }
            for baseline in baselines
        ],
        "grids": [
            _grid(findings, grid, cell_ids)
            | {
                "situation": baselines[grid.baseline],
                "explanations": explanations.get(grid, {}),
                "overruled": _overruled(results, grid, cell_ids),
                "outcomes": _outcomes(findings, grid, cell_ids, values, messages),
            }
            for grid in grids
        ],
        "warnings": list(messages),
        "overviews": overviews,
        "queries": queries,
    }
    return Payload(data, cell_ids, grid_ids, query_ids)


def _numbered(items: Iterable[Item]) -> dict[Item, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _leading(grid: Grid) -> tuple[bool, bool, int]:
    metric = describe(grid.metric, grid.step)
    return not metric.shown, not metric.good, metric.layer


def _grids_that_fit(findings: Findings) -> list[Grid]:
    """Those that findings cite, then main results, then the other metrics by their use."""
    results = findings.speaker.results
    cited = [
        grid
        for finding in findings.first + findings.more
        for claim in finding.claims
        if (grid := claim.query.grid if claim.query else claim.grid)
    ]
    kept: set[Grid] = set()
    baselines: set[CellColumns] = set()
    spent = 0
    for grid in dict.fromkeys([*cited, *findings.main, *sorted(results.grids, key=_leading)]):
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
    opening = {grid for grid in findings.main if grid.step != LOAD.step}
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


def _layers(grids: list[Grid], grid_ids: Mapping[Grid, int]) -> list[tuple[str, list[int]]]:
    """For each step with several layers of bytes, their grids: per transaction, if they can be."""
    names = [name for name in metrics.LAYERS if describe(name).unit == "bytes"]
    found = []
    for step, own in grouped(grids, lambda grid: grid.step).items():
        ids = {grid.metric: grid_ids[grid] for grid in own}
        per_transaction = [ids[f"{name}_per_tx"] for name in names if f"{name}_per_tx" in ids]
        found.append((step, per_transaction or [ids[name] for name in names if name in ids]))
    return [(step, layers) for step, layers in found if len(layers) > 1]


def _waits(
    results: Results, baseline: CellColumns, cell_ids: Mapping[CellColumns, int]
) -> dict[str, Any] | None:
    if not (waits := wait_view.wait_shares(results, results.members[baseline])):
        return None
    return {
        "names": waits.names,
        "kinds": [f"wait-{place}" for place in waits.colours],
        "shares": {cell_ids[c]: [round(s, 4) for s in own] for c, own in waits.shares.items()},
        "note": wait_view.NOTE,
    }


def _explanations(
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
        found[grid][cell_ids[outcome.cell]] = explain(results, grid, outcome.cell).text
    return found


def _overruled(results: Results, grid: Grid, cell_ids: Mapping[CellColumns, int]) -> dict[int, str]:
    """The cells to which the scorecard, with its wider intervals, gives another verdict."""
    words = score_view.verdict_words(results)
    return {
        cell_ids[scored.cell]: f"Judged with all main results at once, as the answer is, it is "
        f"{words[scored.verdict]}: {phrases.effect(grid, scored)}."
        for scored in results.scored.get(grid, grid).rivals
        if scored.verdict in words and scored.verdict != grid.outcomes[scored.cell].verdict
    }


def _size(results: Results, cell: CellColumns) -> str:
    """The relations that account for a difference in size beyond the margin."""
    own, base = (
        sum(relations.sizes(results, c).values()) for c in (cell, results.baseline_of(cell))
    )
    if not own or not base or abs(own / base - 1) <= results.context.margin:
        return ""
    parts = "; ".join(relations.account(results, cell, smaller=own < base))
    whole = f"Tables and indexes go from {labels.from_to(base, own, 'table_bytes')}"
    return f"{whole} ({labels.change(own / base)}){f': {parts}' if parts else ''}."


def _cells(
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

    return [
        {
            "key": addresses.of_cell(results, cell),
            "columns": cell,
            "data": cell.data_block_kb,
            "wal": cell.wal_block_kb,
            "panel": results.panel_words(cell),
            "label": results.variant_words(cell),
            "regime": environment.regime(results, cell),
            **dict(zip(("hole", "message"), absence(cell), strict=True)),
            "records": {
                blocks[t.block]: t.record for t in results.trials.get(cell, []) if t.block in blocks
            },
            "size": _size(results, cell),
            "series": series.get(cell, []),
        }
        for cell in cells
    ]


def _grid(findings: Findings, grid: Grid, cell_ids: Mapping[CellColumns, int]) -> dict[str, Any]:
    speaker = findings.speaker
    metric = describe(grid.metric, grid.step)
    notable = [*grid.judged("better"), *grid.judged("worse"), *grid.rivals, *grid.outcomes.values()]
    note = phrases.precision(grid, speaker.results)
    if storages := speaker.storage_settings([(grid, cell) for cell in grid.outcomes]):
        note += f" Here {storages}."
    base = grid.baseline
    conditions = (
        labels.in_words(base, ("scale", "clients", "options", "settings")),
        labels.TPCH if base.workload in speaker.results.tpch else "",
        f"baseline {speaker.results.variant_words(base)}",
    )
    return {
        "key": addresses.of_grid(speaker.results, grid),
        "conditions": f"Conditions: {'; '.join(filter(None, conditions))}.",
        "step": grid.step,
        "stepLabel": step_label(grid.step),
        "metric": grid.metric,
        "label": metric.label,
        "title": speaker.title(grid),
        "unit": "share" if metric.is_share else metric.unit,
        "good": metric.good,
        "noise": note,
        "baseline": cell_ids.get(grid.baseline),
        "notable": cell_ids[notable[0].cell],
    }


def _outcomes(
    findings: Findings,
    grid: Grid,
    cell_ids: Mapping[CellColumns, int],
    values: _Values,
    messages: dict[tuple[str, str], int],
) -> list[list[Any]]:
    """Rows in the order of OUTCOME_FIELDS in grids.js. `messages` gains their warnings."""

    def warnings(cell: CellColumns) -> dict[str, str]:
        return {d.code: d.message for d in findings.speaker.doubts.about(grid, cell)}

    of_baseline = warnings(grid.baseline)
    rows = []
    for cell, o in grid.outcomes.items():
        texts = {c: f"Baseline: {text}" for c, text in of_baseline.items()} | warnings(cell)
        rows.append(
            [
                *(cell_ids[cell], o.verdict, o.status),
                *map(_short, (o.ratio, o.ratio_low, o.ratio_high, o.mean, o.stdev)),
                *(o.n, o.timeouts, o.pairs, o.settled),
                score_view.stopped_early(findings.speaker.results, o),
                values[cell.at(grid.step), grid.metric],
                [messages.setdefault((clause(c), t), len(messages)) for c, t in texts.items()],
            ]
        )
    return rows


def _queries(
    findings: Findings,
    queries: list[Query],
    grid_ids: Mapping[Grid, int],
    cell_ids: Mapping[CellColumns, int],
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    results = findings.speaker.results
    twins = {arm: t for t in page_costs.find_twins(findings.queries) for arm in (t.stock, t.scaled)}
    groups = list(grouped(queries, lambda query: query.conditions).values())
    overview_ids = {query: number for number, group in enumerate(groups) for query in group}
    data: dict[Query, dict[str, Any]] = {}
    spent = 0
    for query in sorted(queries, key=rank):
        data[query] = plan_view.query_data(results, query, cell_ids, trees=spent < TREE_BUDGET) | {
            "key": addresses.of_query(results, query),
            "grid": grid_ids[query.grid],
            "overview": overview_ids[query],
            "story": plan_view.story(findings.speaker, query, twins.get(query)),
        }
        spent += len(json.dumps(data[query]))
    query_ids = _numbered(queries)
    overviews = [
        {
            "label": plan_view.overview_title(results, group[0]),
            "cells": [cell_ids[cell] for cell in group[0].row],
            "queries": [query_ids[query] for query in group],
            "note": plan_view.overview_note(group),
        }
        for group in groups
    ]
    return overviews, [data[query] for query in queries]
