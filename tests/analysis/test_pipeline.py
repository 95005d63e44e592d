import json

import pandas as pd
import pytest

from pagesweep.analysis.pipeline import check_results, write_tables
from pagesweep.core.context import StudyContext
from pagesweep.errors import PagesweepError
from pagesweep.tables.files import read_table, write_rows
from pagesweep.tables.rows import COLUMNS, Fact
from synthetic import COPY, EVERY_KIND, OLAP, RW, SQL, Workload, make_study

SMALL = Workload("olap", "tpch", {"scale": [1]}, ("q01", "q02", "q03"))


def rows(study, table, **where):
    frame = read_table(study.tables, table)
    for column, value in where.items():
        frame = frame[frame[column] == value]
    return frame


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study"), workloads=EVERY_KIND, raw=False)


def test_no_records_give_every_table_with_its_header(tmp_path):
    write_tables(StudyContext("empty"), {}, tmp_path)
    for name, columns in COLUMNS.items():
        assert (tmp_path / f"{name}.csv").read_text() == ",".join(columns) + "\n"
    assert StudyContext.read(tmp_path).name == "empty"
    check_results(tmp_path)


def test_a_clean_study_shows_its_true_effect_and_no_warning(study):
    (row,) = rows(
        study, "summary", workload="rw", metric="tps", data_block_kb="4", wal_block_kb="8"
    ).itertuples()
    assert row.ratio_low < 2**0.15 < row.ratio_high
    assert row.verdict == "better"
    assert rows(study, "warnings").empty
    assert set(rows(study, "measurements")["record"]) == set(map(str, study.records))
    check_results(study.tables)


def test_the_order_of_the_records_leaves_no_trace(study, tmp_path):
    write_tables(study.context, dict(reversed(study.records.items())), tmp_path)
    for name in COLUMNS:
        assert (tmp_path / f"{name}.csv").read_text() == (study.tables / f"{name}.csv").read_text()


def test_sums_are_those_of_a_trials_steps(study):
    trial = rows(study, "measurements", workload="olap", data_block_kb="4", wal_block_kb="4")
    table = trial[trial["round"] == 2].pivot(index="step", columns="metric", values="value")
    load = table.loc[["copy", "pkey", "fkey", "indexes", "analyze"]].sum()
    queries = table.loc[list(OLAP.queries)].sum()
    for metric in ("seconds", "wal_bytes", "device_write_bytes"):
        assert table.loc["load", metric] == pytest.approx(load[metric])
    for metric in ("seconds", "seconds_min"):
        assert table.loc["queries", metric] == pytest.approx(queries[metric])
    assert set(rows(study, "summary", workload=COPY.name)["step"]) == {"", "copy"}


def test_a_trial_that_lacks_a_step_has_no_sum(tmp_path):
    def drop(record):
        if record["round"] == 2:
            kept = [m for m in record["measurements"] if m["step"] not in ("q02", "fkey")]
            record["measurements"] = kept

    study = make_study(tmp_path, workloads=[SMALL], edit=drop, raw=False)
    for step in ("load", "queries"):
        assert set(rows(study, "measurements", step=step)["round"]) == {1, 3}


def test_a_timeout_is_a_finding_and_never_a_value(tmp_path):
    timeouts = [{"step": "q02", "data_block_kb": 32}]
    study = make_study(tmp_path, workloads=[SMALL], wal=[8], rounds=1, timeouts=timeouts)
    times = rows(study, "measurements", metric="seconds").set_index(["step", "data_block_kb"])
    assert pd.isna(times.loc[("q02", "32"), "value"])
    least = 60 + times.loc[("q01", "32"), "value"] + times.loc[("q03", "32"), "value"]
    for step, bound in (("q02", 60), ("queries", least)):
        (row,) = rows(
            study, "summary", step=step, metric="seconds", data_block_kb="32"
        ).itertuples()
        assert (row.verdict, row.status, row.n, row.timeouts) == ("inconclusive", "timeout", 0, 1)
        assert times.loc[(step, "32"), "at_least"] == pytest.approx(bound)


