"""From a study's records to its tables, figures and report.

The imports are inside the functions: they take seconds, and every trial's job loads this module.
"""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pagesweep.core.columns import BLOCK_COLUMNS
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.core.units import KB
from pagesweep.errors import PagesweepError
from pagesweep.progress import say
from pagesweep.run.layout import BUILD_FACTS, Layout
from pagesweep.run.reproduction import script_path
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.looks import judged_by, note_look
from pagesweep.schedule.spending import spent_until_last_trial
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan
from pagesweep.tables.rows import ProbeRow
from pagesweep.trial import attempts
from pagesweep.trial.stored import Stored


def tables(plan: Plan, folder: Path, holes: Mapping[str, str] | None = None) -> None:
    """Of the trials that are finished. Into any other folder than the study's, as a preview.

    `holes` says, by their keys, why cells have failed.
    """
    from pagesweep.analysis.pipeline import write_tables

    for found in Stored(plan).copies.values():  # a run takes days, so they are examined anew
        if found.damaged:
            say(found.complaint())
        attempts.mend(found)
    note_look(stored := Stored(plan))
    context = _context(stored, holes or {})
    if folder != plan.folder:
        context = replace(context, origin="preview")
    elif not holes and (missing := next(_missing(stored), None)):
        raise PagesweepError(f"{missing.record(plan.folder)} is not sound. Run the study again.")
    write_tables(context, stored.counted(stored.trials()), folder / "tables", _probe_rows(plan))
    note_look(stored, context)


def _probe_rows(plan: Plan) -> Iterator[ProbeRow]:
    for space in plan.spaces.values():
        for cell, passes in space.probed():
            ratio = math.exp(statistics.median(passes))
            yield ProbeRow(cell, len(passes), ratio if ratio < math.inf else None)


def _missing(stored: Stored) -> Iterator[Trial]:
    """Under `rounds: auto`, a trial that was never measured is not missing."""
    if stored.plan.study.rounds == "auto":
        return filter(stored.is_lost, stored.plan.trials())
    return (trial for trial in stored.plan.trials() if not stored.is_finished(trial))


def _context(stored: Stored, holes: Mapping[str, str]) -> StudyContext:
    plan = stored.plan
    context, costs = judged_by(stored), Costs(plan)
    causes = {key: cause.partition("\nRaw output:")[0] for key, cause in holes.items()}
    by_workload = grouped(plan.cells, lambda cell: cell.workload.name)
    return replace(
        context,
        spent=round(spent_until_last_trial(plan), 1),
        round_seconds={
            name: round(statistics.fmean(map(costs.trial, cells)), 1)
            for name, cells in by_workload.items()
        },
        shuffled=all(cell.shuffled for cell in plan.cells),
        set_aside=list(plan.set_aside),
        failed=[plan.by_key[key].columns | {"cause": why} for key, why in causes.items()],
    )


def check_results(folder: Path) -> None:
    from pagesweep.analysis import pipeline

    pipeline.check_results(folder / "tables")


def figures(folder: Path) -> list[Path]:
    from pagesweep.report.figures import write_figures

    return write_figures(folder)


def report(folder: Path) -> None:
    from pagesweep.report.page import write_report
    from pagesweep.report.summary import write_summary

    write_report(folder)
    write_summary(folder)


def closing_words(folder: Path, advice: Sequence[str] = ()) -> str:
    from pagesweep.report.summary import findings_text

    lines = ["", findings_text(folder).rstrip(), "", *advice]
    if (script := script_path(folder)).exists():
        lines.append(f"To reproduce the worst point: psql -X -f {script}")
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])


def builds(plan: Plan) -> None:
    from pagesweep.tables.files import write_rows

    rows = []
    for key, facts in Layout(plan).build_facts(Stored(plan)).items():
        one = plan.variants[key]
        rows.append([one.source.name, one.data_block // KB, one.wal_block // KB, *facts.values()])
    write_rows(
        plan.folder / "tables", "builds", sorted(rows), ["build", *BLOCK_COLUMNS, *BUILD_FACTS]
    )
