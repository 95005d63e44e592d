"""The entries of a csvlog, a jsonlog or a plain log, in memory that does not grow with it."""

import codecs
import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.units import GB, MB, show_size
from pagesweep.dumps.files import CHUNK, is_compressed, opened
from pagesweep.errors import PagesweepError
from pagesweep.replay.prefix import USUAL, prefix_pattern

LONGEST_LOG, LONGEST_ENTRY = 20 * GB, 16 * MB
TOO_LONG = f"over {show_size(LONGEST_LOG)} of text, the limit. Take the log of a shorter time."
# A log is in its database's encoding, and its bytes go back to such a database as they are.
BYTES = "utf-8", "surrogateescape"

_FIELD = r'(?:"[^"\n]{0,300}"|[^,"\n]{0,300})'
# No quoted text can hold this, so a damaged row costs no other.
_CSV_ROW = rf"\d{{4}}-[^,\n]{{10,40}},{_FIELD},{_FIELD},\d+,{_FIELD},[0-9a-f]+\.[0-9a-f]+,\d+,"
_FORM = re.compile(rf'^(?:(?P<csv>{_CSV_ROW})|(?P<json>\{{.*?"error_severity" ?:))', re.MULTILINE)
_BETWEEN_ROWS, _BETWEEN_LINES = re.compile(rf"\n(?={_CSV_ROW})"), re.compile(r"\n")
_BETWEEN_MESSAGES = re.compile(r"\n(?=[^\t])")
_CSV_COLUMNS = 23  # in PostgreSQL 12; later ones add theirs at the end
_JSON_KEYS = (
    *("timestamp", "session_id", "user", "dbname", "vxid", "txid", "ps", "error_severity"),
    *("state_code", "message", "detail", "statement", "context"),
)
_PREFIXED = ("time", "session", "pid", "role", "database", "virtual", "xid", "tag", "severity")
_PARTS = {"DETAIL": "detail", "STATEMENT": "query", "CONTEXT": "context"}
_UNUSED_PARTS = ("HINT", "QUERY", "LOCATION", "BACKTRACE")
_RUNS_SQL = re.compile(r"  (?:00000: )?(?:statement: |execute \S+: )")
_NO_BYTES = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


@dataclass(slots=True)
class LogEntry:
    """What the log does not tell is empty."""

    place: int  # see `place_in`
    time: str
    session: str
    role: str
    database: str
    virtual: str  # the transaction's number in its session, after a slash
    xid: str
    tag: str
    severity: str
    code: str
    message: str
    detail: str = ""
    query: str = ""
    context: str = ""


def place_in(files: Sequence[object], place: int) -> str:
    """One number stands for a file and a line, and grows along the log."""
    return f"{files[place >> 40]}, line {place % 2**40}"


