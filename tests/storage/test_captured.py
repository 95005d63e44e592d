"""Real stacks without their guest: `make test-guest` wrote tests/data/guest into results/guest."""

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


def test_memory_is_refused_unless_the_arc_is_small_or_caches_no_data(tmp_path):
    (tmp_path / "arcstats").write_text(captured("arc")["arcstats"])
    _, most = sizes = zfs.arc_sizes(tmp_path / "arcstats")
    spec = StorageSpec(kind="zfs", zfs="tank")
    assert "primarycache: metadata" in arc.memory_objection(spec, {}, sizes, GB)
    assert arc.memory_objection(spec, {}, sizes, most) is None
    assert arc.memory_objection(spec, {"primarycache": "metadata"}, sizes, GB) is None


def test_direct_io_is_refused_where_zfs_ignores_it():
    assert "OpenZFS 2.1" in arc.direct_objection(captured("arc")["version"], {})
    assert "direct=disabled" in arc.direct_objection("2.3.0-1", {"direct": "disabled"})
    assert arc.direct_objection("2.10.0-1", {"direct": "standard"}) is None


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
