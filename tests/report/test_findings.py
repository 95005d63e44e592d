import pytest

from pagesweep.errors import PagesweepError
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.findings import (
    FIRST_FINDINGS,
    Effect,
    Hindrance,
    PlanChanges,
    SingleQueries,
    Timeouts,
    find,
)
from pagesweep.report.deciding.outlook import Open, why_open
from pagesweep.report.results import Results
from pagesweep.report.wording.cautions import limits
from synthetic import COPY, OLAP, RO, RW, SQL, Workload, make_study

FEW = Workload("olap", "tpch", {}, OLAP.queries[:7])


def study(folder, **options):
    make_study(folder, **({"noise": 0.002, "raw": False} | options))
    return Results(folder)


def of_kind(results, kind):
    return [finding for finding in find(results) if isinstance(finding, kind)]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return study(tmp_path_factory.mktemp("mixed"), workloads=[RW, FEW])


def test_an_effect_is_the_scorecards_own_firmest_gain_and_loss(mixed):
    (effect,) = (one for one in of_kind(mixed, Effect) if one.rows[0].metric == "tps")
    assert effect.is_main
    assert set(effect.rows) < set(mixed.scorecard)
    assert {row.verdict: row.cell.data_block_kb for row in effect.rows} == {
        "better": "4",
        "worse": "32",
    }


def test_what_the_oltp_winner_costs_olap_is_in_the_answer(tmp_path):
    answer = decide(study(tmp_path, workloads=[RW, FEW], wal=(8,)))
    assert (answer.kind, answer.variant["data_block_kb"]) == ("trade", "4")
    assert ("olap", "queries") in [(row.cell.workload, row.cell.step) for row in answer.losses]


def test_single_queries_are_told_by_the_time_that_they_lose(mixed):
    (found,) = of_kind(mixed, SingleQueries)
    grid, worst = found.slower.hits[0]
    assert (grid.step, worst.cell.data_block_kb) == ("q01", "32")
    assert not found.slower.may_be_chance


def test_plan_changes_are_told_apart_from_sampling(mixed):
    (found,) = of_kind(mixed, PlanChanges)
    assert (found.changed, found.flipped, found.queries) == (["q01", "q07", "q05"], ["q06"], 7)


def test_a_query_that_is_slower_only_at_another_wal_size_is_found(tmp_path):
    def slower(record):
        if record["cell"]["wal_block_kb"] == "4":
            record["measurements"][-2]["value"] *= 2

    one = Workload("olap", "tpch", {}, ("q04",))
    (found,) = of_kind(study(tmp_path, workloads=[one], data=(8,), edit=slower), SingleQueries)
    assert found.slower is None
    assert found.slower_elsewhere.hits[0][1].cell.wal_block_kb == "4"


def test_equivalent_variants_mean_stay(tmp_path):
    results = study(tmp_path, workloads=[RO], effect=0)
    assert (decide(results).kind, decide(results).open) == ("stay", [])
    assert not any(one.is_main for one in of_kind(results, Effect))


def test_staying_does_not_hide_that_a_variant_writes_less(tmp_path):
    results = study(tmp_path, workloads=[RW], effect=0)
    saving = decide(results).saving
    assert saving.is_free
    assert saving.row.metric in [one.rows[0].metric for one in of_kind(results, Effect)]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"effect": 0, "noise": 0.1, "seed": 2}, Open.WIDE),
        ({"rounds": 1, "effect": 5}, Open.TOO_FEW),
        ({"missing": [{"data_block_kb": 8}]}, Open.NO_BASELINE),
    ],
)
def test_what_is_not_known_is_open_and_no_finding(tmp_path, options, reason):
    results = study(tmp_path, workloads=[RO], wal=(8,), **options)
    answer = decide(results)
    assert answer.kind == "undecided"
    assert [why_open(results, row) for row in answer.open] == [reason] * 2
    assert not any(one.is_main for one in of_kind(results, Effect))


