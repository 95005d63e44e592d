"""Servers that are linked in a seeded order."""

import pytest

from pagesweep.build.layouts import ensure_objects, link_shuffled
from pagesweep.build.objects import OBJECTS
from pagesweep.build.sharing import SharedTree
from pagesweep.build.variant import binaries_sha256, ensure_build
from pagesweep.build.workbench import part_entry
from pagesweep.files import file_sha256

pytestmark = pytest.mark.real


def test_a_seed_gives_its_own_server_and_leaves_the_cached_one_alone(pinned, staged, tmp_path):
    source = pinned(layouts="shuffled")
    build = ensure_build(source, 4096, 8192)
    ensure_objects(source, 4096, 8192)
    with staged(build.folder) as cluster:
        targets = [cluster.home / "bin/postgres", tmp_path / "same", tmp_path / "other"]
        for seed, target in zip((1, 1, 2), targets, strict=True):
            link_shuffled(source, 4096, 8192, seed, target)
        one, same, other, fixed = map(file_sha256, [*targets, build.folder / "bin/postgres"])
        assert one == same
        assert len({one, other, fixed}) == 3
        cluster.start({"fsync": "off"})
        cluster.execute("DO 'BEGIN END'")  # a library still finds the server's symbols
        assert cluster.client("psql", "-XAtc", "SHOW block_size").strip() == "4096"
    assert binaries_sha256(build.folder) == build.sha256


@pytest.mark.alone
def test_cached_variants_give_their_objects_with_no_compile_and_share_most(pinned, monkeypatch):
    source, sizes = pinned(), [(8192, 8192), (4096, 8192)]
    for size in sizes:
        ensure_build(source, *size)
    part_entry(source, *sizes[0], OBJECTS).remove()
    for way in ("start", "resize"):
        monkeypatch.setattr(SharedTree, way, lambda *_: pytest.fail("it compiled"))
    one, other = (ensure_objects(source, *size) for size in sizes)
    differing = {o.name for o in one.glob("*.o") if file_sha256(o) != file_sha256(other / o.name)}
    assert "backend-utils-adt-bool.o" in differing
    assert (one / "backend-parser-gram.o").stat().st_nlink > 1
    assert (one / "common-hashfn_srv.o").exists()  # from an archive
