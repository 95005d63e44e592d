"""How often hundreds of statements give a false verdict, and how often a slow one is found."""

from collections import Counter

import numpy as np
import pytest

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.statements import summarise_statements
from pagesweep.analysis.stopping import scorecard
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.statements import statement_id
from pagesweep.tables.rows import StatementRow, TrialRow, Value

CELLS = [CellColumns("w", data_block_kb=size, wal_block_kb="8") for size in ("4", "8")]
STALL = 50  # times a usual call; one call in 500 has one


def simulated(seed, count, rounds, *, sequential, slower=1.0, planted_calls=100, common=0.02):
    """From 1 to 30,000 calls a trial, with stalls, and with 1 to 20% of noise between trials."""
    rng = np.random.default_rng(seed)
    texts = [f"SELECT {number}" for number in range(count)]
    usual, noise = 10 ** rng.uniform(0, 4.5, count), 10 ** rng.uniform(-2, -0.7, count)
    usual[0], noise[0] = planted_calls, 0.05
    trials, values, rows = [], [], []
    for number in range(1, rounds + 1):
        for cell in CELLS:
            trials.append(TrialRow(cell, number))
            values.append(Value(cell, number, "", "tps", 1000 * np.exp(rng.normal(0, 0.002))))
            calls = rng.poisson(usual)
            some = np.maximum(calls, 1)
            stalled = rng.binomial(calls, 0.002) / some
            scale = np.exp(rng.normal(0, common) + rng.normal(0, np.hypot(noise, 0.3 / some**0.5)))
            scale[0] *= slower if cell == CELLS[0] else 1
            means = scale * (1 + STALL * stalled)
            stdevs = scale * np.sqrt(0.3**2 + STALL**2 * stalled * (1 - stalled))
            rows += [
                StatementRow(cell, number, statement_id(text), text, n, n, mean, 0, 0, stdev)
                for text, n, mean, stdev in zip(
                    texts, calls.tolist(), means.tolist(), stdevs.tolist(), strict=True
                )
                if n
            ]
    context = StudyContext("s", rounds=rounds, sequential=sequential)
    (contest,) = found = contests(context, arrange(values, context), trials, (), rows)
    card = scorecard(context, found)
    looks = card.looks.get(contest.baseline)
    summary = summarise_statements(contest.statements, contest.baseline, 0.02, card.alpha, looks)
    sides = {row.cell.step: row.verdict for row in card.sides}
    planted = sides.pop(statement_id(texts[0]), None) if slower > 1 else None
    return {
        "a verdict": any(row.verdict in ("better", "worse") for row in summary),
        "a false loss": "worse" in sides.values(),
        "left open": "inconclusive" in sides.values(),
        "found": planted == "worse",
        "rounds": looks.stops.get(CELLS[0], rounds) if looks else rounds,
    }


def shares(studies, *given, **keys):
    total = Counter()
    for seed in range(studies):
        total.update(simulated(seed, *given, **keys))
    found = {name: int(count) / studies for name, count in total.items()}
    print(given, keys, found)
    return found


def test_hundreds_of_equal_statements_seldom_give_a_verdict():
    found = shares(60, 200, 3, sequential=False)
    assert found["a verdict"] <= 0.1
    assert found["a false loss"] <= 0.02
    assert found["left open"] <= 0.1


def test_a_cell_goes_on_until_a_rare_slow_statement_is_shown():
    found = shares(20, 50, 10, sequential=True, slower=2)
    assert found["found"] >= 0.75
    assert found["a false loss"] == 0


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("count", "rounds", "keys"),
    [
        (300, 2, {"sequential": False}),
        (300, 5, {"sequential": False}),
        (300, 3, {"sequential": False, "common": 0.2}),
        (300, 10, {"sequential": True}),
        (5, 10, {"sequential": True}),
    ],
)
def test_the_error_rate_holds(count, rounds, keys):
    found = shares(400, count, rounds, **keys)
    assert found["a verdict"] <= 0.06
    assert found["a false loss"] <= 0.01


@pytest.mark.campaign
@pytest.mark.parametrize(("calls", "least"), [(20, 0.55), (100, 0.6), (10_000, 0.95)])
def test_twice_the_time_is_found_among_hundreds(calls, least):
    assert shares(100, 300, 10, sequential=True, slower=2, planted_calls=calls)["found"] >= least
