"""Lists of variables as axes, and the plan of a search."""

from pathlib import Path

import pytest
import yaml

from pagesweep.core.screening import CONFIRMED
from pagesweep.errors import PagesweepError
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.waves import next_wave
from pagesweep.study.load import plan_of
from pagesweep.study.space import Screening
from pagesweep.trial.stored import Stored

SEARCH = {"grid": {"data_block": [4, 8], "design": "search"}}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("setup.sql").write_text("CREATE TABLE t AS SELECT 1::int FROM generate_series(1, :rows);")
    Path("q.sql").write_text("SELECT * FROM t LIMIT :n;")


def planned(variables, workload=(), **keys):
    own = {"name": "w", "kind": "sql", "setup": "setup.sql", "queries": "q.sql"}
    own |= {"variables": {"rows": 10, "n": 1} | variables} | dict(workload)
    return plan_of({"study": "s", "grid": {"data_block": [4, 8]}, "workloads": [own]} | keys)


def first_wave(plan):
    return next_wave(Agenda(Stored(plan)), {"w"}, side_by_side=False)


def test_each_point_is_compared_with_the_baseline_at_the_same_values():
    plan = planned({"rows": [10, 20], "n": [1, 5, 9]})
    points = {f"n={n};rows={rows}" for n in (1, 5, 9) for rows in (10, 20)}
    assert len({cell.key for cell in plan.cells}) == 12
    assert {cell.columns["options"] for cell in plan.cells} == points
    for cell in plan.cells:
        assert plan.baseline_of(cell).workload.values() == cell.workload.values() == cell.point


def test_points_share_a_dataset_and_a_job_unless_the_setup_reads_their_variable():
    plan = planned({"rows": [10, 20], "n": [1, 5, 9]}, rounds=1)
    assert len({cell.dataset_key for cell in plan.cells}) == 4
    jobs = [[one.cells[0].point for one in own] for own in first_wave(plan).jobs.values()]
    assert [(len(own), len({point["rows"] for point in own})) for own in jobs] == [(3, 1), (3, 1)]


@pytest.mark.parametrize(
    "line",
    ["SELECT :'n';", 'SELECT 1 AS :"n";', "\\if :{?n}\n\\endif", "\\i more.sql", "\\i :file"],
)
def test_every_way_in_which_a_setup_reads_a_variable_counts(line):
    Path("more.sql").write_text("SELECT :n;")
    Path("setup.sql").write_text(f"CREATE TABLE t (a int);\n{line}\n")
    assert len({cell.dataset_key for cell in planned({"n": [1, 2]}).cells}) == 4


def test_a_value_that_becomes_part_of_a_list_keeps_its_trials():
    alone, listed = ({cell.key for cell in planned({"n": n}).cells} for n in (5, [1, 5]))
    assert alone < listed


def test_the_locked_study_has_the_same_cells():
    plan = planned({"n": {"from": 1, "to": 3}, "rows": ["1+1", "4"]})
    assert plan_of(yaml.safe_load(plan.lock_yaml())).by_key.keys() == plan.by_key.keys()


@pytest.mark.parametrize(
    ("span", "values"),
    [
        ({"from": -1, "to": 1}, "-1 0 1"),
        ({"from": 10, "to": 35, "step": 10}, "10 20 30"),
        ({"from": 1, "to": 100, "factor": 10}, "1 10 100"),
    ],
)
def test_a_span_is_a_list(span, values):
    assert planned({"n": span}).study.workloads[0].variable_axes == {"n": tuple(values.split())}


def test_a_list_of_scales_fills_their_column_and_each_is_shrunk():
    Path("setup.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, :scale);")
    cells = planned({"scale": [20, 40]}, shrink=2).cells
    found = {(cell.columns["scale"], cell.workload.values()["scale"]) for cell in cells}
    assert found == {("20", "10"), ("40", "20")}
    with pytest.raises(PagesweepError, match="a `:scale` under 1"):
        planned({"scale": [20, 1]}, shrink=2, **SEARCH)


@pytest.mark.parametrize(
    ("variables", "workload", "keys", "said"),
    [
        ({"n": []}, {}, {}, r"variables\.n: the list is empty"),
        ({"n": [1, 1]}, {}, {}, "repeats an earlier value"),
        ({"n": ["a;b"]}, {}, {}, "no semicolon"),
        ({"n": [[1]]}, {}, {}, "must be one value"),
        ({"n": ["1", "000"]}, {}, {}, "Write 1000"),
        ({"n": {"from": 1}}, {}, {}, r"like \{from: 1, to: 500\}"),
        ({"n": {"from": 0, "to": 9, "factor": 2}}, {}, {}, "must lead upwards"),
        ({"n": {"from": 1, "to": 9, "step": 0}}, {}, {}, "must lead upwards"),
        ({"n": {"from": 1, "to": 10**15}}, {}, {}, "more than 100,000 values"),
        ({"clients": [1, 2]}, {}, {}, "Rename it, like my_clients"),
        ({"m": [1, 2]}, {}, {}, r"variables\.m: all its points would be the same"),
        ({"n": {"from": 1, "to": 50_000}}, {}, {}, "design: search"),
        ({}, {}, SEARCH, "there is nothing to search"),
        ({"n": [1, 2]}, {}, SEARCH | {"rounds": 3}, "needs `rounds: auto`"),
        ({"n": [1, 2]}, {"alternate": False}, SEARCH, "cannot be screened"),
        ({"n": [1, 2]}, {"main": "table_bytes"}, SEARCH, "`main` names no speed"),
        ({one: {"from": 1, "to": 1000} for one in ("n", "rows")}, {}, SEARCH, "1,000,000 points"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(variables, workload, keys, said):
    with pytest.raises(PagesweepError, match=said):
        planned(variables, workload, **keys)


def test_a_list_that_a_script_overwrites_is_refused():
    Path("t.pgb").write_text("\\set m 5\nSELECT :m;\n")
    with pytest.raises(PagesweepError, match="all its points would be the same"):
        planned({"m": [1, 2]}, {"transactions": "t.pgb"})
    Path("t.pgb").write_text("\\set m :m * 5\nSELECT :m;\n")
    assert len(planned({"m": [1, 2]}, {"transactions": "t.pgb"}).cells) == 4


def test_a_search_measures_nothing_before_its_screening_and_then_only_what_that_chose():
    variables = {"rows": [10, 20], "n": {"from": 1, "to": 20_000}}
    plan = planned(variables, **SEARCH)
    wave, space = first_wave(plan), plan.spaces["w"]
    assert (wave.screenings, wave.sittings, len(plan.cells)) == (["w"], {}, 2 * CONFIRMED)
    probes = {point: {"x": [0.0]} for point in range(space.size)}
    Screening(probes, number=0, chosen=[4, 20_006]).write(space.path)
    later = planned(variables, **SEARCH)
    assert {cell.columns["options"] for cell in later.cells} == {"n=5;rows=10", "n=7;rows=20"}
    assert (first_wave(later).screenings, len(first_wave(later).sittings)) == ([], 4)
    assert later.asked_keys == plan.asked_keys


def test_only_a_larger_budget_goes_on_with_a_screening_that_was_cut_short():
    def space(budget):
        return planned({"n": [1, 2, 3]}, budget=budget, **SEARCH).spaces["w"]

    Screening({0: {"x": [0.0]}}, number=0, chosen=[0], budget=3600).write(space("1h").path)
    assert [space(one).is_due for one in ("30min", "1h", "2h", None)] == [False, False, True, True]
    space("1h").path.write_text('{"probes": ')
    assert space("1h").is_due
