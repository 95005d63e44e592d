"""A trial that its sitting or batch has measured needs only its record.

Its job ends here, before the imports that take a second.
"""

import os
from pathlib import Path

from pagesweep.files import short_hash
from pagesweep.trial import attempts

VARIABLE = "PAGESWEEP_RUN"  # the folder that the jobs of one run share


def _note(record: Path) -> Path:
    return Path(os.environ[VARIABLE], f"measured-{short_hash(str(record))}")


def note_measured(record: Path) -> None:
    _note(record).touch()


def restored(output: Path) -> bool:
    try:
        return VARIABLE in os.environ and _note(output).exists() and attempts.restore(output)
    except OSError:
        return False  # the whole job says why
