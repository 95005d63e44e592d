"""What is still to be built, loaded and measured, and about how much time and disk that takes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pagesweep.core.grids import grouped
from pagesweep.core.units import GB, MB, show_size, show_time
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.costs import Costs, loading_seconds
from pagesweep.schedule.search import guessed_seconds, search_lines
from pagesweep.schedule.spending import report_seconds, spent
from pagesweep.study.cells import Cell, Trial, Variant
from pagesweep.study.plan import Plan
from pagesweep.trial.space import EMPTY_CLUSTER, cluster_bytes

_BUILD_BYTES, _WORK_BYTES = 12 * MB, 1.3 * GB


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    trials: list[Trial]
    builds: list[Variant]
    datasets: list[Cell]
    shared_files: list[Cell]
    trial_seconds: float
    from_finished: bool
    longest: "Forecast | None"  # if no further cell settles

    @property
    def seconds(self) -> float:
        report = report_seconds(self.plan) if self.trials else 0
        preparing = self.preparing_seconds
        screening = guessed_seconds(self.plan, preparing + self.trial_seconds) if self.trials else 0
        return preparing + screening + self.trial_seconds + report

    @property
    def most_seconds(self) -> float:
        left = (self.plan.study.budget or math.inf) - spent(self.plan)
        return min((self.longest or self).seconds, left)

    @property
    def preparing_seconds(self) -> float:
        building = Costs(self.plan).builds(self.builds)
        return building + loading_seconds(self.datasets, self.shared_files)

    @property
    def dataset_bytes(self) -> float:
        return sum(
            cell.workload.estimate().dataset_bytes + EMPTY_CLUSTER + cell.wal_segment
            for cell in self.datasets
        )

    @property
    def cache_bytes(self) -> float:
        shared = sum(cell.workload.estimate().shared_bytes for cell in self.shared_files)
        work = _WORK_BYTES * len({variant.source.key for variant in self.builds})
        return self.dataset_bytes + shared + work + _BUILD_BYTES * len(self.builds)

    @property
    def cells(self) -> list[Cell]:
        return list({trial.cell.key: trial.cell for trial in self.trials}.values())

    @property
    def basis(self) -> str:
        return "from the trials finished so far" if self.from_finished else "a rough estimate"

    def span(self) -> tuple[str, str]:
        """The trials and the time to come. Under `rounds: auto`, `trials` are the certain ones."""
        study, count, least = self.plan.study, len(self.trials), self.seconds
        if study.rounds != "auto" or not self.trials:
            total = len(self.plan.cells) * study.most_rounds
            of = "" if study.rounds == "auto" else f" of {total:,}"
            return f"{count:,}{of}", f"about {show_time(least)} ({self.basis})"
        longest, most = self.longest or self, self.most_seconds
        why = "when the budget ends" if most < longest.seconds else "if no further cell is decided"
        time = f"at least {show_time(least)} ({self.basis})"
        if most >= least and show_time(most) != show_time(least):
            time += f", at most {show_time(most)} ({why})"
        return f"at least {count:,}, at most {max(count, len(longest.trials)):,}", time

    def lines(self) -> list[str]:
        largest, (trials, time) = max(map(cluster_bytes, self.cells), default=0), self.span()
        lines = [
            f"Builds to make:   {len(self.builds)} of {len(self.plan.variants)}",
            f"Datasets to make: {len(self.datasets) + len(self.shared_files)}",
            *(search_lines(self.plan) if self.trials else ()),
            f"Trials to run:    {trials}",
            f"Time to come:     {time}",
            f"Peak disk:        about {show_size(self.cache_bytes)} more in the cache, and "
            f"{show_size(largest)} for each cluster that is up",
        ]
        reasons = Counter(reason for _, reason in self.plan.left_out)
        return lines + [f"Left out:         {n} cells, as {why}" for why, n in reasons.items()]


def forecast(
    plan: Plan, trials: list[Trial], builds: Iterable[Variant] = (), possible: Sequence[Trial] = ()
) -> Forecast:
    """Under `rounds: auto`, `trials` are certain, and `possible` are all that may come."""
    cells = list({trial.cell.key: trial.cell for trial in trials}.values())
    costs = Costs(plan)
    return Forecast(
        plan,
        trials,
        costs.missing_builds([*builds, *(cell.variant for cell in cells)]),
        costs.missing_datasets(cells),
        costs.missing_files(cells),
        _seconds(costs, trials),
        costs.from_finished,
        forecast(plan, list(possible), builds) if possible else None,
    )


def ahead_of(agenda: Agenda) -> Forecast:
    """All that the study still needs."""
    possible = [trial for one in agenda.possible if agenda.is_auto for trial in one.trials]
    return forecast(agenda.plan, agenda.certain(), possible=possible)


def _seconds(costs: Costs, trials: list[Trial]) -> float:
    def sitting(trial: Trial) -> tuple[str, int]:
        return (costs.plan.baseline_of(trial.cell) or trial.cell).key, trial.round

    sittings = grouped(trials, sitting).values()
    return sum(costs.sitting(trial.cell for trial in own) for own in sittings)
