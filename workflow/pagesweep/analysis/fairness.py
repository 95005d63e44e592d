"""Warnings about trials that cannot fairly be set against their baseline."""

from collections.abc import Iterator, Mapping

from pagesweep.analysis.late import LATE, gap
from pagesweep.analysis.model import Setup, about_rounds
from pagesweep.analysis.series import GridSeries
from pagesweep.axes import words
from pagesweep.core.grids import baseline_of, grouped
from pagesweep.core.steps import is_query
from pagesweep.core.units import show_time
from pagesweep.tables.rows import Caveat, TrialRow


def pairing(trials: list[TrialRow], baseline: Mapping[str, str]) -> Iterator[Caveat]:
    by_cell = grouped((trial for trial in trials if trial.status == "ok"), lambda t: t.cell)
    for cell, own in by_cell.items():
        base = baseline_of(cell, baseline)
        if base not in by_cell:
            name = words.variant(base, words.VARIANT)
            message = f"Its baseline, {name}, has no result, so it has no ratio."
            yield Caveat(cell, None, "no_baseline", message)
            continue
        blocks = {trial.block for trial in by_cell[base]}
        others = grouped(by_cell[base], lambda trial: trial.round)
        alone = {t: _why(t, others.get(t.round, [])) for t in own if t.block not in blocks}
        for code, rows in grouped(alone, alone.__getitem__).items():
            if code:
                message = _unpaired(code, rows, others)
                rounds = (trial.round for trial in rows)
                yield about_rounds(
                    cell, rounds, code, f"{message} Such a trial is left out of the ratio."
                )


def _why(trial: TrialRow, others: list[TrialRow]) -> str:
    """Why none of the baseline's trials of its round is its partner."""
    if others and all(other.host != trial.host for other in others):
        return "unpaired_host"
    if others and trial.sitting.startswith(LATE):
        return "late"
    if any((other.host, other.sitting) == (trial.host, trial.sitting) for other in others):
        return "unpaired_storage"
    return "unpaired_sitting" if others or trial.sitting else ""


def _unpaired(code: str, rows: list[TrialRow], others: Mapping[int, list[TrialRow]]) -> str:
    if code == "unpaired_host":
        hosts = ", ".join(sorted({trial.host or "an unnamed host" for trial in rows}))
        return f"It ran on {hosts}, and that round's baseline on another host."
    if code == "late":
        apart = max((gap(trial, others[trial.round][0]) for trial in rows), key=abs)
        return (
            f"It was measured {show_time(abs(apart))} {'after' if apart > 0 else 'before'} that "
            "round's baseline, and whatever changed on the machine would pass for an effect."
        )
    if code == "unpaired_sitting":
        return "The baseline that was measured side by side with it has no sound record."
    if rows[0].moved_to:
        return f"It ran on other storage than that round's baseline: {rows[0].moved_to}."
    where = max(other.moved_to for other in others[rows[0].round])
    return f"That round's baseline ran on other storage: {where}."


def provenance(setups: list[Setup], baseline: Mapping[str, str]) -> Iterator[Caveat]:
    """Compare each trial with the baseline's trial that it is paired with."""
    ran = {(s.trial.cell, s.trial.block): s for s in setups if s.trial.status == "ok"}
    for cell, own in grouped(ran.values(), lambda setup: setup.trial.cell).items():
        base = baseline_of(cell, baseline)
        pairs = {
            setup.trial.round: (setup, other)
            for setup in own
            if (other := ran.get((base, setup.trial.block)))
        }
        if odd := [number for number, (a, b) in pairs.items() if a.compiler != b.compiler]:
            one, other = pairs[odd[0]]
            message = f"It was built with {one.compiler}, and its baseline with {other.compiler}."
            yield about_rounds(cell, odd, "other_compiler", message)
        if odd := [number for number, (a, b) in pairs.items() if a.pgbench != b.pgbench]:
            message = "Another pgbench binary drove it than drove its baseline."
            yield about_rounds(cell, odd, "other_pgbench", message)


def partial_timeouts(grids: list[GridSeries]) -> Iterator[Caveat]:
    for grid in grids:
        if grid.metric != "seconds" or not is_query(grid.baseline.step):
            continue
        for cell, series in grid.cells.items():
            if series.ok and series.timeouts:
                stopped = len(series.timeouts)
                yield about_rounds(
                    cell,
                    (block[0] for block in series.timeouts),
                    "partial_timeout",
                    f"{cell.step} timed out in {stopped} of {stopped + len(series.ok)} rounds. "
                    "Its mean is of the others, and so too low.",
                )
