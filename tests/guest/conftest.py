from pathlib import Path

import pytest

from guest.disks import NVME, ONE, THREE, TWO, sh

if "pagesweep.guest" not in Path("/proc/cmdline").read_text().split():
    pytest.exit("These tests format the disks of their guest. Use `make test-guest`.", 2)


@pytest.fixture(autouse=True)
def _blank_disks():
    yield
    sh(f"""
        umount --quiet /srv/* || true
        zpool export -a
        vgremove --yes --force group 2>/dev/null || true
        mdadm --stop --scan
        for disk in {ONE} {TWO} {THREE} {NVME}; do
            blkdiscard --force $disk
            udevadm settle
            blockdev --rereadpt $disk
        done""")


@pytest.fixture
def scratch(open_folder):
    return open_folder()


@pytest.fixture
def ext4():
    """Makes a file system on a device, and gives the folder that it is mounted on."""

    def make(device):
        eager = "-E lazy_itable_init=0,lazy_journal_init=0"
        sh(f"mkfs.ext4 -q -b 4096 {eager} {device}; mount --mkdir {device} /srv/ext4")
        return "/srv/ext4"

    return make
