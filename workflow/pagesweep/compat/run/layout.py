from pathlib import Path

from pagesweep.files import write_json


def renew_study_stamp(stamp: Path) -> None:
    for older in stamp.parent.glob("*.json"):
        older.unlink()
    write_json(stamp, {})
