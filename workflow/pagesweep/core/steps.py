"""The steps of a trial. No query may take one of these names, so a name tells a step's role."""

from pagesweep.core.statements import is_statement

LOAD_STEPS = ("copy", "pkey", "fkey", "indexes", "analyze")
SUM_STEPS = ("load", "queries")

_LABELS = {
    "queries": "all queries",
    "load": "whole load",
    "copy": "load: COPY",
    "pkey": "load: primary keys",
    "fkey": "load: foreign keys",
    "indexes": "load: indexes",
    "analyze": "load: VACUUM ANALYZE",
}


def is_query(step: str) -> bool:
    """Or a script, which has none of a query's metrics."""
    return step not in ("", *LOAD_STEPS, *SUM_STEPS) and not is_statement(step)


def times_queries(step: str) -> bool:
    """Whether this is one query, or the sum of all."""
    return step == "queries" or is_query(step)


def sum_of(step: str) -> str:
    """The step that this one adds to; empty if none."""
    return "load" if step in LOAD_STEPS else "queries" if is_query(step) else ""


def step_label(name: str) -> str:
    """`all queries`, `load: primary keys`; a query keeps its name."""
    return _LABELS.get(name, name)
