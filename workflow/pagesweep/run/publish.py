"""From a study's records to its tables, figures and report.

The imports are inside the functions: they take seconds, and every trial's job loads this module.
"""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep.core.units import KB
from pagesweep.files import write_atomically
from pagesweep.study.cells import Variant
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts

_BUILD_FACTS = ("version", "compiler", "seconds", "sha256")


def tables(plan: Plan, folder: Path) -> None:
    """Of the trials that are finished. Into any other folder than the study's, as a preview."""
    from pagesweep.analysis.pipeline import write_tables

    records = {trial.record(plan.folder): trial.cell.columns for trial in plan.trials()}
    context = plan.context()
    if folder != plan.folder:
        records = {path: cell for path, cell in records.items() if attempts.looks_whole(path)}
        context = replace(context, origin="preview")
    write_tables(context, records, folder / "tables", records)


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
    writer.writerow(["build", "data_block_kb", "wal_block_kb", *_BUILD_FACTS])
    writer.writerows(
        sorted(
            [one.source.name, one.data_block // KB, one.wal_block // KB]
            + [facts[name] for name in _BUILD_FACTS]
            for one, facts in builds
        )
    )
    write_atomically(path, text.getvalue())
