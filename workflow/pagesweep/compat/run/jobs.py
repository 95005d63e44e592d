from pathlib import Path

from pagesweep.compat.run.layout import renew_study_stamp
from pagesweep.run.state import Run


def stamp_study(run: Run, name: str, output: Path) -> None:
    renew_study_stamp(output)
