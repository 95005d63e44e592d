"""From a study's records to its tables, figures and report.

The imports are inside the functions: they take seconds, and every trial's job loads this module.
"""

import csv
import io
import statistics
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.core.units import KB
from pagesweep.errors import PagesweepError
from pagesweep.files import write_atomically
from pagesweep.progress import say
from pagesweep.run.layout import BUILD_FACTS, Layout
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.looks import looked_twice
from pagesweep.schedule.spending import spent_until_last_trial
from pagesweep.study.cells import Trial, Variant
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts


def tables(plan: Plan, folder: Path, holes: Mapping[str, str] | None = None) -> None:
    """Of the trials that are finished. Into any other folder than the study's, as a preview.

    `holes` says, by their keys, why cells have failed.
    """
    from pagesweep.analysis.pipeline import write_tables

    layout, context = Layout(plan), _context(plan, holes or {})
    for found in layout.copies.values():  # a run takes days, so they are examined anew
        if found.damaged:
            say(found.complaint())
        if found.faulty:
            attempts.mend(found)
    finished = [trial for trial in plan.trials() if layout.is_finished(trial.key)]
    records = {trial.record(plan.folder): trial.cell.columns for trial in finished}
    if folder != plan.folder:
        context = replace(context, origin="preview")
    elif not holes and (missing := _missing(layout)):
        raise PagesweepError(f"{layout.record(missing[0].key)} is not sound. Run the study again.")
    write_tables(context, records, folder / "tables")


def _missing(layout: Layout) -> list[Trial]:
    """Under `rounds: auto`, a trial that was never measured is not missing."""
    unmeasured = layout.unmeasured()
    return [one for one in unmeasured if not layout.sequential or one.key in layout.copies]


def _context(plan: Plan, holes: Mapping[str, str]) -> StudyContext:
    context, costs = plan.context(), Costs(plan)
    causes = {key: cause.partition("\nRaw output:")[0] for key, cause in holes.items()}
    by_workload = grouped(plan.cells, lambda cell: cell.workload.name)
    return replace(
        context,
        notes=[*context.notes, *looked_twice(plan)],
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


def closing_words(folder: Path) -> str:
    from pagesweep.report.summary import findings_text

    return f"\n{findings_text(folder).rstrip()}\n\nReport: {folder / 'report.html'}"


def write_builds(path: Path, builds: list[tuple[Variant, dict[str, Any]]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["build", "data_block_kb", "wal_block_kb", *BUILD_FACTS])
    writer.writerows(
        sorted(
            [one.source.name, one.data_block // KB, one.wal_block // KB]
            + [facts[name] for name in BUILD_FACTS]
            for one, facts in builds
        )
    )
    write_atomically(path, text.getvalue())
