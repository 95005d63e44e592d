import os
import shutil
import stat
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.host.mounts import filesystem_type
from pagesweep.host.process import run
from pagesweep.storage import StorageSpec, capacity, problems, provide, sweep


def test_folders_are_empty_distinct_and_reachable_under_a_strict_umask(place, scratch, monkeypatch):
    monkeypatch.chdir(place)
    before = os.umask(0o077)
    try:
        with provide(StorageSpec(path=".", wal_path="."), 8192, scratch) as volume:
            assert volume.data != volume.wal
            for folder in (volume.data, volume.wal):
                assert folder.parent.parent == place
                assert list(folder.iterdir()) == []
                assert folder.parent.stat().st_mode & stat.S_IXOTH
    finally:
        os.umask(before)
    assert list(place.iterdir()) == [scratch]


@pytest.mark.parametrize("way_out", [KeyboardInterrupt, SystemExit, OSError, PagesweepError])
def test_the_folder_goes_and_the_callers_error_stays_as_it_was(scratch, way_out):
    with pytest.raises(way_out, match=r"^mine$"), provide(StorageSpec(), 8192, scratch) as volume:
        (volume.data / "file").touch()
        raise way_out("mine")
    assert list(scratch.iterdir()) == []


def test_sweep_takes_what_a_crash_left_and_nothing_else(place, scratch, holder, crash):
    spec = StorageSpec(path=str(place))
    (place / "pagesweep-results").mkdir()
    _, live = holder(spec)
    dead = crash(spec)
    assert problems(spec, scratch) == []
    assert sweep([spec], scratch) == [f"Removed the folder {dead.parent}."]
    assert set(place.iterdir()) == {scratch, live.parent, place / "pagesweep-results"}


def test_a_missing_folder_is_named_with_its_key_and_is_not_created(place, scratch):
    spec = StorageSpec(name="nvme", path=str(place / "a"), wal_path=str(place / "b"))
    assert [problem.split(" is not")[0] for problem in problems(spec, scratch)] == [
        f"storage nvme: path: {place}/a",
        f"storage nvme: wal_path: {place}/b",
    ]
    with pytest.raises(PagesweepError, match="Create or mount it"), provide(spec, 8192, scratch):
        pass
    assert capacity(spec, scratch) is None
    assert list(place.iterdir()) == [scratch]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs the server under another account")
def test_a_folder_that_only_root_can_reach_is_a_problem(place, scratch):
    place.chmod(0o700)
    (problem,) = problems(StorageSpec(path=str(scratch)), scratch)
    assert f"no other account can pass through {place}." in problem


def test_pages_can_tear_only_with_full_page_writes_off(scratch):
    if filesystem_type(scratch) == "zfs":
        pytest.skip("ZFS protects pages")
    with provide(StorageSpec(), 4096, scratch) as volume:
        for value, warned in (("on", False), ("off", True)):
            notices = volume.warnings({"full_page_writes": value, "block_size": "4096"})
            assert ("torn_pages" in [notice["code"] for notice in notices]) == warned


@pytest.mark.privileged
def test_memory_is_not_passed_off_as_a_disk(scratch, namespace):
    run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", scratch])
    assert capacity(StorageSpec(), scratch) == 8 << 20
    with provide(StorageSpec(), 8192, scratch) as volume:
        assert volume.data_devices == ()
        assert volume.facts()["filesystem"] == "tmpfs"
        assert [notice["code"] for notice in volume.warnings({})] == ["tmpfs", "no_device_counters"]
        assert [notice["code"] for notice in volume.evict()] == ["cache_not_emptied"]


@pytest.mark.privileged
def test_without_root_a_folder_works_and_a_file_system_says_what_it_needs(scratch, namespace):
    shutil.chown(scratch, 65534)
    os.seteuid(65534)
    try:
        with provide(StorageSpec(), 8192, scratch) as volume:
            Path(volume.data, "file").write_text("x")
            volume.flush()
            volume.evict()
            assert volume.facts()["filesystem"] == filesystem_type(scratch)
        spec = StorageSpec(name="e", kind="filesystem", filesystem="ext4", image=64 << 20)
        (problem,) = problems(spec, scratch)
    finally:
        os.seteuid(0)
    assert problem.startswith("storage e: filesystem: mounting needs root")
