"""The answer's first sentence, and what has to stand beside it."""

import csv
import random
import re
from dataclasses import replace

import pytest

from pagesweep.importers.external import analyze_csv
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.paired import paired
from pagesweep.report.deciding.replanned import replanned
from pagesweep.report.results import Results
from pagesweep.report.summary import findings_text, write_summary
from pagesweep.report.wording import cautions, names, phrases
from pagesweep.report.wording.answer import claims, sentence
from pagesweep.report.wording.headline import headline
from pagesweep.report.wording.set_aside import set_aside
from synthetic import RO, RW, Workload, make_study

SMALL = {"noise": 0.002, "raw": False, "data": (4, 8), "wal": (8,)}
OPENINGS = {
    "switch": "switch to ",
    "trade": "treat ",
    "stay": "stay",
    "undecided": "do not switch yet: ",
}
HEAD = "workload,options,build,data_block_kb,wal_block_kb,round,metric,step,value,status,at_least"


def analysed(folder, rows, **options):
    with (folder / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEAD.split(","), *rows])
    return Results(analyze_csv(folder / "t.csv", "t", folder, **options))


def any_study(folder, rng):
    """Names of up to 40 words, many conditions, and results of every kind."""

    def name(stem):
        return " ".join([stem, *["word"] * rng.choice([0, 0, 0, 2, 8, 40])])

    builds = [name("old"), name("new")][: rng.choice([1, 1, 2])]
    sizes = rng.choice([[(4, 8)], [(8, 4)], [(4, 8), (32, 8)], [(4, 8), (8, 4), (32, 4)]])
    variants = [(build, *size) for build in builds for size in [(8, 8), *sizes]]
    effects = rng.choice([[1], [1, 1.3], [0.7, 1], [0.2, 0.7, 1, 1.3, 5], [1.3, "timeout"]])
    noise, rows = rng.choice([0.002, 0.002, 0.002, 0.1]), []
    for workload in map(name, "ab"[: rng.randint(1, 2)]):
        axes = [f"v{i}" for i in range(rng.choice([0, 1, 12]))]
        model = ["shrink=500"] if rng.random() < 0.3 else []
        results = rng.choice(
            [
                [("tps", "")],
                [("tps", ""), ("latency_p99_ms", "")],
                [("tps", ""), ("pg_wal_write_bytes_per_tx", "")],
                [("seconds", name("q")), ("seconds", "r")],
            ]
        )
        for point in (1, 10)[: 1 + bool(axes)]:
            options = ";".join([*model, *(f"{axis}={point}" for axis in axes)])
            for variant in variants:
                for metric, step in results:
                    gain = 1 if variant == variants[0] else rng.choice(effects)
                    for number in (1, 2, 3):
                        if gain == "timeout":
                            rest = ["", "timeout", 900] if step else ["", "aborted", ""]
                        else:
                            value = 100 * gain ** (1 if metric == "tps" else -1)
                            rest = [value * rng.gauss(1, noise), "ok", ""]
                        rows.append([workload, options, *variant, number, metric, step, *rest])
    results = analysed(folder, rows, baseline={"build": builds[0]})
    if rng.random() < 0.3:
        results.context = replace(results.context, origin="preview")
    return results


def test_the_first_sentence_of_any_study_is_short_and_true(tmp_path):
    seen = set()
    for seed in range(48):
        results = any_study(tmp_path, random.Random(seed))
        answer, head, whole = decide(results), headline(results), sentence(results)
        first = re.split(r"(?<=\.) ", whole)[0]
        assert first == head.text
        assert len(first.split()) <= 30
        assert first.startswith("So far, ") == (results.context.origin == "preview")
        assert first.removeprefix("So far, ").lower().startswith(OPENINGS[answer.kind]), first
        modelled = any(row.cell.value("shrink") and row.pairs for row in results.scorecard)
        assert "model" in first or not modelled
        if answer.leader:
            assert names.difference(results, answer.leader.variant) in whole
            assert head.rows[0] in answer.leader.gains
        if answer.kind == "trade":
            assert head.rows[1] in answer.losses
        for row in head.rows:
            assert names.place(results, row.cell) in whole  # which has its point and its model
            assert not row.ratio or f"from {phrases.means(results, row)}" in whole
        for row in head.quantified:
            assert names.place(results, row.cell) in first
        for claim in claims(results):
            assert not claim.grid or results.baseline_of(claim.cell) == claim.grid.baseline
        seen.add((answer.kind, bool(head.quantified)))
    assert seen >= {(kind, numbers) for kind in ("switch", "trade") for numbers in (True, False)}
    assert {kind for kind, _ in seen} == set(OPENINGS)


