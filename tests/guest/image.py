"""The guest's kernel and root file system, made from Debian's packages and kept in the cache."""

import shutil
import subprocess

from pagesweep import cache
from pagesweep.files import short_hash
from pagesweep.progress import working

RELEASE = "bookworm"
PYTHON = (3, 11)  # of that release: the guest imports the packages of the host's environment
PACKAGES = (
    *("linux-image-amd64", "linux-headers-amd64", "zfs-dkms", "zfsutils-linux", "nilfs-tools"),
    *("lvm2", "mdadm", "xfsprogs", "e2fsprogs", "fdisk", "udev", "kmod", "python3", "mount"),
)


def ensure_image():
    """A folder with `vmlinuz`, `initrd.img` and `root.img`."""
    entry = cache.entry("toolchains", f"guest-{short_hash([RELEASE, PACKAGES], 8)}")
    entry.ensure(_make)
    return entry.folder


def _make(folder):
    tree, log = folder / "tree", folder.with_name("guest.log")
    # In namespaces of its own, and with no module for the host's kernel that it could load.
    command = ["mmdebstrap", "--mode=unshare", "--variant=apt", "--components=main,contrib"]
    command += ["--architectures=amd64", f"--include={','.join(PACKAGES)}", RELEASE, tree]
    with working("Making the guest, and compiling OpenZFS for it"), log.open("w") as output:
        failed = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
    if failed or not list(tree.glob("lib/modules/*/updates/dkms/zfs.ko*")):
        raise SystemExit(f"The guest or its OpenZFS module could not be made. See {log}.")
    for name in ("vmlinuz", "initrd.img"):
        shutil.copy(tree / name, folder / name)
    # The kernel starts this, which hands over to the checkout's script.
    (start := tree / "start").write_text(
        "#!/bin/sh\nmount -t 9p -o trans=virtio shared /mnt\nexec bash /mnt/init.sh\n"
    )
    start.chmod(0o755)
    subprocess.run(["mkfs.ext4", "-q", "-d", tree, folder / "root.img", "8G"], check=True)
    shutil.rmtree(tree)
    return {}
