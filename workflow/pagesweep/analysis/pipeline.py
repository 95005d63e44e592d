"""From records, or from other people's data, to every file in `tables/`."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from pagesweep.analysis import control, drift, fairness, hosts, plans, results, settings, turns
from pagesweep.analysis.contests import contests
from pagesweep.analysis.gather import Records, gather
from pagesweep.analysis.late import late_trials
from pagesweep.analysis.model import Evidence
from pagesweep.analysis.series import arrange
from pagesweep.analysis.statements import summarise_statements
from pagesweep.analysis.stopping import scorecard
from pagesweep.analysis.summary import describe_grid, summarise
from pagesweep.analysis.sums import sums
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import cell_key, grouped
from pagesweep.errors import PagesweepError
from pagesweep.tables.files import Row, write_rows
from pagesweep.tables.rows import ProbeRow


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of rows form no cycles, and yet the collector would walk them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def write_tables(
    context: StudyContext, records: Records, tables: Path, probes: Iterable[ProbeRow] = ()
) -> None:
    """Write every table, and `study.json`, from however many records there are."""
    evidence = gather(records, context.baseline)
    evidence.values.extend(sums(evidence.values))
    evidence.probes.extend(probes)
    write_evidence(context, evidence, tables)


def write_evidence(context: StudyContext, evidence: Evidence, tables: Path) -> None:
    evidence.set_apart("sitting", late_trials(evidence.trials, context.baseline))
    values = _in_order(evidence.values)
    seen_plans = _in_order(evidence.plans)
    seen_results = _in_order(evidence.results)
    grids = arrange(values, context)
    found = contests(context, grids, evidence.trials, evidence.facts, evidence.statements)
    card = scorecard(context, found)
    looked_at = [(grid, card.looks.get(grid.baseline.at(""))) for grid in grids]
    by_host, disagreements = hosts.compare_hosts(grids, context.margin)
    warnings = [
        *drift.told_apart(evidence.warnings, evidence.drifts),
        *fairness.pairing(evidence.trials, context.baseline),
        *fairness.provenance(evidence.setups, context.baseline),
        *fairness.partial_timeouts(grids),
        *settings.differences(evidence.setups, context),
        *control.wal_control(grids, evidence, context.margin),
        *results.differences(seen_results, context.baseline),
        *turns.diluted(evidence.turns, context.margin),
        *disagreements,
    ]
    contents: dict[str, Iterable[tuple[Any, ...]]] = {
        "measurements": values,
        "summary": (r for grid, looks in looked_at for r in summarise(grid, context.margin, looks)),
        "grids": (describe_grid(grid, context.margin, looks) for grid, looks in looked_at),
        "scorecard": card.rows,
        "side_results": card.sides,
        "waits": _in_order(evidence.waits),
        "relations": _in_order(evidence.relations),
        "statements": _in_order(evidence.statements),
        "statement_summary": (
            row
            for one in found
            for row in summarise_statements(
                one.statements,
                one.baseline,
                context.margin,
                card.alpha,
                card.looks.get(one.baseline),
            )
        ),
        "wal_records": _in_order(evidence.wal_records),
        "profile": _in_order(evidence.profile),
        "screening": evidence.probes,
        "hosts": by_host,
        "plans": plans.numbered(seen_plans, context.baseline),
        "plan_changes": plans.changes(seen_plans),
        "results": seen_results,
        "settings": chain(settings.in_force(evidence.setups), evidence.settings),
        "warnings": _in_order(dict.fromkeys(warnings)),
        "trials": _in_order(evidence.trials),
        "facts": sorted({*evidence.facts, *turns.turn_facts(evidence.turns)}),
    }
    for name, rows in contents.items():
        write_rows(tables, name, rows)
    context.write(tables)


def check_results(tables: Path) -> None:
    """Fail if a TPC-H query's result differs between trials. The tables are written by then."""
    if problems := results.tpch_problems(tables):
        raise PagesweepError(
            "\n".join(problems)
            + "\nThe same data must give the same result, so these times cannot be compared. "
            f"{tables / 'results.csv'} has every digest; check the builds and their patches."
        )


def _in_order(rows: Iterable[Row]) -> list[Row]:
    """By cell, and then by round."""
    by_cell = grouped(rows, lambda row: row[0])
    return [
        row
        for cell in sorted(by_cell, key=cell_key)
        for row in sorted(by_cell[cell], key=lambda row: row[1] or 0)
    ]
