"""pg_dump's custom, directory and tar formats, as its pg_backup_archiver.c lays them out."""

import contextlib
import io
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from pagesweep.dumps.files import Form, chunks, inflated, opened
from pagesweep.errors import PagesweepError

_OLDEST, _NEWEST = (1, 12), (1, 16)  # pg_dump 9.0 to 18
_METHODS = ("none", "gzip", "lz4", "zstd")
_PLACE_KNOWN, _PLACE_UNKNOWN = 2, 1
_ROWS_BLOCK = 1


@dataclass(frozen=True)
class Item:
    """An entry of the table of contents. Its texts are bytes, read as Latin-1."""

    id: int
    kind: str
    name: str
    owner: str
    sql: str
    copy: str  # the COPY for its rows; empty if they are INSERTs
    has_rows: bool
    file: str = ""  # in a directory or a tar file
    place: int | None = None  # in a custom archive


@dataclass(frozen=True)
class Archive:
    path: Path
    form: Form
    compression: str
    database: str
    major: int  # of its server or of its pg_dump, whichever is newer
    items: tuple[Item, ...]
    contents: bytes  # its header and table of contents: all that pg_restore needs for the schema
    int_size: int


class _Fields:
    def __init__(self, file: BinaryIO, int_size: int = 4) -> None:
        self.file, self.int_size = file, int_size

    def raw(self, size: int) -> bytes:
        if not 0 <= size < 2**30 or len(data := self.file.read(size)) < size:
            raise EOFError
        return data

    def byte(self) -> int:
        return self.raw(1)[0]

    def number(self) -> int:
        data = self.raw(1 + self.int_size)
        return int.from_bytes(data[1:], "little") * (-1 if data[0] else 1)

    def text(self) -> str | None:
        return None if (size := self.number()) < 0 else self.raw(size).decode("latin-1")

    def blocks(self) -> Iterator[bytes]:
        while size := self.number():
            yield self.raw(size)


def read_archive(path: Path, form: Form) -> Archive:
    with opened(path / "toc.dat" if form == "directory" else path) as file:
        if form == "tar":
            with _as_tar(file) as tar:
                first = tar.next()
                assert first
                file.seek(first.offset_data)
                file = io.BytesIO(_Fields(file).raw(first.size))
        return _read_contents(_Fields(file), path, form)


@contextlib.contextmanager
def _as_tar(file: BinaryIO) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(fileobj=file, mode="r:") as tar:
            yield tar
    except tarfile.TarError as error:
        raise EOFError(str(error)) from None


def _read_contents(fields: _Fields, path: Path, form: Form) -> Archive:
    magic, version = fields.raw(5), tuple(fields.raw(3)[:2])
    if magic != b"PGDMP" or not _OLDEST <= version <= _NEWEST:
        raise PagesweepError(
            f"{path} is in no archive format of pg_dump 9.0 to 18. Have its own pg_restore turn it "
            "into SQL (pg_restore --create --file), and name that."
        )
    fields.int_size, place_size, _ = fields.raw(3)
    method = _METHODS[fields.byte() % 4 if version >= (1, 15) else bool(fields.number())]
    for _ in range(7):  # when it was made
        fields.number()
    database, server, dumper = (fields.text() or "" for _ in range(3))
    items = tuple(
        _read_item(fields, version, place_size if form == "custom" else 0)
        for _ in range(fields.number())
    )
    size = fields.file.tell()
    fields.file.seek(0)
    major = max(map(int, re.findall(r"(?m)^\d+", f"0\n{server}\n{dumper}")))
    return Archive(path, form, method, database, major, items, fields.raw(size), fields.int_size)


def _read_item(fields: _Fields, version: tuple[int, ...], place_size: int) -> Item:
    number, has_rows = fields.number(), bool(fields.number())
    _, _, name, kind = (fields.text() or "" for _ in range(4))
    fields.number()  # its section
    # After the COPY: its schema, its tablespace, and later its access method and its relkind.
    sql, _, copy, *_ = [fields.text() or "" for _ in range(5 + (version >= (1, 14)))]
    if version >= (1, 16):
        fields.number()
    owner, _ = fields.text() or "", fields.text()
    while fields.text() is not None:  # what it depends on
        pass
    item = Item(number, kind, name, owner, sql, copy, has_rows)
    if not place_size:
        return replace(item, file=Path(fields.text() or "").name)
    state, place = fields.byte(), int.from_bytes(fields.raw(place_size), "little")
    has_rows &= state in (_PLACE_KNOWN, _PLACE_UNKNOWN)
    return replace(item, has_rows=has_rows, place=place if state == _PLACE_KNOWN else None)


