"""What the turns were like, and where they may have pulled a ratio toward 1."""

from collections.abc import Iterator, Mapping
from statistics import median

from pagesweep.analysis.model import about_rounds
from pagesweep.core.carry_over import ALPHA, STRAY_FOR_TURNS, pooled
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.record import TurnFacts
from pagesweep.tables.rows import Caveat, Fact

Taken = Mapping[CellColumns, Mapping[int, TurnFacts]]  # by cell and round

_USUAL_ALPHA, _USUAL_ERRORS = 0.05, 1.96


def turn_facts(taken: Taken) -> Iterator[Fact]:
    for workload, cells in grouped(taken, lambda cell: cell.workload).items():
        trials = [trial for cell in cells for trial in taken[cell].values()]
        facts: set[tuple[str, str]] = {
            ("apart", trial["apart"]) for trial in trials if trial["apart"]
        }
        if any(trial["stretch"] for trial in trials):
            facts.add(("own_time", "true"))
        if lengths := [trial["seconds"] for trial in trials if trial["seconds"]]:
            facts.add(("turn_ms", f"{1000 * median(lengths):.0f}"))
        effects = [
            effect
            for own in (taken[cell].values() for cell in cells)
            if (effect := pooled(own, max(trial["stretch"] for trial in own)))
        ]
        if effects:
            largest, error = max(effects, key=lambda one: abs(one.effect))
            facts.add(("carry_over", f"{largest:+.1%} +/- {_USUAL_ERRORS * error:.1%}"))
        yield from (Fact("workload", workload, name, value) for name, value in facts)


def diluted(taken: Taken, margin: float) -> Iterator[Caveat]:
    """The rounds that were kept before their turns proved too short."""
    for cell, trials in taken.items():
        if strayed := [n for n, trial in trials.items() if trial["stray"] > STRAY_FOR_TURNS]:
            message = "The kernel wrote many pages in other variants' turns, which then paid."
            yield about_rounds(cell, strayed, "carry_over", message)
        given_up = any(trial["apart"] == "carry_over" for trial in trials.values())
        stretches = {trial["stretch"] for trial in trials.values()}
        for stretch in sorted(stretches):
            # Where later turns were made longer, the doubt has been raised already.
            alpha = _USUAL_ALPHA if given_up or stretch < max(stretches) else ALPHA / len(taken)
            if (found := pooled(trials.values(), stretch)) and found.shows(alpha, margin):
                message = (
                    f"Throughput was {found.effect:+.1%} in the turns after its own, against "
                    "those after the baseline's. Alone, its ratio would differ by about that."
                )
                rounds = (n for n, trial in trials.items() if trial["stretch"] == stretch)
                yield about_rounds(cell, rounds, "carry_over", message)
