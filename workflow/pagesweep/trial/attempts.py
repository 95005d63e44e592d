"""Attempts: the finished measurements, kept where Snakemake does not know of them.

Snakemake deletes a job's output before it runs the job. So a record is only a copy of the newest
attempt's, and can always be restored.

    round-1.json                    the record
    round-1.attempts/001/           a finished attempt: record.json and the raw output
    round-1.attempts/failed-*/      the logs of one that did not finish
    round-1.*.damaged               what stood in the place of a record, kept beside it

A record holds a checksum of its content. Its attempt also has one of its bytes, which is quicker to
test. An attempt that was stored with neither is taken to be sound if it is whole, and is given the
second by the first run that sees it.
"""

import contextlib
import hashlib
import json
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pagesweep.cache import walk
from pagesweep.core.record import DamagedRecord, Record, checksum_of, read_stored
from pagesweep.files import file_sha256, sync_folder, write_atomically, write_json
from pagesweep.host import pauses

_RECORD, _CHECKSUM, _TIMED = "record.json", "record.sha256", "timed.json"


def _folder(record: Path) -> Path:
    return record.with_suffix(".attempts")


def _numbered(record: Path) -> list[str]:
    try:
        return sorted(filter(str.isdigit, os.listdir(_folder(record))), key=int)  # noqa: PTH208
    except FileNotFoundError:
        return []


@dataclass(frozen=True, slots=True)
class Copies:
    """What a trial's record and its newest attempt are worth."""

    record: Path
    attempt: Path | None = None
    sound: Path | None = None  # the one to believe; with none, the trial is not finished
    checksum: str = ""  # of its bytes
    faulty: tuple[Path, ...] = ()  # missing, cut or changed
    noted: bool = False  # the attempt has that checksum
    sitting: str = ""

    @property
    def damaged(self) -> bool:
        """A record that is only missing may not have been written yet: the attempt comes first."""
        unwritten = self.sound and self.faulty == (self.record,) and not self.record.exists()
        return bool(self.faulty) and not unwritten

    def complaint(self) -> str:
        names = " and ".join(map(str, self.faulty))
        if self.sound:
            return f"{names} is missing or damaged; a run restores it from {self.sound}."
        return f"No sound copy is left of {names}. What is there is kept; a run measures it again."


def _bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _trust(path: Path, content: bytes | None, raw: str, note: str) -> int:
    """2 if a checksum vouches for this copy, 1 if it is whole and there is none, else 0."""
    if content is not None and hashlib.sha256(content).hexdigest() == note:
        return 2
    with contextlib.suppress(DamagedRecord, KeyError):
        if (record := read_stored(path))["raw"] == raw:
            if "checksum" in record:
                return 2 if record["checksum"] == checksum_of(record) else 0
            return int(len(note) != 64)
    return 0


def examine(record: Path) -> Copies:
    """Changes nothing."""
    numbers, own = _numbered(record), _bytes(record)
    if not numbers and own is None:
        return Copies(record)
    # A record may have been passed on without its attempts.
    named = re.search(rb'\.attempts/(\d+)"', own or b"") if not numbers else None
    number = numbers[-1] if numbers else named[1].decode() if named else "001"
    raw = f"{_folder(record).name}/{number}"
    attempt = record.parent / raw / _RECORD
    note = (_bytes(attempt.with_name(_CHECKSUM)) or b"").decode(errors="replace").strip()
    copies = {attempt: _bytes(attempt)}
    if own != copies[attempt]:
        copies[record] = own
    trust = {path: _trust(path, content, raw, note) for path, content in copies.items()}
    sound = max(trust, key=trust.__getitem__)  # of two alike, the attempt
    if not trust[sound]:
        return Copies(record, attempt, faulty=(record, attempt) if numbers else (record,))
    checksum = hashlib.sha256(copies[sound] or b"").hexdigest()
    faulty = tuple(path for path in copies if path != sound)
    sitting = json.loads(copies[sound] or b"{}").get("sitting", "")
    return Copies(record, attempt, sound, checksum, faulty, checksum == note, sitting)


def by_sitting(record: Path) -> dict[str, Path]:
    """The record in each sound attempt. A baseline has one for every sitting that it was in."""
    found = {}
    for path in sorted(_folder(record).glob(f"*/{_RECORD}")):
        with contextlib.suppress(DamagedRecord, KeyError):
            content = read_stored(path)
            kept = content["raw"].endswith(f"/{path.parent.name}")
            if kept and content["checksum"] == checksum_of(content):
                found[content["sitting"]] = path
    return found


def mend(found: Copies) -> None:
    """Make both copies sound if one is. Nothing that is replaced is lost."""
    # With no sound copy, the attempt stays: it holds its number, and says why the trial is due.
    for path in found.faulty if found.sound else found.faulty[:1]:
        if content := _bytes(path):
            kept = path.with_suffix(f".{hashlib.sha256(content).hexdigest()[:8]}.damaged")
            write_atomically(kept, content)
        if found.sound:
            write_atomically(path, found.sound.read_bytes())
        else:
            path.unlink(missing_ok=True)
    if found.sound and found.attempt and not found.noted:
        write_atomically(found.attempt.with_name(_CHECKSUM), found.checksum + "\n")


def restore(record: Path) -> bool:
    mend(found := examine(record))
    return found.sound is not None


def begin(record: Path) -> Path:
    """A folder for raw output. It counts as failed until `finish` renames it."""
    _folder(record).mkdir(parents=True, exist_ok=True)
    prefix = time.strftime("failed-%Y%m%d-%H%M%S-")
    raw = Path(tempfile.mkdtemp(prefix=prefix, dir=_folder(record))).absolute()
    raw.chmod(_folder(record).stat().st_mode & 0o777)
    return raw


def set_aside(raw: Path, content: Record) -> None:
    """What counts as the attempt's record if it never comes to `finish`."""
    pauses.check()
    write_json(raw / _TIMED, content)


def salvage(record: Path) -> None:
    """Finish the attempts that were broken off after `set_aside`. The trial must not be running."""
    for path in sorted(_folder(record).glob(f"failed-*/{_TIMED}")):
        with contextlib.suppress(DamagedRecord):
            finish(record, path.parent, read_stored(path))


def explain_failure(raw: Path, cause: str) -> None:
    with contextlib.suppress(OSError):
        (raw / "error.txt").write_text(cause + "\n", encoding="utf-8")


def last_failure(record: Path) -> str | None:
    """Why the newest attempt that did not finish failed; empty if it was broken off."""
    failed = sorted(_folder(record).glob("failed-*"))
    with contextlib.suppress(OSError):
        return (failed[-1] / "error.txt").read_text(encoding="utf-8") if failed else None
    return ""


def finish(record: Path, raw: Path, content: Record) -> None:
    """Keep it as the newest attempt, and as the record."""
    restore(record)  # so that the record which it replaces is in an attempt too
    pauses.check()
    number = f"{max(map(int, _numbered(record)), default=0) + 1:03}"
    content["raw"] = f"{_folder(record).name}/{number}"
    content["checksum"] = checksum_of(json.loads(json.dumps(content)))  # as it will be read
    for path in walk(raw):
        with path.open("rb") as file:
            os.fsync(file.fileno())
    write_json(raw / _RECORD, content)
    write_atomically(raw / _CHECKSUM, file_sha256(raw / _RECORD) + "\n")
    record.unlink(missing_ok=True)
    kept = raw.rename(_folder(record) / number)
    (kept / _TIMED).unlink(missing_ok=True)
    sync_folder(_folder(record))
    restore(record)
