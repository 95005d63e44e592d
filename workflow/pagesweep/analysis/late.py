"""Trials with no sitting, which are paired by round: those that did not run in their round.

A size that was added later is such a trial, and so is one that was forced or resumed.
"""

from collections import defaultdict
from collections.abc import Mapping

from pagesweep.core.grids import baseline_of, grouped
from pagesweep.files import short_hash
from pagesweep.tables.rows import TrialRow

LATE = "late-"  # starts the name of such a trial's sitting

# Trials of one round are less than a round apart. Twice that leaves room for the time between
# trials, and a short study may pause for a quarter of an hour.
_LATE_ROUNDS = 2
_LATE_SECONDS = 900


def late_trials(trials: list[TrialRow], baseline: Mapping[str, str]) -> dict[TrialRow, str]:
    """A sitting of its own for each, so that it is paired with nothing."""
    # Imported runs have no record. They were never interleaved, and a warning of theirs says so.
    timed = [trial for trial in trials if trial.started and trial.record]
    patience = max(_LATE_SECONDS, _LATE_ROUNDS * _longest_round(timed))
    by_cell = grouped((trial for trial in timed if not trial.sitting), lambda t: (t.cell, t.host))
    found = {}
    for (cell, host), own in by_cell.items():
        if (base := baseline_of(cell, baseline)) == cell:
            continue
        others = {other.round: other for other in by_cell.get((base, host), [])}
        both = sorted([*own, *others.values()], key=lambda trial: trial.started or 0)
        place = {trial: index for index, trial in enumerate(both)}
        for trial in own:
            if not (other := others.get(trial.round)):
                continue
            # However short the pause, another round of either cannot lie inside this one.
            if abs(place[trial] - place[other]) > 1 or abs(gap(trial, other)) > patience:
                found[trial] = LATE + short_hash([cell, trial.round], 8)
    return found


def gap(one: TrialRow, other: TrialRow) -> float:
    """The seconds between the two, negative if `one` came first."""
    after = (one.started or 0) - (other.finished or 0)
    before = (one.finished or 0) - (other.started or 0)
    return max(after, 0) + min(before, 0)


def _longest_round(trials: list[TrialRow]) -> float:
    lengths: dict[int, float] = defaultdict(float)
    # Those that took turns all ran for as long as their sitting did.
    for trial in {trial.sitting or trial.record: trial for trial in trials}.values():
        lengths[trial.round] += (trial.finished or 0) - (trial.started or 0)
    return max(lengths.values(), default=0)
