"""A patched source tree in the cache, from a release, a local path or git."""

import os
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build import patches
from pagesweep.build.download import fetch_release
from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash
from pagesweep.host import process
from pagesweep.host.locks import machine
from pagesweep.progress import working
from pagesweep.study.resolved import Resolutions, request
from pagesweep.study.sections import Postgres, has_makefile


@dataclass(frozen=True)
class Pinned:
    """A `postgres` section, with the version, commit or content that it stands for."""

    section: Postgres
    resolved: str
    extensions: tuple["Pinned", ...] = ()

    @property
    def key(self) -> str:
        applied = [patch.sha256 for patch in self.section.patches]
        return f"{self.resolved[:12]}-{short_hash([self.resolved, applied])}"

    @property
    def stock(self) -> "Pinned":
        return Pinned(self.section.model_copy(update={"patches": ()}), self.resolved)

    def describe(self) -> str:
        if self.section.git:
            return f"commit {self.resolved} of {self.section.git}"
        if self.section.path:
            return f"{Path(self.section.path.path).name}, sha256 {self.resolved}"
        return f"release {self.resolved}"


def pin(section: Postgres, resolutions: Resolutions) -> Pinned:
    """Resolve the request if the study has not yet, and note the answer."""
    if resolutions.resolved(section) is None:
        wanted = request(section)
        with machine():
            if section.release:
                wanted = fetch_release(wanted)[0]
            elif section.git:
                wanted = _find_commit(section.git, wanted)
        resolutions.note(section, wanted)
    extensions = tuple(pin(one, resolutions) for one in section.extension_sources)
    return Pinned(section, resolutions.resolved(section) or "", extensions)


def ensure_source(pinned: Pinned) -> Path:
    section = pinned.section

    def make(folder: Path) -> dict[str, Any]:
        tree = folder / "tree"
        if section.patches:  # copying is quicker than unpacking anew for each edit of a patch
            shutil.copytree(ensure_source(pinned.stock), tree, symlinks=True)
            for patch in section.patches:
                patches.apply(patch.unchanged(), tree)
        else:
            _fetch(pinned, tree)
            _check_tree(tree, pinned)
        return {}

    entry = cache.entry("sources", pinned.key)
    entry.ensure(make)
    return entry.folder / "tree"


def tree_at_hand(pinned: Pinned) -> Path | None:
    """The tree without its patches, if that needs no fetching or unpacking."""
    if (given := pinned.section.path) and Path(given.path, "configure").is_file():
        return Path(given.path)
    entry = cache.entry("sources", pinned.stock.key)
    return None if entry.facts() is None else entry.folder / "tree"


def ensure_extension(pinned: Pinned) -> Path:
    def make(folder: Path) -> dict[str, Any]:
        _fetch(pinned, folder / "tree")
        if not has_makefile(folder / "tree"):
            raise PagesweepError(
                f"postgres.extensions: {pinned.describe()} has no Makefile at its top. Name a "
                "PGXS extension; for one in a subfolder, use `path`."
            )
        return {}

    entry = cache.entry("sources", f"extension-{pinned.key}")
    entry.ensure(make)
    return entry.folder / "tree"


def _fetch(pinned: Pinned, tree: Path) -> None:
    section = pinned.section
    if section.git:
        _check_out(section.git, pinned.resolved, tree)
    elif section.path and Path(section.path.path).is_dir():
        _copy_tree(Path(section.path.path), tree)
    elif section.path:
        _unpack(Path(section.path.path), tree)
    else:
        _unpack(fetch_release(pinned.resolved)[1], tree)
    if section.path:
        section.path.unchanged()


def _check_tree(tree: Path, pinned: Pinned) -> None:
    where = f"The source of {pinned.section.label} ({pinned.describe()})"
    script = (tree / "configure").read_bytes() if (tree / "configure").is_file() else b""
    version = re.search(rb"PACKAGE_STRING='PostgreSQL (\d+)", script)
    if not version or int(version[1]) < 15:
        raise PagesweepError(f"{where} is not PostgreSQL 15 or later. Check `postgres`.")
    if (tree / "config.status").exists():
        raise PagesweepError(f"{where} has been built in. Run `make distclean` there.")


def _unpack(tarball: Path, tree: Path) -> None:
    unpacked = tree.with_name("unpacked")
    # `extractall` would do, but in Debian 12's Python it has no filter for untrusted archives.
    try:
        with working(f"Unpacking {tarball.name}"), tarfile.open(tarball, "r|*") as archive:
            for member in archive:
                target = (unpacked / member.name).resolve()
                # Links and devices are left out, so nothing can be written outside the folder.
                if member.isfile() and target.is_relative_to(unpacked.resolve()):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    content = archive.extractfile(member)
                    target.write_bytes(content.read() if content else b"")
                    target.chmod(0o755 if member.mode & 0o100 else 0o644)
                    os.utime(target, (member.mtime, member.mtime))
    except (tarfile.TarError, EOFError) as error:
        raise PagesweepError(f"{tarball} is no whole tarball ({error}). Get it again.") from None
    unpacked.mkdir(exist_ok=True)
    top = list(unpacked.iterdir())
    (top[0] if len(top) == 1 else unpacked).rename(tree)


def _copy_tree(source: Path, tree: Path) -> None:
    tree.mkdir()
    for file in cache.tree_files(source):
        target = tree / file.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, target)
        target.chmod(target.stat().st_mode | 0o600)


def _git(*words: str | Path) -> str:
    # The user's own credentials and proxy apply; a prompt would hang the run.
    return process.run(["git", *words], env=os.environ | {"GIT_TERMINAL_PROMPT": "0"})


def _address(url: str) -> str:
    return str(Path(url).absolute()) if Path(url).exists() else url


def _find_commit(url: str, ref: str) -> str:
    if re.fullmatch(r"[0-9a-f]{40}", ref):
        return ref
    listing = _git("ls-remote", "--", _address(url), ref, f"{ref}^{{}}")
    found = {name: commit for commit, name in re.findall(r"(\w{40})\t(\S+)", listing)}
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
        if name in found:
            return str(found[name])
    raise PagesweepError(
        f"postgres: {url} has no branch or tag {ref}. Name one in `ref`, or a commit by 40 digits."
    )


def _check_out(url: str, commit: str, tree: Path) -> None:
    with working(f"Fetching commit {commit[:12]}"):
        _git("init", "--quiet", tree)
        try:
            _git("-C", tree, "fetch", "--depth=1", "--", _address(url), commit)
        except PagesweepError:  # not every server hands out single commits
            _git("-C", tree, "fetch", "--", _address(url), "+refs/*:refs/remote/*")
        _git("-C", tree, "-c", "core.autocrlf=false", "checkout", "--quiet", commit)
    shutil.rmtree(tree / ".git")
