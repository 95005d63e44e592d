import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pagesweep.files import ROOT
from pagesweep.storage import image
from zfs_pool import private_mounts

HOLDER = """
import sys
from pathlib import Path
from pagesweep.storage import StorageSpec, provide
{prelude}
with provide({spec!r}, 8192, Path(sys.argv[1])) as volume:
    (volume.data / "file").write_text("in use")
    print(volume.data, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def place():
    """Unlike tmp_path, a folder that other accounts can pass through; and with an awkward name."""
    folder = Path(tempfile.mkdtemp(prefix="données d'essai ")).resolve()
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def scratch(place):
    folder = place / "scratch"
    folder.mkdir()
    folder.chmod(0o755)
    return folder


@pytest.fixture
def namespace(place):
    with private_mounts():
        yield


@pytest.fixture
def new_device(place):
    """Makes blank loop devices: the only devices that tests ever name."""
    with contextlib.ExitStack() as stack:

        def make(size=128 << 20, sector=512):
            with tempfile.NamedTemporaryFile(dir=place, delete=False) as file:
                file.truncate(size)
            return stack.enter_context(image.attached(Path(file.name), sector))

        yield make


@pytest.fixture
def holder(scratch):
    """Starts another process that holds a storage; gives it and its data folder."""
    with contextlib.ExitStack() as stack:

        def start(spec, prelude=""):
            process = subprocess.Popen(
                [sys.executable, "-c", HOLDER.format(spec=spec, prelude=prelude), scratch],
                env=os.environ | {"PYTHONPATH": str(ROOT / "workflow"), "PYTHONUTF8": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, Path(os.fsdecode(process.stdout.readline().strip()))

        yield start


@pytest.fixture
def crash(holder):
    """Leaves what kill -9 leaves of a storage in use; gives its data folder."""

    def kill(spec):
        process, data = holder(spec)
        process.kill()
        process.wait()
        assert (data / "file").read_text() == "in use"
        return data

    return kill
