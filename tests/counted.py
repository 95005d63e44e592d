"""Gives synthetic records the statements that a timed run records."""

import json
import random

from pagesweep.core.record import STATEMENT_PLANS
from pagesweep.postgres.plans import plan_hash
from synthetic import Workload, make_study

SHOP = Workload("shop", "sql", {"clients": [8]})
COLUMNS = ", ".join(f"orders.column_{n}" for n in range(12))
RARE = f"SELECT {COLUMNS} FROM orders WHERE note < ? AND customer = ?"
HEAVY = "UPDATE stock SET quantity = quantity - ? WHERE item = ?"


def plan(kind):
    node = {"Node Type": kind, "Relation Name": "orders", "Alias": "orders", "Plan Rows": 1}
    return {"Plan": node | {"Filter": "(note < 'MARKER'::text)"}}


def shop_study(folder, rare=1.0, heavy=1.0, scatter=0.2, **keys):
    """With 4 kB data blocks, two of forty statements take so many times as long."""
    rng, plans = random.Random(1), {}

    def add_statements(record):
        small = record["cell"]["data_block_kb"] == "4"
        times = {HEAVY: (50_000, 2 * heavy**small), RARE: (30, 0.5 * rare**small)}
        times |= {f"SELECT * FROM table_{n} WHERE id = ?": (9000, 0.05) for n in range(38)}
        replanned = small and rare > 1
        own = [plan("Seq Scan" if replanned and text == RARE else "Index Scan") for text in times]
        plans[tuple(record["cell"].values())] = own
        record["details"]["statements"] = [
            {
                "text": text,
                "calls": calls,
                "rows": calls,
                "mean_ms": ms * rng.gauss(1, 0.01),
                "buffer_misses": 0.25,
                "wal_bytes": 310.5 * (text == HEAVY),
                "stdev_ms": ms * (scatter if text == RARE else 0.2),
                "plan_hash": plan_hash(explained),
            }
            for (text, (calls, ms)), explained in zip(times.items(), own, strict=True)
        ]

    keys = {"data": (4, 8), "wal": (8,), "rounds": 4, "noise": 0.002} | keys
    made = make_study(folder, workloads=[SHOP], edit=add_statements, **keys)
    for path, cell in made.records.items():
        (path.with_suffix(".raw") / STATEMENT_PLANS).write_text(json.dumps(plans[*cell.values()]))
    return made
