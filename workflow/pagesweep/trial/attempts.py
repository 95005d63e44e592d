"""Attempts: the finished measurements, kept where Snakemake does not know of them.

Snakemake deletes a job's output before it runs the job. So a record is only a copy of the newest
attempt's, and can always be restored.

    round-1.json                    the record
    round-1.attempts/001/           a finished attempt: record.json and the raw output
    round-1.attempts/failed-*/      the logs of one that did not finish
    round-1.*.damaged               what stood in the place of a record, kept beside it

A record holds its own checksum. One that was stored without is given a file `checksum` in its
attempt by the first run that sees it; until then, a whole attempt is taken to be sound.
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
from pagesweep.core.record import DamagedRecord, Record, read_record
from pagesweep.files import short_hash, sync_folder, write_atomically, write_json

_RECORD, _CHECKSUM = "record.json", "checksum"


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
    checksum: str = ""
    faulty: tuple[Path, ...] = ()  # missing, cut or changed
    vouched: bool = False  # the checksum is stored

    def complaint(self) -> str:
        names = " and ".join(map(str, self.faulty))
        if self.sound:
            return f"{names} is missing or damaged; a run restores it from {self.sound}."
        return f"No sound copy is left of {names}. What is there is kept; a run measures it again."


def _checksum(content: Record) -> str:
    return short_hash({key: value for key, value in content.items() if key != _CHECKSUM}, 64)


def _bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _judge(path: Path, noted: str) -> tuple[str, str, bool] | None:
    """Its attempt's folder, its checksum and whether that was stored; None if it is damaged."""
    with contextlib.suppress(DamagedRecord, KeyError):
        content = read_record(path)
        actual, stored = _checksum(content), content.get("checksum", noted)
        if stored in ("", actual):
            return str(content["raw"]), actual, bool(stored)
    return None


def examine(record: Path) -> Copies:
    """Changes nothing."""
    numbers, own = _numbered(record), _bytes(record)
    if not numbers and own is None:
        return Copies(record)
    raw = f"{_folder(record).name}/{numbers[-1] if numbers else '001'}"
    if not numbers and (alone := _judge(record, "")):  # it was passed on without its attempts
        raw = alone[0] if re.fullmatch(rf"{re.escape(raw[:-3])}\d+", alone[0]) else raw
    attempt = record.parent / raw / _RECORD
    note = (_bytes(attempt.with_name(_CHECKSUM)) or b"").decode(errors="replace").strip()
    paths = [attempt] if own == _bytes(attempt) else [attempt, record]
    judged = {path: _judge(path, note if len(note) == 64 else "") for path in paths}
    whole = [(path, found) for path, found in judged.items() if found and found[0] == raw]
    if not whole:
        return Copies(record, attempt, faulty=(record, attempt) if numbers else (record,))
    sound, (_, checksum, vouched) = max(whole, key=lambda one: one[1][2])  # else the first
    faulty = tuple(path for path in paths if path != sound)
    return Copies(record, attempt, sound, checksum, faulty, vouched)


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
    if found.sound and found.attempt and not found.vouched:
        write_atomically(found.attempt.with_name(_CHECKSUM), found.checksum + "\n")


def is_finished(record: Path) -> bool:
    return examine(record).sound is not None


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
    number = f"{max(map(int, _numbered(record)), default=0) + 1:03}"
    content["raw"] = f"{_folder(record).name}/{number}"
    content["checksum"] = _checksum(json.loads(json.dumps(content)))  # as it will be read
    for path in walk(raw):
        with path.open("rb") as file:
            os.fsync(file.fileno())
    write_json(raw / _RECORD, content)
    raw.rename(_folder(record) / number)
    sync_folder(_folder(record))
