"""The guest's disks, and what the tests do to them."""

import json
import os
from pathlib import Path

from pagesweep.core.units import MB
from pagesweep.host.process import run
from pagesweep.storage.devices import read_counters

ONE, TWO, THREE = (f"/dev/disk/by-id/virtio-{name}" for name in ("one", "two", "three"))
NVME = str(next(Path("/dev").glob("nvme*n1"), ""))  # whichever controller comes first names it
KNOWN = 32 * MB


def sh(script):
    return run(["bash", "-ec", f"{script}\nudevadm settle"])


def partition(disk):
    """The shell's words for making two partitions."""
    return f"printf ',400M\\n,\\n' | sfdisk --quiet {disk}; udevadm settle"


def name_of(node):
    return Path(node).resolve().name


def write_known(volume, block=None):
    """Writes a known number of bytes, and returns how many the volume's devices counted."""
    volume.flush()
    before = read_counters(volume.data_devices).write_bytes
    (volume.data / "known").write_bytes((block or os.urandom(MB)) * (KNOWN // MB))
    volume.flush()
    return read_counters(volume.data_devices).write_bytes - before


def keep(name, content):
    """Hands what was seen to the host, for the tests that have no guest."""
    Path(f"/mnt/{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")


def sysfs_now():
    """Each block device's folder, with those of its files that the product reads."""
    names = (
        "stat",
        "partition",
        "queue/iostats",
        "dm/name",
        "dm/uuid",
        "md/level",
        "md/sync_action",
    )
    found = {}
    for link in Path("/sys/class/block").iterdir():
        if not link.name.startswith("loop"):
            folder = link.resolve()
            own = {name: (folder / name).read_text() for name in names if (folder / name).exists()}
            own |= {f"slaves/{slave.name}": "" for slave in folder.glob("slaves/*")}
            found[str(folder.relative_to("/sys"))] = own
    return found
