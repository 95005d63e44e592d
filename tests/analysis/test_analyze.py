import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.core.context import StudyContext
from pagesweep.errors import PagesweepError
from pagesweep.importers.external import analyze_csv
from pagesweep.importers.measurements_csv import read_measurements
from pagesweep.importers.spreadsheet import Numbers
from pagesweep.tables.files import read_table
from pagesweep.tables.rows import COLUMNS
from synthetic import RO, SQL, Workload, make_study

HEADER = "workload,data_block_kb,wal_block_kb,round,metric,value\n"
PLAIN = (
    HEADER + "ré,8,8,1,tps,1000.5\nré,8,8,2,tps,2001\nré,4,8,1,tps,1500.75\nré,4,8,2,tps,3001.5\n"
)
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def saved(folder, content):
    (path := folder / "data.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return path


def analyze(folder, content, **options):
    return analyze_csv(saved(folder, content), "s", folder / "results", **options) / "tables"


@pytest.mark.parametrize(
    "content",
    [
        GERMAN,
        "\ufeffsep=;\r\n" + GERMAN.replace("\n", "\r\n;;;;;\r\n"),
        "My results, March\n\n" + PLAIN.replace("\n", ",,\r"),
        GERMAN.replace("1000,5", "1.000,5").replace("2001", "2.001"),
        GERMAN.replace("1000,5", "1\u202f000,5"),
        PLAIN.replace("1000.5", '"1,000.5"').replace("2001", '"2,001"'),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",", " , "),
        f"```csv\n{PLAIN}```\n",
        PLAIN.replace(HEADER, "Workload,Data block (kB),WAL_BLOCK_KB,Round,Metric,Value\n"),
        PLAIN.replace("ré,4,8,2,tps", "RÉ,4 kB,8192,2.0,TPS"),
        PLAIN.replace("ré,4,8,1", HEADER + "# the second file\nré,4,8,1"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read_measurements(saved(tmp_path, content)) == read_measurements(saved(tmp_path, PLAIN))


def test_a_file_becomes_a_summary_without_its_blank_values(tmp_path):
    summary = read_table(analyze(tmp_path, PLAIN + "ré,4,8,3,tps,#N/A\n"), "summary")
    assert summary[["workload", "data_block_kb", "n", "mean", "verdict"]].values.tolist() == [
        ["ré", "4", 2, 2251.125, "better"],
        ["ré", "8", 2, 1500.75, "baseline"],
    ]
    assert summary["ratio"][0] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no measurements"),
        (PLAIN.encode("cp1252"), "line 2: not UTF-8.*CSV UTF-8"),
        (b"PK\3\4\0\0", "not a text file"),
        (PLAIN.replace("round", "run"), "line 1: the header lacks round"),
        (PLAIN.replace("value", "value,Value"), "line 1: the column value is there twice"),
        (PLAIN.replace("value", "value,staus"), "line 1: .*Rename it to status"),
        (PLAIN.replace("1000.5", "1000,5"), "line 2: 7 fields"),
        (PLAIN.replace("2001", '"2,001"'), "line 3: .*2001 or a thousandth"),
        (HEADER.replace(",", ";") + "w;8;8;1;tps;1.234\n", "line 2: .*1234 or a thousandth"),
        (GERMAN.replace("3001,5", "3001.5"), "line 5: .*another decimal mark .* line 2"),
        (PLAIN.replace("2001", "2001 tps"), "line 3: .*without a unit"),
        (PLAIN.replace("2001", "inf"), "line 3: value is 'inf'"),
        (PLAIN.replace("2001", "1e999"), "line 3: .*out of range"),
        (PLAIN.replace("2001", "-1"), "line 3: tps is negative"),
        (PLAIN.replace("ré,4,8,1", "ré,3,8,1"), "line 4: data_block_kb: 3 is not a power of two"),
        (PLAIN.replace("8,8,2", "8,8,1.5"), "line 3: round"),
        (PLAIN.replace("8,8,2", "8,8,1"), "line 3: the same cell, round and metric as line 2"),
        (PLAIN.replace("value", "value,status").replace("2001", "1,timout"), "mean timeout"),
        (PLAIN.replace("value", "value,status").replace("2001", ",ok"), "line 3: .*no value"),
        (PLAIN.replace(",tps,2001", ',"tps,2001'), "line 3: "),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_and_nothing_is_written(tmp_path, content, message):
    with pytest.raises(PagesweepError, match=rf"data\.csv.*{message}"):
        analyze(tmp_path, content)
    assert not (tmp_path / "results").exists()


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 10**12), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([".", ".,", ". ", ".'", ",", ",.", ",\xa0"]),
)
def test_a_number_is_read_rightly_or_refused(integers, decimals, marks):
    numbers = [integer / 10**decimals for integer in integers]
    style = str.maketrans({".": marks[0], ",": marks[1:]})
    texts = [f"{number:,.{decimals}f}".translate(style) for number in numbers]
    reader = Numbers.of(Path("f"), enumerate(texts), usual="")
    try:
        assert [reader.read(1, "value", text) for text in texts] == numbers
    except PagesweepError:
        assert decimals in (0, 3)


def test_our_own_tables_come_out_the_same(tmp_path):
    study = make_study(
        tmp_path / "live",
        workloads=[RO, SQL, Workload("=olap", "tpch", {"scale": [0.1]}, ("q01", "q05", "q09"))],
        hosts=("a", "b"),
        timeouts=[{"step": "q09", "data_block_kb": 32}, {"step": "q01", "round": 2}],
        unsupported=[{"workload": "mine", "data_block_kb": 32}],
        warnings=[({"workload": "ro"}, "tmpfs", "On tmpfs.")],
        baseline={"data_block_kb": "4", "wal_block_kb": "8"},
        margin=0.05,
        raw=False,
    )
    tables = analyze_csv(study.tables / "measurements.csv", "again", tmp_path) / "tables"
    for name in COLUMNS:
        pd.testing.assert_frame_equal(read_table(tables, name), read_table(study.tables, name))
    assert StudyContext.read(tables).margin == 0.05


def test_a_sum_follows_its_edited_steps_but_a_foreign_total_stays(tmp_path):
    def totals(*rounds):
        lines = [
            f"w,8,8,{number},seconds,{value},{step}\n"
            for number, values in enumerate(rounds, 1)
            for step, value in zip(("queries", "q01", "q02"), values, strict=False)
        ]
        tables = analyze(tmp_path, HEADER.replace("value", "value,step") + "".join(lines))
        assert "differ from its steps" in StudyContext.read(tables).notes[-1]
        return list(read_table(tables, "measurements").query("step == 'queries'")["value"])

    assert totals((3, 1, 2), (3, 1, 2), (3, 1, 7), (3, 1)) == [3, 3, 8]
    assert totals((100, 1), (101, 2)) == [100, 101]


def test_without_8_and_8_the_nearest_is_the_baseline(tmp_path):
    context = StudyContext.read(analyze(tmp_path, PLAIN.replace("ré,8,8", "ré,32,8")))
    assert context.baseline == {"data_block_kb": "4", "wal_block_kb": "8"}
    assert "nearest: 4 kB data / 8 kB WAL" in context.notes[-1]


def test_baseline_and_margin_can_be_given(tmp_path):
    tables = analyze(tmp_path, PLAIN, baseline={"data_block_kb": "4kB"}, margin=0.4)
    assert list(read_table(tables, "summary")["verdict"]) == ["baseline", "equivalent"]
    with pytest.raises(PagesweepError, match="Use one of: 4, 8"):
        analyze(tmp_path, PLAIN, baseline={"data_block_kb": "16"})
    with pytest.raises(PagesweepError, match="margin"):
        analyze(tmp_path, PLAIN, margin=2)


def test_a_baseline_storage_brings_its_file_system(tmp_path):
    text = HEADER.replace("value", "value,storage,filesystem")
    text += "w,8,8,1,tps,10,a,ext4\nw,8,8,1,tps,20,b,xfs\n"
    summary = read_table(analyze(tmp_path, text, baseline={"storage": "a"}), "summary")
    assert list(summary["ratio"]) == [1, 2]


@pytest.mark.parametrize("name", ["", "..", "../x", "/tmp/x", ".cache", "a/b", "x\n", "x" * 300])
def test_a_study_name_cannot_lead_out_of_results(tmp_path, name):
    with pytest.raises(PagesweepError, match="cannot name a folder"):
        analyze_csv(tmp_path / "data.csv", name, tmp_path)


@pytest.mark.parametrize(
    "name", ["trials/r.json", "study.lock.yaml", "resolved.json", "tables/study.json", "thesis.tex"]
)
def test_a_live_study_or_a_foreign_folder_is_left_alone(tmp_path, name):
    path = tmp_path / "results" / "s" / name
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"origin": "live"}))
    with pytest.raises(PagesweepError, match="Choose another name"):
        analyze(tmp_path, PLAIN)
    assert [file for file in (tmp_path / "results").rglob("*") if file.is_file()] == [path]


def test_its_own_output_is_replaced_with_no_stale_report(tmp_path):
    report = analyze(tmp_path, PLAIN).parent / "report.html"
    report.write_text("old")
    tables = analyze(tmp_path, PLAIN.replace("tps", "seconds"))
    assert read_table(tables, "summary")["verdict"][0] == "worse"
    assert not report.exists()


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_table_past_the_limit_is_refused_before_its_lines_are_read(tmp_path, end):
    (path := tmp_path / "huge.csv").write_text(f"x{end}" * 2_000_001)
    with pytest.raises(PagesweepError, match=r"huge\.csv: over 2,000,000 lines"):
        read_measurements(path)
