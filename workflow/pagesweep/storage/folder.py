"""Storage in a folder that the user has mounted. It needs no privilege."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from pagesweep.storage import places
from pagesweep.storage.spec import StorageSpec, Volume
from pagesweep.storage.volume import volume_at


@contextlib.contextmanager
def provide(
    spec: StorageSpec, data_block: int, scratch: Path, wal: Path | None
) -> Iterator[Volume]:
    with places.fresh(spec.path or scratch, "data") as data:
        yield volume_at(spec, data_block, data, wal)


def problems(spec: StorageSpec, scratch: Path) -> list[str]:
    return places.problems("path", spec.path) if spec.path else []


def capacity(spec: StorageSpec, scratch: Path) -> int | None:
    return shutil.disk_usage(spec.path or scratch).free


def sweep(specs: list[StorageSpec], scratch: Path) -> list[str]:
    return places.sweep(spec.path for spec in specs if spec.path)
