import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.analysis.intervals import Estimate
from pagesweep.analysis.summary import judge
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.importers.external import analyze_csv
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.findings import Hindrance, find
from pagesweep.report.deciding.gaps import missing_rounds
from pagesweep.report.deciding.outlook import costs, settled_early
from pagesweep.report.deciding.rule import rule
from pagesweep.report.results import Results
from pagesweep.report.summary import write_summary
from pagesweep.report.wording import cautions
from pagesweep.report.wording.answer import as_json
from pagesweep.tables.rows import ScoreRow
from synthetic import RO, RW, Workload, make_study

HEAD = "workload,data_block_kb,wal_block_kb,round,metric,step,value,status,at_least,host"


def runs(workload, size, metric, value, step="", *, noise=0.004, host="", limit="", wal=8):
    """Five rounds of one cell. A value that is a word is a status."""
    rng = random.Random(f"{size}{wal}{metric}{step}{value}")
    for number in range(1, 6):
        status = isinstance(value, str)
        rest = f",{value},{limit}" if status else f"{value * rng.gauss(1, noise)},ok,"
        yield f"{workload},{size},{wal},{number},{metric},{step},{rest},{host}"


def pair(workload, metric, base, rival, step="", **more):
    return [
        *runs(workload, 8, metric, base, step, **more),
        *runs(workload, 4, metric, rival, step, **more),
    ]


def analysed(folder, lines, name="s"):
    source = folder / f"{name}.csv"
    source.write_text("\n".join([HEAD, *lines]), "utf-8")
    return analyze_csv(source, name, folder)


def stalled(lines, size, number):
    """With a timeout in this round."""
    start = f"{lines[0].split(',')[0]},{size},8,{number},"
    return [
        ",".join([*line.split(",")[:6], ",timeout,60,"]) if line.startswith(start) else line
        for line in lines
    ]