@pytest.mark.parametrize("size", [4, 8], ids=["on the cell", "on its baseline"])
def test_a_warning_qualifies_only_what_it_undermines(tmp_path, size):
    warnings = [({"data_block_kb": size}, "stolen_cpu", "Steal was 9%.")]
    results = study(tmp_path, workloads=[RW], wal=(8,), warnings=warnings)
    small, _, large = results.cells

    def is_doubted(cell, metric):
        return doubts(results).codes([(results.grid(cell, metric), cell)]) == ["stolen_cpu"]

    assert is_doubted(small, "tps")
    assert is_doubted(large, "tps") == (size == 8)
    assert not is_doubted(small, "wal_bytes_per_tx")
    assert "hypervisor" in " ".join(limits(results)[0].warnings)


def test_a_variant_that_cannot_run_a_workload_is_not_recommended(tmp_path):
    refused = [{"workload": "mine", "data_block_kb": 1}]
    results = study(tmp_path, workloads=[RW, SQL], data=(1, 8), wal=(8,), unsupported=refused)
    assert decide(results).kind == "trade"
    assert {row.status for row in decide(results).losses} == {"unsupported"}
    (found,) = of_kind(results, Hindrance)
    assert (found.kind, found.cells[0].data_block_kb) == ("unsupported", "1")
    assert found.message.startswith("index row size 400 exceeds")


def test_a_timeout_is_a_finding_with_its_least_ratio(tmp_path):
    timeouts = [{"step": "q04", "data_block_kb": 32}]
    results = study(tmp_path, workloads=[FEW], wal=(8,), timeouts=timeouts, drift=0)
    (found,) = of_kind(results, Timeouts)
    (((grid, outcome),),) = found.by_query
    assert (grid.step, outcome.timeouts) == ("q04", 3)
    assert outcome.ratio_low == pytest.approx(31.6, rel=0.02)


def test_a_paced_workload_is_judged_by_latency_and_a_copy_by_time(tmp_path):
    paced = Workload("paced", "pgbench", {"clients": [4], "options": ["rate=500"]})
    results = study(tmp_path, workloads=[paced, COPY], wal=(8,))
    main = {(grid.baseline.workload, grid.step, grid.metric) for grid in results.main}
    assert main == {("paced", "", "latency_mean_ms"), ("bulk", "copy", "seconds")}


def test_a_lone_narrow_verdict_among_many_grids_is_no_gain_in_answer_or_findings(tmp_path):
    many = Workload("ro", "pgbench", {"clients": list(range(1, 31))}, read_only=True)

    def nudge(record):
        cell = record["cell"]
        wobble = (0.995, 1, 1.005)[record["round"] - 1] if cell["data_block_kb"] == "4" else 1
        lucky = (cell["clients"], cell["data_block_kb"]) == ("7", "4")
        record["measurements"][0]["value"] *= wobble * (1.02 if lucky else 1)

    options = {"data": (4, 8), "wal": (8,), "effect": 0, "noise": 0, "edit": nudge}
    results = study(tmp_path, workloads=[many], **options)
    assert sum(len(grid.judged("better")) for grid in results.main) == 1
    assert (decide(results).kind, decide(results).gains) == ("undecided", [])
    assert not any(one.is_main for one in of_kind(results, Effect))


def test_many_main_results_crowd_out_neither_a_hindrance_nor_a_saving(tmp_path):
    workloads = [Workload(f"w{n}", "insert", {"clients": [1]}) for n in range(9)]
    refused = [{"workload": "mine", "data_block_kb": 4}]
    results = study(
        tmp_path, workloads=[*workloads, SQL], data=(4, 8), wal=(8,), unsupported=refused
    )
    first = find(results)[:FIRST_FINDINGS]
    assert sum(one.is_main for one in of_kind(results, Effect)) == 9
    assert any(isinstance(one, Hindrance) for one in first)
    assert any(isinstance(one, Effect) and not one.is_main for one in first)


def test_a_folder_without_tables_is_refused_in_words(tmp_path):
    with pytest.raises(PagesweepError, match="no tables to report on"):
        Results(tmp_path)
