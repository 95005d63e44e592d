"""Real stacks without their guest: `make test-guest` wrote tests/data/guest into results/guest."""

import functools
import json
from pathlib import Path

import pytest

from pagesweep.bench.bench import Bench
from pagesweep.bench.reads import Reads
from pagesweep.core.units import GB, MB
from pagesweep.storage import StorageSpec, Volume, arc, formats, layers, upkeep, zfs
from pagesweep.storage.devices import Device, read_counters, with_counters
from pagesweep.storage.volume import Place


def captured(name):
    return json.loads((Path(__file__).parents[1] / f"data/guest/{name}.json").read_text())


def sysfs_of(folder, devices):
    (folder / "class/block").mkdir(parents=True)
    for path, files in devices.items():
        for name, text in files.items():
            (folder / path / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / path / name).write_text(text)
        (folder / "class/block" / Path(path).name).symlink_to(folder / path)
    return folder


class Writing:
    """A stack before and after a known number of bytes was written to it."""

    def __init__(self, folder, stack):
        seen = captured(stack)
        self.readings = [sysfs_of(folder / when, seen[when]) for when in ("before", "after")]
        self.top, self.known = Device(seen["top"], self.readings[0]), seen["written"]

    def counted(self, devices):
        before, after = (read_counters(devices, sysfs).write_bytes for sysfs in self.readings)
        return after - before


@pytest.mark.parametrize(
    ("stack", "copies", "layer"),
    [
        ("lvm", 1, "beneath LVM"),
        ("lvm-raid", 2, "beneath LVM, LVM RAID, with every copy and parity"),
        ("raid1-by-partition", 2, "beneath raid1, with every copy and parity"),
        ("lvm-on-raid1-with-multipath", 2, "beneath LVM, raid1, on the NVMe paths, with every "),
        ("multipath", 1, "on the NVMe paths"),
        ("multipath-by-partition", 1, "on the NVMe paths of the whole disk"),
    ],
)
def test_known_bytes_count_once_for_each_copy(tmp_path, stack, copies, layer):
    one = Writing(tmp_path, stack)
    counted = one.counted(with_counters(one.top.leaves()))
    assert counted == pytest.approx(copies * one.known, rel=0.03)
    assert layers.describe(one.top.stack(), []).startswith(layer)


@pytest.mark.parametrize("stack", ["multipath", "multipath-by-partition"])
def test_a_counter_that_missed_synced_writes_is_unavailable(tmp_path, stack):
    one = Writing(tmp_path, stack)
    own = (one.top.name,)
    volume = Volume("disk", 8192, {"data": Place(tmp_path)}, own, own)
    bench = Bench(None, volume, tmp_path, 1, lambda: None)
    used = {"device_write_bytes": one.counted(own), "device_read_bytes": 0, "wal_bytes": one.known}
    assert bench.believed(used | {"wal_syncs": 0}).items() >= used.items()
    assert bench.believed(used | {"wal_syncs": 9}) == {
        "device_write_bytes": None,
        "device_read_bytes": None,
        "wal_bytes": one.known,
        "wal_syncs": 9,
    }
    assert f"{one.top.name} stood still" in bench.warnings[0]["message"]
    assert bench.devices == ()


def test_a_raid_check_is_seen(tmp_path):
    idle = Writing(tmp_path, "raid1-by-partition").top.disk
    checking = Device("md0", sysfs_of(tmp_path / "check", captured("raid-check")))
    assert [upkeep.array_work(one) for one in (idle, checking)] == [None, "md0 ran a check"]


def test_a_scrub_is_seen_while_it_runs_and_afterwards():
    status = captured("zpool-status")
    work = {when: upkeep.pool_work(text) for when, text in status.items()}
    assert work == {"quiet": [], "scrubbed": [], "scrubbing": ["ZFS ran a scrub"]}
    assert upkeep.scan(status["quiet"]) != upkeep.scan(status["scrubbed"])
    assert zfs.parse_groups(status["quiet"]) == ["mirror"]