def scale(record, metric, factor):
    for one in record["measurements"]:
        one["value"] *= factor if one["metric"] == metric else 1


def test_a_main_loss_leads_and_a_longest_latency_has_its_values_and_circumstance(tmp_path):
    def edit(record):
        if record["cell"]["workload"] == "rw":
            record["parameters"] |= {"duration": 2, "checkpoints": 2}
        if record["cell"]["data_block_kb"] == "4":
            is_writer = record["cell"]["workload"] == "rw"
            scale(record, *(("latency_max_ms", 4) if is_writer else ("tps", 0.8)))

    make_study(tmp_path, workloads=[RO, RW], edit=edit, **SMALL)
    results = Results(tmp_path)
    assert [(row.cell.workload, row.metric) for row in headline(results).rows] == [
        ("rw", "tps"),
        ("ro", "tps"),
    ]
    assert "11% higher with a forced checkpoint each second" in headline(results).text
    (latency,) = (claim for claim in claims(results) if "maximum latency" in claim.text)
    assert re.search(r"from \S+ to \S+ ms, with a forced checkpoint each second", latency.text)
    assert (latency.grid.metric, latency.cell.data_block_kb) == ("latency_max_ms", "4")


def test_the_mail_of_scale_models_beside_queries(tmp_path, golden):
    model = {"scale": [8500], "clients": [16], "options": ["shrink=500"]}
    workloads = [
        Workload("large-reads", "pgbench", model, read_only=True),
        Workload("large-writes", "pgbench", model),
        Workload("writes", "pgbench", model | {"scale": [2500]}),
        Workload("olap", "tpch", {"scale": [0.01]}, ("q02", "q03", "q07")),
    ]
    study = SMALL | {"data": (4, 8, 32), "main": {"olap": [["queries", "seconds"]]}}
    make_study(tmp_path, workloads=workloads, **study)
    golden("models", write_summary(tmp_path).read_text("utf-8"))


@pytest.mark.parametrize(
    ("old", "new", "opening"),
    [
        ({}, {"patches": ["fix.patch (sha256 9f)"]}, "Apply fix.patch:"),
        ({}, {"patches": ["a.patch (sha256 9f)", "b.patch (sha256 8e)"]}, "Switch to build new:"),
        ({}, {}, "Switch to build new:"),
        ({"patches": ["a.patch (sha256 9f)"]}, {}, "Switch to build new:"),
        (
            {"patches": ["a.patch (sha256 9f)"]},
            {"patches": ["a.patch (sha256 9f)", "b.patch (sha256 8e)"]},
            "Apply b.patch:",
        ),
        (
            {},
            {"patches": ["fix.patch (sha256 9f)"], "cflags": "-O3"},
            "Switch to build new (fix.patch):",
        ),
    ],
)
def test_a_build_is_called_by_its_patch_if_that_is_all_that_differs(tmp_path, old, new, opening):
    def edit(record):
        is_new = record["cell"]["build"] == "new"
        record["build"] |= new if is_new else old
        scale(record, "tps", 1.2 if is_new else 1)

    baseline = {"build": "old", "data_block_kb": "8", "wal_block_kb": "8"}
    study = SMALL | {"axes": {"build": ["old", "new"]}, "data": (8,), "baseline": baseline}
    make_study(tmp_path, workloads=[RO], edit=edit, **study)
    assert sentence(Results(tmp_path)).startswith(opening)


