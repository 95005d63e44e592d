"""The page's data on statements: a table for each rival, and each statement's plans."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.record import STATEMENT_PLANS
from pagesweep.files import read_json
from pagesweep.postgres.plans import plan_hash
from pagesweep.report.deciding.plan_tree import Node
from pagesweep.report.deciding.statements import much_slower, statements_by_cell
from pagesweep.report.page import addresses
from pagesweep.report.page.queries import USUAL, Explained, plan_data
from pagesweep.report.results import Results
from pagesweep.report.wording import names
from pagesweep.report.wording.labels import listed
from pagesweep.tables.rows import PlanRow, StatementRow, StatementSummary

# In bytes of JSON.
ROW_BUDGET = PLAN_BUDGET = 1_000_000
_TWO_LINES = 100  # characters

_Plans = Callable[[str], list[Any]]


def statement_data(results: Results) -> dict[str, Any]:
    """The tables of the cells that lose most come first, and so fit."""
    by_cell, losing = statements_by_cell(results), [row.cell for row in much_slower(results)]
    firm = [row.cell.at("") for row in results.scorecard if row.verdict in ("better", "worse")]
    rivals = [cell for cell in by_cell if cell != results.baseline_of(cell)]
    compared = set(map(results.baseline_of, rivals))
    cells = [*rivals, *(cell for cell in by_cell if cell not in compared)]
    wanted = [cell for cell in dict.fromkeys([*losing, *firm, *cells]) if cell in by_cell]
    numbers: dict[tuple[CellColumns, str], int] = {}
    statements: list[tuple[StatementSummary, CellColumns]] = []
    tables, spent = [], 0
    for cell in wanted:
        base, rows = results.baseline_of(cell), []
        for row in by_cell[cell].values():
            if (key := (base, row.statement)) not in numbers:
                numbers[key], spent = len(numbers), spent + len(row.text)
                statements.append((row, base))
            usual = by_cell.get(base, {}).get(row.statement) if base != cell else None
            rows.append([numbers[key], *_fields(row, usual)])
        address = addresses.of_statements(results, cell)
        tables.append({"key": address, "label": names.in_full(results, cell), "rows": rows})
        if (spent := spent + len(json.dumps(rows))) > ROW_BUDGET:
            break
    return {
        "statementTables": tables,
        "statementTablesLeft": len(wanted) - len(tables),
        "statements": _with_plans(results, statements),
    }


def _fields(row: StatementSummary, usual: StatementSummary | None) -> list[Any]:
    """In the order of STATEMENT_FIELDS in statements.js."""
    theirs = (usual.mean_ms, usual.buffer_misses, usual.wal_bytes) if usual else (None,) * 3
    numbers = [row.calls, row.share, row.mean_ms, row.buffer_misses, row.wal_bytes, *theirs]
    numbers += [row.ratio, row.ratio_low, row.ratio_high]
    return [row.verdict, row.other_plan, *(n and float(f"{n:.6g}") for n in numbers)]


def _with_plans(
    results: Results, statements: list[tuple[StatementSummary, CellColumns]]
) -> list[dict[str, Any]]:
    runs = grouped(
        (row for row in results.read(StatementRow) if row.plan_hash),
        lambda row: (results.baseline_of(row.cell), row.statement),
    )

    @lru_cache(maxsize=16)
    def stored(raw: str) -> list[Any]:
        with contextlib.suppress(OSError, ValueError):
            return list(read_json(Path(raw, STATEMENT_PLANS)))
        return []

    found: list[dict[str, Any]] = [
        {
            "key": row.statement,
            "text": row.text,
            "short": names.short_statement(row.text, _TWO_LINES),
        }
        for row, _ in statements
    ]
    spent = 0
    # Those that differ get their trees first.
    for number, (row, base) in sorted(enumerate(statements), key=lambda one: _place(one[1][0])):
        own = runs.get((base, row.statement), [])
        plans = _plans(results, own, base, stored if spent < PLAN_BUDGET else None)
        found[number]["plans"] = plans
        spent += len(json.dumps(plans))
    return found


def _place(row: StatementSummary) -> tuple[bool, bool, float]:
    return row.verdict not in ("better", "worse"), not row.other_plan, -row.share


def _plans(
    results: Results, runs: list[StatementRow], base: CellColumns, stored: _Plans | None
) -> list[dict[str, Any]]:
    """The baseline's usual one is the first, if the baseline ran the statement."""
    own = Counter(run.plan_hash for run in runs if run.cell == base)
    by_hash, totals = grouped(runs, lambda run: run.plan_hash), Counter(run.cell for run in runs)
    ranked = sorted(by_hash, key=lambda digest: (-own[digest], -len(by_hash[digest])))
    plans, usual = [], None
    for number, digest in enumerate(ranked, USUAL + (not own)):
        each = sorted(by_hash[digest], key=lambda run: run.cell != base)
        run = PlanRow(each[0].cell, each[0].round, number, digest)
        explained = _explained(results, run, each[0], stored) if stored else None
        usual = explained if number == USUAL else usual
        where = [
            f"{names.variant(results, cell)} ({count} of {totals[cell]} trials)"
            for cell, count in Counter(run.cell for run in each).items()
        ]
        drawn = plan_data(results, explained, usual, run, trees=bool(stored))
        plans.append({"id": number, "where": listed(where, 6)} | drawn)
    return plans


def _explained(
    results: Results, run: PlanRow, row: StatementRow, stored: _Plans
) -> Explained | None:
    for trial in results.trials.get(row.cell, []):
        if trial.raw and trial.block == row.block:
            with contextlib.suppress(LookupError, TypeError):
                if plan_hash(plan := stored(trial.raw)[row.place]) == row.plan_hash:
                    return Explained(run, Node.of(plan["Plan"]))
    return None
