"""The page's data on queries: each distinct plan beside the baseline's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.placeholders import with_placeholders
from pagesweep.core.public import QUERY
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_size
from pagesweep.postgres.plans import plan_hash
from pagesweep.report.deciding.plan_tree import Node
from pagesweep.report.deciding.queries import Query
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.labels import cut, listed
from pagesweep.report.wording.plan_diff import compare_plans
from pagesweep.report.wording.queries import trend_name
from pagesweep.tables.rows import PlanRow

USUAL = 1  # the number of the baseline's usual plan

_SHORT_CAUSES = {"data_block": "page size", "unstable": "sampling", "both": "size and sampling"}
_CONDITIONS = ("Index Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter")
_LONGEST_CONDITION = 100  # characters


@dataclass(frozen=True)
class Explained:
    """A plan as one trial recorded it."""

    run: PlanRow
    root: Node

    @property
    def block_bytes(self) -> int:
        return 1024 * int(self.run.cell.data_block_kb)


def raw_text(results: Results, run: PlanRow, name: str) -> str:
    for trial in results.trials.get(run.cell, []):
        if trial.raw and trial.round == run.round:
            try:
                return (Path(trial.raw) / "plans" / name).read_text("utf-8", errors="replace")
            except OSError:
                continue
    return ""


def explain(results: Results, step: str, runs: list[PlanRow]) -> Explained | None:
    """One of these runs' plans, with actual rows and buffers if any of them has those."""
    for suffix in (".analyze.json", ".json"):
        for run in runs:
            try:
                explained = json.loads(raw_text(results, run, step + suffix))
                # The run under EXPLAIN ANALYZE is planned anew, and may not be the one timed.
                if suffix == ".json" or plan_hash(explained) == run.plan_hash:
                    return Explained(run, Node.of(explained["Plan"]))
            except (ValueError, KeyError, TypeError):
                continue
    return None


def time_lost(query: Query) -> str:
    if not query.worst:
        return ""
    bound = "at least " if query.worst.timeouts else ""
    return bound + labels.quantity(query.seconds_lost, "seconds")


def query_data(
    results: Results, query: Query, cell_ids: Mapping[CellColumns, int], *, trees: bool
) -> dict[str, Any]:
    step = query.grid.step
    # The cells that the overview shows come first, so that their trees are the ones drawn.
    runs = sorted(
        query.runs, key=lambda r: (r.cell != query.grid.baseline, r.cell not in query.row)
    )
    by_plan = dict(sorted(grouped(runs, lambda run: run.plan_id).items()))
    explained = {
        number: explain(results, step, each) if trees else None for number, each in by_plan.items()
    }
    at_worst = query.usual_plan(query.worst.cell) if query.worst else None
    others = [number for number in by_plan if number != USUAL]
    workload = query.grid.baseline.workload
    sql = "".join(results.fact(workload, QUERY + step)[:1]) if trees else ""
    if trees and runs and results.fact(workload, "kind") == ["tpch"]:  # its constants are ours
        sql = raw_text(results, runs[0], f"{step}.sql")
    return {
        "label": step_label(step),
        "trend": trend_name(query.trend) if query.is_classed else "",
        "cause": _SHORT_CAUSES.get(query.cause, ""),
        "lost": time_lost(query),
        "gained": labels.quantity(query.seconds_gained, "seconds") if query.best else "",
        "usual": USUAL,
        "notable": at_worst if at_worst in others else (*others, USUAL)[0],
        "seen": {
            cell_ids[cell]: sorted({run.plan_id for run in each})
            for cell, each in grouped(runs, lambda run: run.cell).items()
        },
        "plans": [
            {"id": number, "where": _where(results, each, query)}
            | plan_data(results, explained[number], explained.get(USUAL), each[0], trees=trees)
            for number, each in by_plan.items()
        ],
        "buffers": _buffers(results, query, runs) if trees else [],
        "sql": sql,
    }


def _where(results: Results, runs: list[PlanRow], query: Query) -> str:
    def size(run: PlanRow) -> str:
        foreign = run.cell == query.grid.baseline and run.cell not in query.row
        if foreign:
            return "the baseline"
        pages = f"{run.cell.data_block_kb} kB pages"
        return pages if query.row[1:] else names.panel(results, run.cell) or pages

    totals = grouped(query.runs, size)
    own = grouped(sorted(runs, key=lambda run: float(run.cell.data_block_kb)), size)
    return listed(
        [f"{name} ({len(each)} of {len(totals[name])} trials)" for name, each in own.items()]
    )


def plan_data(
    results: Results, plan: Explained | None, usual: Explained | None, run: PlanRow, *, trees: bool
) -> dict[str, Any]:
    if plan is None:
        why = (
            "its text was not recorded or is no longer there"
            if trees
            else "the page has no room for its tree, which is in the trial's raw folder"
        )
        return {"absent": f"Its hash is {run.plan_hash}; {why}."}
    data: dict[str, Any] = {
        "source": f"{names.variant(results, plan.run.cell)}, round {plan.run.round}",
        "nodes": [
            [depth, node.label, *_conditions(node), _detail(node, plan.block_bytes)]
            for depth, node in plan.root.walk()
        ],
    }
    if usual is None:
        changes = ["The baseline's plan is not at hand, so nothing is marked."]
        return data | {"removed": [], "added": [], "changes": changes}
    diff = compare_plans(usual.root, plan.root)
    changes = list(map(str, diff.changes))
    return data | {"removed": diff.removed, "added": diff.added, "changes": changes}


def _conditions(node: Node) -> list[str]:
    return [
        f"{key}: {cut(with_placeholders(node.fields[key]), _LONGEST_CONDITION)}"
        for key in _CONDITIONS
        if key in node.fields
    ]


def _detail(node: Node, block_bytes: int) -> str:
    get = node.fields.get
    parts = [f"rows est. {get('Plan Rows'):,.0f}"] if "Plan Rows" in node.fields else []
    loops = get("Actual Loops")
    if loops == 0:
        return ", ".join([*parts, "never run"])
    if loops:
        rows = f"{get('Actual Rows', 0):,.2f}".rstrip("0").removesuffix(".")
        parts.append(f"actual {rows}" + (f" \u00d7 {loops:,} loops" if loops > 1 else ""))
    if buffers := node.buffers(block_bytes):
        parts.append(f"buffers {show_size(buffers.hit + buffers.read)}")
        parts += [f"temp {show_size(buffers.temp)}"] if buffers.temp else []
    return ", ".join(parts)


def _buffers(results: Results, query: Query, runs: list[PlanRow]) -> list[list[str]]:
    own = (run for run in runs if run.cell in query.row)
    by_size = grouped(own, lambda run: (int(run.cell.data_block_kb), run.plan_id))
    rows = []
    for (size, number), each in sorted(by_size.items()):
        plan = explain(results, query.grid.step, each)
        if plan and (buffers := plan.root.buffers(plan.block_bytes)):
            sizes = map(show_size, (buffers.hit, buffers.read, buffers.temp))
            rows.append([f"{size} kB", str(number), *sizes])
    return rows