class LogReader:
    """For one reading. What is cut off or damaged is counted, and loses nothing else."""

    def __init__(self, paths: Sequence[Path], prefix: str | None) -> None:
        self.paths = paths
        self.unreadable = self.first_unreadable = 0
        self.unmatched = 0  # the place of a statement whose prefix is none of those known
        self._prefixes = list(map(prefix_pattern, [*([prefix] if prefix else []), *USUAL]))
        self._size = 0

    def __iter__(self) -> Iterator[LogEntry]:
        for number, path in enumerate(self.paths):
            pieces = self._pieces(path)
            head = next(pieces, "")
            form = _FORM.search(head)
            read, between = {
                "csv": (self._csv, _BETWEEN_ROWS),
                "json": (self._json, _BETWEEN_LINES),
                None: (self._plain, _BETWEEN_MESSAGES),
            }[form.lastgroup if form else None]
            records = self._records(itertools.chain([head], pieces), between, (number << 40) + 1)
            yield from read(records)

    def _pieces(self, path: Path) -> Iterator[str]:
        windows = None
        decoder = codecs.getincrementaldecoder("utf-8-sig")(BYTES[1])
        held = ""
        for chunk in _chunks(path):
            self._size += len(chunk)
            if self._size > LONGEST_LOG:
                raise PagesweepError(f"{path} brings the log to {TOO_LONG}")
            text = held + decoder.decode(chunk)
            if windows is None:
                windows = text.count("\r\n") == text.count("\n") > 0
            if windows:  # where every line feed got a carriage return, those in strings too
                held = "\r" if text.endswith("\r") else ""
                text = text.removesuffix(held).replace("\r\n", "\n")
            yield text

    def _records(
        self, pieces: Iterable[str], between: re.Pattern[str], place: int
    ) -> Iterator[tuple[int, str, bool]]:
        """Each with its place, and whether a line feed ends it."""
        rest = ""
        for piece in pieces:
            *records, rest = between.split(rest + piece)
            for record in records:
                yield place, record, True
                place += record.count("\n") + 1
            if len(rest) > LONGEST_ENTRY:
                raise PagesweepError(
                    f"{place_in(self.paths, place)}: an entry of over {show_size(LONGEST_ENTRY)}, "
                    "the limit. Is it a server's log? If so, remove that statement."
                )
        yield place, rest.removesuffix("\n"), rest.endswith("\n")

    def _lose(self, place: int) -> None:
        self.unreadable += 1
        self.first_unreadable = self.first_unreadable or place

    def _csv(self, records: Iterable[tuple[int, str, bool]]) -> Iterator[LogEntry]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ENTRY))
        for place, record, _ in records:
            lines = io.StringIO(record, newline="\n") if "\n" in record else (record,)
            try:
                row = next(csv.reader(lines, strict=True), [])
            except csv.Error:
                row = []
            if len(row) < _CSV_COLUMNS or "\0" in record:
                self._lose(place)
            elif row[23:24] != ["parallel worker"]:  # its leader repeats its errors
                time, role, database, _pid, _host, session, _, tag, _, virtual, xid = row[:11]
                who = time, session, role, database, virtual, xid, tag
                yield LogEntry(place, *who, row[11], row[12], row[13], row[14], row[19], row[18])

    def _json(self, records: Iterable[tuple[int, str, bool]]) -> Iterator[LogEntry]:
        for place, record, _ in records:
            try:
                keys = json.loads(record)
                fields = [str(keys.get(key) or "") for key in _JSON_KEYS]
            except (ValueError, AttributeError, RecursionError):
                if record.strip():
                    self._lose(place)
                continue
            if "\\u" in record and any(map(_NO_BYTES.search, fields)):
                self._lose(place)
            else:
                yield LogEntry(place, *fields)

    def _plain(self, records: Iterable[tuple[int, str, bool]]) -> Iterator[LogEntry]:
        entry = None
        for place, record, whole in records:
            found = self._prefixes[0].match(record) or self._other_prefix(record)
            if not (found and whole) or "\0" in record:
                # A command's output, or lines from before the prefix was changed, are no loss.
                if found or _RUNS_SQL.search(record, 0, 1000):
                    self._lose(place)
                    self.unmatched = self.unmatched or (0 if found else place)
                continue
            time, session, pid, role, database, virtual, xid, tag, severity = found.group(
                *_PREFIXED
            )
            text, session = record[found.end() :].replace("\n\t", "\n"), session or pid or ""
            if severity in _PARTS:
                if entry and entry.session == session:
                    setattr(entry, _PARTS[severity], text)
            elif severity not in _UNUSED_PARTS:
                if entry:
                    yield entry
                who = session, role or "", database or "", virtual or "", xid or "", tag or ""
                code = found["code"] or found["told"] or ""
                entry = LogEntry(place, time or "", *who, severity, code, text)
        if entry:
            yield entry

    def _other_prefix(self, record: str) -> re.Match[str] | None:
        for index, pattern in enumerate(self._prefixes[1:], 1):
            if found := pattern.match(record):
                if found["role"] or _RUNS_SQL.search(record, 0, 1000):  # %q makes others alike
                    self._prefixes.insert(0, self._prefixes.pop(index))
                return found
        return None


def _chunks(path: Path) -> Iterator[bytes]:
    """A compressed file that is cut off gives all that it has."""
    chunk = bytearray()
    try:
        with opened(path) as file:
            assert isinstance(file, io.BufferedReader)
            source = file.raw if is_compressed(path) else file
            try:
                while piece := source.read1(CHUNK):
                    chunk += piece
                    if len(chunk) >= CHUNK:
                        yield bytes(chunk)
                        chunk.clear()
            except EOFError:
                pass
    except OSError as error:
        raise PagesweepError(
            f"{path} cannot be read ({error.strerror or error}). Copy it again."
        ) from None
    yield bytes(chunk)
