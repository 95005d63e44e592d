"""LVM, md RAID and NVMe with native multipath."""

import re

import pytest

from guest.disks import KNOWN, NVME, ONE, TWO, keep, name_of, partition, sh, sysfs_now, write_known
from guest.studies import READS, one_trial
from pagesweep.storage import StorageSpec, provide
from pagesweep.storage.devices import Device, read_counters
from project import until
from trials import measured

MIRROR = "mdadm --create /dev/md0 --run --assume-clean --bitmap=none --level=1 --raid-devices=2"
VOLUME = "lvcreate --yes --size 300M --name volume group"
COPIES = ", with every copy and parity"
PARTS = f"{partition(ONE)}; {partition(TWO)}"
# How each is made, the device that takes the file system, its copies, and where they are counted.
STACKS = {
    "lvm": (f"vgcreate group {ONE}; {VOLUME}", "/dev/group/volume", 1, "beneath LVM"),
    "lvm-on-partitions": (
        f"{PARTS}; vgcreate group {ONE}-part1 {TWO}-part2; {VOLUME} --stripes 2",
        *("/dev/group/volume", 1, "beneath LVM"),
    ),
    "lvm-raid": (
        f"vgcreate group {ONE} {TWO}; {VOLUME} --type raid1 --nosync",
        *("/dev/group/volume", 2, f"beneath LVM, LVM RAID{COPIES}"),
    ),
    "raid1": (f"{MIRROR} {ONE} {TWO}", "/dev/md0", 2, f"beneath raid1{COPIES}"),
    "raid1-by-partition": (
        f"{PARTS}; {MIRROR} {ONE}-part2 {TWO}-part2; {partition('/dev/md0')}",
        *("/dev/md0p1", 2, f"beneath raid1{COPIES}"),
    ),
    "lvm-on-raid1-with-multipath": (
        f"{MIRROR} {ONE} {NVME}; vgcreate group /dev/md0; {VOLUME}",
        *("/dev/group/volume", 2, f"beneath LVM, raid1, on the NVMe paths{COPIES}"),
    ),
    "multipath": ("true", NVME, 1, "on the NVMe paths"),
    "multipath-by-partition": (
        partition(NVME),
        *(f"{NVME}p2", 1, "on the NVMe paths of the whole disk"),
    ),
}


@pytest.fixture
def volume_on(ext4, scratch):
    def make(stack):
        sh(STACKS[stack][0])
        return provide(StorageSpec(path=ext4(STACKS[stack][1])), 8192, scratch)

    return make


@pytest.mark.parametrize("stack", STACKS)
def test_known_bytes_are_counted_once_for_each_copy_and_the_layer_is_named(volume_on, stack):
    _, top, copies, layer = STACKS[stack]
    with volume_on(stack) as volume:
        volume.flush()
        before = sysfs_now()
        with volume.watched() as notices:
            written = write_known(volume)
        seen = {"top": name_of(top), "written": KNOWN, "before": before, "after": sysfs_now()}
        keep(stack, seen)
        assert copies * KNOWN <= written < 1.03 * copies * KNOWN
        assert (volume.evict(), notices) == ([], [])
        earlier = read_counters(volume.data_devices).read_bytes
        (volume.data / "known").read_bytes()
        assert KNOWN <= read_counters(volume.data_devices).read_bytes - earlier < 1.03 * KNOWN
        assert volume.facts()["counted_layer"] == layer


def test_a_trial_on_a_multipath_partition_counts_a_block_for_each_commit(scratch):
    sh(partition(NVME))
    storage = {"name": "n", "filesystem": "ext4", "device": f"{NVME}p1", "block": "4kB"}
    (trial,) = measured(scratch, one_trial(storage))
    assert read_counters([name_of(NVME), name_of(f"{NVME}p1")]).write_bytes == 0
    assert re.fullmatch(r"nvme.c0n1, nvme.c1n1", trial.record["storage"]["counted_devices"])
    assert trial["device_write_bytes_per_tx"] >= trial["pg_wal_write_bytes_per_tx"] >= 8192


def test_counters_that_stand_still_are_unavailable_even_for_reads(scratch, ext4, monkeypatch):
    # As under an unknown driver, which claims to count and does not.
    monkeypatch.setattr(Device, "paths", lambda _: [])
    sh(f"echo 1 >/sys/block/{name_of(NVME)}/queue/iostats")
    (trial,) = measured(scratch, one_trial({"name": "n", "path": ext4(NVME)}, READS))
    assert trial["device_read_bytes"] is trial["device_write_bytes_per_tx"] is None
    assert f"of {name_of(NVME)} stood still" in trial.warnings["no_device_counters"]


def test_a_raid_check_during_a_trial_is_noticed(scratch, ext4):
    sh(STACKS["raid1"][0])
    storage = {"name": "r", "path": ext4("/dev/md0")}
    sh("cd /sys/block/md0/md; echo 100 | tee sync_speed_{min,max}; echo check >sync_action")
    keep("raid-check", sysfs_now())
    (trial,) = measured(scratch, one_trial(storage))
    assert "md0 ran a check" in trial.warnings["storage_upkeep"]
    assert trial["device_write_bytes_per_tx"] >= 2 * 8192


def test_a_check_that_begins_and_ends_within_the_run_is_noticed(volume_on):
    with volume_on("raid1-by-partition") as volume, volume.watched() as notices:
        sh("echo check >/sys/block/md0/md/sync_action; sleep 1")
        until(lambda: Device("md0").read("md/sync_action") == "idle")
    assert "md0 ran a resync or a check" in notices[0]["message"]


def test_the_first_sync_of_an_lvm_raid_is_noticed(ext4, scratch):
    sh(f"vgcreate group {ONE} {TWO}; {VOLUME} --type raid1 --maxrecoveryrate 100k")
    spec = StorageSpec(path=ext4("/dev/group/volume"))
    with provide(spec, 8192, scratch) as volume, volume.watched() as notices:
        pass
    assert "LVM was syncing a RAID" in notices[0]["message"]
