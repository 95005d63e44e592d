import re

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.report.deciding.findings import find
from pagesweep.report.results import Results
from pagesweep.tables.files import read_table
from synthetic import COPY, INSERT, OLAP, RO, RW, SQL, Workload, make_study

FEW = Workload("olap", "tpch", {}, OLAP.queries[:7])


def found(folder, **study):
    make_study(folder, **({"noise": 0.002, "raw": False} | study))
    findings = find(Results(folder))
    return findings, {f.subject: f for f in findings.first + findings.more}


def test_the_largest_gain_is_quoted_with_the_tables_own_interval(tmp_path):
    findings, about = found(tmp_path, workloads=[RW])
    summary = read_table(tmp_path / "tables", "summary").query("metric == 'tps'")
    best = summary.loc[summary.ratio.idxmax()]
    ratio, low, high = (f"{best[c] - 1:+.1%}" for c in ("ratio", "ratio_low", "ratio_high"))
    gain, loss = about["rw, throughput"].claims
    assert gain.text == f"Largest gain: 4 kB data / 4 kB WAL, {ratio} ({low} to {high})."
    assert loss.text.startswith("Largest loss: 32 kB data / 8 kB WAL, -1")
    assert findings.answer.startswith("4 kB data / 4 kB WAL is faster than 8 kB data / 8 kB WAL")


def test_equivalent_variants_mean_stay(tmp_path):
    findings, about = found(tmp_path, workloads=[RO], effect=0)
    assert findings.answer.startswith("Stay with 8 kB data / 8 kB WAL")
    assert about["ro, throughput"].tone == "same"


def test_staying_does_not_hide_that_a_variant_writes_less(tmp_path):
    findings, about = found(tmp_path, workloads=[RW], effect=0)
    assert "writes less, with no loss in speed: " in findings.answer
    assert about["rw, written to the device per transaction"].tone == "gain"


def test_inconclusive_is_never_worded_as_no_difference(tmp_path):
    findings, about = found(tmp_path, workloads=[RO], effect=0, noise=0.1, seed=2)
    text = f"{findings.answer} {about['ro, throughput']}"
    assert "5 of 5 comparisons are inconclusive and may hide a gain" in text
    assert not re.search("no difference|equivalent|same|stay", text, re.IGNORECASE)
    grid = read_table(tmp_path / "tables", "grids").query("metric == 'tps'").iloc[0]
    assert f"is {grid.detectable:.0%}, and {grid.rounds_needed:,.0f} rounds would resolve" in text


def test_one_round_gives_no_verdict_however_large_the_ratio(tmp_path):
    findings, about = found(tmp_path, workloads=[RW], rounds=1, effect=5)
    assert findings.answer.startswith("There is no verdict yet")
    assert {finding.tone for finding in about.values()} == {"open"}


def test_a_missing_baseline_gives_no_verdict(tmp_path):
    findings, about = found(tmp_path, workloads=[RW], missing=[{"data_block_kb": 8}])
    assert findings.answer.startswith("There is no verdict")
    assert str(about["rw, throughput"]).endswith("No verdict, as the baseline has no value.")


@pytest.mark.parametrize("size", [4, 8], ids=["on the cell", "on its baseline"])
def test_a_warning_is_in_the_sentence_that_it_undermines(tmp_path, size):
    warnings = [({"data_block_kb": size}, "stolen_cpu", "Steal was 9%.")]
    findings, about = found(tmp_path, workloads=[RW], warnings=warnings)
    caution = "; caution: the hypervisor took CPU time away."
    gain, loss = about["rw, throughput"].claims
    assert gain.text.endswith(caution)
    assert findings.answer.endswith(caution)
    assert loss.text.endswith(caution) == (size == 8)
    assert "caution" not in str(about["rw, written to the device per transaction"])


def test_what_the_oltp_winner_costs_olap_is_a_finding(tmp_path):
    findings, about = found(tmp_path, workloads=[RW, FEW], wal=(8,))
    total, worst = about["OLTP against OLAP"].claims
    assert "4 kB data / 8 kB WAL, which leads rw, the time of olap (all queries) is worse" in (
        total.text
    )
    assert (worst.grid.step, worst.cell.data_block_kb) == ("q07", "4")
    assert re.search(
        r"trade .* in rw is \+1.*, but time of all queries in olap is \+", findings.answer
    )


