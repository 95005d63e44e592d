"""Attempts: the finished measurements, kept where Snakemake does not know of them.

Snakemake deletes a job's output before it runs the job. So a record is only a copy of the newest
attempt's, and can always be restored.

    round-1.json                    the record
    round-1.attempts/001/           a finished attempt: record.json and the raw output
    round-1.attempts/failed-*/      the logs of one that did not finish
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from pagesweep.cache import walk
from pagesweep.core.record import DamagedRecord, Record, read_record
from pagesweep.files import sync_folder, write_atomically, write_json

_RECORD = "record.json"


def _folder(record: Path) -> Path:
    return record.with_suffix(".attempts")


def _numbered(record: Path) -> list[str]:
    try:
        return sorted(filter(str.isdigit, os.listdir(_folder(record))), key=int)  # noqa: PTH208
    except FileNotFoundError:
        return []


def looks_whole(path: Path) -> bool:
    """Cheap enough to ask of every record at every start: only a whole one ends like this."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(-3, os.SEEK_END)
            return file.read() == b"\n}\n"
    except OSError:
        return False


def newest(record: Path) -> Path | None:
    """The record of the newest whole attempt."""
    for number in reversed(_numbered(record)):
        with contextlib.suppress(DamagedRecord):
            read_record(path := _folder(record) / number / _RECORD)
            return path
    return None


def is_finished(record: Path) -> bool:
    return looks_whole(record) or newest(record) is not None


def restore(record: Path) -> bool:
    if found := newest(record):
        write_atomically(record, found.read_bytes())
    return found is not None


def secure(record: Path) -> None:
    """Before Snakemake deletes a whole record, make sure that an attempt holds it too."""
    if looks_whole(record) and newest(record) is None:
        write_atomically(record.parent / read_record(record)["raw"] / _RECORD, record.read_bytes())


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
    for path in walk(raw):
        with path.open("rb") as file:
            os.fsync(file.fileno())
    write_json(raw / _RECORD, content)
    raw.rename(_folder(record) / number)
    sync_folder(_folder(record))
