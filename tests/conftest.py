"""What all tests share, and how two workers share the machine."""

import os
import shutil
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

import hypothesis
import pytest

from pagesweep import cache
from pagesweep.host.locks import locked

FIRST = "tests/build/test_identity.py"

hypothesis.settings.register_profile(
    "untimed", deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("untimed")


def pytest_addoption(parser):
    parser.addoption("--say-skipped", action="store_true", help="end with what did not run")


def pytest_configure(config):
    """Workers inherit this environment: one cache for all, and no way to postgresql.org."""
    config.addinivalue_line(
        "markers",
        "alone: nothing may run beside it, since it rests on the machine's counters, memory or "
        "speed, or takes something out of the shared cache",
    )
    os.environ["PAGESWEEP_UPSTREAM"] = "http://127.0.0.1:9"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each job compiles what was edited
    if not os.environ.get("PAGESWEEP_CACHE"):
        folder = _new_folder("/var/tmp", "sweepcache.")
        os.environ["PAGESWEEP_CACHE"] = str(folder)
        config.add_cleanup(lambda: shutil.rmtree(folder))


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    """One worker begins with the whole compiles, and the other with all that needs no build."""

    def group(item):
        file = item.nodeid.partition("::")[0]
        if item.get_closest_marker("alone"):
            return 3, "alone"
        if item.get_closest_marker("real"):
            return 0 if file == FIRST else 2, f"real-{file}"
        return 1, file

    if _is_worker(config):
        sizes = Counter(map(group, items))
        # The large groups first, so that both workers end at about the same time.
        items.sort(key=lambda item: (group(item)[0], -sizes[group(item)]))
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group(item)[1].replace("/", "-")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if not _is_worker(item.config):
        return (yield)
    with locked(cache.root() / "tests.lock", shared=not item.get_closest_marker("alone")):
        return (yield)


def pytest_unconfigure(config):
    if not config.getoption("--say-skipped") or _is_worker(config):
        return
    skipped = config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    listed = "; ".join(f"{count}: {reason}" for reason, count in reasons.most_common())
    cure = "`sudo make test` runs those that lack root or a Debian package"
    said = f"Skipped {len(skipped)} ({listed}). {cure}" if skipped else "Skipped nothing"
    print(f"{said}. `make test-campaign` and `make test-guest` run the slow tests.")


def _is_worker(config):
    return hasattr(config, "workerinput")


def _new_folder(parent, prefix=None):
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_machine():
    """Each worker has a machine lock of its own, so that its trials wait for no other's."""
    folder = _new_folder("/var/tmp", "sweeptests.")
    os.environ["PAGESWEEP_MACHINE_LOCK"] = str(folder / "machine.lock")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def open_folder(_private_machine):
    """Makes folders that the server's account can reach, as pytest's own are not."""
    return lambda: _new_folder(_private_machine)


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
