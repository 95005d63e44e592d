import os
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.host.process import run
from pagesweep.storage import devices, facts, image, zfs
from pagesweep.storage.devices import Device, DeviceCounters, read_counters
from zfs_pool import need


@pytest.fixture
def sysfs(tmp_path):
    """Two LVM volumes: dm-0 on a mirror of sda1 and sdb1 and on nvme0n1; dm-1 on dm-0 and md0."""
    tree = {
        "sda": [], "sda/sda1": [], "sdb": [], "sdb/sdb1": [], "nvme0n1": [],
        "md0": ["sda1", "sdb1"], "md0/md0p1": [], "dm-0": ["md0p1", "nvme0n1"],
        "dm-1": ["dm-0", "md0"],
    }  # fmt: skip
    (tmp_path / "class/block").mkdir(parents=True)
    (tmp_path / "dev/block").mkdir(parents=True)
    for minor, (path, lower) in enumerate(tree.items()):
        folder = tmp_path / "devices" / path
        folder.mkdir(parents=True)
        (tmp_path / "class/block" / folder.name).symlink_to(folder)
        (tmp_path / f"dev/block/8:{minor}").symlink_to(folder)
        if "/" in path:
            (folder / "partition").write_text("1\n")
        for name in lower:
            (folder / "slaves" / name).mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize(
    ("top", "lowest"),
    [
        ("sda1", ["sda1"]),
        ("md0p1", ["sda1", "sdb1"]),
        ("dm-0", ["sda1", "sdb1", "nvme0n1"]),
        ("dm-1", ["sda1", "sdb1", "nvme0n1"]),
    ],
)
def test_lvm_and_raid_lead_to_each_lowest_device_once(sysfs, top, lowest):
    assert [device.name for device in Device(top, sysfs).leaves()] == lowest


def test_a_device_is_found_by_number_and_a_made_up_number_finds_none(sysfs):
    assert Device.numbered(os.makedev(8, 1), sysfs).name == "sda1"
    assert Device.numbered(os.makedev(0, 45), sysfs) is None


def test_one_btrfs_member_leads_to_the_others(sysfs):
    for member in ("one/devices/sda1", "one/devices/sdb1", "two/devices/nvme0n1"):
        (sysfs / "fs/btrfs" / member).mkdir(parents=True)
    assert {device.name for device in Device("sdb1", sysfs).btrfs_members()} == {"sda1", "sdb1"}


def test_a_partition_has_the_model_and_sectors_of_its_disk(sysfs):
    for name, value in {
        "device/model": "Fast SSD  ",
        "queue/logical_block_size": "512",
        "queue/physical_block_size": "4096",
        "queue/rotational": "0",
    }.items():
        (sysfs / "devices/sda" / name).parent.mkdir(exist_ok=True)
        (sysfs / "devices/sda" / name).write_text(value + "\n")
    assert facts.of_devices([Device("sda1", sysfs)]) == {
        "device": "sda1",
        "device_model": "Fast SSD",
        "logical_sector": "512B",
        "physical_sector": "4kB",
        "rotational": "no",
        "write_cache": "unknown",
    }


def test_bytes_add_up_once_for_each_device_and_busy_time_is_the_mean(sysfs):
    (sysfs / "class/block/sda1/stat").write_text("1 2 10 4 5 6 100 8 0 300 11 0 0 999 0 0 0\n")
    (sysfs / "class/block/sdb1/stat").write_text("1 2 20 4 5 6 200 8 0 100 11\n")
    assert read_counters(["sda1", "sdb1", "sda1"], sysfs) == DeviceCounters(15360, 153600, 200)


def test_counters_that_are_not_there_never_read_as_zero(sysfs):
    with pytest.raises(PagesweepError, match="device sdz"):
        read_counters(["sdz"], sysfs)
    with pytest.raises(ValueError, match="no devices"):
        read_counters([], sysfs)


def test_pool_members_include_log_and_cache_but_no_group_or_idle_spare():
    status = """  pool: tank
 state: DEGRADED
config:

\tNAME                      STATE     READ WRITE CKSUM
\ttank                      DEGRADED     0     0     0
\t  raidz1-0                DEGRADED     0     0     0
\t    /dev/disk/by-id/a-1   ONLINE       0     0     0
\t    sdb1                  ONLINE       0     0     0  (resilvering)
\t    1234567               UNAVAIL      0     0     0  was /dev/sdc1
\t  draid1:2d:4c:0s-1       ONLINE       0     0     0
\t    /srv/my files/b       ONLINE       0     0     0
\tlogs
\t  mirror-2                ONLINE       0     0     0
\t    /dev/nvme0n1p1        ONLINE       0     0     0
\tcache
\t  /dev/nvme0n1p2          ONLINE       0     0     0
\tspares
\t  /dev/sdd1               AVAIL
"""
    assert list(map(str, zfs.parse_members(status))) == [
        "/dev/disk/by-id/a-1",
        "/dev/sdb1",
        "/srv/my files/b",
        "/dev/nvme0n1p1",
        "/dev/nvme0n1p2",
    ]


@pytest.mark.privileged
def test_btrfs_on_two_devices_counts_both(scratch, new_device, namespace):
    need("mkfs.btrfs")
    first, second = new_device(), new_device()
    run(["mkfs.btrfs", first, second])
    run(["mount", "-o", f"device={second}", first, scratch])
    assert set(devices.counted(scratch)[0]) == {first.name, second.name}


@pytest.mark.privileged
def test_an_image_beside_the_wal_is_not_counted_twice(scratch, new_device, namespace):
    need("mkfs.ext4")
    outer, point, file = new_device(), scratch / "inner", scratch / "image"
    run(["mkfs.ext4", outer])
    run(["mount", outer, scratch])
    point.mkdir()
    image.create(file, 32 << 20)
    with image.attached(file) as inner:
        run(["mkfs.ext4", inner])
        run(["mount", inner, point])
        assert devices.counted(point) == ((inner.name,), (inner.name,))
        assert devices.counted(point, scratch) == devices.counted(scratch.parent)
        assert devices.counted(point, Path("/proc")) == ((inner.name,), ())
        run(["umount", point])
