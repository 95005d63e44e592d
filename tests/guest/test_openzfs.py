"""OpenZFS, the kernel module, with a pool of two mirrored disks."""

import contextlib
import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from guest.disks import KNOWN, NVME, ONE, THREE, TWO, keep, name_of, partition, sh, write_known
from guest.studies import READS, one_trial, small
from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.host import mounts
from pagesweep.storage import StorageSpec, guard, provide, zfs
from pagesweep.storage.devices import read_counters
from project import until
from trials import measured

DATASET = StorageSpec(name="z", kind="zfs", zfs="tank/bench", properties=(("compression", "zstd"),))
BENCH = {"name": "zfs", "zfs": "tank/bench", "recordsize": "match"}
LIMITED = READS | {"memory": "1GB"}
THEIRS = ["tank", "tank/bench"]


@pytest.fixture(autouse=True)
def _tank():
    sh(f"zpool create -m none -o ashift=12 tank mirror {ONE} {TWO}; zfs create tank/bench")


def parameters():
    folder = Path("/sys/module/zfs/parameters")
    return {name.name: name.read_text() for name in folder.glob("zfs_arc_*")}


@contextlib.contextmanager
def parameter(name, value):
    file = Path("/sys/module/zfs/parameters", name)
    old = file.read_text()
    file.write_text(str(value))
    try:
        yield
    finally:
        file.write_text(old)


def test_the_zfs_preset_gets_its_datasets_as_asked_and_counts_the_members(project, ext4):
    content = small("zfs-recordsize")
    asked = {key: value for key, value in content["storage"][0].items() if key == "settings"}
    asked |= BENCH | {"recordsize": ["match", "128kB"], "properties": {"compression": "zstd"}}
    asked["wal_properties"] = {"recordsize": "64kB", "compression": "lz4"}
    storages = [asked, {"name": "ext4", "path": ext4(THREE)}]
    project.write(content | {"storage": storages}).console("report")
    records = [one for one in project.records() if one["cell"]["storage"] == "zfs"]
    sizes = {(one["cell"]["data_block_kb"], one["storage"]["recordsize"]) for one in records}
    assert sizes == {("8", "8kB"), ("8", "128kB"), ("32", "32kB"), ("32", "128kB")}
    for record in records:
        facts = record["storage"]
        assert (facts["zfs"], facts["compression"]) == ("OpenZFS", "zstd")
        assert (facts["wal_recordsize"], facts["wal_compression"]) == ("64kB", "lz4")
        assert float(facts["compression_ratio"]) > 1.5
        assert facts["counted_devices"] == f"{name_of(ONE)}1, {name_of(TWO)}1"
        assert not {"torn_pages", "storage_upkeep"} & {one["code"] for one in record["warnings"]}
    for row in project.table("summary", storage="zfs", metric="device_write_bytes_per_tx"):
        assert float(row["mean"]) > 2 * 4096
    assert len(project.table("summary", metric="arc_bytes")) == len(records)
    summary = " ".join((project.results / "summary.txt").read_text().split())
    assert "device bytes counted beneath ZFS, mirror, with every copy and parity" in summary
    assert zfs.names() == THEIRS


def test_a_mirror_counts_known_bytes_twice_and_compressed_ones_hardly(scratch):
    with provide(DATASET, 8192, scratch) as volume:
        assert 2 * KNOWN <= write_known(volume) < 2.2 * KNOWN
        assert write_known(volume, b"x" * MB) < 0.2 * KNOWN


def test_a_pool_of_our_own_on_a_multipath_partition_is_cold_after_an_eviction(scratch):
    sh(partition(NVME))
    spec = StorageSpec(kind="filesystem", filesystem="zfs", device=f"{NVME}p1", block=4096)
    with provide(spec, 8192, scratch) as volume:
        assert KNOWN <= write_known(volume) < 1.1 * KNOWN
        assert volume.evict() == []
        before = read_counters(volume.data_devices).read_bytes
        (volume.data / "known").read_bytes()
        assert read_counters(volume.data_devices).read_bytes - before >= KNOWN
    assert (zfs.names(), guard.signatures(Path(spec.device))) == (THEIRS, set())


