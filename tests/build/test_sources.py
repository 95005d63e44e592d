"""Getting a source and a toolchain, against a loopback server and local repositories."""

import hashlib
import http.server
import io
import shutil
import subprocess
import tarfile
import threading

import pytest

from pagesweep import cache
from pagesweep.build import patches, toolchain
from pagesweep.build.download import fetch_release
from pagesweep.build.source import ensure_source, pin
from pagesweep.build.tree import Tree
from pagesweep.errors import PagesweepError
from pagesweep.schedule.checks import examine_study
from pagesweep.study.load import plan_of
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres

CONFIGURE = "PACKAGE_STRING='PostgreSQL 18.10'\n"
PATCH = "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGESWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PAGESWEEP_MIRROR", "off")
    monkeypatch.chdir(tmp_path)


def tarball(**more):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name, text in ({"pg/configure": CONFIGURE, "pg/file": "old\n"} | more).items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def upstream(monkeypatch):
    content, name = tarball(), "/v18.10/postgresql-18.10.tar.bz2"
    pages = {
        "/": b'<a href="v18.9/"></a><a href="v18.10/"></a><a href="v17.11/"></a>',
        name: content,
        f"{name}.sha256": hashlib.sha256(content).hexdigest().encode() + b"  name\n",
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("PAGESWEEP_UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        yield pages, name
        server.shutdown()


def source(folder, **keys):
    return ensure_source(pin(Postgres.model_validate(keys), Resolutions(folder / "results")))


def test_the_newest_minor_version_is_fetched_and_then_comes_from_the_cache(upstream):
    assert fetch_release("18")[0] == "18.10"
    upstream[0].clear()
    assert fetch_release("18")[0] == "18.10"


def test_a_cut_off_download_is_refused_and_the_next_try_works(upstream):
    pages, name = upstream
    whole, pages[name] = pages[name], pages[name][:50]
    with pytest.raises(PagesweepError, match=r"(?s)SHA-256 is wrong.*path: postgresql-18"):
        fetch_release("18")
    pages[name] = whole
    assert fetch_release("18")[1].read_bytes() == whole


def test_an_altered_tarball_in_the_cache_is_fetched_again(upstream):
    path = fetch_release("18.10")[1]
    whole = path.read_bytes()
    path.write_bytes(bytes(len(whole)))
    assert fetch_release("18.10")[1].read_bytes() == whole


def test_a_tarball_is_patched_and_writes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "pg.tar.bz2").write_bytes(tarball(**{"../../../../escaped": "x"}))
    (tmp_path / "p.patch").write_text(PATCH)
    assert (source(tmp_path, path="pg.tar.bz2", patches="p.patch") / "file").read_text() == "new\n"
    assert not list(tmp_path.rglob("escaped"))
    (tmp_path / "q.patch").write_text(PATCH.replace("-old", "-other"))
    with pytest.raises(PagesweepError, match=r"q\.patch does not apply"):
        source(tmp_path, path="pg.tar.bz2", patches="q.patch")


def hunk(line, *body):
    old, new = (sum(not one.startswith(other) for one in body) for other in "+-")
    return f"@@ -{line},{old} +{line},{new} @@\n" + "".join(f"{one}\n" for one in body)


HEAD = "--- a/file\n+++ b/file\n"
TWICE, ONCE = (" a", "-b", "+B", " c"), (" x", "+X", " y")


@pytest.mark.parametrize(
    ("patch", "result"),
    [
        (HEAD + hunk(8, *TWICE), "0 a b c x y z a B c 9"),
        (HEAD + hunk(2, *ONCE), "0 a b c x X y z a b c 9"),
        (HEAD + hunk(3, *ONCE) + hunk(6, *TWICE), "0 a b c x X y z a B c 9"),
        (HEAD + hunk(5, *ONCE) + HEAD + hunk(9, *TWICE) + "-- \n", "0 a b c x X y z a B c 9"),
        ((HEAD + hunk(8, *TWICE)).replace("\n", "\r\n"), "0 a b c x y z a B c 9"),
        (HEAD + hunk(4, *TWICE), "fits 2 other places, such as lines 2 and 8"),
        (HEAD + hunk(4, " other", " x", "+X", " y", " other"), "FAILED"),
        (HEAD + hunk(4, "+X"), "no lines of context"),
        ("*** a/file\n--- b/file\n***************\n*** 2 ****\n! y\n--- 2 ----\n! Y\n", "moved"),
        ("", "is empty"),
    ],
)
def test_a_hunk_lands_where_it_was_meant_to_or_the_patch_is_refused(tmp_path, patch, result):
    (tmp_path / "p.patch").write_bytes(patch.encode())
    (file := tmp_path / "file").write_text("0 a b c x y z a b c 9 ".replace(" ", "\n"))
    if result.startswith("0"):
        patches.apply(tmp_path / "p.patch", tmp_path)
        assert file.read_text().split() == result.split()
    else:
        with pytest.raises(PagesweepError, match=result):
            patches.apply(tmp_path / "p.patch", tmp_path)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("guc_tables.c", '{\n\t\t{"work_mem", PGC_USERSET, RESOURCES_MEM,\n"jit"'),
        ("guc_parameters.dat", "{ name => 'work_mem', type => 'int', variable => 'jit',"),
    ],
)
def test_check_holds_patches_and_settings_against_a_cached_source(tmp_path, upstream, file, text):
    def problems(**keys):
        workloads = [{"name": "w", "kind": "insert"}]
        lines, found = examine_study(plan_of({"study": "s", "workloads": workloads, **keys}))
        return "\n".join(lines + found)

    pages, name = upstream
    pages[name] = tarball(**{f"pg/src/backend/utils/misc/{file}": text})
    pages[f"{name}.sha256"] = hashlib.sha256(pages[name]).hexdigest().encode()
    (tmp_path / "p.patch").write_text(PATCH)
    (tmp_path / "q.patch").write_text(PATCH.replace("-old", "-new").replace("+new", "+newer"))
    (tmp_path / "my.conf").write_text("work_mem = 8MB\njit = off\n")
    assert "Whether the patches apply" in problems(postgres={"patches": "q.patch"})
    tree = source(tmp_path)
    assert "q.patch does not apply" in problems(postgres={"patches": "q.patch"})
    assert "apply" not in problems(postgres={"patches": ["p.patch", "q.patch"]})
    assert (tree / "file").read_text() == "old\n"
    said = problems(settings_file="my.conf")
    assert "my.conf, line 2: jit: pg18 (release 18.10) has no such setting" in said
    assert "work_mem" not in said


