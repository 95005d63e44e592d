import contextlib

import pytest

from pagesweep.build.source import pin
from pagesweep.host.account import home_parent
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import cluster_of
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from project import POSTGRES


@pytest.fixture
def pinned(tmp_path):
    """The tests' source, with further keys."""

    def make(libraries=(), **keys):
        section = Postgres.model_validate(POSTGRES | keys).with_needs(libraries=libraries)
        return pin(section, Resolutions(tmp_path))

    return make


@pytest.fixture
def staged():
    """A build's cluster as a trial has it, yet to be started."""

    @contextlib.contextmanager
    def make(build, clients=None):
        with scratch_folder(home_parent()) as folder:
            (folder / "data").mkdir()
            where = build, clients or build, folder / "data", None, folder / "server.log"
            with cluster_of(*where) as cluster:
                cluster.initialise(18, 2**24, checksums=True)
                yield cluster

    return make
