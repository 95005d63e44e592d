"""A wave: the sittings that are handed to Snakemake together.

With fixed rounds there is one. Under `rounds: auto`, each is chosen once the one before has ended.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import baseline_of, grouped
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.search import due_spaces
from pagesweep.study.cells import Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.sitting import Sitting


@dataclass(frozen=True)
class Wave:
    sittings: dict[str, Sitting] = field(default_factory=dict)  # by name, in their planned order
    seconds: dict[str, float] = field(default_factory=dict)  # about, of each
    earlier: dict[str, int] = field(default_factory=dict)  # this run's sittings, with their sizes
    more: int = 0  # the trials that may follow
    jobs: dict[str, list[Sitting]] = field(default_factory=dict)  # each by its first one's name
    screenings: list[str] = field(default_factory=list)  # workloads, whose sittings come later

    def __bool__(self) -> bool:
        return bool(self.sittings or self.screenings)

    @property
    def trials(self) -> list[Trial]:
        return [trial for sitting in self.sittings.values() for trial in sitting.trials]

    @property
    def sizes(self) -> dict[str, int]:
        """Of its own sittings and the earlier ones."""
        return self.earlier | {name: len(one.trials) for name, one in self.sittings.items()}


def next_wave(
    agenda: Agenda,
    workloads: Collection[str],
    *,
    side_by_side: bool,
    after: Wave | None = None,
    demanded: Collection[str] = (),
) -> Wave:
    """Of these workloads, and of the demanded trials whatever they cost.

    No sitting is in two waves of a run, so one that leaves no record is not tried for ever.
    """
    earlier = after.sizes if after else {}
    unscreened = [one.workload.name for one in due_spaces(agenda.plan)]
    screenings = [name for name in unscreened if name in workloads and after is None]

    def asked(sittings: list[Sitting]) -> list[Sitting]:
        return [
            one
            for one in sittings
            if one.name not in earlier and one.cells[0].workload.name in workloads
        ]

    def ready(sittings: list[Sitting]) -> list[Sitting]:
        return [one for one in asked(sittings) if one.cells[0].workload.name not in unscreened]

    chosen = ready(agenda.funded) if workloads else []
    if chosen and not side_by_side and agenda.is_tight:
        # Each further round goes to the grid that then promises a decision soonest.
        chosen = ready([one for one in agenda.funded if one not in agenda.further]) or chosen[:1]
    due = {trial.key for one in chosen for trial in one.trials} | set(demanded)
    sittings = {
        name: Sitting.of(agenda.plan, name, trials, own)
        for name, trials in agenda.planned.items()
        if (own := {trial.key for trial in trials} & due)
    }
    coming = asked(agenda.possible) if chosen or screenings else []
    more = sum(len(one.trials) for one in coming if one.name not in sittings)
    jobs = {own[0].name: own for own in together(agenda.plan, sittings.values())}
    sittings = {one.name: one for own in jobs.values() for one in own}
    seconds = {name: agenda.seconds(one) for name, one in sittings.items()}
    return Wave(sittings, seconds, earlier, more, jobs, screenings)


def together(plan: Plan, sittings: Iterable[Sitting]) -> list[list[Sitting]]:
    """Those of a round that differ only in variables that no setup reads, so can share servers."""

    def servers(sitting: Sitting) -> tuple[CellColumns, int]:
        return baseline_of(sitting.cells[0].server_columns, plan.baseline), sitting.round

    return list(grouped(sittings, servers).values())
