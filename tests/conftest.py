import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_machine():
    """One cache for all tests, a machine lock of their own, and no way to postgresql.org."""
    folder = Path(tempfile.mkdtemp(prefix="sweeptests.", dir="/var/tmp"))
    folder.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAGESWEEP_CACHE", os.environ.get("PAGESWEEP_CACHE") or str(folder / "cache"))
        patch.setenv("PAGESWEEP_MACHINE_LOCK", str(folder / "machine.lock"))
        patch.setenv("PAGESWEEP_UPSTREAM", "http://127.0.0.1:9")
        yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def open_folder(_private_machine):
    """Makes folders that the server's account can reach, as pytest's own are not."""

    def make():
        folder = Path(tempfile.mkdtemp(dir=_private_machine))
        folder.chmod(0o755)
        return folder

    return make


@pytest.fixture
def project(open_folder):
    from project import Project

    made = Project(open_folder())
    yield made
    shutil.rmtree(made.folder)


@pytest.fixture
def released_study(tmp_path, monkeypatch):
    """The working directory holds a study that was finished in results format 1."""
    with tarfile.open(Path(__file__).parent / "data/finished-study-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
