"""Whatever of a study is not public is for its owner alone."""

import contextlib
from pathlib import Path

from pagesweep.core.public import PUBLIC_FILES

_FOLDERS = ("trials", "logs", "inputs", ".stamps")


def keep_private(folder: Path) -> None:
    """The folders are made first, so that nothing in them is ever open to others."""
    for name in _FOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        # Another job may be writing a public file, or renaming one.
        is_public = path.name in PUBLIC_FILES or path.suffix == ".partial"
        with contextlib.suppress(FileNotFoundError):
            if path.name in _FOLDERS or (path.is_file() and not is_public):
                path.chmod(path.stat().st_mode & ~0o077)
