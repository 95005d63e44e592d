"""nilfs2, which writes every change to a new place and frees the old one late."""

import contextlib
import errno
import os
import shutil
import signal
import time
from dataclasses import replace

import psutil
import pytest

from guest.disks import KNOWN, ONE, TWO, sh, write_known
from guest.studies import READS, one_trial, small
from pagesweep.core.units import MB
from pagesweep.host import mounts
from pagesweep.storage import StorageSpec, provide
from project import until

DEVICE = StorageSpec(name="n", kind="filesystem", filesystem="nilfs2", device=ONE)


def left():
    cleaners = [
        one for one in psutil.process_iter(["name"]) if one.info["name"] == "nilfs_cleanerd"
    ]
    return cleaners + [mount for mount in mounts.table() if mount.type == "nilfs2"]


def overwrite(volume, total):
    """Changes a small file again and again: at 5 MB a second once a quarter of the room is left."""
    block = os.urandom(2 * MB)
    with (volume.data / "table").open("wb", buffering=0) as file:
        for number in range(total // len(block)):
            os.pwrite(file.fileno(), block, number % 8 * len(block))
            os.fsync(file.fileno())
            usage = shutil.disk_usage(volume.data)
            if usage.free < usage.total / 4:
                time.sleep(0.4)


def test_the_file_system_preset_runs_on_one_device_and_leaves_it_blank(project):
    content = small("filesystems")
    storages = [
        {key: value for key, value in one.items() if key != "image"} | {"device": ONE}
        for one in content["storage"]
    ]
    content |= {"storage": storages, "grid": {"data_block": "8kB"}}
    project.write(content).console("tables")
    seen = {
        (one["storage"]["filesystem"], one["storage"]["block_size"]) for one in project.records()
    }
    assert seen == {(name, size) for name in ("ext4", "xfs", "nilfs2") for size in ("1kB", "4kB")}
    assert len(project.table("summary", metric="tps", status="ok")) == 6
    assert (left(), sh(f"wipefs {ONE}")) == ([], "")


def test_known_bytes_are_counted(scratch):
    with provide(DEVICE, 8192, scratch) as volume:
        assert KNOWN <= write_known(volume) < 1.1 * KNOWN


def test_a_trial_may_write_more_than_the_file_system_holds(scratch):
    total = int(sh(f"blockdev --getsize64 {ONE}")) + 128 * MB
    with provide(DEVICE, 8192, scratch) as volume:
        overwrite(volume, total)
    with (
        provide(replace(DEVICE, mount_options="pp=3600"), 8192, scratch) as volume,
        pytest.raises(OSError) as full,
    ):
        overwrite(volume, total)
    assert full.value.errno == errno.ENOSPC
    until(lambda: not left(), seconds=30)


def test_a_study_that_would_fill_a_mounted_nilfs2_is_refused(project):
    sh(f"mkfs.nilfs2 -q {TWO}; mount --mkdir {TWO} /srv/nilfs2")
    content = one_trial({"name": "n", "path": "/srv/nilfs2"}, rounds=50)
    assert "nilfs2 frees nothing for an hour" in project.write(content).pagesweep(
        "check", fails=True
    )
    project.pagesweep("check", "--config", "rounds=2")


def test_no_mount_and_no_cleaner_is_left_after_a_kill(project):
    content = one_trial({"name": "n", "filesystem": "nilfs2", "device": ONE}, READS)
    content["workloads"][0]["duration"] = 600
    run = project.write(content).start("run", "oltp")
    until(lambda: run.poll() is not None or (len(left()) == 2 and project.processes()))
    with contextlib.suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL, run.output()
    until(lambda: not project.processes())
    assert "Cleared the nilfs2 mount" in project.clean()
    until(lambda: not left(), seconds=30)