def test_a_variant_that_cannot_run_a_workload_is_not_recommended(tmp_path):
    refused = [{"workload": "mine", "data_block_kb": 1}]
    findings, about = found(
        tmp_path, workloads=[RW, SQL], data=(1, 8), wal=(8,), unsupported=refused
    )
    assert re.search(r"throughput in rw is \+.*\), but it cannot run mine\.$", findings.answer)
    assert str(about["mine, limits"]).startswith(
        "mine, limits. It cannot run with 1 kB data / 8 kB WAL: index row size 400 exceeds"
    )


def test_a_timeout_is_a_finding_with_its_least_ratio(tmp_path):
    timeouts = [{"step": "q04", "data_block_kb": 32}]
    _, about = found(tmp_path, workloads=[FEW], wal=(8,), timeouts=timeouts, drift=0)
    assert about["olap, timeouts"].claims[0].text == (
        "Q4 timed out in 3 of 3 rounds with 32 kB data / 8 kB WAL, taking at least 31.6 times "
        "the baseline's time."
    )
    assert "32 kB data / 8 kB WAL, at least +" in str(about["olap, all queries, time"])


def test_a_baseline_that_times_out_bounds_the_gain(tmp_path):
    timeouts = [{"step": "q04", "data_block_kb": 8}]
    _, about = found(tmp_path, workloads=[FEW], wal=(8,), timeouts=timeouts)
    assert "the baseline itself" in str(about["olap, timeouts"])
    assert "or better (baseline timed out)" in str(about["olap, all queries, time"])


def test_plan_changes_are_told_apart_from_sampling(tmp_path):
    text = str(found(tmp_path, workloads=[FEW])[1]["olap, plans"])
    assert "For 3 of 7 queries, two data block sizes share no plan: Q1, Q7 and Q5." in text
    assert "For Q6, plans vary only as they do within one size" in text


def test_a_finding_across_storages_names_their_own_settings(tmp_path):
    def faster_zfs(record):
        if record["cell"]["storage"] == "tank":
            record["storage_settings"] = {"full_page_writes": "off"}
            record["measurements"][0]["value"] *= 2

    findings, about = found(
        tmp_path,
        workloads=[RW],
        data=(16,),
        wal=(8,),
        storages=[{"storage": "plain"}, {"storage": "tank"}],
        baseline={"storage": "plain", "data_block_kb": "16", "wal_block_kb": "8"},
        edit=faster_zfs,
    )
    settings = "where storage tank sets full_page_writes=off and storage plain sets nothing."
    assert about["rw, throughput"].claims[0].text.endswith(settings)
    assert findings.answer.startswith("16 kB data / 8 kB WAL, storage tank is faster")
    assert findings.answer.endswith(settings.replace("where", "Here"))


def test_a_paced_workload_is_judged_by_latency_and_a_copy_by_time(tmp_path):
    paced = Workload("paced", "pgbench", {"clients": [4], "options": ["rate=500"]})
    findings, _ = found(tmp_path, workloads=[paced, COPY], wal=(8,))
    main = {(grid.baseline.workload, grid.step, grid.metric) for grid in findings.main}
    assert main == {("paced", "", "latency_mean_ms"), ("bulk", "copy", "seconds")}


def test_a_lone_narrow_verdict_among_many_grids_is_no_gain_in_answer_or_findings(tmp_path):
    many = Workload("ro", "pgbench", {"clients": list(range(1, 31))}, read_only=True)

    def nudge(record):
        cell = record["cell"]
        wobble = (0.995, 1, 1.005)[record["round"] - 1] if cell["data_block_kb"] == "4" else 1
        lucky = (cell["clients"], cell["data_block_kb"]) == ("7", "4")
        record["measurements"][0]["value"] *= wobble * (1.02 if lucky else 1)

    study = {"data": (4, 8), "wal": (8,), "effect": 0, "noise": 0, "edit": nudge}
    findings, about = found(tmp_path, workloads=[many], **study)
    assert sum(len(grid.judged("better")) for grid in findings.main) == 1
    assert findings.answer.startswith("Undecided")
    assert "No variant is shown to be better" in str(about["ro, throughput"])


def test_the_first_screen_stays_short_however_many_workloads_there_are(tmp_path):
    workloads = [Workload(f"w{n}", "insert", INSERT.axes) for n in range(9)]
    findings, about = found(tmp_path, workloads=[*workloads, FEW], data=(4, 8), wal=(8,), rounds=2)
    assert len(findings.first) == 7
    assert "OLTP against OLAP" in [finding.subject for finding in findings.first]
    assert all(f"w{n}, throughput" in about for n in range(9))


def test_a_folder_without_tables_is_refused_in_words(tmp_path):
    with pytest.raises(PagesweepError, match="no tables to report on"):
        Results(tmp_path)
