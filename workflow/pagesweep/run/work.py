"""From what Snakemake was asked for to the work of a run. A dry run decides alike."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pagesweep.core.context import NEWEST_METHOD
from pagesweep.core.grids import grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash
from pagesweep.progress import say
from pagesweep.run.engine import TARGETS, Invocation
from pagesweep.run.layout import Layout
from pagesweep.run.state import Run
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.checks import check_method, unprofiled
from pagesweep.schedule.waves import next_wave
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.study.resolved import Resolutions
from pagesweep.trial.rehearsal import rehearsal_cells
from pagesweep.trial.stored import Stored


def plan_run(stored: Stored, call: Invocation) -> Run:
    plan, agenda = stored.plan, Agenda(stored)
    for line in (*plan.remarks, *unprofiled(stored), *stored.complaints()):
        say(line)
    stages = {_stage(plan, target) for target in call.targets or ["all"]}
    workloads = frozenset(
        one.name
        for one in plan.study.workloads
        if stages & {"all", "olap" if one.analytical else "oltp"}
    )
    named = list(_named_trials(plan, call.targets | call.forced))
    forced = _forced(stored, call, workloads, named)
    demanded = forced | {trial.key for trial in named if not stored.is_finished(trial)}
    if workloads or demanded:
        check_method(agenda, demanded=bool(demanded))
    if plan.method < NEWEST_METHOD:
        workloads = frozenset()
    if workloads:
        agenda.check_budget()
    first = next_wave(agenda, workloads, side_by_side=call.on_cluster, demanded=demanded)
    cells = [trial.cell for trial in first.trials]
    if workloads and agenda.is_auto:
        for line in _outlook(len(cells), first.more, plan) + agenda.budget_lines():
            say(line)
        cells += [cell for name in first.screenings for cell in plan.spaces[name].cells()]
        coming = (cell for one in agenda.possible if cells for cell in one.cells)
        cells += [cell for cell in coming if cell.workload.name in workloads]
    rehearsals = _rehearsals(stored, workloads & {cell.workload.name for cell in cells})
    cells += [cell for own in rehearsals.values() for cell in own]
    return Run(
        plan,
        on_cluster=call.on_cluster,
        workloads=workloads,
        first=first,
        demanded=frozenset(demanded),
        forced=frozenset(forced),
        to_prepare=frozenset(_to_prepare(agenda, stages, {one.key: one for one in cells}.values())),
        rehearsals=rehearsals,
        to_mend=any(found.faulty for found in stored.copies.values()),
        checked_last=bool(call.targets & set(TARGETS)) or not (call.targets or call.in_module),
    )


def _stage(plan: Plan, target: str) -> str:
    """How far a target reaches. What is not known to need less needs all."""
    if target in ("builds", "datasets", "oltp", "olap"):
        return target
    if target == f"{plan.folder}/tables/builds.csv":
        return "builds"
    alone = (f"{plan.folder}/{name}" for name in ("trials/", "inputs/", "study.lock.yaml"))
    return "" if target.startswith(tuple(alone)) else "all"


def _named_trials(plan: Plan, paths: Iterable[str]) -> Iterator[Trial]:
    folder = f"{plan.folder}/trials/"
    for path in (one for one in paths if one.startswith(folder)):
        cell, _, number = path.removeprefix(folder).removesuffix(".json").rpartition("/round-")
        known = cell in plan.by_key and number.isdecimal()
        if not known or not 0 < int(number) <= plan.study.most_rounds:
            raise PagesweepError(
                f"{path} is no trial of this study as it now stands. "
                f"The column `record` of {plan.folder}/tables/trials.csv has their paths."
            )
        yield Trial(plan.by_key[cell], int(number))


def _forced(
    stored: Stored, call: Invocation, workloads: frozenset[str], named: list[Trial]
) -> set[str]:
    """The keys of the finished trials to measure again. A baseline takes its rivals along."""
    plan = stored.plan
    everything = call.force_all or "measure_batch" in call.forced
    own = {t.key for t in named if everything or str(t.record(plan.folder)) in call.forced}
    if not own and not everything:
        return set()
    forced = set()
    for trial in map(plan.trial, stored.sound):
        baseline = Trial(plan.baseline_of(trial.cell) or trial.cell, trial.round)
        if own & {trial.key, baseline.key} or (
            everything and trial.cell.workload.name in workloads
        ):
            forced.add(trial.key)
    return forced


def _outlook(certain: int, more: int, plan: Plan) -> list[str]:
    limit = " or the budget ends" if plan.study.budget else ""
    follow = f" Up to {more:,} more may follow, until cells are decided{limit}." if more else ""
    return [f"rounds: auto: {certain:,} trials are certain.{follow}"] if certain else []


def _rehearsals(stored: Stored, workloads: frozenset[str]) -> dict[str, list[Cell]]:
    """Of workloads with no finished trial: a job for each variant, the baseline's first."""
    plan = stored.plan
    unproven = workloads - {plan.trial(key).cell.workload.name for key in stored.sound}
    cells = [cell for cell in rehearsal_cells(plan) if cell.workload.name in unproven]
    cells.sort(key=lambda cell: cell != plan.baseline_of(cell))
    jobs = {
        f"{variant}-{short_hash([cell.key for cell in own], 8)}": own
        for variant, own in grouped(cells, lambda cell: cell.variant.key).items()
    }
    stamp = Layout(plan).stamp
    return {name: own for name, own in jobs.items() if not Path(stamp("rehearsal", name)).exists()}


def _to_prepare(agenda: Agenda, stages: set[str], cells: Iterable[Cell]) -> Iterator[str]:
    """The stamps that the cells or the targets need, and that are missing or outlived the cache."""
    plan, costs, layout = agenda.plan, agenda.costs, Layout(agenda.plan)
    needed = {stamp for cell in cells for stamp in layout.needs(cell)}
    if "datasets" in stages:
        needed |= {stamp for cell in layout.datasets.values() for stamp in layout.needs(cell)}
        needed |= {layout.stamp("files", name) for name in layout.shared_files}
    for name, variant in plan.variants.items():
        stamp = layout.stamp("build", name)
        asked = stamp in needed or "builds" in stages
        if asked and not (layout.stamped_build(name) and costs.has_build(variant)):
            yield stamp
            source = layout.stamp("source", variant.source.key)
            if not (
                Path(source).exists() and Resolutions(plan.folder).resolved(variant.source.section)
            ):
                yield source
    for name, cell in layout.datasets.items():
        if (stamp := layout.stamp("dataset", name)) in needed and not costs.has_dataset(cell):
            yield stamp
    for name, cell in layout.shared_files.items():
        if (stamp := layout.stamp("files", name)) in needed and costs.missing_files([cell]):
            yield stamp
