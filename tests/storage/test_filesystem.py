import os
import signal
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.host import mounts
from pagesweep.host.process import run
from pagesweep.storage import StorageSpec, capacity, leftovers, problems, provide, sweep
from pagesweep.storage.devices import read_counters
from pagesweep.storage.formats import kernel_problem
from zfs_pool import need

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("namespace")]

MB = 1 << 20
EXT4 = StorageSpec(name="fs", kind="filesystem", filesystem="ext4", image=64 * MB)


def remains(scratch):
    """Folders, mounts and loop devices under `scratch`."""
    loops = run(["losetup", "--noheadings", "--output", "BACK-FILE"]).splitlines()
    return [
        *scratch.iterdir(),
        *(mount for mount in mounts.table() if scratch in mount.point.parents),
        *(file for file in loops if scratch.parent.name[-8:] in file),
    ]


@pytest.mark.parametrize(
    ("name", "block", "size"),
    [
        ("ext4", 1, 192),
        ("ext4", 4, 192),
        ("ext4", 16, 256),
        ("xfs", 1, 320),
        ("xfs", 4, 320),
        ("btrfs", 4, 256),
    ],
)
def test_a_fresh_file_system_is_as_asked_and_counts_its_own_bytes(scratch, name, block, size):
    need(f"mkfs.{name}")
    if reason := kernel_problem(name, block << 10):
        pytest.skip(reason)
    spec = replace(
        EXT4, filesystem=name, block=block << 10, image=size * MB, mount_options="noatime"
    )
    with provide(spec, 8192, scratch) as volume:
        assert list(volume.data.iterdir()) == []
        assert all(parent.stat().st_mode & stat.S_IXOTH for parent in volume.data.parents)
        status = os.statvfs(volume.data)
        assert 0 < capacity(spec, scratch) <= status.f_bavail * status.f_frsize
        with (volume.data.parents[1] / "image").open("rb") as image:
            assert os.lseek(image.fileno(), 0, os.SEEK_HOLE) == size * MB

        volume.flush()
        start, content = read_counters(volume.data_devices), os.urandom(8 * MB)
        (volume.data / "table").write_bytes(content)
        volume.flush()
        (volume.data / "table").read_bytes()
        warm = read_counters(volume.data_devices)
        assert 8 * MB <= warm.write_bytes - start.write_bytes < 9 * MB
        assert warm.read_bytes - start.read_bytes < MB
        assert volume.evict() == []
        assert (volume.data / "table").read_bytes() == content
        assert 8 * MB <= read_counters(volume.data_devices).read_bytes - warm.read_bytes < 9 * MB

        facts = volume.facts()
        assert (facts["filesystem"], facts["block_size"]) == (name, f"{block}kB")
        assert (facts["loop_image"], facts["loop_direct_io"]) == (f"{size}MB", "on")
        assert "noatime" in facts["mount_options"].split(",")
        assert [notice["code"] for notice in volume.warnings({})] == ["loop_image"]
    assert remains(scratch) == []


def test_ext4_has_no_inode_tables_left_to_write_even_with_the_users_own_options(scratch):
    spec = replace(EXT4, mkfs_options=("-E", "stride=16", "-O^has_journal"))
    with provide(spec, 8192, scratch) as volume:
        layout = run(["dumpe2fs", f"/dev/{volume.data_devices[0]}"])
    groups = [line for line in layout.splitlines() if line.startswith("Group ") and "csum" in line]
    assert groups and all("ITABLE_ZEROED" in group for group in groups)
    assert "RAID stride:              16" in layout
    assert "has_journal" not in layout


@pytest.mark.parametrize("way_out", [KeyboardInterrupt, SystemExit])
def test_everything_is_released_on_an_interruption(scratch, way_out):
    with pytest.raises(way_out), provide(EXT4, 8192, scratch):
        raise way_out
    assert remains(scratch) == []


def test_a_mount_that_fails_names_the_key_and_leaves_nothing(scratch):
    spec = replace(EXT4, mount_options="noatme")
    error = pytest.raises(PagesweepError, match=r"^storage fs: mount_options: .*noatme")
    with error, provide(spec, 8192, scratch):
        pass
    assert remains(scratch) == []


def test_sweep_clears_a_killed_trial_and_spares_a_live_one(scratch, holder, crash):
    process, live = holder(EXT4)
    dead = crash(EXT4)
    assert problems(EXT4, scratch) == []
    unmounted, removed = sweep([], scratch)
    assert unmounted.startswith("Cleared the ext4 mount") and str(dead.parent) in unmounted
    assert removed == f"Removed the folder {dead.parents[1]}."
    assert (live / "file").read_text() == "in use"
    process.stdin.close()
    assert process.wait() == 0
    assert remains(scratch) == []


def test_a_kill_before_the_mount_leaves_no_loop_device(scratch, holder):
    die = (
        "import os, pagesweep.storage.image as i; i.fill_holes = lambda _: os.kill(os.getpid(), 9)"
    )
    process, _ = holder(EXT4, die)
    assert process.wait() == -signal.SIGKILL
    assert len(sweep([], scratch)) == 1
    assert remains(scratch) == []


def test_a_leftover_that_something_still_uses_is_reported_and_kept(scratch, crash, monkeypatch):
    monkeypatch.setattr(leftovers, "BUSY_SECONDS", 0)
    with (crash(EXT4) / "file").open() as file:
        (said,) = sweep([], scratch)
        assert said.startswith("Could not clear the ext4 mount")
        assert Path(file.name).read_text() == "in use"
    with provide(StorageSpec(), 8192, scratch):
        pass
    assert remains(scratch) == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"filesystem": "xsf"}, "filesystem: 'xsf' is unknown. Did you mean xfs?"),
        ({"block": 3072}, "block: this kernel cannot mount ext4 with 3kB blocks"),
        ({"mkfs_options": ("-O", "no_such")}, "Invalid filesystem option set: no_such"),
        ({"filesystem": "xfs"}, "mkfs.xfs refuses this on 64 MB"),
        ({"image": MB}, "image: 1MB is too small"),
        ({"image": 1 << 46}, "free, not 64 TB"),
        ({"image": None}, "give either `image`"),
        ({"recordsize": "match"}, "for zfs only"),
    ],
)
def test_what_would_fail_is_said_beforehand(scratch, change, said):
    need("mkfs.ext4", "mkfs.xfs")
    assert said in "\n".join(problems(replace(EXT4, **change), scratch))
    assert remains(scratch) == []
