"""The two things about pg_dump's archives that cannot be left to pg_restore.

`check` needs the table of contents before any PostgreSQL is built. And a build has no compression
library unless its server needs one, so pg_restore gets a copy that is not compressed.
"""

import io
import re
import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pagesweep.dumps.files import Form, inflated, opened
from pagesweep.errors import PagesweepError

_OLDEST, _NEWEST_KNOWN = (1, 12), (1, 16)  # pg_dump 9.0 and 18
_METHODS = ("none", "gzip", "lz4", "zstd")
_OFFSET_SET, _NO_ROWS = 2, 3
_LARGE_OBJECTS = 3  # a kind of block


@dataclass(frozen=True)
class Item:
    """An entry of the table of contents. Its texts are bytes, read as Latin-1."""

    id: int
    kind: str
    owner: str
    sql: str
    has_rows: bool
    copy: str  # the COPY that its rows are for, if any
    offset_field: slice  # of a custom archive's `contents`: where its rows are


@dataclass(frozen=True)
class Archive:
    path: Path
    form: Form
    compression: str
    database: str
    major: int  # of its server or of its pg_dump, whichever is newer
    items: tuple[Item, ...]
    contents: bytes  # its header and table of contents, altered to say that nothing is compressed


class _Fields:
    """As pg_backup_archiver.c writes them, on any machine whose int has four bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def raw(self, size: int) -> bytes:
        if not 0 <= size < 2**30 or len(data := self.file.read(size)) < size:
            raise EOFError
        return data

    def number(self) -> int:
        data = self.raw(5)
        return int.from_bytes(data[1:], "little") * (-1 if data[0] else 1)

    def text(self) -> str | None:
        return None if (size := self.number()) < 0 else self.raw(size).decode("latin-1")

    def texts(self, count: int) -> list[str]:
        return [self.text() or "" for _ in range(count)]


def read_archive(path: Path, form: Form) -> Archive:
    with opened(path / "toc.dat" if form == "directory" else path) as file:
        members = _members(file)
        fields = _Fields(io.BytesIO(next(members)[1].read()) if form == "tar" else file)
        version = tuple(fields.raw(8)[5:7])
        try:
            if version >= _OLDEST:  # a newer one may well have kept the layout
                return _read_contents(fields, path, form, version)
        except EOFError:
            if version <= _NEWEST_KNOWN:
                raise
    raise PagesweepError(
        f"{path} is in no archive format of pg_dump 9.0 to 18. Have its own pg_restore turn it "
        "into SQL (pg_restore --create --file), and name that."
    )


def _read_contents(fields: _Fields, path: Path, form: Form, version: tuple[int, ...]) -> Archive:
    _, offset_size, _ = fields.raw(3)
    method_at = fields.file.tell()
    method = fields.raw(1)[0] % 4 if version >= (1, 15) else bool(fields.number())
    method_end = fields.file.tell()
    for _ in range(7):  # when it was made
        fields.number()
    database, server, dumper = fields.texts(3)
    major = max(map(int, re.findall(r"(?m)^\d+", f"0\n{server}\n{dumper}")))
    items = tuple(_read_item(fields, form, version, offset_size) for _ in range(fields.number()))
    size = fields.file.tell()
    fields.file.seek(0)
    contents = bytearray(fields.raw(size))
    contents[method_at:method_end] = bytes(method_end - method_at)
    return Archive(path, form, _METHODS[method], database, major, items, bytes(contents))


def _read_item(fields: _Fields, form: Form, version: tuple[int, ...], offset_size: int) -> Item:
    number, has_rows, kind = fields.number(), bool(fields.number()), fields.texts(4)[-1]
    fields.number()  # its section
    # After the COPY: its schema, its tablespace, and later its access method and its relkind.
    sql, _, copy, *_ = fields.texts(6 if version >= (1, 14) else 5)
    if version >= (1, 16):
        fields.number()
    owner, with_oids = fields.texts(2)
    if with_oids not in ("true", "false"):
        raise EOFError("its table of contents makes no sense")
    while fields.text() is not None:  # what it depends on
        pass
    start = fields.file.tell()
    if form == "custom":
        has_rows &= fields.raw(1 + offset_size)[0] != _NO_ROWS
    else:
        fields.text()  # its file
    return Item(number, kind, owner, sql, has_rows, copy, slice(start, fields.file.tell()))


def unpack(archive: Archive, folder: Path, *, rows: bool) -> Path:
    """Write it into an empty folder without compression. Returns what pg_restore is to read."""
    (target := folder / "toc.dat").write_bytes(archive.contents)
    if rows:
        with opened(archive.path / "toc.dat" if archive.path.is_dir() else archive.path) as file:
            if archive.form == "custom":
                _copy_blocks(archive, _Fields(file), target)
            else:  # the files of a tar archive are those of a directory archive
                _copy_files(archive, file, folder)
    return target if archive.form == "custom" else folder


def _copy_blocks(archive: Archive, fields: _Fields, target: Path) -> None:
    contents = bytearray(archive.contents)
    waiting = {item.id: item.offset_field for item in archive.items if item.has_rows}

    def copy_number() -> int:
        copy.write(data := fields.raw(5))
        return _Fields(io.BytesIO(data)).number()

    def copy_stream() -> None:
        for part in inflated(map(fields.raw, iter(fields.number, 0)), archive.compression):
            if part:
                copy.write(b"\0" + len(part).to_bytes(4, "little") + part)
        copy.write(bytes(5))

    with target.open("r+b") as copy:
        fields.file.seek(copy.seek(len(contents)))
        while waiting:
            offset = copy.tell()
            copy.write(kind := fields.raw(1))
            if not (field := waiting.pop(copy_number(), None)):
                raise EOFError("it has rows of no table")
            size = field.stop - field.start
            contents[field] = bytes([_OFFSET_SET]) + offset.to_bytes(size - 1, "little")
            if kind[0] == _LARGE_OBJECTS:
                while copy_number():  # each one's OID
                    copy_stream()
            else:
                copy_stream()
        copy.seek(0)
        copy.write(contents)


def _copy_files(archive: Archive, file: IO[bytes], folder: Path) -> None:
    def copy(name: str, content: IO[bytes]) -> None:
        if name != "toc.dat":
            with (folder / name).open("wb") as target:
                shutil.copyfileobj(content, target)

    if archive.form == "tar":
        for name, content in _members(file):
            copy(name, content)
    else:
        for path in filter(Path.is_file, archive.path.iterdir()):
            # By its name: a large object or a row may begin like a compressed file.
            packed = path.suffix in (".gz", ".lz4", ".zst")
            with opened(path) if packed else path.open("rb") as content:
                copy(path.stem if packed else path.name, content)
    for item in (item for item in archive.items if item.has_rows):
        own, listing = folder / f"{item.id}.dat", folder / f"blobs_{item.id}.toc"
        if listing.exists():  # a tar archive's contents call it by the first name
            shutil.copyfile(listing, own)
        elif item.kind != "BLOBS" and not _is_whole(own, bool(item.copy)):
            raise EOFError(f"{own.name} is missing or ends early")


def _is_whole(rows: Path, copied: bool) -> bool:
    """pg_restore would take the rows of a file that lacks COPY's end mark for all."""
    if not rows.exists():
        return False
    with rows.open("rb") as file:
        file.seek(max(0, rows.stat().st_size - 16))
        return not copied or file.read().rstrip().endswith(b"\\.")


def _members(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=file, mode="r|") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield Path(member.name).name, content
