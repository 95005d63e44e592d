"""`pagesweep analyze` and `pagesweep import`: tables from data that was measured elsewhere."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pagesweep.analysis.model import Evidence
from pagesweep.analysis.pipeline import write_evidence
from pagesweep.analysis.sums import sums, with_sums
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS, StudyContext
from pagesweep.core.grids import cell_key, grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import read_json
from pagesweep.importers.block_bench import read_block_bench
from pagesweep.importers.choose import NEAREST, at_equal_rates, choose_baseline
from pagesweep.importers.earlier import carry_over, earlier_context, never_measured
from pagesweep.importers.measurements_csv import read_measurements
from pagesweep.tables.rows import Caveat, TrialRow, Value

_MOST_ROUNDS = 1000
_LIVE = ("trials", "study.lock.yaml", "resolved.json")
_NOT_INTERLEAVED = (
    "These runs were not interleaved: each variant's runs followed one another, so drift of the "
    "machine looks like an effect, and back-to-back runs on one load understate the noise. The "
    "intervals are too narrow, and small differences may not repeat."
)
_ORDER_UNKNOWN = (
    "The file does not show the order of the runs. The intervals assume that the rounds are "
    "independent repeats, and that the cells of a round ran close together in random order."
)


def analyze_csv(
    path: Path,
    study: str,
    results: Path,
    *,
    baseline: dict[str, str] | None = None,
    margin: float | None = None,
    max_rounds: int | None = None,
) -> Path:
    """Write the tables for a `measurements.csv`, and return the study's folder.

    Baseline and margin are by default those of a `study.json` beside the file, or else 8/8 and 2%.
    With `max_rounds`, or if that study had `rounds: auto`, there is a look after every round.
    """
    folder = _own_folder(results, study)
    earlier = earlier_context(path.parent)
    values, notes = read_measurements(path, exact_names=earlier is not None)
    values, sum_notes = with_sums(values)
    evidence = Evidence(values, _trials(values), read_only={"select-only"})
    start = earlier or StudyContext(study, notes=[_ORDER_UNKNOWN])
    context = replace(start, name=study, origin="analyze", notes=[*start.notes, *notes, *sum_notes])
    if baseline is None and earlier and _has_cell(values, earlier.baseline):
        baseline = earlier.baseline
    holes = never_measured(earlier, path.parent) if earlier else []
    context = _completed(context, evidence, baseline, margin, holes)
    if not earlier:
        context = replace(context, main=at_equal_rates(context, values))
    if max_rounds is not None or start.sequential:
        context = _with_looks(context, start.rounds if max_rounds is None else max_rounds, path)
    if earlier:
        carry_over(evidence, path.parent, context.baseline == earlier.baseline)
    return _write(folder, context, evidence)


def import_folder(
    folder: Path,
    study: str,
    results: Path,
    *,
    baseline: dict[str, str] | None = None,
    margin: float | None = None,
) -> Path:
    """Write the tables for a folder of pg-block-bench files, and return the study's folder."""
    target = _own_folder(results, study)
    evidence, notes = read_block_bench(folder)
    evidence.values.extend(sums(evidence.values))
    evidence.warnings.extend(
        Caveat(cell, None, "not_interleaved", "Its runs were not interleaved with the baseline's.")
        for cell in dict.fromkeys(trial.cell for trial in evidence.trials)
    )
    context = StudyContext(study, "import", notes=[_NOT_INTERLEAVED, *notes])
    return _write(target, _completed(context, evidence, baseline, margin), evidence)


def _trials(values: list[Value]) -> list[TrialRow]:
    whole = {cell: cell.at("") for cell in {value.cell for value in values}}
    trials = []
    for (cell, _), rows in grouped(values, lambda v: (whole[v.cell], v.block)).items():
        statuses = {row.status for row in rows}
        status = "ok" if statuses & {"ok", "timeout"} else min(statuses)
        one = rows[0]
        trial = TrialRow(cell, one.round, one.host, status=status, record=one.record)
        trials.append(trial._replace(sitting=one.sitting, moved_to=one.moved_to))
    return trials


def _has_cell(values: list[Value], columns: dict[str, str]) -> bool:
    cells = {value.cell for value in values if value.status in ("ok", "timeout")}
    return any(columns.items() <= cell._asdict().items() for cell in cells)


def _completed(
    context: StudyContext,
    evidence: Evidence,
    baseline: dict[str, str] | None,
    margin: float | None,
    holes: Iterable[CellColumns] = (),
) -> StudyContext:
    margin = context.margin if margin is None else margin
    if not 0 <= margin < 1:
        raise PagesweepError(f"margin: {margin * 100:g}% is not between 0% and 100%. Try 2%.")
    chosen, note = choose_baseline(evidence.values, baseline or {})
    kept = [n for n in context.notes if chosen == context.baseline or not n.startswith(NEAREST)]
    cells = sorted({*holes, *(trial.cell for trial in evidence.trials)}, key=cell_key)
    return replace(
        context,
        baseline=chosen,
        margin=margin,
        rounds=len({trial.round for trial in evidence.trials}),
        cells=[{c: value for c, value in cell._asdict().items() if c != "step"} for cell in cells],
        notes=[text for text in dict.fromkeys([*kept, note]) if text],
    )


def _with_looks(context: StudyContext, most: int, path: Path) -> StudyContext:
    if not FIRST_ROUNDS <= most <= _MOST_ROUNDS:
        raise PagesweepError(
            f"--max-rounds: {most} is not between {FIRST_ROUNDS} and {_MOST_ROUNDS}. Give the most "
            "rounds that you would have run."
        )
    if context.rounds > most:
        raise PagesweepError(
            f"{path}: {context.rounds} rounds, but at most {most} were planned. Give "
            f"--max-rounds {context.rounds} or more."
        )
    return replace(context, sequential=True, rounds=most)


def _own_folder(results: Path, study: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,59}", study):
        raise PagesweepError(
            f"--study {study!r} cannot name a folder. Use up to 60 letters, digits, '_', '.' and "
            "'-', and start with a letter or digit."
        )
    folder = results / study
    try:
        origin = read_json(folder / "tables" / "study.json")["origin"]
    except (OSError, ValueError, KeyError, TypeError):
        origin = None
    try:
        live = origin in ("live", "preview") or any((folder / name).exists() for name in _LIVE)
        free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    except OSError as error:
        raise PagesweepError(f"{folder}: {error.strerror}. Choose another --study.") from None
    if live:
        raise PagesweepError(f"{folder} holds a live study. Choose another name with --study.")
    if not free and origin not in ("analyze", "import"):
        raise PagesweepError(
            f"{folder} exists, and neither analyze nor import made it. Choose another name with "
            "--study."
        )
    return folder


def _write(folder: Path, context: StudyContext, evidence: Evidence) -> Path:
    try:
        # First, so that the folder is known as ours even if this run is cut short.
        context.write(folder / "tables")
        # These describe the data that is being replaced, and may not be made again.
        for name in ("report.html", "summary.txt", "details.txt", "answer.json"):
            (folder / name).unlink(missing_ok=True)
        write_evidence(context, evidence, folder / "tables")
    except OSError as error:
        raise PagesweepError(
            f"{folder}: cannot be written ({error.strerror}). Run from a folder that can."
        ) from None
    return folder
