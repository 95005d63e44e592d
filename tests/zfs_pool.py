"""A ZFS of the test's own: a private zfs-fuse daemon, and a pool on a loop image.

    with zfs_pool(tmp_path) as pool:  # skips the test where this cannot be had
        subprocess.run(["zfs", "list", pool.name])

zfs-fuse has a fixed socket, so the calling process moves into a mount namespace of its own until
the block ends. It and the processes that it starts meanwhile see this ZFS, and nobody else does.
Call it from the main thread.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from pagesweep.host.process import LIBC, attempt, plain_environment, run, spawn
from pagesweep.storage import image

CLONE_FS, CLONE_NEWNS = 0x200, 0x20000


@dataclass(frozen=True)
class Pool:
    name: str  # also a parent dataset for the `zfs` key
    device: Path


def need(*tools):
    """Skip the test without root, loop devices or one of these programs."""
    if os.geteuid() != 0 or not image.CONTROL.exists():
        pytest.skip("needs root and loop devices")
    for tool in tools:
        if not shutil.which(tool, path=plain_environment()["PATH"]):
            pytest.skip(f"needs {tool}")


@contextlib.contextmanager
def private_mounts():
    """Mounts that are made inside are seen by nobody else, and vanish at the end."""
    need("mount")
    with Path("/proc/self/ns/mnt").open() as outside:
        if LIBC.unshare(CLONE_NEWNS):
            pytest.skip(f"needs a mount namespace: {os.strerror(ctypes.get_errno())}")
        try:
            run(["mount", "--make-rprivate", "/"])
            yield
        finally:
            here = Path.cwd()
            # setns refuses a thread that shares its working directory with another.
            if LIBC.unshare(CLONE_FS) or LIBC.setns(outside.fileno(), CLONE_NEWNS):
                raise OSError(ctypes.get_errno(), "cannot leave the mount namespace")
            os.chdir(here)


@contextlib.contextmanager
def zfs_daemon():
    """ZFS with no pool, which is enough for `filesystem: zfs`."""
    need("zfs-fuse", "zfs", "zpool")
    if not Path("/dev/fuse").exists() or Path("/sys/module/zfs").exists():
        pytest.skip("needs /dev/fuse, and no kernel ZFS whose pools the commands could reach")
    with private_mounts():
        for state in map(Path, ("/var/run/zfs", "/var/lock/zfs", "/var/lib/zfs")):
            state.resolve().mkdir(parents=True, exist_ok=True)
            run(["mount", "-t", "tmpfs", "tmpfs", state])
        command = ["zfs-fuse", "--no-daemon", "--no-kstat-mount"]
        with spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
            deadline = time.monotonic() + 30
            while attempt(["zpool", "list"]).returncode:
                assert daemon.poll() is None and time.monotonic() < deadline, "no zfs-fuse"
                time.sleep(0.05)
            yield


@contextlib.contextmanager
def zfs_pool(folder, size=2 << 30, name="tank"):
    """The image is a sparse file in `folder`, and is removed at the end."""
    need()
    file = Path(folder) / f"{name}.img"
    with file.open("xb") as sparse:
        sparse.truncate(size)
    try:
        with image.attached(file) as device, zfs_daemon():
            run(["zpool", "create", "-m", "none", name, device])
            yield Pool(name, device)
    finally:
        file.unlink()
