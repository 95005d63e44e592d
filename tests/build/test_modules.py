"""Libraries, modules of contrib and extensions, in a server that is staged as for a trial."""

import shutil
from pathlib import Path

import pytest

from pagesweep.build.sharing import SharedTree
from pagesweep.build.toolchain import uses_conda
from pagesweep.build.variant import ensure_build, ensure_clients
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from project import ROOT

pytestmark = pytest.mark.real


@pytest.fixture
def extension(tmp_path):
    return shutil.copytree(ROOT / "tests/data/extension", tmp_path / "extension")


def ask(cluster, query):
    return cluster.client("psql", "-XAtc", query).strip()


@pytest.mark.skipif(not uses_conda("auto"), reason="needs conda, mamba or micromamba")
def test_every_library_reaches_the_server_and_the_clients(pinned, staged, tmp_path):
    source = pinned(["icu"], contrib=["pgcrypto", "uuid-ossp"])
    build, clients = ensure_build(source, 8192, 8192).folder, ensure_clients(source, 8192, 8192)
    with staged(build, clients) as cluster:
        cluster.start({"fsync": "off", "wal_compression": "zstd"})
        cluster.execute(
            'CREATE EXTENSION pgcrypto; CREATE EXTENSION "uuid-ossp"',
            "CREATE COLLATION swedish (provider = icu, locale = 'sv')",
            "CREATE TABLE t (v text COMPRESSION lz4); INSERT INTO t SELECT repeat('a', 9000)",
        )
        answers = {
            "'z' < 'ä' COLLATE swedish AND 'z' > 'ä' COLLATE \"de-x-icu\"": "t",
            "pg_column_compression(v) FROM t": "lz4",
            "digest('a', 'sha256') = sha256('a')": "t",
            "uuid_extract_version(uuid_generate_v1())": "1",
            "xpath('/a/text()', '<a>b</a>')": "{b}",
            "'io_uring' = ANY (enumvals) FROM pg_settings WHERE name = 'io_method'": "t",
        }
        assert {query: ask(cluster, f"SELECT {query}") for query in answers} == answers
        for method in ("gzip", "lz4", "zstd"):
            dump = [build / "bin/pg_dump", "-Fc", "-tt", f"-Z{method}", "-f", tmp_path / method]
            process.run(dump, env=cluster.client_environment())
            assert "a" * 9000 in cluster.client("pg_restore", "-f-", tmp_path / method)
        # The machine's own libraries, or the toolchain's, would hide one that was left behind.
        mapped = Path(f"/proc/{cluster.pid}/maps").read_text()
        for name in ("icudata", "icui18n", "lz4", "crypto", "xml2", "uring"):
            assert f"{cluster.home}/lib/lib{name}.so" in mapped
    for name in ("z", "zstd", "lz4", "crypto"):
        assert list(clients.glob(f"lib/lib{name}.so*"))
    assert list(build.glob("lib/libstdc++.so*"))


def test_modules_are_compiled_for_each_variant_and_the_server_is_not(
    pinned, staged, extension, monkeypatch
):
    for data_block in (8192, 4096):
        ensure_build(pinned(), data_block, 8192)
    for way in ("start", "resize"):
        monkeypatch.setattr(SharedTree, way, lambda *_: pytest.fail("it compiled the server"))
    for stale in ("page_size.o", "page_size.so"):
        (extension / stale).write_text("left by a make for another server")
    source = pinned(contrib="citext", extensions={"path": str(extension)})
    for data_block in (8192, 4096):
        with staged(ensure_build(source, data_block, 8192).folder) as cluster:
            cluster.start({"fsync": "off"})
            cluster.execute("CREATE EXTENSION page_size; CREATE EXTENSION citext")
            expected = f"{data_block} 8192 {2**30 // data_block}|t"
            assert ask(cluster, "SELECT compiled_for(), 'a'::citext = 'A'") == expected


def test_a_module_that_does_not_build_is_named_with_the_cause(pinned, extension):
    (extension / "page_size.c").write_text("#error out of order\n")
    with pytest.raises(PagesweepError, match=r"(?s)postgres.extensions: extension.*out of order"):
        ensure_build(pinned(extensions={"path": str(extension)}), 8192, 8192)
    with pytest.raises(PagesweepError, match=r"has no pg_trgn\. Did you mean pg_trgm"):
        ensure_build(pinned(contrib="pg_trgn"), 8192, 8192)
