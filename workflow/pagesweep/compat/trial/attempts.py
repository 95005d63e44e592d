from pathlib import Path

from pagesweep.trial.attempts import examine, restore


def looks_whole(path: Path) -> bool:
    try:
        return path.read_bytes().endswith(b"\n}\n")
    except OSError:
        return False


def newest(record: Path) -> Path | None:
    found = examine(record)
    return found.attempt if found.sound == found.attempt else None


def secure(record: Path) -> None:
    if looks_whole(record) and newest(record) is None:
        restore(record)
