import json
import time

import pytest

from pagesweep.trial import attempts
from synthetic import RO, make_study


@pytest.fixture
def finish(tmp_path, monkeypatch):
    """Stores made-up trials as one sitting. 4 kB is 40% slower; the rest differ by noise."""
    monkeypatch.chdir(tmp_path)
    made = make_study(tmp_path / "made", workloads=[RO], data=[8], wal=[8], rounds=1, tables=False)
    model = next(iter(made.records)).read_text()

    def store(plan, trials, **more):
        sitting = f"{time.time_ns():x}"
        for trial in trials:
            columns = trial.cell.columns
            size = columns["data_block_kb"]
            noise = {"reads": 0.1 if size == "32" else 0.003, "near": 0.02}
            swing = noise.get(columns["workload"], 0.3) * (-1) ** trial.round if size != "8" else 0
            tps = (600 if size == "4" else 1000) * (1 + swing)
            value = {"step": "", "metric": "tps", "value": tps, "status": "ok"}
            record = json.loads(model) | {"cell": columns, "round": trial.round, "sitting": sitting}
            path = trial.record(plan.folder)
            attempts.finish(path, attempts.begin(path), record | {"measurements": [value]} | more)

    return store
