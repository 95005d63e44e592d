"""A timed run's statements, from the server's tally to the record."""

import contextlib
import json
import math
from collections.abc import Iterable
from pathlib import Path

from pagesweep.core.grids import grouped
from pagesweep.core.record import STATEMENT_PLANS, StatementCounts
from pagesweep.core.statements import OTHERS, normal_form
from pagesweep.postgres.plans import plan_hash
from pagesweep.postgres.tally import Tallied

MOST_STATEMENTS = 1000

# What pgbench asks before it runs a script of its own.
_OF_PGBENCH = ("select count(*) from pgbench_branches", "select o.n, p.partstrat, ")


def statement_counts(tallied: Iterable[Tallied], raw: Path) -> list[StatementCounts]:
    """Those with the most time, and the rest as one. Their plans go into the raw folder."""
    own = (one for one in tallied if one.calls > 1 or not one.text.startswith(_OF_PGBENCH))
    by_text = grouped(own, lambda one: normal_form(one.text))
    called = (text for text, each in by_text.items() if text and any(one.calls for one in each))
    ranked = sorted(called, key=lambda text: -sum(one.nanoseconds for one in by_text[text]))
    found, plans = [], []
    for text in ranked[:MOST_STATEMENTS]:
        each = by_text.pop(text)
        plan, digest = _plan(max(each, key=lambda one: one.calls))
        found.append(_counts(text, each, digest))
        plans.append(plan)
    if any(one.calls for each in by_text.values() for one in each):
        found.append(_counts(OTHERS, [one for each in by_text.values() for one in each], ""))
    (raw / STATEMENT_PLANS).write_text(f"[{','.join(plans)}]")
    return found


def _plan(one: Tallied) -> tuple[str, str]:
    """As JSON, and its hash."""
    with contextlib.suppress(ValueError, RecursionError):  # it has none, or one too deep to read
        (plan,) = json.loads(one.plan)
        return json.dumps(plan), plan_hash(plan)
    return "null", ""


def _counts(text: str, each: list[Tallied], digest: str) -> StatementCounts:
    calls = sum(one.calls for one in each)
    mean = sum(one.nanoseconds for one in each) / calls
    squares = sum(one.squares for one in each) - calls * mean**2
    return {
        "text": text,
        "calls": round(calls),
        "rows": round(sum(one.rows for one in each)),
        "mean_ms": mean / 1e6,
        "buffer_misses": sum(one.buffer_misses for one in each) / calls,
        "wal_bytes": sum(one.wal_bytes for one in each) / calls,
        "stdev_ms": math.sqrt(max(0, squares) / (calls - 1)) / 1e6 if calls > 1 else None,
        "plan_hash": digest,
    }
