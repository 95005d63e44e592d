"""Real trials in the test's own process, with no Snakemake around them."""

import contextlib

from pagesweep.core.record import read_record
from pagesweep.run import publish
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.search import allowed_seconds
from pagesweep.schedule.waves import next_wave
from pagesweep.study.load import plan_of
from pagesweep.trial.kept import keeping_servers
from pagesweep.trial.screening import screen
from pagesweep.trial.sitting import measure
from pagesweep.trial.stored import Stored


class Result(dict):
    """A record's values by metric."""

    def __init__(self, record):
        super().__init__({m["metric"]: m["value"] for m in record["measurements"] if not m["step"]})
        self.record = record
        self.warnings = {one["code"]: one["message"] for one in record["warnings"]}
        self.waits = {one["wait"]: one["share"] for one in record["details"].get("waits", ())}
        self.parts = {(p["relation"], p["part"]): p for p in record["details"]["relations"]}


def sit(plan, scratch):
    """Measure all that the study still needs. Returns why any trial failed, by its key."""
    failures, wave = {}, None
    names = {one.name for one in plan.study.workloads}
    while True:
        agenda = Agenda(Stored(plan), passed_over=set(failures))
        if not (wave := next_wave(agenda, names, side_by_side=False, after=wave)):
            return failures
        for space in map(plan.spaces.get, wave.screenings):
            screen(plan, space, space.firsts, scratch, allowed_seconds(plan, 0))
        plan = plan.narrowed()
        for sittings in wave.jobs.values():
            with keeping_servers() as kept:
                for one in sittings:
                    failed = measure(plan, one, scratch, lambda _: None, kept)
                    failures |= {trial.key: why for trial, why in failed}


def measured(folder, content, *, tables=False):
    """The results of a study, in the order of its cells and then by round."""
    with contextlib.chdir(folder):
        plan = plan_of(content)
        for error in sit(plan, folder).values():
            raise error
        plan = plan.narrowed()
        if tables:
            publish.tables(plan, plan.folder)
        trials = sorted(plan.trials(), key=lambda trial: plan.cells.index(trial.cell))
        sound = Stored(plan).sound
        return [Result(read_record(sound[trial.key])) for trial in trials if trial.key in sound]
