"""Scale models on real servers: their checkpoints, their page cache, and the talk's WAL."""

import re

import pytest

from pagesweep.core.units import KB, MB
from pagesweep.report.summary import write_summary
from project import study
from trials import measured

pytestmark = pytest.mark.real

WRITES = {"name": "w", "kind": "pgbench", "script": "simple-update", "warmup": 0}
WRITES |= {"checkpoints": "auto"}


def test_a_model_of_the_talk_writes_its_wal_for_a_transaction(project):
    # Its checkpoints fell by volume. On a slower machine its 15 minutes would come first.
    settings = {"shared_buffers": "8GB", "max_wal_size": "96GB", "checkpoint_timeout": "1d"}
    content = study(
        WRITES | {"scale": 7500, "clients": 32, "duration": "1800s"},
        shrink=500,
        grid={"data_block": "32kB"},
        settings=settings | {"fsync": "off"},
        checksums=False,
        pin_settings=False,
    )
    (result,) = measured(project.folder, content, tables=True)
    # The mean of the published runs after the first, which met a fresh cluster.
    assert result["wal_bytes_per_tx"] == pytest.approx(23_317, rel=0.15)
    cycle = 96 * 1024 * MB / 1.9 / 500
    assert result["wal_bytes"] / result["checkpoints"] == pytest.approx(cycle, rel=0.1)
    assert project.table("summary", metric="tps")[0]["scale"] == "7500"
    summary = " ".join(write_summary(project.results).read_text().split())
    assert "a 1:500 model of w at scale 7500" in summary


@pytest.mark.alone
def test_models_in_turns_each_spread_their_timed_checkpoints_over_whole_cycles(project):
    workload = WRITES | {"scale": 300, "duration": "200s", "alternate": "auto"}
    settings = {"shared_buffers": "6GB", "fsync": "off"}
    content = study(workload, shrink=100, grid={"data_block": [4, 8]}, settings=settings)
    for result in measured(project.folder, content):
        assert result.record["alternate"]
        cycle = result["transactions"] / result["tps"] / result["checkpoints"]
        assert cycle > 0.9
        assert cycle < 1.25 or "long_cycles" in result.warnings
        (log,) = project.results.glob(
            f"**/d{result.record['cell']['data_block_kb']}-*/**/server.log"
        )
        # By the checkpointer's own clock, which tells the time of the full size.
        timed = re.findall(r"(?s)checkpoint starting: time.*? write=([\d.]+) s", log.read_text())
        assert len(timed) >= 2
        assert all(float(seconds) > 60 for seconds in timed[:2])


@pytest.mark.alone
def test_servers_in_turns_each_miss_a_page_cache_of_their_own(project):
    reads = {"name": "r", "kind": "pgbench", "script": "select-only", "scale": 300}
    reads |= {"warmup": 0, "duration": "100s", "alternate": "auto"}
    content = study(
        reads | {"memory": "3GB"},
        shrink=100,
        grid={"data_block": [4, 8]},
        settings={"shared_buffers": "400MB"},
    )
    for result in measured(project.folder, content):
        assert result.record["alternate"]
        if result["device_read_bytes"] is None:
            pytest.skip("the device of the tests' folder has no counters")
        page = int(result.record["cell"]["data_block_kb"]) * KB
        pages_read = result["device_read_bytes_per_tx"] / page
        # 27 MB of cache hold the index, and about half of the table's 40 MB. Some is read ahead.
        assert 0.3 < pages_read < 2
        assert result.record["regime"] == "exceeds memory"
