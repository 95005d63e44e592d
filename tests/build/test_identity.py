"""Shared builds against clean ones, byte for byte."""

import pytest

from pagesweep import cache
from pagesweep.build.sharing import SharedTree
from pagesweep.build.source import pin
from pagesweep.build.toolchain import workshop
from pagesweep.build.variant import binaries, check_sizes, ensure_build, family
from pagesweep.errors import PagesweepError
from pagesweep.files import read_json
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from project import POSTGRES, POSTGRES_15, ROOT

pytestmark = pytest.mark.real


def build(section, sizes, folder):
    pinned = pin(Postgres.model_validate(section), Resolutions(folder))
    return ensure_build(pinned, sizes[0] * 1024, sizes[1] * 1024)


def compare(section, first, sizes, folder):
    build(section, first, folder)
    shared = build(section, sizes, folder)
    clean = build(section | {"reuse_objects": False}, sizes, folder)
    assert shared.folder != clean.folder
    assert {"bin/postgres", "bin/pgbench", "lib/plpgsql.so"} <= binaries(clean.folder).keys()
    assert binaries(shared.folder) == binaries(clean.folder)
    assert shared.sha256 == clean.sha256 != build(section, first, folder).sha256


def test_an_edited_patch_builds_the_same_from_a_relative_s_objects_as_clean(tmp_path, monkeypatch):
    """The edits add files that depend on the sizes, one of them through a `.dat` file."""
    edited = POSTGRES | {"patches": [*POSTGRES["patches"], str(ROOT / "tests/data/edits.patch")]}
    for sizes in ((8, 8), (4, 8)):
        build(POSTGRES, sizes, tmp_path)
    with monkeypatch.context() as patched:
        patched.setattr(SharedTree, "start", lambda *_: pytest.fail("it compiled everything"))
        build(edited, (4, 4), tmp_path)
    clean = build(edited | {"reuse_objects": False}, (4, 4), tmp_path)
    assert binaries(build(edited, (4, 4), tmp_path).folder) == binaries(clean.folder)
    work = workshop() / "work" / family(pin(Postgres.model_validate(edited), Resolutions(tmp_path)))
    state = read_json(work / "state.json")
    depends = {name.rpartition("/src/")[2]: macros for name, macros in state["depends"].items()}
    for name in ("bool", "char", "name"):
        assert depends[f"backend/utils/adt/{name}.o"] == ["BLCKSZ"]
    assert "BLCKSZ" in depends["backend/utils/fmgrtab.o"]
    assert "XLOG_BLCKSZ" in depends["backend/utils/adt/cash.o"]
    assert "backend/parser/gram.o" not in depends
    assert len(depends) < len(state["calls"]) / 5
    links = (path for path in cache.walk(work) if path.is_symlink())
    assert all(path.resolve().is_relative_to(work) for path in links)


def test_a_build_of_another_size_is_refused(tmp_path):
    with pytest.raises(PagesweepError, match="wal_block_size = 8192, not 4096"):
        check_sizes(build(POSTGRES, (8, 8), tmp_path).folder, 8192, 4096)


@pytest.mark.campaign
@pytest.mark.parametrize("sizes", [(2, 2), (8, 16), (16, 8), (2, 32)], ids=str)
def test_the_sizes_that_the_benchmark_does_not_compare_build_the_same(sizes, tmp_path):
    compare(POSTGRES, (8, 8), sizes, tmp_path)


@pytest.mark.campaign
@pytest.mark.parametrize("sizes", [(1, 1), (32, 64)], ids=str)
def test_15_builds_the_same_shared_as_clean(sizes, tmp_path):
    compare(POSTGRES_15, (8, 8), sizes, tmp_path)
