"""The cache that all studies share. No entry is a rule's output: a locked function makes each."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.files import RESULTS, file_sha256, read_json, short_hash, write_json
from pagesweep.host import process
from pagesweep.host.locks import locked, machine

SHELVES = (
    "datasets",
    "builds",
    "parts",
    "clients",
    "work",
    "toolchains",
    "sources",
    "downloads",
    "digests",
)
_PRIVATE = ("datasets", "digests")  # they hold rows, and logs that quote them
_LOCK = ".pagesweep-lock"
_MANIFEST = "manifest.json"
_REMEMBER_ABOVE = 64 * 1024**2


def root() -> Path:
    return Path(os.environ.get("PAGESWEEP_CACHE") or RESULTS / ".cache").expanduser().absolute()


def in_use_lock() -> Path:
    """Runs share this lock, so that `pagesweep clean` can tell."""
    return root() / "in-use.lock"


@dataclass(frozen=True)
class Entry:
    folder: Path

    def facts(self) -> dict[str, Any] | None:
        """What its maker said of it; None unless it is finished and every file is still whole."""
        try:
            manifest = read_json(self.folder / _MANIFEST)
            for name, size in manifest["files"].items():
                if os.lstat(f"{self.folder}/{name}").st_size != size:
                    return None
            return dict(manifest["facts"])
        except (OSError, ValueError, KeyError):
            return None

    def ensure(self, make: Callable[[Path], dict[str, Any]]) -> dict[str, Any]:
        """Have `make` fill the folder, unless that is done. Returns the facts."""
        if (facts := self.facts()) is not None:
            return facts
        with machine(), self.lock():
            if (facts := self.facts()) is not None:
                return facts
            self.remove()
            self.folder.mkdir()
            if self.folder.parent.name in _PRIVATE:
                self.folder.parent.chmod(0o700)
            try:
                facts = make(self.folder)
                files = {
                    str(path.relative_to(self.folder)): path.lstat().st_size
                    for path in walk(self.folder)
                }
                process.sync_filesystem(self.folder)
                write_json(self.folder / _MANIFEST, {"facts": facts, "files": files})
            except BaseException:
                self.remove()
                raise
        return facts

    def lock(self) -> contextlib.AbstractContextManager[None]:
        path = self.folder.with_name(self.folder.name + _LOCK)
        return locked(path, waiting=f"another run to finish {self.folder}")

    def remove(self) -> None:
        (self.folder / _MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def entry(shelf: str, name: str) -> Entry:
    return Entry(root() / shelf / name)


def entries(base: Path, shelf: str) -> list[Entry]:
    """Only those with a lock of ours beside them: the cache may lie in a folder that holds more."""
    locks = sorted((base / shelf).glob(f"*{_LOCK}"))
    return [Entry(lock.with_name(lock.name.removesuffix(_LOCK))) for lock in locks]


def free(base: Path) -> int:
    """Remove every entry under `base`, and return the bytes that they took."""
    freed = 0
    for shelf in SHELVES:
        for one in entries(base, shelf):
            freed += sum(path.lstat().st_size for path in walk(one.folder))
            one.remove()
            one.folder.with_name(one.folder.name + _LOCK).unlink()
        with contextlib.suppress(OSError):
            (base / shelf).rmdir()
    return freed


def walk(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def tree_files(folder: Path) -> list[Path]:
    """The files of a source tree, without those that git ignores."""
    if (folder / ".git").exists() and shutil.which("git"):
        listing = ["git", "-C", str(folder), "ls-files", "-z", "-co", "--exclude-standard"]
        if (done := process.attempt(listing)).returncode == 0:
            paths = {folder / name for name in done.stdout.split("\0") if name}
            return sorted(path for path in paths if path.is_file())
    return sorted(
        path
        for path in walk(folder)
        if path.is_file() and ".git" not in path.relative_to(folder).parts
    )


def content_sha256(path: Path) -> str:
    """The hash of a file or a tree. That of a large file is remembered until the file changes."""
    if path.is_dir():
        digest = hashlib.sha256()
        for file in tree_files(path):
            digest.update(os.fsencode(f"{file.relative_to(path)}\0{content_sha256(file)}\0"))
        return digest.hexdigest()
    status = path.stat()
    if not path.is_file():
        raise OSError(0, "Not a regular file", str(path))
    if status.st_size < _REMEMBER_ABOVE:
        return file_sha256(path)
    state = [str(path.absolute()), status.st_ino, status.st_size, status.st_ctime_ns]
    note = entry("digests", short_hash(state, 32))
    return str(note.ensure(lambda _: {"sha256": file_sha256(path)})["sha256"])
