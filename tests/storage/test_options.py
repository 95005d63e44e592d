import mmap

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.storage import StorageSpec, formats, prerequisites, zfs, zfs_properties


def spec(name, words="", **more):
    return StorageSpec(kind="filesystem", filesystem=name, mkfs_options=(*words.split(),), **more)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ext4", "other"), ("ext4", "-m 1 other"), ("ext4", "-- other"), ("ext4", "-F"),
        ("ext4", "-L mine"), ("ext4", "-b 1024"), ("ext4", "-J size=4,device=LABEL=other"),
        ("ext4", "-Eoffset=4096"), ("ext4", "-E lazy_itable_init=1"), ("ext4", "-O"),
        ("ext4", "-O +Journal_Dev"), ("ext4", "-m -F"), ("ext4", "-z undo"),
        ("xfs", "-f"), ("xfs", "-d name=other"), ("xfs", "-dfile,size=1g"),
        ("xfs", "-l logdev=other"), ("xfs", "-r rtdev=other"), ("xfs", "-c options=file"),
        ("btrfs", "-d raid0 other"), ("btrfs", "--force"), ("btrfs", "--rootdir=other"),
        ("nilfs2", "-f"),
    ],
)  # fmt: skip
def test_no_mkfs_option_forces_relabels_or_names_another_device(name, words):
    with pytest.raises(PagesweepError, match=r"^mkfs_options: "):
        formats.mkfs_command(spec(name, words))


@pytest.mark.parametrize(
    ("name", "words", "rest"),
    [
        ("xfs", "-mreflink=0 -d agcount=4", "-m reflink=0 -d agcount=4 -b size=4096"),
        ("btrfs", "--csum=xxhash -m single", "--csum xxhash -m single -s 4096"),
        ("nilfs2", "", "-b 4096"),
    ],
)
def test_tuning_options_reach_mkfs_beside_the_label_and_block_size(name, words, rest):
    command = formats.mkfs_command(spec(name, words, block=4096))
    assert command == f"mkfs.{name} -L pagesweep-fs -K {rest}".split()


@pytest.mark.parametrize(
    "options",
    ["bind", "noatime,remount", "loop", "offset=512", "device=other", "logdev=other", "ro",
     "journal_dev=1792", "X-mount.subdir=a", "helper=x", 'context="a,bind"', "noatime; true"],
)  # fmt: skip
def test_no_mount_option_reaches_past_our_own_device(options):
    with pytest.raises(PagesweepError, match=r"^mount_options: "):
        formats.mount_options(spec("ext4", mount_options=options))


def test_btrfs_does_not_discard_on_an_image_unless_asked():
    asked = spec("btrfs", image=1 << 30, mount_options="compress=zstd:3, discard=async")
    assert formats.mount_options(asked) == "rw,nodiscard,compress=zstd:3,discard=async"


def test_blocks_beyond_a_page_need_a_kernel_that_has_them(tmp_path):
    (tmp_path / "kernel/mm/transparent_hugepage").mkdir(parents=True)
    assert max(formats.mountable_blocks("xfs", tmp_path, "6.1.0-18-amd64")) == mmap.PAGESIZE
    assert max(formats.mountable_blocks("xfs", tmp_path, "6.12.3")) == 65536
    assert max(formats.mountable_blocks("ext4", tmp_path, "6.12.3")) == mmap.PAGESIZE
    assert formats.mountable_blocks("btrfs", tmp_path, "6.12.3") == [mmap.PAGESIZE]


def test_a_missing_tool_or_file_system_is_named_with_its_cure():
    assert prerequisites.missing("filesystem", {"mkfs.absent": "absent-tools"})[0] == (
        "filesystem: mkfs.absent is not installed. Install absent-tools."
    )
    assert "this kernel has no absentfs" in formats.kernel_problem("absentfs", None)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("compression", "zstd-3", None),
        ("recordsize", "8kB", None),
        ("my:note", "anything", None),
        ("compression", "lz5", "no compression=lz5"),
        ("compresion", "on", "Did you mean compression?"),
        ("used", "1", "no property used"),
        ("mountpoint", "/home", "pagesweep decides mountpoint"),
        ("pagesweep:owner", "me", "pagesweep decides"),
        ("mountpoint=/a:b", "c", "no property's name"),
    ],
)
def test_zfs_properties_are_checked_against_the_usage_text(name, value, said):
    known = zfs_properties.settable(
        "\tused             NO       NO   <size>\n"
        "\tcompression     YES      YES   on | off | lz4 | zstd | zstd-[1-19]\n"
        "\trecordsize      YES      YES   512 to 1M, power of 2\n"
    )
    objection = zfs_properties.objection(name, value, known)
    assert said in objection if said else objection is None


def test_the_arc_is_read_from_the_modules_statistics(tmp_path):
    file = tmp_path / "arcstats"
    assert zfs.arc_sizes(file) is None
    file.write_text("5 1 0x01 85 4080 1 2\nname type data\nc 4 7\nc_max 4 900\nsize 4 300\n")
    assert zfs.arc_sizes(file) == (300, 900)
