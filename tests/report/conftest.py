import os
import shutil
from pathlib import Path

import pytest

from pagesweep.version import __version__

QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--no-first-run"
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=QUIET.split())
        yield launched
        launched.close()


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
