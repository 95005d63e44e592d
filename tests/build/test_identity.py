"""Shared builds against clean ones, byte for byte."""

import pytest

from pagesweep import cache
from pagesweep.build.sharing import SharedTree
from pagesweep.build.source import pin
from pagesweep.build.toolchain import workshop
from pagesweep.build.variant import binaries, check_sizes, ensure_build
from pagesweep.build.workbench import family
from pagesweep.errors import PagesweepError
from pagesweep.files import read_json
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from project import POSTGRES, POSTGRES_15, ROOT

pytestmark = pytest.mark.real

EDITED = POSTGRES | {"patches": [*POSTGRES["patches"], str(ROOT / "tests/data/edits.patch")]}
# No other test has these sizes, so the relative's tree is never of this variant already.
EDITED_SIZES = (4, 2)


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


def tree_of(section, folder):
    return workshop() / "work" / family(pin(Postgres.model_validate(section), Resolutions(folder)))


def test_a_build_of_another_size_is_refused(tmp_path):
    with pytest.raises(PagesweepError, match="wal_block_size = 8192, not 4096"):
        check_sizes(build(POSTGRES, (8, 8), tmp_path).folder, 8192, 4096)


def test_variants_store_their_equal_files_once(tmp_path):
    one, other = (build(POSTGRES, sizes, tmp_path).folder for sizes in ((8, 8), (4, 8)))
    assert (other / "share/postgres.bki").stat().st_nlink > 1
    assert not (one / "bin/postgres").samefile(other / "bin/postgres")


@pytest.mark.campaign
def test_a_clean_build_leaves_no_tree(tmp_path):
    clean = EDITED | {"reuse_objects": False}
    assert "bin/postgres" in binaries(build(clean, EDITED_SIZES, tmp_path).folder)
    assert not tree_of(clean, tmp_path).exists()


@pytest.mark.alone  # a tree in which another worker compiles is no relative
@pytest.mark.campaign
def test_an_edited_patch_builds_the_same_from_a_relative_s_objects_as_clean(tmp_path, monkeypatch):
    """The edits add files that depend on the sizes, one of them through a `.dat` file."""
    for sizes in ((8, 8), (4, 8)):
        build(POSTGRES, sizes, tmp_path)
    clean = build(EDITED | {"reuse_objects": False}, EDITED_SIZES, tmp_path)
    monkeypatch.setattr(SharedTree, "start", lambda *_: pytest.fail("it compiled everything"))
    assert binaries(build(EDITED, EDITED_SIZES, tmp_path).folder) == binaries(clean.folder)
    work = tree_of(EDITED, tmp_path)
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


@pytest.mark.campaign
@pytest.mark.parametrize("sizes", [(2, 2), (8, 16), (16, 8), (2, 32)], ids=str)
def test_the_sizes_that_the_benchmark_does_not_compare_build_the_same(sizes, tmp_path):
    compare(POSTGRES, (8, 8), sizes, tmp_path)


@pytest.mark.campaign
@pytest.mark.parametrize("sizes", [(1, 1), (32, 64)], ids=str)
def test_15_builds_the_same_shared_as_clean(sizes, tmp_path):
    compare(POSTGRES_15, (8, 8), sizes, tmp_path)
