import os
import stat
from dataclasses import replace

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.host.mounts import filesystem_type
from pagesweep.host.process import run
from pagesweep.storage import StorageSpec, capacity, guard, problems, provide, sweep, zfs
from pagesweep.storage.devices import read_counters
from zfs_pool import zfs_pool

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("tank")]

MB = 1 << 20
DATASET = StorageSpec(name="z", kind="zfs", zfs="tank", recordsize="match")
POOL = StorageSpec(
    name="z", kind="filesystem", filesystem="zfs", image=128 * MB, recordsize="match"
)
both = pytest.mark.parametrize("spec", [DATASET, POOL], ids=["dataset", "pool"])


@pytest.fixture
def tank(place):
    with zfs_pool(place, 256 * MB) as pool:
        yield pool


def codes(notices):
    return [notice["code"] for notice in notices]


@pytest.mark.parametrize(
    ("spec", "asked", "real"),
    [(DATASET, "match", 16), (DATASET, None, 128), (POOL, "match", 16), (POOL, 8192, 8)],
)
def test_files_get_the_recordsize_and_a_small_one_can_tear_pages(scratch, spec, asked, real):
    with provide(replace(spec, recordsize=asked), 16384, scratch) as volume:
        assert list(volume.data.iterdir()) == []
        assert all(parent.stat().st_mode & stat.S_IXOTH for parent in volume.data.parents)
        (volume.data / "table").write_bytes(os.urandom(MB))
        (volume.data / "small").write_text("18")
        assert (volume.data / "table").stat().st_blksize == real << 10
        assert volume.facts()["recordsize"] == f"{real}kB"
        assert filesystem_type(volume.data) == "zfs"
        notices = volume.warnings({"full_page_writes": "off", "block_size": "16384"})
        assert ("torn_pages" in codes(notices)) == (real < 16)
    assert zfs.names() == ["tank"]
    assert list(scratch.iterdir()) == []


@both
def test_the_wal_dataset_has_its_own_properties(scratch, spec):
    spec = replace(
        spec, properties=(("compression", "gzip"),), wal_properties=(("recordsize", "32kB"),)
    )
    with provide(spec, 8192, scratch) as volume:
        for folder in (volume.data, volume.wal):
            (folder / "file").write_bytes(b"".join(os.urandom(2048) * 4 for _ in range(256)))
        facts = volume.facts()
    assert (facts["recordsize"], facts["compression"]) == ("8kB", "gzip")
    assert (facts["wal_recordsize"], facts["wal_compression"]) == ("32kB", "off")
    assert 2.5 < float(facts["compression_ratio"]) < 4
    assert facts["wal_compression_ratio"] == "1.00"
    assert facts["zfs"] == "zfs-fuse"


def test_a_file_with_other_records_fails_the_facts(scratch):
    with provide(DATASET, 8192, scratch) as volume:
        dataset = zfs.names()[-1]
        run(["zfs", "set", "recordsize=128k", dataset])
        (volume.data / "table").write_bytes(os.urandom(MB))
        run(["zfs", "set", "recordsize=8k", dataset])
        with pytest.raises(PagesweepError, match="table has records of 128kB, not 8kB"):
            volume.facts()


def test_a_dataset_counts_the_pools_member_and_admits_a_warm_arc(scratch, tank):
    assert 200 * MB < capacity(DATASET, scratch) < 256 * MB
    with provide(DATASET, 8192, scratch) as volume:
        assert volume.data_devices == (tank.device.name,)
        before = read_counters(volume.data_devices).write_bytes
        (volume.data / "table").write_bytes(os.urandom(4 * MB))
        volume.flush()
        assert 4 * MB <= read_counters(volume.data_devices).write_bytes - before < 6 * MB
        assert codes(volume.evict()) == ["cache_not_emptied"]


def test_our_own_pool_is_really_cold_after_each_eviction(scratch):
    spec, content = replace(POOL, block=4096, wal_properties=()), os.urandom(4 * MB)
    with provide(spec, 8192, scratch) as volume:
        (volume.data / "table").write_bytes(content)
        (volume.wal / "segment").write_text("kept")
        for _ in range(2):
            assert volume.evict() == []
            before = read_counters(volume.data_devices).read_bytes
            assert (volume.data / "table").read_bytes() == content
            assert read_counters(volume.data_devices).read_bytes - before >= 4 * MB
        assert (volume.wal / "segment").read_text() == "kept"
        assert (volume.facts()["block_size"], volume.facts()["loop_image"]) == ("4kB", "128MB")


