import os
from pathlib import Path

import pytest

from pagesweep.version import __version__


@pytest.fixture
def golden():
    """Holds a text to its file in `golden/`.

    After a change of words, run with PAGESWEEP_WRITE_GOLDEN=1, and read the difference as the
    text's recipient would.
    """

    def hold(name, text):
        path = Path(__file__).parent / "golden" / f"{name}.txt"
        text = text.replace(f"pagesweep {__version__}", "pagesweep 0.0.0")
        if os.environ.get("PAGESWEEP_WRITE_GOLDEN"):
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8")

    return hold
