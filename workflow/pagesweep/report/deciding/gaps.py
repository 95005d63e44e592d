"""What was not measured, and why: holes, cells left out, unsupported cells and aborted runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS
from pagesweep.core.grids import grouped
from pagesweep.report.results import Results
from pagesweep.report.wording import labels
from pagesweep.tables.rows import Value

MOST_CELLS = 40
MOST_REASONS = 12


@dataclass(frozen=True)
class Gap:
    text: str
    cells: list[str]
    total: int


def missing_rounds(results: Results) -> dict[CellColumns, list[int]]:
    missing = {}
    if results.context.origin in ("live", "preview"):
        for cell in results.planned:
            done = {trial.round for trial in results.trials.get(cell, [])}
            due = results.context.rounds
            if results.context.sequential:  # a cell that stops early lacks nothing
                due = max(min(FIRST_ROUNDS, due), *done, 0)
            rounds = [n for n in range(1, due + 1) if n not in done]
            if rounds and cell not in results.left_out:
                missing[cell] = rounds
    return missing


def aborted_rounds(results: Results) -> dict[CellColumns, list[int]]:
    rows = (row for row in results.read(Value) if row.status == "aborted")
    runs = sorted({(row.cell.at(""), row.round) for row in rows})
    return {cell: [n for _, n in each] for cell, each in grouped(runs, lambda r: r[0]).items()}


def find_gaps(results: Results) -> list[Gap]:
    gaps = []
    if missing := missing_rounds(results):
        finished = (results.trials.get(cell, []) for cell in set(results.planned))
        done = sum(len({trial.round for trial in trials}) for trials in finished)
        planned = done + sum(map(len, missing.values()))
        text = f"{done:,} of {labels.count(planned, 'trial')} have finished"
        if empty := sum(cell not in results.trials for cell in missing):
            text += f", and {labels.count(empty, 'cell')} {'has' if empty == 1 else 'have'} none"
        gaps.append(_by_round(results, f"{text}. These are missing:", missing))
    if aborted := aborted_rounds(results):
        runs = labels.count(sum(map(len, aborted.values())), "run")
        gaps.append(_by_round(results, f"Aborted, and in no statistic: {runs}", aborted))
    return [
        *gaps,
        *_by_reason(results, "Trials failed in", results.failed),
        *_by_reason(results, "Unsupported in", results.unsupported),
        *_by_reason(results, "Left out at the start:", results.left_out),
    ]


def gaps_note(gaps: list[Gap], results: Results) -> str:
    """For the first screen: the findings cover less than the study asked for."""
    return _note(_counts(results)) if gaps else ""


def untold_note(results: Results, *, aborts_told: bool) -> str:
    """The same for the mail, where what failed or cannot run is a finding already."""
    told = {"cells whose trials failed", "unsupported cells", "aborted runs" * aborts_told}
    return _note({name: count for name, count in _counts(results).items() if name not in told})


def _counts(results: Results) -> dict[str, int]:
    return {
        "cells that lack trials": len(missing_rounds(results).keys() - results.failed.keys()),
        "cells whose trials failed": len(results.failed),
        "unsupported cells": len(results.unsupported),
        "cells left out": len(results.left_out),
        "aborted runs": sum(map(len, aborted_rounds(results).values())),
    }


def _note(counts: Mapping[str, int]) -> str:
    parts = "; ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
    return f"The findings cover only what was measured ({parts})." if parts else ""


def _by_round(results: Results, text: str, rounds: Mapping[CellColumns, list[int]]) -> Gap:
    cells = [
        f"{results.cell_words(cell)}: round {', '.join(map(str, numbers))}"
        for cell, numbers in list(rounds.items())[:MOST_CELLS]
    ]
    return Gap(text, cells, len(rounds))


def _by_reason(results: Results, lead: str, reasons: Mapping[CellColumns, str]) -> list[Gap]:
    groups = list(grouped(reasons, reasons.__getitem__).items())
    if rest := [cell for _, cells in groups[MOST_REASONS:] for cell in cells]:
        groups[MOST_REASONS:] = [("other reasons, given with each cell in the grids", rest)]
    return [
        Gap(
            f"{lead} {labels.count(len(cells), 'cell')}: {reason or 'no reason was recorded'}",
            [results.cell_words(cell) for cell in cells[:MOST_CELLS]],
            len(cells),
        )
        for reason, cells in groups
    ]
