"""Opening a setup file, however it is compressed, and telling what it holds.

Python decompresses, so that how a dump was saved never decides how the server is built.
"""

import bz2
import contextlib
import gzip
import io
import lzma
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import lz4.frame

from pagesweep.errors import PagesweepError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 20
_USUAL_RATIO = 3
Form = Literal["script", "custom", "directory", "tar"]

_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x04\x22\x4d\x18": lz4.frame.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": zlib.decompressobj,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}
_LZ4_ERROR = RuntimeError
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError, _LZ4_ERROR)
_DUMP_MARKS = (b"-- PostgreSQL database dump", b"-- PostgreSQL database cluster dump")


def _opener(path: Path) -> Callable[[Path], Any] | None:
    with path.open("rb") as file:
        head = file.read(8)
    return next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)


def is_compressed(path: Path) -> bool:
    return _opener(path) is not None


def expansion(path: Path) -> int:
    """About how many times larger it is as text. pg_dump compresses its archives by default."""
    with contextlib.suppress(PagesweepError, OSError):
        packed = (path / "toc.dat").exists() if path.is_dir() else is_compressed(path)
        return _USUAL_RATIO if packed or form_of(path) == "custom" else 1
    return 1


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        opener = _opener(path)
        with io.BufferedReader(opener(path), CHUNK) if opener else path.open("rb") as file:
            yield file
    except (*_DAMAGE, tarfile.TarError) as error:
        cause = str(error) or "it ends early"
        raise PagesweepError(f"{path} is cut off or damaged ({cause}). Copy it again.") from None


def chunks(file: BinaryIO, size: int = sys.maxsize) -> Iterator[bytes]:
    """Up to `size` bytes from where the file stands."""
    while size and (chunk := file.read(min(size, CHUNK))):
        size -= len(chunk)
        yield chunk


def inflated(parts: Iterable[bytes], method: str) -> Iterator[bytes]:
    """One compressed stream, as a custom archive holds for each table."""
    if method == "none":
        yield from parts
        return
    stream = _DECOMPRESSORS[method]()
    for part in parts:
        while part:
            stream = _DECOMPRESSORS[method]() if stream.eof else stream
            yield stream.decompress(part)
            part = stream.unused_data if stream.eof else b""


def _head(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(4096)


def form_of(path: Path) -> Form:
    if path.is_dir():
        if not (path / "toc.dat").is_file():
            raise PagesweepError(
                f"{path} is a folder without toc.dat, so pg_dump did not write it. For the "
                f"scripts in it, write {path}/*.sql."
            )
        return "directory"
    head = _head(path)
    if head.startswith(b"PGDMP"):
        return "custom"
    if head.startswith(b"toc.dat\0"):
        return "tar"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise PagesweepError(
            f"{path} is UTF-16, as PowerShell's > writes it. Dump with --file, or save it as UTF-8."
        )
    if b"\0" in head:
        packed = head[257:262] == b"ustar" or head.startswith(b"PK")
        cure = "Unpack it, and name the dump or the scripts in it." if packed else "Name one."
        raise PagesweepError(f"{path} is neither SQL nor an archive that pg_dump wrote. {cure}")
    return "script"


def is_dump(path: Path) -> bool:
    """Whether pg_dump or pg_dumpall wrote it, so that it may hold someone's rows."""
    with contextlib.suppress(PagesweepError):
        return form_of(path) != "script" or any(mark in _head(path) for mark in _DUMP_MARKS)
    return False
