"""WAL by type of record, against what the server and pgbench counted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagesweep.bench import wal_records
from pagesweep.bench.wal_records import Written, standing_for, stretches
from pagesweep.core.record import PADDING, PAGE_HEADERS
from pagesweep.core.units import GB, MB
from pagesweep.postgres.wal import WalSpan
from pagesweep.trial import datasets
from project import COMMITS, POSTGRES, POSTGRES_15, Project, study
from trials import measured

UPDATES = {"name": "w", "kind": "pgbench", "script": "simple-update", "scale": 1, "clients": 2}
UPDATES |= {"warmup": 0, "duration": 1, "start": "cold"}


def records(result):
    return {one["record"]: one for one in result.record["details"]["wal_records"]}


def size(row):
    return row["record_bytes"] + row["image_bytes"]


@pytest.mark.real
@pytest.mark.parametrize(
    ("postgres", "data", "wal"),
    [
        (POSTGRES, [8, 4], 4),
        pytest.param(POSTGRES, [8], 1, marks=pytest.mark.campaign),
        pytest.param(POSTGRES_15, [8], 8, marks=pytest.mark.campaign),
    ],
)
def test_the_records_add_up_and_the_rest_is_headers_and_padding(open_folder, postgres, data, wal):
    grid, folder = {"data_block": data, "wal_block": wal}, open_folder()
    content = study(UPDATES | {"alternate": "auto"}, postgres=postgres, grid=grid)
    for result in measured(folder, content, tables=True):
        found, whole = records(result), result["wal_bytes_per_tx"]
        headers, padding = size(found.pop(PAGE_HEADERS)), size(found.pop(PADDING))
        count = sum(row["count"] for row in found.values())
        assert 0.9 * whole < sum(map(size, found.values())) < whole
        assert headers == pytest.approx(whole * 24 / (wal * 1024), rel=0.02)
        assert 0 < padding < 7 * count  # each record starts at a multiple of 8
        assert found["Transaction/COMMIT"]["count"] == pytest.approx(1, rel=0.01)
        images = sum(row["image_bytes"] for row in found.values())
        page = 1024 * int(result.record["cell"]["data_block_kb"])
        assert images == pytest.approx(result["full_page_images_per_tx"] * page, rel=0.15)
        table = Project(folder).table("wal_records", data_block_kb=page // 1024)
        written = sum(float(row["record_bytes"]) + float(row["image_bytes"]) for row in table)
        assert written == pytest.approx(whole)


@pytest.mark.real
def test_the_last_cycle_stands_for_those_whose_segments_are_gone(open_folder):
    workload = UPDATES | {"duration": 3, "checkpoints": 3, "start": "steady"}
    grid = {"data_block": 8, "wal_block": 8, "wal_segment": "1MB"}
    (result,) = measured(open_folder(), study(workload, grid=grid, settings={"wal_recycle": "off"}))
    commits = records(result)["Transaction/COMMIT"]
    assert commits["share_read"] < 0.7
    # Its pace differs from the others' on a busy machine, and its images hardly do.
    assert 0.4 < commits["count"] < 2.5


@pytest.mark.real
def test_stretches_stand_for_much_wal(open_folder, monkeypatch):
    monkeypatch.setattr(wal_records, "_STRETCHES", 4)
    monkeypatch.setattr(wal_records, "_STRETCH", MB // 4)
    workload = {"name": "w", "kind": "copy", "files": 10, "rows": 10_000, "clients": 1}
    found = records(measured(open_folder(), study(workload))[0])
    assert found["Heap2/MULTI_INSERT+INIT"]["share_read"] < 0.5
    assert 10_000 * 40 < sum(size(row) for name, row in found.items() if "INSERT" in name) < 600_000


@pytest.mark.real
def test_a_trial_without_pg_waldump_keeps_its_numbers(open_folder, monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "ensure_waldump", lambda *_: tmp_path / "pg_waldump")
    (result,) = measured(open_folder(), study(COMMITS))
    assert result["tps"] > 0
    assert "no_wal_records" in result.warnings
    assert "wal_records" not in result.record["details"]


def test_only_whole_cycles_stand_for_a_run():
    written = Written(WalSpan(0, 4000), 1, cycles=4, whole_cycles=True)
    assert standing_for(written, WalSpan(100, 4000), 3100) == WalSpan(100, 4000)
    assert standing_for(written, WalSpan(2500, 4000), 3100) == WalSpan(3100, 4000)
    # The checkpoint that ended the run has been completed already.
    assert standing_for(written, WalSpan(1500, 4000), 3990) == WalSpan(2000, 4000)
    assert standing_for(written, WalSpan(3900, 4000), 3990) is None
    assert standing_for(Written(WalSpan(0, 4000), 1, 0, False), WalSpan(1500, 4000), 3100) is None


@given(st.integers(0, 2**50), st.integers(1, 2**42))
def test_stretches_lie_apart_inside_their_span_and_are_never_much(start, length):
    found = stretches(WalSpan(start, start + length))
    ends = [start, *(end for one in found for end in one), start + length]
    assert ends == sorted(ends)
    assert sum(one.size for one in found) == min(length, GB)
