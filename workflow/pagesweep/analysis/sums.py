"""The steps `load` and `queries`, which are sums over one trial's other steps."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from pagesweep.analysis.model import TIMES, Cell, Value, is_query
from pagesweep.metrics import COUNTERS
from pagesweep.record import LOAD_STEPS

_ADDITIVE = {"load": {"seconds", *COUNTERS}, "queries": set(TIMES)}


def sums(values: Iterable[Value]) -> list[Value]:
    """A row for each sum that has all its steps. It has a value only if they are all `ok`.

    A workload's queries are those that any of its trials has, so that a trial which lacks one is
    not compared with the others on less work.
    """
    sum_cell = cache(Cell.at)
    queries: dict[str, set[str]] = defaultdict(set)
    parts: dict[tuple[Cell, int, str, str], list[Value]] = defaultdict(list)
    for value in values:
        step = value.cell.step
        total = "load" if step in LOAD_STEPS else "queries" if is_query(step) else ""
        if value.metric in _ADDITIVE.get(total, ()):
            parts[sum_cell(value.cell, total), value.round, value.host, value.metric].append(value)
            if total == "queries":
                queries[value.cell.workload].add(step)
    return [
        _total(cell, steps)
        for (cell, *_), steps in parts.items()
        if len(steps) == len(LOAD_STEPS if cell.step == "load" else queries[cell.workload])
    ]


def _total(cell: Cell, steps: list[Value]) -> Value:
    row = steps[0]._replace(cell=cell, value=None, at_least=None)
    statuses = {step.status for step in steps}
    known = [step.value if step.status == "ok" else step.at_least for step in steps]
    total = math.fsum(number for number in known if number is not None)
    if statuses == {"ok"}:
        return row._replace(value=total)
    if statuses <= {"ok", "timeout"}:
        return row._replace(status="timeout", at_least=None if None in known else total)
    status = next(s for s in ("unsupported", "aborted", "unavailable") if s in statuses)
    return row._replace(status=status)