class Rows:
    """Reads the data of an archive's items, as SQL for psql. Threads may share one."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._members: dict[str, tuple[int, int]] = {}
        self.items = [item for item in archive.items if item.has_rows]
        if archive.form == "tar":
            with opened(archive.path) as file, _as_tar(file) as tar:
                self._members = {one.name: (one.offset_data, one.size) for one in tar}
        elif archive.form == "custom" and any(item.place is None for item in self.items):
            self._find_places()

    def _find_places(self) -> None:
        """pg_dump cannot note them when it writes to a pipe."""
        places = {}
        with opened(self._archive.path) as file:
            fields = _Fields(file, self._archive.int_size)
            file.seek(len(self._archive.contents))
            for _ in self.items:
                place, kind = file.tell(), fields.byte()
                places[fields.number()] = place
                for _ in [0] if kind == _ROWS_BLOCK else iter(fields.number, 0):
                    while size := fields.number():
                        file.seek(size, io.SEEK_CUR)
        self.items = [replace(item, place=places[item.id]) for item in self.items]

    def script(self, items: Iterator[Item]) -> Iterator[bytes]:
        path = self._archive.path
        with opened(path / "toc.dat" if path.is_dir() else path) as file:
            for item in items:
                if item.kind == "BLOBS":
                    yield from self._large_objects(file, item)
                else:
                    yield item.copy.encode("latin-1")
                    yield from self._ended(self._table(file, item), bool(item.copy))

    @staticmethod
    def _ended(parts: Iterator[bytes], is_copy: bool) -> Iterator[bytes]:
        """Without its end mark, a COPY would take what is there for all."""
        last = b""
        for part in parts:
            last = (last + part[-16:])[-16:]
            yield part
        if is_copy and not last.rstrip().endswith(b"\\."):
            raise EOFError("a table's rows end early")

    def _at(self, file: BinaryIO, item: Item) -> _Fields:
        file.seek(item.place or 0)
        fields = _Fields(file, self._archive.int_size)
        fields.byte()
        if fields.number() != item.id:
            raise EOFError(f"the rows of {item.name} are not in their place")
        return fields

    def _table(self, file: BinaryIO, item: Item) -> Iterator[bytes]:
        if self._archive.form == "custom":
            return inflated(self._at(file, item).blocks(), self._archive.compression)
        return self._member(file, item.file)

    def _member(self, file: BinaryIO, name: str) -> Iterator[bytes]:
        paths = (self._archive.path / f"{name}{suffix}" for suffix in ("", ".gz", ".lz4", ".zst"))
        if name in self._members:
            place, size = self._members[name]
            file.seek(place)
            yield from chunks(file, size)
        elif found := next(filter(Path.is_file, paths), None):
            with opened(found) as own:
                yield from chunks(own)
        else:
            raise EOFError(f"{name} is missing")

    def _large_objects(self, file: BinaryIO, item: Item) -> Iterator[bytes]:
        objects: Iterator[tuple[int, Iterator[bytes]]]
        if self._archive.form == "custom":
            fields, method = self._at(file, item), self._archive.compression
            objects = ((oid, inflated(fields.blocks(), method)) for oid in iter(fields.number, 0))
        else:
            own = f"blobs_{item.id}.toc"  # since 17
            name = own if own == item.file or own in self._members else "blobs.toc"
            listing = b"".join(self._member(file, name))
            lines = map(str.split, listing.decode().splitlines())
            objects = ((int(oid), self._member(file, Path(one).name)) for oid, one in lines)
        for oid, parts in objects:
            offset = 0
            for part in parts:
                call = f"lo_put({oid % 2**32}, {offset}, pg_catalog.decode('{part.hex()}', 'hex'))"
                yield f"SELECT pg_catalog.{call};\n".encode()
                offset += len(part)