@pytest.mark.parametrize(
    ("test", "cflags", "added"),
    [
        ("checking for stdbool.h that conforms to C99", "-std=gnu2x", ["-std=gnu17"]),
        ("checking for stdbool.h that conforms to C99", "-std=gnu11", []),
        ("checking for stdbool.h", "-std=gnu2x", []),
    ],
)
def test_only_an_old_source_under_c23_gets_an_older_standard(tmp_path, test, cflags, added):
    if not (gcc := shutil.which("gcc")):
        pytest.skip("needs gcc")
    tree = Tree(tmp_path, Postgres(cflags=cflags), toolchain.Toolchain(gcc, "/usr/bin:/bin"))
    tree.path.mkdir()
    (tree.path / "configure").write_text(test)
    assert tree.cflags() == ["-O2", cflags, *added]


def test_a_branch_is_held_at_its_commit_and_a_tree_follows_its_content(tmp_path):
    (repo := tmp_path / "repo").mkdir()

    def commit(text):
        (repo / "configure").write_text(CONFIGURE)
        (repo / "file").write_text(text)
        who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        for words in (["init", "-qb", "work"], ["add", "."], [*who, "commit", "-qm", text]):
            subprocess.run(["git", *words], cwd=repo, check=True, capture_output=True)

    commit("one")
    assert (source(tmp_path, git="repo", ref="work") / "file").read_text() == "one"
    assert (source(tmp_path, path="repo") / "file").read_text() == "one"
    commit("two")
    cache.free(cache.root())
    assert (source(tmp_path, git="repo", ref="work") / "file").read_text() == "one"
    assert (source(tmp_path, path="repo") / "file").read_text() == "two"
    with pytest.raises(PagesweepError, match="no branch or tag nope"):
        source(tmp_path, git="repo", ref="nope")


def test_a_half_deleted_entry_is_made_again_and_a_failed_one_is_not_kept():
    entry, made = cache.entry("datasets", "x"), []

    def make(folder):
        made.append((folder / "a").write_text("a") + (folder / "b").write_text("b"))
        return {"n": len(made)}

    assert entry.ensure(make) == entry.ensure(make) == {"n": 1}
    (entry.folder / "b").unlink()
    with pytest.raises(ZeroDivisionError):
        entry.ensure(lambda folder: make(folder) and 1 / 0)
    assert not entry.folder.exists()
    assert entry.ensure(make) == {"n": 3}


def test_freeing_the_cache_leaves_what_is_not_ours():
    cache.entry("builds", "ours").ensure(lambda folder: {})
    (cache.root() / "builds/theirs").mkdir()
    cache.free(cache.root())
    assert [path.name for path in (cache.root() / "builds").iterdir()] == ["theirs"]


def test_without_conda_the_missing_tools_are_named(tmp_path, monkeypatch):
    for name in ("gcc", "make", "perl", "ar"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(name, raising=False)
    assert "lacks bison, flex." in toolchain.toolchain_problem("auto")
    assert "no conda" in toolchain.toolchain_problem("conda")
