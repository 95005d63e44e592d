"""Jobs whose work an earlier job has done. They end here, before the imports that take a second.

Such are a trial that its sitting has measured, and a build or dataset that is in the cache.
"""

import os
from pathlib import Path
from typing import Any

from pagesweep.files import read_json, short_hash, write_json
from pagesweep.trial import attempts

VARIABLE = "PAGESWEEP_RUN"  # the folder that the jobs of one run share


def _note(output: Path) -> Path:
    return Path(os.environ[VARIABLE], "done", short_hash(str(output)))


def note_done(output: Path, stamp: dict[str, Any] | None = None) -> None:
    """With no stamp to write, the output is a record."""
    write_json(_note(output), stamp)


def taken(output: Path) -> bool:
    try:
        if (stamp := read_json(_note(output))) is None:
            return attempts.restore(output)
        write_json(output, stamp)
    except (KeyError, OSError):
        return False  # the whole job runs, and says what is wrong if anything is
    return True
