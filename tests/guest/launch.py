"""Runs tests/guest in an emulated Debian with no network. Arguments go to pytest there.

PYTHONPATH=tests .venv/bin/python -m guest.launch [tests/guest/test_stacks.py -k raid]
"""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from guest.image import PYTHON, ensure_image
from guest.studies import TOOLCHAIN, prepare
from pagesweep import cache
from pagesweep.files import ROOT

DISK_BYTES = 1 << 30
LONGEST_SECONDS = 3 * 3600


def require():
    tools = ("qemu-system-x86_64", "mmdebstrap", "mkfs.ext4")
    lacking = [tool for tool in tools if not shutil.which(tool)]
    lacking += ["root"] * (os.geteuid() != 0)
    lacking += ["an x86-64 host"] * (os.uname().machine != "x86_64")
    lacking += ["a .venv of Python {}.{}".format(*PYTHON)] * (sys.version_info[:2] != PYTHON)
    if lacking:
        raise SystemExit(f"The guest needs {', '.join(lacking)}.")


def drive(name, file, *options):
    spelt = str(file).replace(",", ",,")
    return ["-drive", ",".join([f"id={name},file={spelt},format=raw,if=none", *options])]


def blank(folder, name):
    with (folder / name).open("xb") as file:
        file.truncate(DISK_BYTES)
    return drive(name, folder / name, "cache=unsafe", "discard=unmap")


def machine(image, work, shares):
    words = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere", "-smp", "2", "-m", "3G"]
    words += ["-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"]
    words += ["-kernel", image / "vmlinuz", "-initrd", image / "initrd.img", "-append"]
    words += ["root=/dev/vda rw init=/start console=ttyS0 loglevel=2 panic=-1 mitigations=off "
              "pagesweep.guest"]  # fmt: skip
    words += [*drive("root", image / "root.img", "snapshot=on"), "-device", "virtio-blk,drive=root"]
    for name in ("one", "two", "three"):
        words += [*blank(work, name), "-device", f"virtio-blk,drive={name},serial={name}"]
    # One namespace that two controllers reach.
    words += [*blank(work, "nvme"), "-device", "nvme-subsys,id=both"]
    words += 2 * ["-device", "nvme,serial=fast,subsys=both"]
    words += ["-device", "nvme-ns,drive=nvme,shared=on"]
    for tag, path in shares.items():
        share = f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap"
        words += ["-virtfs", share + ",readonly=on" * (tag != "shared")]
    return words


def main(arguments):
    require()
    os.environ["PAGESWEEP_UPSTREAM"] = "http://127.0.0.1:9"
    os.environ["PAGESWEEP_CACHE"] = str(cache.root())
    image = ensure_image()
    prepare()
    compileall.compile_dir(ROOT / "workflow", quiet=1)  # the guest cannot keep what it compiles
    packages = sysconfig.get_path("purelib")
    with tempfile.TemporaryDirectory(prefix="sweepguest.", dir="/var/tmp") as folder:
        (shared := Path(folder, "shared")).mkdir()
        shutil.copy(Path(__file__).with_name("init.sh"), shared)
        names = {"CHECKOUT": ROOT, "PACKAGES": packages, "PAGESWEEP_CACHE": cache.root()}
        names["GUEST_TOOLCHAIN"] = TOOLCHAIN
        lines = [f"export {name}={shlex.quote(str(path))}" for name, path in names.items()]
        lines.append(shlex.join(["set", "--", *(arguments or ["tests/guest"])]))
        (shared / "settings.sh").write_text("\n".join(lines))
        shares = {"shared": shared, "checkout": ROOT, "packages": packages, "cache": cache.root()}
        command = machine(image, Path(folder), shares)
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=LONGEST_SECONDS)
        for captured in shared.glob("*.json"):
            (ROOT / "results/guest").mkdir(exist_ok=True)
            shutil.copy(captured, ROOT / "results/guest")
        status = shared / "status"
        return int(status.read_text()) if status.exists() else "The guest ended before its tests."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
