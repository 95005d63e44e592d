"""The steps `load` and `queries`, which are sums over one trial's other steps."""

import math
from collections import defaultdict
from collections.abc import Iterable

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import COUNTERS, TIMES
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS, sum_of
from pagesweep.tables.rows import Block, Value

_ADDITIVE = {"load": {"seconds", *COUNTERS}, "queries": set(TIMES)}


def sums(values: Iterable[Value]) -> list[Value]:
    """A row for each sum that has all its steps. It has a value only if they are all `ok`.

    A workload's queries are those that any of its trials has, so that a trial which lacks one is
    not compared with the others on less work.
    """
    queries: dict[str, set[str]] = defaultdict(set)
    parts: dict[tuple[CellColumns, Block, str], list[Value]] = defaultdict(list)
    for value in values:
        step = value.cell.step
        total = sum_of(step)
        if value.metric in _ADDITIVE.get(total, ()):
            parts[value.cell.at(total), value.block, value.metric].append(value)
            if total == "queries":
                queries[value.cell.workload].add(step)
    return [
        _total(cell, steps)
        for (cell, *_), steps in parts.items()
        if len(steps) == len(LOAD_STEPS if cell.step == "load" else queries[cell.workload])
    ]


def with_sums(values: list[Value]) -> tuple[list[Value], list[str]]:
    """For a file that may hold sums already: its rows with each sum once, and notes.

    Where most of the file's sums are those of its steps, all are made afresh, so that a step that
    was edited or removed leaves no stale sum. Otherwise they mean something else, and stay.
    """
    given = grouped((value for value in values if value.cell.step in SUM_STEPS), _kind)
    rows = [value for value in values if value.cell.step not in SUM_STEPS]
    computed = grouped(sums(rows), _kind)
    notes = []
    for kind, own in (computed | given).items():
        fresh = {(v.cell, v.block): v.value for v in computed.get(kind, []) if v.value}
        agree = [
            math.isclose(value.value, fresh[value.cell, value.block], rel_tol=1e-3)
            for value in own
            if value.value is not None and (value.cell, value.block) in fresh
        ]
        derived = bool(agree) and 2 * sum(agree) >= len(agree)
        rows += computed[kind] if derived else own
        if not all(agree):
            outcome = "They were added up again" if derived else "They are used as given"
            notes.append(
                "In {}, the file's sums `{}` of {} differ from its steps.".format(*kind)
                + f" {outcome}."
            )
    return rows, notes


def _kind(value: Value) -> tuple[str, str, str]:
    return value.cell.workload, value.cell.step, value.metric


def _total(cell: CellColumns, steps: list[Value]) -> Value:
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