def test_nothing_is_left_after_a_kill(project):
    storage = BENCH | {"wal_properties": {"recordsize": "128kB"}}
    content = one_trial(storage, READS)
    content["workloads"][0]["duration"] = 600
    run = project.write(content).start("run", "oltp")
    until(lambda: run.poll() is not None or project.processes())
    assert len(zfs.names()) == len(THEIRS) + 3, run.output()
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    until(lambda: not project.processes())
    assert "Cleared the ZFS dataset tank/bench/pagesweep-" in project.clean()
    assert zfs.names() == THEIRS
    assert not [mount for mount in mounts.table() if mount.is_zfs]


def test_memory_that_the_arc_would_defeat_and_direct_io_are_refused_by_check(project):
    content = one_trial(BENCH, LIMITED)
    direct = READS | {"name": "direct", "settings": {"debug_io_direct": "data"}}
    content["workloads"].append(direct)
    output = " ".join(project.write(content).pagesweep("check", fails=True).split())
    assert "reads on storage zfs: memory: does not bound the ZFS ARC" in output
    assert "primarycache: metadata" in output
    assert "direct on storage zfs: debug_io_direct: OpenZFS 2.1" in output
    version = Path("/sys/module/zfs/version").read_text()
    keep("arc", {"arcstats": zfs.ARC_STATISTICS.read_text(), "version": version})


def test_a_mounted_dataset_is_refused_too(scratch):
    sh("zfs create -o mountpoint=/srv/zfs tank/mine")
    with pytest.raises(PagesweepError, match="Set primarycache=metadata on the folder's dataset"):
        measured(scratch, one_trial({"name": "z", "path": "/srv/zfs"}, LIMITED))


def test_with_the_cure_reads_come_from_the_device_and_without_it_from_the_arc(open_folder):
    before = parameters()
    (cached,) = measured(open_folder(), one_trial(BENCH, READS))
    storage = BENCH | {"properties": {"primarycache": "metadata"}}
    (bounded,) = measured(open_folder(), one_trial(storage, LIMITED))
    assert cached["arc_hit_ratio"] > 0.9 > 0.5 > bounded["arc_hit_ratio"]
    assert cached["device_read_bytes_per_tx"] < 400 < 4000 < bounded["device_read_bytes_per_tx"]
    assert cached["arc_bytes"] > 15 * MB
    assert "no_device_reads" not in bounded.warnings
    assert parameters() == before


def test_a_scrub_is_noticed_while_it_runs_and_when_it_came_and_went(scratch):
    seen = {}
    with provide(DATASET, 8192, scratch) as volume:
        with volume.watched() as quiet:
            write_known(volume)
        seen["quiet"] = zfs.status("tank")
        with volume.watched() as brief:
            sh("zpool scrub -w tank")
        seen["scrubbed"] = zfs.status("tank")
        with parameter("zfs_scan_suspend_progress", 1), volume.watched() as running:
            sh("zpool scrub tank")
            seen["scrubbing"] = zfs.status("tank")
    keep("zpool-status", seen)
    assert quiet == []
    assert "ZFS ran a scrub or a resilver." in brief[0]["message"]
    assert "ZFS ran a scrub." in running[0]["message"]


def test_the_next_trial_waits_until_the_last_ones_blocks_are_free(scratch):
    with parameter("zfs_async_block_max_blocks", 100):
        with provide(replace(DATASET, recordsize=8192), 8192, scratch) as volume:
            write_known(volume)
        assert zfs.freeing("tank")
        with provide(DATASET, 8192, scratch):
            assert not zfs.freeing("tank")


@pytest.mark.parametrize(("record", "torn"), [(16384, True), (32768, False)])
def test_only_a_record_that_holds_a_whole_page_excuses_full_page_writes(scratch, record, torn):
    spec = replace(DATASET, recordsize=record, properties=(("sync", "disabled"),))
    with provide(spec, 32768, scratch) as volume:
        codes = {one["code"] for one in volume.warnings({"full_page_writes": "off"})}
    assert codes == {"sync_disabled", *["torn_pages"] * torn}
