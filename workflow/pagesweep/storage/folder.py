"""Storage in a folder that the user has mounted. It needs no privilege."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from pagesweep.storage import places
from pagesweep.storage.spec import StorageSpec
from pagesweep.storage.volume import Place, Volume


@contextlib.contextmanager
def provide(
    spec: StorageSpec, data_block: int, scratch: Path, wal: Place | None
) -> Iterator[Volume]:
    with places.fresh(spec.path or scratch, "data") as data:
        yield Volume.at(spec, data_block, Place(data), wal)


def problems(spec: StorageSpec, scratch: Path) -> list[str]:
    return places.problems("path", spec.path) if spec.path else []


def capacity(spec: StorageSpec, scratch: Path) -> int | None:
    return shutil.disk_usage(spec.path or scratch).free


def sweep(specs: list[StorageSpec], scratch: Path) -> list[str]:
    return places.sweep(spec.path for spec in specs if spec.path)
