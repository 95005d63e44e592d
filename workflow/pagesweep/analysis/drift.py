"""Telling a server that is not yet steady from a host whose speed changes under all of them."""

from collections.abc import Iterable, Iterator, Mapping

from pagesweep.core.drift import DRIFT, still_drifting
from pagesweep.core.grids import grouped
from pagesweep.tables.rows import Caveat, TrialRow


def told_apart(warnings: Iterable[Caveat], drifts: Mapping[TrialRow, float]) -> Iterator[Caveat]:
    """The warnings, but `common_drift` for a `drift` that was the host's.

    `drifts` are those of the trials that took turns.
    """
    of_host = {
        Caveat(trial.cell, trial.round, "drift", still_drifting(drifts[trial])): drifts[trial]
        for trial in _moved_by_the_host(drifts)
    }
    for warning in warnings:
        if warning in of_host:
            message = (
                f"Throughput moved by {of_host[warning]:+.0%} during the timed run, and so did "
                "that of the variants beside it. That points at the host, and cancels in the ratio."
            )
            warning = warning._replace(code="common_drift", message=message)
        yield warning


def _moved_by_the_host(drifts: Mapping[TrialRow, float]) -> Iterator[TrialRow]:
    """Servers that all still warm up move together too. But those do so in every round."""
    recurring = set()
    for cell, own in grouped(drifts, lambda trial: trial.cell).items():
        changes = [drifts[trial] for trial in own]
        if changes[1:] and (min(changes) > DRIFT / 2 or max(changes) < -DRIFT / 2):
            recurring.add(cell)
    for members in grouped(drifts, lambda trial: trial.sitting).values():
        speeds = [1 + drifts[trial] for trial in members]
        if members[1:] and max(speeds) <= (1 + DRIFT) * min(speeds):
            yield from (trial for trial in members if trial.cell not in recurring)
