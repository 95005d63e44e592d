"""`shrink`: what a model divides, what it keeps, and how far it goes."""

import re

import pytest
import yaml

from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.schedule.design import model_lines
from pagesweep.study.load import plan_of

WRITES = {"name": "w", "kind": "pgbench", "script": "simple-update", "scale": 7500}
WRITES |= {"clients": 32, "duration": "30min", "memory": "64GB"}
TALK = {"shared_buffers": "8GB", "max_wal_size": "96GB", "checkpoint_timeout": "15min"}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(*workloads, **keys):
    content = {"study": "s", "settings": TALK, "shrink": 500, "workloads": workloads or [WRITES]}
    return plan_of(content | keys)


def test_a_model_runs_divided_under_the_columns_of_the_real_cell():
    (cell,) = (whole := plan()).cells
    workload, settings = cell.workload, cell.server_settings(18)
    assert (workload.scale, workload.clients, workload.duration) == ((15,), (32,), 4)
    assert workload.memory[0] == pytest.approx(64 * 1024 * MB / 500)
    assert cell.buffer_bytes == pytest.approx(8 * 1024 * MB / 500, rel=0.01)
    assert (settings["max_wal_size"], cell.wal_segment) == ("198MB", 2 * MB)
    assert (workload.model_cycles.seconds, cell.model.haste) == (1.8, 500)
    assert settings["autovacuum_naptime"] == "1s"
    assert settings["autovacuum_vacuum_insert_threshold"] == "2"
    assert (settings["wal_buffers"], settings.get("work_mem")) == ("16MB", None)
    assert workload.takes_turns
    columns = [cell.columns[name] for name in ("scale", "options", "wal_segment_mb")]
    assert columns == ["7500", "memory=64GB;shrink=500", "16"]
    assert model_lines(whole) == [
        "A 1:500 model of w, scale 7500: scale 15, shared buffers of 16.4 MB, 131 MB of memory."
    ]


def test_each_factor_has_its_own_baseline_and_the_first_is_no_model():
    whole = plan(shrink=[1, 250, 500], grid={"data_block": [4, 8]})
    assert len({cell.key for cell in whole.cells}) == 6
    assert all(whole.baseline_of(c).workload.shrink == c.workload.shrink for c in whole.cells)
    full = plan(shrink=None, grid={"data_block": [4, 8]})
    assert [c.key for c in whole.cells if not c.model] == [c.key for c in full.cells]


def test_a_workload_has_its_own_factor_and_the_lock_file_is_the_real_study():
    whole = plan(WRITES, WRITES | {"name": "v", "shrink": 100})
    assert [cell.workload.scale for cell in whole.cells] == [(15,), (75,)]
    assert plan_of(yaml.safe_load(whole.lock_yaml())).by_key.keys() == whole.by_key.keys()


def test_all_else_follows_a_scale_that_had_to_be_rounded():
    (cell,) = plan(WRITES | {"scale": 1000}, shrink=300).cells
    assert cell.workload.scale == (3,)
    assert cell.buffer_bytes == pytest.approx(8 * 1024 * MB * 3 / 1000, rel=0.01)


def test_settings_on_an_axis_are_divided_and_keep_their_labels():
    cells = plan(grid={"settings": {"shared_buffers": ["4GB", "8GB"]}}).cells
    assert [round(cell.buffer_bytes / MB) for cell in cells] == [8, 16]
    assert cells[0].columns["settings"] == "shared_buffers=4GB"


def test_cycles_that_would_be_requested_at_full_size_are_timed_in_a_model():
    (cell,) = plan(
        WRITES | {"checkpoints": 180}, shrink=10, settings={"shared_buffers": "8GB"}
    ).cells
    assert cell.workload.model_cycles.seconds == 1
    assert (cell.settings["checkpoint_timeout"], cell.model.haste) == ("30s", 30)


def test_queries_have_their_work_mem_divided():
    olap = {"name": "o", "kind": "tpch", "scale": 75, "settings": {"work_mem": "500MB"}}
    (cell,) = plan(olap).cells
    assert (cell.workload.scale, cell.settings["work_mem"]) == ((0.15,), "1MB")


def test_a_setup_stays_and_its_scale_is_divided(tmp_path):
    (tmp_path / "setup.sql").write_text("CREATE TABLE t AS SELECT generate_series(1, :scale) a;")
    (tmp_path / "read.sql").write_text("SELECT count(*) FROM t WHERE a < :scale;")
    own = {"name": "o", "kind": "sql", "setup": "setup.sql", "transactions": "read.sql"}
    (cell,) = plan(own | {"variables": {"scale": 10**6, "other": 500}}).cells
    assert cell.workload.values() == {"scale": "2000", "other": "500"}
    assert cell.workload.setup == cell.real.workload.setup
    with pytest.raises(PagesweepError, match="no number"):
        plan(own | {"variables": {"scale": "large"}})


@pytest.mark.parametrize(
    ("workload", "settings", "lacking"),
    [
        ({}, {"shared_buffers": "1GB"}, "shared_buffers under"),
        ({"scale": 100}, {}, "a database under"),
        ({}, {"checkpoint_timeout": "1min"}, "s between checkpoints"),
        ({}, {"max_wal_size": "4GB"}, "of WAL between checkpoints"),
        ({"script": "tpcb-like"}, {}, "fewer branches than clients"),
        ({"after": "vacuum"}, {}, "of `memory`"),
    ],
)
def test_too_large_a_factor_is_refused_with_the_largest_that_does(workload, settings, lacking):
    def at(factor):
        keys = {"settings": TALK | settings, "grid": {"data_block": [4, 8, 32]}}
        return plan(WRITES | workload, shrink=factor, **keys)

    with pytest.raises(PagesweepError, match=f"shrink: 1:500 leaves w .*{lacking}") as refusal:
        at(500)
    largest = int(re.search(r"would do is (\d+)", str(refusal.value))[1])
    assert all(cell.model for cell in at(largest).cells)
    with pytest.raises(PagesweepError, match=f"would do is {largest}"):
        at(largest + 1)


def test_wal_segments_that_a_model_cannot_hold_are_not_compared():
    with pytest.raises(PagesweepError, match="no room for WAL segments of 16MB"):
        plan(grid={"wal_segment": ["1MB", "16MB"]})
