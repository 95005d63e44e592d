import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256
from pagesweep.host.process import run
from pagesweep.storage import StorageSpec, guard, image, leftovers, problems, provide, sweep
from pagesweep.storage.devices import Device
from zfs_pool import need

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("namespace")]


@pytest.fixture
def device(new_device, monkeypatch):
    need("mkfs.ext4", "wipefs")
    monkeypatch.setattr(leftovers, "BUSY_SECONDS", 0.5)
    return new_device(64 << 20)


def on(device, name="ext4"):
    return StorageSpec(name="disk", kind="filesystem", filesystem=name, device=str(device))


def write(device, offset, content):
    with device.open("r+b") as file:
        os.pwrite(file.fileno(), content, offset)
        os.fsync(file.fileno())


def assert_refused_and_unchanged(device, scratch, reason):
    file = Device.at(device).backing_file
    before = file_sha256(file)
    (problem,) = problems(on(device), scratch)
    assert problem.startswith(f"storage disk: device: {device} {reason}")
    with pytest.raises(PagesweepError, match=reason), provide(on(device), 8192, scratch):
        pass
    # The guard holds by itself too, should the device change after the check.
    with pytest.raises((PagesweepError, OSError)), guard.claimed(str(device)):
        pass
    assert file_sha256(file) == before


@pytest.mark.parametrize("label", ["", "pagesweep"])
def test_someones_file_system_is_refused(device, scratch, label):
    run(["mkfs.ext4", "-L", label, device])
    assert_refused_and_unchanged(device, scratch, "holds ext4")


def test_a_mounted_device_is_refused_even_with_our_label(device, place, scratch):
    run(["mkfs.ext4", "-L", guard.LABEL, device])
    (place / "mount").mkdir()
    run(["mount", "-o", "ro", device, place / "mount"])
    assert_refused_and_unchanged(device, scratch, "is mounted")
    assert (place / "mount/lost+found").is_dir()


def test_a_partition_table_is_refused(device, scratch):
    entry = bytes([0, 0, 0, 0, 0x83, 0, 0, 0]) + (2048).to_bytes(4, "little") * 2
    write(device, 446, entry.ljust(64, b"\0") + b"\x55\xaa")
    assert_refused_and_unchanged(device, scratch, "holds dos")


def test_a_partitioned_device_is_refused_but_its_blank_partition_is_not(new_device, scratch):
    need("losetup", "addpart")
    file = Device.at(new_device()).backing_file
    disk = run(["losetup", "--find", "--show", "--partscan", file]).strip()
    try:
        run(["addpart", disk, "1", "2048", "200000"])
        assert_refused_and_unchanged(Path(disk), scratch, "is partitioned")
        with provide(on(f"{disk}p1"), 8192, scratch) as volume:
            assert volume.data_devices == (f"{disk.removeprefix('/dev/')}p1",)
    finally:
        run(["losetup", "--detach", disk])


def test_a_device_under_another_is_refused(device, scratch):
    with image.attached(device) as upper:
        assert_refused_and_unchanged(device, scratch, f"is held by {upper.name}")


@pytest.mark.parametrize("offset", [5000, 32 << 20, (64 << 20) - 10])
def test_data_without_a_signature_is_refused(device, scratch, offset):
    write(device, offset, b"precious")
    assert_refused_and_unchanged(device, scratch, "has no signature but holds data")


def test_a_file_is_no_device(place, scratch):
    (place / "file").write_text("precious")
    assert "is not a block device" in problems(on(place / "file"), scratch)[0]


def test_a_block_smaller_than_the_sector_is_a_problem(new_device, scratch):
    spec = replace(on(new_device(sector=4096)), block=1024)
    assert "has 4kB sectors" in problems(spec, scratch)[0]


def test_one_device_serves_each_file_system_in_turn_and_ends_blank(new_device, place, scratch):
    need("mkfs.ext4", "mkfs.xfs", "mkfs.btrfs")
    device = new_device(320 << 20)
    (place / "by-id").symlink_to(device)
    for name in ("ext4", "xfs", "btrfs", "ext4"):
        with provide(on(place / "by-id", name), 8192, scratch) as volume:
            (volume.data / "table").write_bytes(os.urandom(8 << 20))
            assert volume.facts()["filesystem"] == name
            assert guard.signatures(device) == {(name, guard.LABEL)}
        assert guard.signatures(device) == set()
    write(device, 5000, b"precious")  # no stamp is left that would excuse this
    assert "holds data" in problems(on(device), scratch)[0]


def test_a_device_in_a_live_trial_is_not_taken(device, scratch, holder):
    _, data = holder(on(device))
    with (
        pytest.raises(PagesweepError, match="another pagesweep"),
        provide(on(device), 8192, scratch),
    ):
        pass
    assert (data / "file").read_text() == "in use"


def test_a_killed_trials_device_is_taken_again_from_any_scratch_folder(device, place, crash):
    crash(on(device))
    assert problems(on(device), place) == []
    with provide(on(device), 8192, place) as volume:
        assert list(volume.data.iterdir()) == []


HALF_AN_MKFS = """
import os, pagesweep.storage.filesystem as filesystem
def die(command):
    os.pwrite(os.open(command[-1], os.O_WRONLY | os.O_SYNC), b"inode tables" * 500000, 8192)
    os.kill(os.getpid(), 9)
filesystem.run = die
"""


def test_a_kill_in_the_middle_of_mkfs_needs_no_manual_step(device, scratch, holder):
    assert holder(on(device), HALF_AN_MKFS)[0].wait() == -signal.SIGKILL
    assert guard.signatures(device) == set()
    assert problems(on(device), scratch) == []
    with provide(on(device), 8192, scratch) as volume:
        assert volume.facts()["filesystem"] == "ext4"


def test_our_stamps_do_not_excuse_a_file_system_made_after_them(device, scratch, holder):
    holder(on(device), HALF_AN_MKFS)[0].wait()
    run(["mkfs.ext4", "-E", "nodiscard", device])
    assert b"pagesweep is formatting" in device.read_bytes()
    sweep([on(device)], scratch)
    assert_refused_and_unchanged(device, scratch, "holds ext4")
