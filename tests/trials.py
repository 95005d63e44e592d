"""Real trials in the test's own process, with no Snakemake around them."""

import contextlib

from pagesweep.core.record import read_record
from pagesweep.study.load import plan_of
from pagesweep.trial import attempts
from pagesweep.trial.sitting import measure, measure_together


class Result(dict):
    """A record's values by metric."""

    def __init__(self, record):
        super().__init__({m["metric"]: m["value"] for m in record["measurements"] if not m["step"]})
        self.record = record
        self.warnings = {one["code"]: one["message"] for one in record["warnings"]}
        self.waits = {one["wait"]: one["share"] for one in record["details"].get("waits", ())}
        self.parts = {(p["relation"], p["part"]): p for p in record["details"]["relations"]}


def measured(folder, content):
    """The results of a study of one trial, or of one sitting."""
    with contextlib.chdir(folder):
        plan = plan_of(content)
        if plan.cells[0].workload.alternate:
            assert not measure_together(plan, list(plan.trials()), folder, lambda _: True)
        else:
            measure(plan, *plan.trials(), folder, lambda: True)
        paths = [attempts.examine(trial.record(plan.folder)).sound for trial in plan.trials()]
        return [Result(read_record(path)) for path in paths]
