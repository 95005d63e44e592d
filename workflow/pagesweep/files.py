"""Where the project's own files are, and how files are read, written and hashed."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pagesweep.errors import PagesweepError

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
RESULTS = Path("results")


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """After a crash or a full disk, `path` holds either all of the old or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            with contextlib.suppress(FileNotFoundError):  # what was private stays so
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def descriptor_of(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    """For what `open` cannot do: folders, and flags of the kernel's. A new file is private."""
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def existing(folder: Path) -> Path:
    """The folder, or the nearest one above it that is there."""
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())


def sync_folder(folder: Path) -> None:
    with descriptor_of(folder) as descriptor:
        os.fsync(descriptor)


def read_text(path: Path, *, most_mb: int, errors: str = "strict") -> str:
    """A file that someone has typed or saved, in any Unicode encoding."""
    with path.open("rb") as file:
        raw = file.read((most_mb << 20) + 1)
    if len(raw) > most_mb << 20:
        raise PagesweepError(f"{path}: larger than {most_mb} MB, the limit. Is it the right file?")
    try:
        text = raw.decode(json.detect_encoding(raw), errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PagesweepError(
            f"{path}, line {line}: not UTF-8. Save it so (in a spreadsheet, as CSV UTF-8)."
        ) from None
    if "\0" in text:
        raise PagesweepError(f"{path}: not a text file. Unpack it, or save it as text in UTF-8.")
    return text


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: Any, length: int = 12) -> str:
    """A hash of JSON data. Stored results are found by it, so it must never change."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]