@both
def test_an_interruption_releases_everything(scratch, spec):
    with pytest.raises(KeyboardInterrupt), provide(spec, 8192, scratch):
        raise KeyboardInterrupt
    assert zfs.names() == ["tank"]
    assert list(scratch.iterdir()) == []


@both
def test_sweep_destroys_a_killed_trials_and_spares_a_live_ones(scratch, holder, crash, spec):
    _, live = holder(spec)
    before = zfs.names()
    dead = crash(spec)
    assert problems(spec, scratch) == []
    destroyed, removed = sweep([], scratch)
    assert destroyed.startswith("Cleared the ZFS")
    assert removed == f"Removed the folder {dead.parents[1]}."
    assert zfs.names() == before
    assert (live / "file").read_text() == "in use"


def test_a_dataset_is_found_after_a_reboot_took_its_mount_and_folder(scratch, crash):
    crash(DATASET)
    run(["zfs", "unmount", zfs.names()[-1]])
    sweep([], scratch)
    assert list(scratch.iterdir()) == []
    assert len(sweep([DATASET], scratch)) == 1
    assert zfs.names() == ["tank"]


def test_foreign_datasets_stay_whatever_their_name(place, scratch, crash):
    lookalike = "tank/pagesweep-0123456789ab"
    (place / "theirs").mkdir()
    run(["zfs", "create", "-o", f"mountpoint={place}/theirs", lookalike])
    (place / "theirs/file").write_text("precious")
    crash(DATASET)
    ours = next(name for name in zfs.names() if name.endswith("/data")).removesuffix("/data")
    run(["zfs", "create", f"{ours}/added"])
    before = zfs.names()
    (said,) = sweep([DATASET], scratch)
    assert f"{ours}/added is not pagesweep's" in said
    with provide(replace(DATASET, zfs=lookalike), 8192, scratch):
        pass
    assert zfs.names() == before
    assert (place / "theirs/file").read_text() == "precious"


def test_a_leftover_that_the_user_renamed_is_theirs(scratch, crash):
    crash(DATASET)
    run(["zfs", "unmount", zfs.names()[-1]])
    run(["zfs", "rename", zfs.names()[1], "tank/pagesweep-0123456789ab"])
    before = zfs.names()
    sweep([DATASET], scratch)
    assert zfs.names() == before


def test_a_foreign_pools_device_is_refused_imported_or_not(scratch, tank):
    spec = replace(POOL, image=None, device=str(tank.device))
    assert "is in the imported pool tank" in problems(spec, scratch)[0]
    run(["zpool", "export", "tank"])
    with pytest.raises(PagesweepError, match="holds zfs_member"), provide(spec, 8192, scratch):
        pass
    assert guard.signatures(tank.device) == {("zfs_member", "tank")}


def test_a_killed_pools_device_serves_ext4_and_then_a_pool_again(scratch, new_device, crash):
    device = new_device()
    spec = replace(POOL, image=None, device=str(device))
    ext4 = replace(spec, filesystem="ext4", recordsize=None)
    crash(spec)
    assert problems(ext4, scratch) == []
    for each in (ext4, spec):
        with provide(each, 8192, scratch) as volume:
            assert volume.facts()["filesystem"] == each.filesystem
    assert guard.signatures(device) == set()


def test_what_zfs_would_refuse_is_said_beforehand(scratch):
    for spec, said in [
        (replace(DATASET, zfs="tank/absent"), "zfs: there is no dataset tank/absent"),
        (replace(DATASET, zfs="-r"), "zfs: '-r' is no dataset's name"),
        (replace(DATASET, properties=(("compression", "zstd"),)), "properties: this ZFS has no"),
        (replace(DATASET, properties=(("recordsize", "8k"),)), "properties: recordsize has a key"),
        (replace(DATASET, wal_properties=(("atme", "off"),)), "wal_properties: this ZFS has no"),
        (replace(DATASET, recordsize=MB), "recordsize: this ZFS has no 1MB records"),
        (replace(POOL, block=65536), "block: use a power of two from 512B to 8kB"),
        (replace(POOL, mkfs_options=("-f",)), "mkfs_options: '-f' is not allowed"),
        (replace(POOL, mkfs_options=("-o", "altroot=x")), "mkfs_options: -o altroot=x is not"),
    ]:
        (problem,) = problems(spec, scratch)
        assert problem.startswith(f"storage z: {said}")


def test_a_value_that_only_zfs_can_judge_leaves_nothing_behind(scratch):
    spec = replace(DATASET, properties=(("quota", "lots"),))
    with pytest.raises(PagesweepError, match="z: properties: ZFS"), provide(spec, 8192, scratch):
        pass
    assert zfs.names() == ["tank"]
