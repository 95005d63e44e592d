"""The points of a workload's variables, and their screening, on real servers."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.study.load import plan_of
from pagesweep.trial.screening import screen
from project import study
from trials import measured

pytestmark = pytest.mark.real

# The rival is the same build, with a setting that the statements read.
TWINS = {
    "grid": {"settings": {"my.slow": [0, 1]}},
    "baseline": {"settings": {"my.slow": 0}},
}
SLOW = "current_setting('my.slow')::int"


@pytest.fixture(autouse=True)
def here(open_folder, monkeypatch):
    monkeypatch.chdir(folder := open_folder())
    Path("setup.sql").write_text("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2), (3);")
    yield folder
    shutil.rmtree(folder)


def twins(key, text, values, **keys):
    Path("work.sql").write_text(text)
    workload = {"name": "w", "kind": "sql", "setup": "setup.sql", key: "work.sql", "clients": 1}
    workload |= {"variables": {"n": values}, "alternate": True, "warmup": 0, "duration": 1}
    return study(workload, **TWINS | keys)


def starts(results):
    logs = Path().glob("results/s/trials/w/*/round-1.attempts/001/server.log")
    texts = [log.read_text() for log in logs]
    assert len(texts) == len(results)
    return sum(text.count("ready to accept connections") for text in texts)


def test_points_that_only_read_share_a_server_and_each_has_its_own_counts(here):
    script = "\\if :n = 1\nSELECT count(*) FROM t;\n\\else\nSELECT max(a) FROM t;\n\\endif\n"
    results = measured(here, twins("transactions", script, [1, 2]))
    assert starts(results) == 2
    assert sum("shared_server" in one.record["parameters"] for one in results) == 2
    for result in results:
        own = "count" if result.record["cell"]["options"] == "n=1" else "max"
        (statement,) = result.record["details"]["statements"]
        assert own in json.dumps(statement)
        assert statement["calls"] == pytest.approx(result["transactions"], abs=1)


def test_a_point_after_one_that_wrote_starts_from_fresh_data(here):
    results = measured(here, twins("transactions", "INSERT INTO t VALUES (:n);\n", [1, 2]))
    assert starts(results) == 4
    assert not any("shared_server" in one.record["parameters"] for one in results)


def test_each_trial_of_transactions_plans_by_a_sample_of_its_own(here):
    Path("setup.sql").write_text(
        "CREATE TABLE t AS SELECT generate_series(1, 20000) AS a;"
        "ALTER TABLE t ALTER a SET STATISTICS 4;"
    )
    bounds = "SELECT histogram_bounds FROM pg_stats WHERE tablename = 't'"
    Path("work.sql").write_text(f"DO $$BEGIN RAISE LOG 'bounds %', ({bounds}); END$$;\n")
    workload = {"name": "w", "kind": "sql", "setup": "setup.sql", "transactions": "work.sql"}
    measured(here, study(workload | {"clients": 1, "warmup": 0, "duration": 1}, rounds=2))
    logs = Path().glob("results/s/trials/w/*/round-*.attempts/001/server.log")
    assert len({re.search(r"bounds (\{.*\})", log.read_text())[1] for log in logs}) == 2


def searching(key, text, values):
    grid = TWINS["grid"] | {"design": "search"}
    plan = plan_of(twins(key, text, values, grid=grid, rounds="auto"))
    return plan, plan.spaces["w"]


def test_screening_leaves_out_where_the_baseline_fails_and_picks_where_only_the_rival_does(
    here, monkeypatch
):
    monkeypatch.setattr("pagesweep.core.screening.PASSES", 2)
    query = f"SELECT 1 / (:n - 2), 1 / (:n - 7 * {SLOW}), pg_sleep((:n = 4)::int * {SLOW} * 0.1)"
    plan, space = searching("queries", query, {"from": 1, "to": 9})
    screen(plan, space, space.firsts, here, 600)
    space = space.reread()
    assert [space.point(one)["n"] for one in space.screening.chosen[:2]] == ["7", "4"]
    assert (space.coverage().seen, space.is_due) == (8, False)


def test_with_no_time_one_point_of_transactions_is_screened_and_the_rest_is_said_to_be_unseen(here):
    plan, space = searching("transactions", f"SELECT pg_sleep({SLOW} * 0.05), :n;\n", [1, 2, 3])
    screen(plan, space, space.firsts, here, 0)
    ((_, passes),) = space.reread().probed()
    assert passes[0] > 1
    assert (space.coverage().seen, space.coverage().points) == (1, 3)


def test_a_workload_that_fails_at_every_point_says_why(here):
    plan, space = searching("queries", "SELECT :n / 0", [1, 2])
    with pytest.raises(PagesweepError, match=r"work\.sql, line 1: division by zero"):
        screen(plan, space, space.firsts, here, 600)
    assert space.reread().is_due