@pytest.fixture
def objections(tmp_path, monkeypatch):
    """What speaks against a cell on a pool, under a module of some version."""
    monkeypatch.setattr(arc, "MODULE", tmp_path)
    monkeypatch.setattr(zfs, "ARC_STATISTICS", tmp_path / "arcstats")
    zfs.ARC_STATISTICS.write_text(captured("arc")["arcstats"])
    (tmp_path / "parameters").mkdir()

    def find(version, use, parameters=(), recordsize=None, **properties):
        (tmp_path / "version").write_text(version)
        for name, value in parameters:
            (tmp_path / "parameters" / name).write_text(f"{value}\n")
        keys = {"recordsize": recordsize, "properties": tuple(properties.items())}
        spec = StorageSpec(kind="filesystem", filesystem="zfs", **keys)
        return " ".join(arc.problems(spec, tmp_path, arc.CacheUse(8192, **use)))

    return find


def test_memory_is_refused_unless_the_arc_is_small_or_caches_no_data(objections):
    version, (_, most) = captured("arc")["version"], zfs.arc_sizes(zfs.ARC_STATISTICS)
    assert "primarycache: metadata" in objections(version, {"room": GB})
    assert not objections(version, {"room": most})
    assert not objections(version, {"room": MB}, primarycache="metadata")


def test_from_2_2_partly_read_records_count_against_memory(objections):
    find = functools.partial(objections, "2.2.0-1", primarycache="metadata")
    assert "recordsize: match" in find({"room": MB})
    assert not find({"room": GB})
    assert not find({"room": MB}, recordsize="match")
    assert not find({"room": MB}, [("dbuf_cache_max_bytes", MB)])


def test_direct_io_is_refused_where_zfs_ignores_it_or_may_fail_it(objections):
    data, find = {"direct": "data"}, functools.partial(objections, "2.10.0-1", recordsize="match")
    assert not find(data)
    assert not find({"direct": "wal_init"})
    assert not find(data | {"writes": False}, recordsize=None)
    assert "OpenZFS 2.1" in objections(captured("arc")["version"], data)
    assert "direct=disabled" in find(data, direct="disabled")
    assert "whole records of 128kB" in find(data, recordsize=None)
    assert "checksums: true" in find(data | {"checksums": False})
    assert "Remove `wal`" in find({"direct": "data,wal"})
    assert "zfs_dio_enabled=0" in find(data, [("zfs_dio_enabled", 0)])


def test_a_read_that_waits_for_one_in_flight_is_no_hit(tmp_path):
    (file := tmp_path / "arcstats").write_text(captured("arc")["arcstats"])
    before = zfs.arc_statistics(file)
    file.write_text(f"{file.read_text()}demand_data_iohits              4    700\n")
    missed = before["demand_data_misses"] + 700
    assert zfs.arc_statistics(file) == before | {"demand_data_misses": missed}


@pytest.mark.parametrize(
    ("read", "asked", "limited", "uncached", "warns"),
    [
        (0, GB, True, False, True),
        (2 * MB, GB, True, False, True),
        (GB // 20, GB, True, True, False),  # compressed
        (0, GB, False, True, True),
        (0, MB // 2, False, True, False),  # there was little to read
        (0, GB, False, False, False),
        (None, GB, True, True, False),
    ],
)
def test_a_run_that_was_meant_to_read_from_the_device_did(read, asked, limited, uncached, warns):
    (reads := Reads()).add({"device_read_bytes": read, "missed_bytes": asked})
    assert bool(reads.notices(limited=limited, uncached=uncached)) == warns


@pytest.mark.parametrize(
    ("asked", "given"), [(None, "rw,pp=1"), ("pp=60", "rw,pp=60"), ("nogc", "rw,nogc")]
)
def test_nilfs2_may_free_at_once_unless_the_study_says_otherwise(asked, given):
    assert formats.mount_options(StorageSpec(filesystem="nilfs2", mount_options=asked)) == given
