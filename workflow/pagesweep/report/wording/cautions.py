"""What limits the findings: notes on the whole study, warnings, and what was not measured."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.main_results import TPS
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.answer import decide, doubted
from pagesweep.report.deciding.doubts import WarningGroup, doubts
from pagesweep.report.deciding.effects import may_be_layout
from pagesweep.report.deciding.gaps import aborted_rounds, missing_rounds
from pagesweep.report.deciding.outlook import settled_early
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.labels import first, listed
from pagesweep.report.wording.set_aside import set_aside

PUBLISHED = "Published by others, measured elsewhere and not by this study:"
_BUILD_FAULTS = {"unoptimised_build": "without optimisation", "assert_build": "with assertions"}
# By warning, the words of the note that gives it at more length.
_IN_NOTES = _BUILD_FAULTS | {"not_interleaved": "interleaved", "loop_image": "loop image"}


class Caution(NamedTuple):
    text: str
    examples: list[str]


@once
def notes(results: Results) -> list[str]:
    context, warned = results.context, {group.code: group for group in doubts(results).groups()}
    found = [
        _faulty_builds(sorted({row.cell.build for row in warned[code].caveats}), fault)
        for code, fault in _BUILD_FAULTS.items()
        if code in warned
    ]
    found += context.notes
    if spilled := _spilled(results):
        found.append(
            f"In {listed(spilled, 4)}, an earlier release's procedure let a slow statement run on "
            "in the other variants' turns, which makes differences seem smaller. If there are "
            "slow ones, measure anew with `method: 3`."
        )
    if context.origin == "preview":
        found.append("This is a preview: verdicts can change as more trials finish.")
    storages = results.facts.get("storage", {})
    if looped := [name for name, facts in storages.items() if "loop_image" in facts]:
        found.append(
            f"Storage {listed(looped)} ran on a loop image, so its results include the "
            "file system under the image and do not stand for a device of its own."
        )
    small = sum(may_be_layout(results, row) for row in results.scorecard)
    if small and not decide(results).may_be_layout:
        found.append(
            "Each variant is one binary, whose code layout alone can move its speed by about 2%. "
            f"That could account for {labels.count(small, 'verdict')}; `layouts: shuffled` rules "
            "it out."
        )
    # A reader would take it that the builds or storages of a study were compared.
    found += [
        f"Each {column} has a baseline of its own, so {listed(values, 4)} are not compared "
        f"with each other. To compare them, name one as the baseline's `{column}`."
        for column in ("build", "storage")
        if column not in context.baseline
        and len(values := ordered(cell.value(column) for cell in results.cells)) > 1
    ]
    if controls := sum(map(results.controls.covers, results.scorecard)):
        found.append(
            f"Reading writes no WAL, so {labels.count(controls, 'read-only result')} with another "
            f"WAL page size only {'check' if controls > 1 else 'checks'} the method. The answer "
            f"rests on those with {results.controls.wal_block} kB WAL."
        )
    if early := settled_early(results):
        compared = {r.cell.at("") for r in results.scorecard if not results.controls.covers(r)}
        cells = labels.count(len(compared), "compared cell")
        rounds = " to ".join(map(str, sorted({min(early), max(early)})))
        found.append(
            f"{len(early):,} of {cells} stopped early, after {rounds} rounds. Their intervals "
            "allow for that, but such a change tends to be overstated."
        )
    if aside := set_aside(context.set_aside):
        found.append(aside)
    return found


def _faulty_builds(builds: list[str], fault: str) -> str:
    subject, their = ("Builds {} were", "their") if builds[1:] else ("Build {} was", "its")
    return (
        f"{subject.format(listed(builds))} compiled {fault}, so {their} speeds are not those of "
        "a production server."
    )


def _spilled(results: Results) -> list[str]:
    """Between turns, method 2 stopped only pgbench. A query was always run to its end."""
    driven = {grid.baseline.workload for grid in results.grids if grid.metric == TPS.metric}
    return [
        name
        for name in results.workloads
        if name in driven
        and "2" in results.fact(name, "method")
        and "true" in results.fact(name, "alternate")
    ]


def warnings(results: Results) -> list[Caution]:
    """One for each code, the most widespread first."""
    groups = doubts(results).groups()
    return [Caution(_extent(results, group), _examples(results, group)) for group in groups]


class Reservations(NamedTuple):
    warnings: list[str]
    notes: list[str]


def limits(results: Results) -> tuple[Reservations, Reservations]:
    """Each caution once: those that undermine what the answer rests on, and the others."""
    governing, rest, codes = (
        Reservations([], []),
        Reservations([], list(notes(results))),
        doubted(results),
    )
    for group in doubts(results).groups():
        marker = _IN_NOTES.get(group.code)
        note = next((note for note in rest.notes if marker and marker in note), "")
        if note and group.code in codes:
            rest.notes.remove(note)
            governing.notes.append(note)
        elif not note and not (group.code == "unsupported" and results.unsupported):  # a finding
            (governing if group.code in codes else rest).warnings.append(_extent(results, group))
    return governing, rest


def _extent(results: Results, group: WarningGroup) -> str:
    text, cells = clause(group.code), group.cells
    if text.startswith("it "):
        text = "a cell " + text.removeprefix("it ")
    warned = {cell.workload for cell in cells}
    workloads = [name for name in results.workloads if name in warned]
    total = labels.count(len(results.cells), "cell")
    where = f"; {', '.join(workloads)}" if workloads != results.workloads else ""
    return f"{text} ({len(cells):,} of {total}{where})" if cells else text


def _examples(results: Results, group: WarningGroup) -> list[str]:
    examples = [
        f"{names.in_full(results, row.cell)}: {message}"
        if row.cell.at("") in group.cells and not more
        else message
        for message, (row, *more) in grouped(group.caveats, lambda row: row.message).items()
    ]
    return first(examples, 3, "tables/warnings.csv")


def gaps(results: Results) -> Iterator[Caution]:
    def by_round(text: str, rounds: Mapping[CellColumns, list[int]]) -> Caution:
        cells = [
            f"{names.in_full(results, cell)}: round {', '.join(map(str, numbers))}"
            for cell, numbers in rounds.items()
        ]
        return Caution(text, first(cells, 12))

    if missing := missing_rounds(results):
        finished = (results.trials.get(cell, []) for cell in set(results.planned))
        done = sum(len({trial.round for trial in trials}) for trials in finished)
        planned = done + sum(map(len, missing.values()))
        text = f"{done:,} of {labels.count(planned, 'trial')} have finished"
        if empty := sum(cell not in results.trials for cell in missing):
            text += f", and {labels.count(empty, 'cell')} {'has' if empty == 1 else 'have'} none"
        yield by_round(f"{text}. These are missing:", missing)
    if aborted := aborted_rounds(results):
        runs = labels.count(sum(map(len, aborted.values())), "run")
        yield by_round(f"Aborted, and in no statistic: {runs}", aborted)
    for lead, reasons in (
        ("Trials failed in", results.failed),
        ("Unsupported in", results.unsupported),
        ("Left out at the start:", results.left_out),
    ):
        for reason, cells in grouped(reasons, reasons.__getitem__).items():
            text = (
                f"{lead} {labels.count(len(cells), 'cell')}: {reason or 'no reason was recorded'}"
            )
            yield Caution(text, first([names.in_full(results, cell) for cell in cells], 12))


def coverage(results: Results) -> str:
    """A note, if the findings cover less than the study asked for."""
    counts = {
        "cells that lack trials": len(missing_rounds(results).keys() - results.failed.keys()),
        "cells whose trials failed": len(results.failed),
        "unsupported cells": len(results.unsupported),
        "cells left out": len(results.left_out),
        "aborted runs": sum(map(len, aborted_rounds(results).values())),
    }
    parts = "; ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
    return f"The findings cover only what was measured ({parts})." if parts else ""