def test_an_unsupported_cell_has_a_status_and_no_numbers(tmp_path):
    study = make_study(tmp_path, workloads=[SQL], unsupported=[{"data_block_kb": 4}], raw=False)
    found = rows(study, "summary", data_block_kb="4")
    assert set(zip(found["status"], found["verdict"], strict=True)) == {("unsupported", "")}
    assert found[["mean", "ratio"]].isna().all(axis=None)


def test_a_baseline_that_names_a_build_joins_the_builds_in_one_grid(tmp_path):
    baseline = {"data_block_kb": "8", "wal_block_kb": "8", "build": "master"}
    axes = {"build": ["master", "patched"]}
    study = make_study(tmp_path, workloads=[RW], axes=axes, baseline=baseline, raw=False)
    assert list(rows(study, "summary", metric="tps", verdict="baseline")["build"]) == ["master"]
    assert list(rows(study, "grids", metric="tps")["cells"]) == [12]


def test_plan_changes_tell_the_page_size_from_chance(study):
    changes = rows(study, "plan_changes", workload="olap").set_index("step")
    causes = changes.loc[["q02", "q05", "q06", "q09"], "cause"]
    assert list(causes) == ["none", "data_block", "unstable", "both"]
    assert changes.loc["q09", "plans"] == 4
    plans = rows(study, "plans", step="q07")
    assert set(zip(plans["data_block_kb"], plans["plan_id"], strict=True)) == {
        *[("4", 2), ("8", 1), ("32", 1)]
    }


def test_no_plan_passes_for_that_of_a_missing_baseline(tmp_path):
    study = make_study(tmp_path, workloads=[SMALL], wal=[8], missing=[{"data_block_kb": 8}])
    assert set(rows(study, "plans")["plan_id"]) == {2, 3}
    assert rows(study, "summary")["ratio"].isna().all()
    assert list(rows(study, "warnings")["code"]) == ["no_baseline"] * 2


@pytest.mark.parametrize("workload", [SMALL, SQL])
def test_differing_results_warn_and_fail_only_tpch(tmp_path, workload):
    def corrupt(record):
        if (record["cell"]["data_block_kb"], record["round"]) == ("32", 2):
            record["queries"][1]["digest"] = "other"

    study = make_study(tmp_path, workloads=[workload], wal=[8], edit=corrupt, raw=False)
    (row,) = rows(study, "warnings").itertuples()
    assert (row.code, row.step, row.data_block_kb) == ("results_differ", workload.queries[1], "32")
    if workload is SQL:
        check_results(study.tables)
    else:
        with pytest.raises(PagesweepError, match=r"q02 .* on 32 kB data[^;]*\(round 2\) than"):
            check_results(study.tables)


@pytest.mark.parametrize("column", ["settings", "options"])
def test_results_may_differ_with_what_a_query_can_read(tmp_path, column):
    def read(record):
        record["queries"][0]["digest"] = record["cell"][column]

    axes = {column: ["my.n=10", "my.n=1000"]}
    study = make_study(tmp_path, workloads=[SQL], wal=[8], axes=axes, edit=read, raw=False)
    assert rows(study, "warnings").empty


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.pop("host"), "lacks 'host'"),
        (lambda record: record["measurements"][0].update(value=None), "tps is ok but has no value"),
        (lambda record: record["measurements"].append(record["measurements"][0]), "twice"),
        (lambda record: record.update(round=2), "both round 2"),
    ],
)
def test_a_bad_record_is_named(tmp_path, damage, message):
    study = make_study(tmp_path, workloads=[RW], raw=False, tables=False)
    path = next(iter(study.records))
    record = json.loads(path.read_text())
    damage(record)
    path.write_text(json.dumps(record))
    with pytest.raises(PagesweepError, match=message) as caught:
        write_tables(study.context, study.records, study.tables)
    assert str(path) in str(caught.value)


def test_text_stays_text_in_a_spreadsheet_and_comes_back_unchanged(tmp_path):
    texts = ["=1+1", "'=x", "-1", "-x", 'a "b", c\r\nd', "@é", "NA", ""]
    write_rows(tmp_path, "facts", [Fact("t", "", "", text) for text in [*texts, "\r=1", "a\r=1"]])
    assert "t,,,'=1+1\n" in (tmp_path / "facts.csv").read_text()
    assert list(read_table(tmp_path, "facts")["value"]) == [*texts, "\n=1", "a\n=1"]