FASTER = pair("oltp", "tps", 1000, 1200)
SAME = pair("oltp", "tps", 1000, 1001)
Q1 = pair("olap", "seconds", 100, 50, "q1")
# The table, its answer, and the step or metric of each loss.
CASES = {
    "smaller but slower": (
        pair("w", "table_bytes", 1e9, 9e8) + pair("w", "latency_mean_ms", 10, 20),
        "stay",
        ["latency_mean_ms"],
    ),
    "faster with stalls": (
        FASTER + pair("oltp", "latency_p99_ms", 10, 50),
        "trade",
        ["latency_p99_ms"],
    ),
    "a tail that is a little longer": (
        FASTER + pair("oltp", "latency_p99_ms", 10, 11),
        "switch",
        [],
    ),
    "a long tail that may be noise": (
        FASTER + pair("oltp", "latency_p99_ms", 10, 16, noise=0.25),
        "undecided",
        [],
    ),
    "equal rate": (SAME + pair("oltp", "latency_mean_ms", 10, 5), "switch", []),
    "a query that never ends": (
        FASTER + Q1 + pair("olap", "seconds", 10, "timeout", "q2", limit=30),
        "trade",
        ["q2"],
    ),
    "a query that fails": (
        FASTER + Q1 + pair("olap", "seconds", 10, "aborted", "q2"),
        "trade",
        ["q2"],
    ),
    "both time out": (
        Q1 + pair("olap", "seconds", "timeout", "timeout", "q2", limit=600),
        "undecided",
        [],
    ),
    "one timeout of the baseline": (
        pair("olap", "seconds", 10, 11, "q1")
        + stalled(pair("olap", "seconds", 20, 22, "q2"), 8, 3),
        "undecided",
        [],
    ),
    "one timeout of the variant": (
        pair("olap", "seconds", 10, 10, "q1")
        + stalled(pair("olap", "seconds", 20, 20, "q2"), 4, 3),
        "undecided",
        [],
    ),
    "different queries time out": (
        stalled(pair("olap", "seconds", 20, 10, "q1"), 8, 2)
        + stalled(pair("olap", "seconds", 20, 10, "q2"), 4, 5),
        "undecided",
        [],
    ),
    "a slow query in a sum that is unknown": (
        FASTER
        + pair("olap", "seconds", 10, 30, "q1")
        + pair("olap", "seconds", "timeout", "timeout", "q2", limit=60),
        "trade",
        ["q1"],
    ),
    "a slow query in a sum that gains": (
        Q1 + pair("olap", "seconds", 10, 30, "q2"),
        "trade",
        ["q2"],
    ),
    "a small trade beside a large gain that is open": (
        pair("a", "tps", 1000, 1030)
        + pair("b", "tps", 1000, 500)
        + [*runs("a", 16, "tps", 1400), *runs("b", 16, "tps", 1000, noise=0.04)],
        "undecided",
        ["tps"],
    ),
    "a tail that only the baseline has": (
        FASTER + list(runs("oltp", 8, "latency_p99_ms", 10)),
        "undecided",
        [],
    ),
    "one failure in each of the variant's runs, by chance": (
        [
            line
            for line in FASTER + pair("oltp", "failed_ratio", 0, 1e-3, noise=0)
            if line.split(",")[3] < "3"
        ],
        "switch",
        [],
    ),
    "failures that come and go": (
        FASTER + pair("oltp", "failed_ratio", 0.02, 0.04, noise=0.45),
        "undecided",
        [],
    ),
    "the baseline aborted": (SAME + pair("b", "tps", "aborted", 2000), "undecided", []),
    "a gain beside no baseline": (FASTER + list(runs("b", 4, "tps", 2000)), "undecided", []),
    "a gain beside no rival": (FASTER + list(runs("b", 8, "tps", 2000)), "undecided", []),
    "two hosts": (
        pair("a", "tps", 1000, 1100, host="slow") + pair("a", "tps", 5000, 5500, host="fast"),
        "switch",
        [],
    ),
    "one name in two spellings": (
        [*runs("caf\u00e9", 8, "tps", 1000), *runs("cafe\u0301", 4, "tps", 1100)],
        "switch",
        [],
    ),
    "failures where the baseline has none": (
        FASTER + pair("oltp", "failed_ratio", 0, 0.1, noise=0),
        "trade",
        ["failed_ratio"],
    ),
    "fewer bytes at the same speed": (
        SAME + pair("oltp", "pg_wal_write_bytes_per_tx", 8294, 4198, noise=0),
        "stay",
        [],
    ),
    "a saving while the speed is open": (
        pair("w", "tps", 1000, 1001, noise=0.1) + pair("w", "table_bytes", 2e6, 1e6),
        "undecided",
        [],
    ),
    "a metric of unknown direction": (pair("w", "joules", 80, 40), "undecided", []),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return {
        name: analysed(tmp_path_factory.mktemp("case"), case[0]) for name, case in CASES.items()
    }


@pytest.mark.parametrize("case", CASES)
def test_a_table_gets_its_right_answer_in_any_order(tmp_path, cases, case):
    lines, kind, losses = CASES[case]
    mail = " ".join(write_summary(cases[case]).read_text("utf-8").split())
    stored = json.loads((cases[case] / "answer.json").read_text("utf-8"))
    named = {"data_block_kb": "4", "wal_block_kb": "8"} if kind in ("switch", "trade") else None
    assert (stored["answer"], stored["variant"]) == (kind, named)
    assert stored["sentence"] in mail
    backwards = Results(analysed(tmp_path, lines[::-1]))
    assert [row.cell.step or row.metric for row in decide(backwards).losses] == losses
    assert as_json(backwards) == stored


def test_the_words_of_these_answers(cases, golden):
    answers = {name: as_json(Results(folder)) for name, folder in cases.items()}
    texts = (
        f"# {name}\n{one['sentence']}\n{one['outlook']}".strip() for name, one in answers.items()
    )
    golden("answers", "\n\n".join(texts) + "\n")


def test_a_saving_is_free_only_where_the_speed_is_shown_to_hold(cases):
    assert decide(Results(cases["fewer bytes at the same speed"])).saving.is_free
    assert not decide(Results(cases["a saving while the speed is open"])).saving.is_free


def test_a_size_that_does_nothing_is_not_part_of_the_answer(tmp_path):
    lines = FASTER + list(runs("oltp", 4, "tps", 1204, wal=4))
    results = Results(analysed(tmp_path, lines))
    assert max(results.scorecard, key=lambda row: row.ratio).cell.wal_block_kb == "4"
    assert decide(results).variant == {"data_block_kb": "4", "wal_block_kb": "8"}


def answer_of(folder, **study):
    make_study(folder, **({"noise": 0.002, "raw": False, "data": (4, 8), "wal": (8,)} | study))
    return decide(Results(folder))


def test_a_main_result_in_bytes_is_never_called_faster(tmp_path):
    main = {"rw": [["", "tps"], ["", "wal_bytes_per_tx"]]}
    answer = answer_of(tmp_path, workloads=[RW], effect=0, main=main)
    assert answer.kind == "switch"
    assert "faster" not in as_json(Results(tmp_path))["sentence"]


def test_less_speed_is_a_loss_where_only_bytes_are_main(tmp_path):
    answer = answer_of(tmp_path, workloads=[RW], effect=-1, main={"rw": [["", "wal_bytes_per_tx"]]})
    assert answer.kind == "trade"
    assert "tps" in [row.metric for row in answer.losses]


def test_one_large_gain_counts_for_more_than_two_small_ones(tmp_path):
    lines = pair("a", "tps", 1000, 1050) + pair("b", "tps", 1000, 1050)
    lines += [*runs("a", 16, "tps", 1400), *runs("b", 16, "tps", 1000)]
    assert decide(Results(analysed(tmp_path, lines))).variant["data_block_kb"] == "16"


@pytest.mark.parametrize(
    ("varies", "change", "kind"),
    [
        (False, {}, "switch"),
        (False, {"digest": "other"}, "undecided"),
        (False, {"digest": "0", "rows": 0}, "undecided"),
        (True, {}, "switch"),
        (True, {"digest": "0", "rows": 0}, "undecided"),
    ],
)
def test_a_variant_that_returns_other_rows_cannot_win(tmp_path, varies, change, kind):
    def edit(record):
        query = record["queries"][1]
        query["digest"] += str(record["started"]) if varies else ""  # as with now()
        query |= change if record["cell"]["data_block_kb"] == "4" else {}

    answer = answer_of(tmp_path, workloads=[Workload("q", "queries", {}, ("a", "b"))], edit=edit)
    assert answer.kind == kind
    assert ("b of q returned" in as_json(Results(tmp_path))["sentence"]) == bool(change)


def test_the_answer_can_be_a_build(tmp_path):
    def patched(record):
        record["measurements"][0]["value"] *= 1.2 if record["cell"]["build"] == "new" else 1

    baseline = {"build": "old", "data_block_kb": "8", "wal_block_kb": "8"}
    study = {"axes": {"build": ["old", "new"]}, "data": (8,), "baseline": baseline}
    answer = answer_of(tmp_path, workloads=[RO], edit=patched, **study)
    assert (answer.kind, answer.variant) == ("switch", baseline | {"build": "new"})


def test_a_variant_whose_trials_fail_is_a_trade_and_the_cause_is_told(tmp_path):
    cells = make_study(tmp_path, workloads=[RO], data=(4,), wal=(8,), rounds=0, tables=False)
    failed = [cells.context.cells[0] | {"cause": "out of shared memory"}]
    hole = [{"workload": "ro", "data_block_kb": 4}]
    answer = answer_of(tmp_path, workloads=[RO, RW], missing=hole, failed=failed)
    assert answer.kind == "trade"
    assert [(row.cell.workload, row.status) for row in answer.losses] == [("ro", "failed")]
    assert "out of shared memory" in [
        one.message for one in find(Results(tmp_path)) if isinstance(one, Hindrance)
    ]
    assert " ".join(write_summary(tmp_path).read_text().split()).count("out of shared memory") == 1


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_small_gain_may_be_the_binarys_unless_layouts_were_shuffled(tmp_path, shuffled):
    def linked(record):
        record["layout"] = "seed" if shuffled else ""

    # The plan says so either way, as for a build that turns out not to allow it.
    answer = answer_of(
        tmp_path, workloads=[RO], effect=0.8, margin=0.01, shuffled=True, edit=linked
    )
    assert answer.kind == "switch"
    assert answer.may_be_layout != shuffled


def test_what_is_open_is_priced_in_machine_time(tmp_path):
    answer = answer_of(tmp_path, workloads=[RO], noise=0.03, round_seconds={"ro": 30}, effect=0)
    (row,) = Results(tmp_path).scorecard
    # A round is a trial of each of two cells: one minute.
    assert costs(Results(tmp_path), answer.open) == [(1, row.rounds_needed, 60 * row.rounds_needed)]


def test_a_cell_that_settles_early_is_no_hole_and_tends_to_be_overstated(tmp_path):
    later = [{"round": number} for number in range(5, 11)]
    answer_of(tmp_path, workloads=[RW], rounds=10, sequential=True, missing=later)
    results = Results(tmp_path)
    assert (settled_early(results), missing_rounds(results)) == ([results.scorecard[0].pairs], {})
    assert "overstated" in cautions.notes(results)[-1]


def test_tables_without_a_scorecard_give_the_same_answer(tmp_path):
    olap = Workload("olap", "tpch", {}, ("q01", "q03"))
    answer = answer_of(tmp_path, workloads=[RW, olap], data=(4, 8, 32))
    before = as_json(Results(tmp_path))
    for name in ("scorecard", "side_results", "waits", "relations"):
        (tmp_path / f"tables/{name}.csv").unlink()
    assert as_json(Results(tmp_path)) == before
    assert answer.kind == "trade"


def score(workload, size, interval):
    cell = CellColumns(workload, data_block_kb=size, wal_block_kb="8")
    if interval is None:
        return ScoreRow(cell, "tps", status="missing")
    found = Estimate(interval[0], interval[0] / interval[1], interval[0] * interval[1])
    return ScoreRow(
        cell, "tps", found.ratio, found.low, found.high, judge(found, "higher", 0.02), "ok"
    )


INTERVALS = st.tuples(st.sampled_from([0.8, 1, 1.03, 1.1, 1.3]), st.sampled_from([1.01, 1.04]))
PLACES = st.tuples(st.sampled_from("abc"), st.sampled_from(["2", "4", "32"]))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.dictionaries(PLACES, INTERVALS | st.none()), st.permutations("xyz"), st.randoms())
def test_order_and_names_never_count_and_a_switch_has_no_loss_or_hole(table, names, rng):
    def ruled(rows):
        ruling = rule(rows, [], StudyContext("s"))
        return ruling.kind, ruling.named and ruling.named.variant.data_block_kb

    rows = [score(*place, interval) for place, interval in table.items()]
    kind, size = ruled(rows)
    renamed = [score(names["abc".index(w)], size, each) for (w, size), each in table.items()]
    rng.shuffle(renamed)
    assert ruled(renamed) == (kind, size)
    if kind == "switch":
        own = [row for row in rows if row.cell.data_block_kb == size]
        assert {row.cell.workload for row in own} == {workload for workload, _ in table}
        assert all(row.ratio and row.ratio_low >= 0.98 for row in own)
        assert any(row.verdict == "better" for row in own)
    if kind == "stay":
        assert all(row.ratio and row.ratio_high <= 1.02 for row in rows)


def test_builds_that_are_not_compared_are_said_not_to_be(tmp_path):
    answer_of(tmp_path, workloads=[RO], axes={"build": ["old", "new"]}, data=(8,))
    assert "new and old are not compared with each other" in cautions.notes(Results(tmp_path))[0]
