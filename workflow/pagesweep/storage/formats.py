"""How each file system is made, and which of the user's options are let through."""

import mmap
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.units import show_size, spell_size
from pagesweep.errors import PagesweepError, suggest
from pagesweep.host.process import attempt, tail
from pagesweep.storage.devices import SYSFS
from pagesweep.storage.guard import LABEL
from pagesweep.storage.spec import StorageSpec


@dataclass(frozen=True)
class Format:
    package: str
    block_flag: tuple[str, str]  # the flag, and what precedes the size in its value
    # The flags that a user may give, each with a value. Whatever is not listed is refused, so no
    # word can name a second device, force mkfs or change the label.
    flags: tuple[str, ...]
    # No discard: it would punch holes in an image and erase the stamps on a device.
    own: tuple[str, ...]
    rehearsal: tuple[str, ...] | None  # flags with which mkfs only checks, or writes little


FORMATS: Mapping[str, Format] = {
    "ext4": Format(
        "e2fsprogs",
        ("-b", ""),
        ("-C", "-E", "-G", "-I", "-J", "-N", "-O", "-T", "-g", "-i", "-m"),
        # Lazy initialisation would write inode tables in the background of the trial.
        ("-q", "-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0"),
        ("-n",),
    ),
    "xfs": Format(
        "xfsprogs", ("-b", "size="), ("-d", "-i", "-l", "-m", "-n", "-s"), ("-K",), ("-N",)
    ),
    "btrfs": Format(
        "btrfs-progs",
        ("-s", ""),
        ("-O", "-R", "-d", "-m", "-n", "--checksum", "--csum", "--data", "--features",
         "--metadata", "--nodesize"),
        ("-K",),
        (),
    ),
    "nilfs2": Format("nilfs-tools", ("-b", ""), ("-B", "-O", "-m"), ("-K",), None),
}  # fmt: skip

# Parts of a flag's value that name another device or place, or undo pagesweep's own options.
_REFUSED_PARTS = re.compile(
    r"device|name|file|logdev|rtdev|offset|journal_dev|discard|lazy_\w+|assume_storage_prezeroed"
)
_REFUSED_MOUNT_OPTIONS = re.compile(
    r"r?bind|move|remount|loop|offset|sizelimit|encryption|u?helper|ro|source|device|logdev|rtdev"
    r"|journal_(dev|path)|(verity\.|x-).*|r?(shared|slave|private|unbindable)"
)


def option_pairs(words: tuple[str, ...], flags: tuple[str, ...]) -> list[tuple[str, str]]:
    """`mkfs_options` as flags and values, or an error if any word is something else."""
    pairs = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        flag, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
        if flag not in flags:
            raise PagesweepError(
                f"mkfs_options: {word!r} is not allowed. Use only {', '.join(flags)}, each with "
                "a value; the block size goes in `block`."
            )
        value = value or (rest.pop(0) if rest else "")
        if not value or value.startswith("-"):
            raise PagesweepError(f"mkfs_options: {flag} has no value. Give it one.")
        keys = (part.partition("=")[0].lstrip("^+-") for part in re.split(r"[,\s]", value.lower()))
        if "/" in value or any(_REFUSED_PARTS.fullmatch(key) for key in keys):
            raise PagesweepError(
                f"mkfs_options: {flag} {value} could reach another device or undo an option that "
                "pagesweep needs. Remove it."
            )
        pairs.append((flag, value))
    return pairs


def mkfs_command(spec: StorageSpec) -> list[str]:
    """All of the command but the device. The device comes wiped, with no signature to force."""
    name = spec.filesystem or ""
    if name not in FORMATS:
        raise PagesweepError(f"filesystem: {name!r} is unknown. {suggest(name, [*FORMATS, 'zfs'])}")
    form = FORMATS[name]
    command = [f"mkfs.{name}", "-L", LABEL, *form.own]
    for flag, value in option_pairs(spec.mkfs_options, form.flags):
        if flag == "-E":  # mke2fs heeds only the last -E
            command[command.index("-E") + 1] += f",{value}"
        else:
            command += [flag, value]
    if spec.block:
        command += [form.block_flag[0], f"{form.block_flag[1]}{spec.block}"]
        if name == "ext4" and spec.block > mmap.PAGESIZE:
            command.append("-F")  # answers "blocks too big for system"; one -F spares a mount
    return command


def mount_options(spec: StorageSpec) -> str:
    options = [word.strip() for word in (spec.mount_options or "").split(",") if word.strip()]
    for option in options:
        plain = re.fullmatch(r"[\w.:=+-]+", option)
        if not plain or _REFUSED_MOUNT_OPTIONS.fullmatch(option.partition("=")[0].lower()):
            raise PagesweepError(
                f"mount_options: {option!r} is not allowed: pagesweep mounts only its own device, "
                "whole and writable. Remove it, and separate options with commas."
            )
    if spec.image and spec.filesystem == "btrfs":
        options.insert(0, "nodiscard")  # btrfs would punch holes in the image by default
    if spec.filesystem == "nilfs2" and not any(re.match("pp=|nogc", one) for one in options):
        options.insert(0, "pp=1")  # by default its cleaner frees nothing of the last hour
    return ",".join(["rw", *options])


def rehearse(spec: StorageSpec, size: int) -> None:
    """Let mkfs itself judge the options and the size, on an empty file in memory."""
    command = mkfs_command(spec)
    flags = FORMATS[spec.filesystem or ""].rehearsal
    if flags is None:
        return
    with os.fdopen(os.memfd_create("pagesweep"), "r+b") as file:
        file.truncate(size)
        target = f"/proc/self/fd/{file.fileno()}"
        done = attempt([*command, *flags, target], pass_fds=[file.fileno()])
    if done.returncode:
        said = tail(done.stdout.partition("Usage:")[0], 4).replace(target, "the device")
        raise PagesweepError(
            f"filesystem: {command[0]} refuses this on {show_size(size)}. Change `block`, "
            f"`mkfs_options` or the size. It says: {' '.join(said.split())}"
        )


def kernel_problem(name: str, block: int | None) -> str | None:
    if name not in Path("/proc/filesystems").read_text().split():
        try:
            absent = bool(attempt(["modprobe", "--dry-run", name]).returncode)
        except PagesweepError:
            absent = True
        if absent:
            return f"filesystem: this kernel has no {name}. Install its module, or choose another."
    if block and block not in (sizes := mountable_blocks(name)):
        return (
            f"block: this kernel cannot mount {name} with {spell_size(block)} blocks. "
            f"Use one of: {', '.join(map(spell_size, sizes))}."
        )
    return None


def mountable_blocks(name: str, sysfs: Path = SYSFS, release: str | None = None) -> list[int]:
    if name == "btrfs":
        listed = sysfs / "fs/btrfs/features/supported_sectorsizes"
        return list(map(int, listed.read_text().split())) if listed.exists() else [mmap.PAGESIZE]
    version = tuple(map(int, re.findall(r"\d+", release or os.uname().release)[:2]))
    beyond_a_page = {
        "ext4": (sysfs / "fs/ext4/features/blocksize_gt_pagesize").exists(),
        "xfs": version >= (6, 12) and (sysfs / "kernel/mm/transparent_hugepage").exists(),
    }.get(name)
    return [1 << bit for bit in range(10, 17) if beyond_a_page or 1 << bit <= mmap.PAGESIZE]
