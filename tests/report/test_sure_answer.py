"""How often the answer is wrong, in seeded studies that the real rule of `rounds: auto` stops.

`pytest -m campaign -s` on this file prints how often each answer came.
"""

import math
from collections import Counter

import numpy as np
import pytest

from pagesweep.analysis.pipeline import write_tables
from pagesweep.report.deciding.answer import decide
from pagesweep.report.results import Results
from pagesweep.study.model import MAX_ROUNDS
from synthetic import RW, TIME_LIMIT, Workload, make_study, until_settled

QUERIES = Workload("q", "sql queries", {}, ("q1", "q2"))
MAIN = {"rw": [["", "tps"]], "q": [["queries", "seconds"]]}
TRANSACTIONS = 20_000


def simulated(folder, seed, *, tps=1.0, p99=1.0, timeouts=0.0, **options):
    """The answer, if 4 kB has these ratios. All variants deadlock about once in a trial.

    Speeds have 2% noise and tails 15%. `timeouts` is the chance of one, for each query and trial.
    """
    rng = np.random.default_rng(seed)
    drift = np.exp(rng.normal(0, 0.05, MAX_ROUNDS + 1))

    def measure(record):
        def noisy(usual, ratio, noise):
            own = ratio if record["cell"]["data_block_kb"] == "4" else 1
            return usual * own * drift[record["round"]] * math.exp(rng.normal(0, noise))

        values = {
            "tps": noisy(1000, tps, 0.02),
            "latency_p95_ms": noisy(5, 1, 0.15),
            "latency_p99_ms": noisy(10, p99, 0.15),
            "latency_max_ms": noisy(100, 1, 0.5),
            "failed_ratio": int(rng.poisson(1)) / TRANSACTIONS,
            "transactions": TRANSACTIONS,
        }
        rows = [("", metric, value, "ok") for metric, value in values.items()]
        if record["queries"]:
            rows = [
                (step, "seconds", TIME_LIMIT, "timeout")
                if rng.random() < timeouts
                else (step, "seconds", noisy(10, 1, 0.02), "ok")
                for step in QUERIES.queries
            ]
        keys = ("step", "metric", "value", "status")
        record["measurements"] = [dict(zip(keys, row, strict=True)) for row in rows]

    usual = {"workloads": [RW], "data": (4, 8), "wal": (8,), "raw": False, "tables": False}
    auto = {"rounds": MAX_ROUNDS, "sequential": True, "main": MAIN}
    study = make_study(folder, edit=measure, **(usual | auto | options))
    records = {path: study.records[path] for path in until_settled(study)}
    write_tables(study.context, records, study.tables)
    return decide(Results(folder)).kind


# What is true, and the answers that are wrong then.
TRUTHS = {
    "a doubled p99": ({"tps": 1.2, "p99": 2}, {"switch"}),
    "no effect": ({"workloads": [RW, QUERIES], "timeouts": 0.05}, {"switch", "trade"}),
    "a clean gain": ({"tps": 1.1}, {"trade", "stay", "undecided"}),
}


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.campaign)])
@pytest.mark.parametrize("truth", TRUTHS)
def test_at_most_one_answer_in_twenty_is_wrong(tmp_path, truth, count):
    options, wrong = TRUTHS[truth]
    answers = Counter(simulated(tmp_path, seed, **options) for seed in range(count))
    print(f"{truth}: {dict(answers)}")
    assert sum(answers[kind] for kind in wrong) <= 0.05 * count


def test_a_study_by_an_older_method_stays_settled_on_its_main_results(tmp_path):
    def rounds(**options):
        simulated(tmp_path, 1, tps=1.5, p99=1.4, **options)
        (row,) = Results(tmp_path).scorecard
        return row.pairs

    assert rounds(settles_sides=False) <= 3 < rounds()
