"""The main results of a table from elsewhere."""

import random
import unicodedata

import pytest

from pagesweep.importers.external import analyze_csv
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import ScoreRow

HEADER = "workload,data_block_kb,wal_block_kb,round,metric,value,status,host"


def lines(metric, base, rival, workload="w", host="", noise=0.002):
    rng = random.Random(f"{metric}{host}")
    return [
        f"{workload},{size},8,{number},{metric},"
        + (f"{value * rng.gauss(1, noise)},ok,{host}" if value else f",aborted,{host}")
        for size, value in ((8, base), (4, rival))
        for number in range(1, 6)
    ]


def card(folder, rows):
    (folder / "in.csv").write_text("\n".join([HEADER, *rows]), encoding="utf-8")
    return read_rows(analyze_csv(folder / "in.csv", "s", folder) / "tables", ScoreRow)


@pytest.mark.parametrize(
    ("rows", "verdicts"),
    [
        (
            lines("tps", 1000, 1000) + lines("latency_mean_ms", 10, 5),
            {"latency_mean_ms": "better", "tps": "equivalent"},
        ),
        (lines("tps", 1000, 1100) + lines("latency_mean_ms", 11, 10), {"tps": "better"}),
        (lines("index_bytes", 10, 9) + lines("latency_p99_ms", 1, 2), {"latency_p99_ms": "worse"}),
    ],
)
def test_latency_counts_where_rates_are_equal_or_not_given(tmp_path, rows, verdicts):
    assert {row.metric: row.verdict for row in card(tmp_path, rows)} == verdicts


def test_a_main_result_with_no_baseline_has_a_row_that_says_so(tmp_path):
    rows = card(tmp_path, lines("tps", 1000, 700, "a") + lines("tps", None, 700, "b"))
    assert [(row.verdict, row.status) for row in rows] == [("worse", "ok"), ("", "no_baseline")]


def test_an_accent_is_one_name_however_it_is_stored(tmp_path):
    rows = lines("tps", 1000, 700, "é")
    rows[::2] = [unicodedata.normalize("NFD", line) for line in rows[::2]]
    assert [(row.cell.workload, row.pairs) for row in card(tmp_path, rows)] == [("é", 5)]


def test_row_order_and_names_change_no_digit(tmp_path):
    def numbers(names, seed):
        rows = [
            line
            for name, rival in zip(names, (1001, 1100), strict=True)
            for host in "xyz"
            for line in lines("tps", 1000, rival, name, host, noise=0.05)
        ]
        random.Random(seed).shuffle(rows)
        return {names.index(row.cell.workload): row[1:] for row in card(tmp_path, rows)}

    assert numbers("ab", 1) == numbers("ab", 2) == numbers("zc", 3)