def test_the_part_of_changed_plans_is_told_and_page_costs_is_named_once(tmp_path):
    # With 32 kB, q01 changes its plan, and q02 is slower on the same plan.
    olap = Workload("olap", "tpch", {}, ("q01", "q02"))
    study = SMALL | {"data": (8, 32), "main": {"olap": [["queries", "seconds"]]}}
    make_study(tmp_path, workloads=[olap], **study)
    results = Results(tmp_path)
    lost = {
        grid.step: grid.rivals[0].mean - grid.base.mean
        for grid in results.grids
        if grid.times_a_query
    }
    share = lost["q01"] / (lost["q01"] + lost["q02"])
    assert replanned(results, results.scorecard[0]) == (2, 1, 0, pytest.approx(share))
    assert f"{share:.0%} of the difference in olap" in sentence(results)
    assert "`page_costs" in sentence(results)
    assert findings_text(tmp_path).count("page_costs") == 1


@pytest.mark.parametrize(
    ("base", "own", "reason"),
    [
        ([100, 100, 100, 100], [80, 80, 80, 170], "geometric means"),
        ([100, 101, 100, 200, 200], [110, 111, 110], "3 rounds measured side by side"),
    ],
)
def test_a_mean_that_opposes_its_ratio_has_a_reason_and_the_mail_has_none(
    tmp_path, base, own, reason
):
    rows = [
        ["w", "", "", size, 8, number, "tps", "", value, "ok", ""]
        for size, values in ((8, base), (4, own))
        for number, value in enumerate(values, 1)
    ]
    results = analysed(tmp_path, rows)
    (grid,) = results.main
    (outcome,) = grid.rivals
    assert (outcome.mean > grid.base.mean) != (outcome.ratio > 1)
    mail = write_summary(results.tables.parent)
    before, after = map(float, re.search(r"([\d.]+) -> ([\d.]+)", mail.read_text()).groups())
    assert after / before == pytest.approx(outcome.ratio, abs=0.005)
    why = phrases.opposed(results, grid, outcome)
    assert reason in why
    assert why in " ".join(mail.with_name("details.txt").read_text().split())


def test_the_values_of_a_cell_that_was_decided_early_are_of_those_rounds(tmp_path):
    make_study(tmp_path, workloads=[RW], rounds=10, sequential=True, drift=0.3, **SMALL)
    results = Results(tmp_path)
    (grid,) = results.main
    (outcome,) = grid.rivals
    assert outcome.pairs < outcome.n
    before, after = paired(results, grid, outcome)
    assert after / before == pytest.approx(outcome.ratio)
    assert before != pytest.approx(grid.base.mean, rel=0.01)


def test_of_what_was_set_aside_only_what_affects_speed_is_told():
    harmless = ["c: set aside logging (log_timezone).", "c: set aside addresses (port)."]
    harmless += ["g.sql: set aside changes to the role postgres, as which pagesweep connects."]
    assert set_aside(harmless) == ""
    text = set_aside(
        [
            "c: set aside logging (log_line_prefix, log_statement).",
            "c: set aside standbys (primary_conninfo, synchronous_standby_names).",
            "c: set aside what Linux does not have (wal_sync_method).",
            *harmless,
            "c: set aside the library auto_explain, since it only logs.",
        ]
    )
    assert "log_statement, synchronous_standby_names and wal_sync_method." in text
    assert "auto_explain" in text
    assert not re.search("timezone|prefix|conninfo|port|more", text)


@pytest.mark.parametrize(("method", "turns"), [(2, True), (2, False), (3, True)])
def test_the_bias_of_earlier_turns_is_named_for_transactions_that_took_them(
    tmp_path, method, turns
):
    def edit(record):
        record |= {"method": method, "alternate": turns}

    olap = Workload("olap", "tpch", {}, ("q01",))
    make_study(tmp_path, workloads=[RO, olap], edit=edit, **SMALL)
    named = [note for note in cautions.notes(Results(tmp_path)) if "slow statement" in note]
    assert [note.split(",")[0] for note in named] == (
        ["In ro"] if (method, turns) == (2, True) else []
    )


def test_two_builds_take_the_plural(tmp_path):
    warnings = [({}, "assert_build", "It has assertions.")]
    make_study(tmp_path, workloads=[RO], axes={"build": ["a", "b"]}, warnings=warnings, **SMALL)
    assert cautions.notes(Results(tmp_path))[0].startswith("Builds a and b were compiled")
