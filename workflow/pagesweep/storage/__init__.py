"""Where a trial's cluster lives. A kind of storage is one module and one line in `KINDS`."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from pagesweep.errors import PagesweepError
from pagesweep.storage import dataset, filesystem, folder, places
from pagesweep.storage.spec import StorageSpec
from pagesweep.storage.volume import Place, Volume

__all__ = ["StorageSpec", "Volume", "capacity", "problems", "provide", "sweep"]


class Kind(Protocol):
    """What the module of a kind of storage defines. Its messages start with the key at fault."""

    def provide(
        self, spec: StorageSpec, data_block: int, scratch: Path, wal: Place | None
    ) -> contextlib.AbstractContextManager[Volume]:
        """`wal` is the folder that was made under `wal_path`, if the storage has one."""

    def problems(self, spec: StorageSpec, scratch: Path) -> list[str]: ...

    def capacity(self, spec: StorageSpec, scratch: Path) -> int | None: ...

    def sweep(self, specs: list[StorageSpec], scratch: Path) -> list[str]: ...


KINDS: dict[str, Kind] = {
    "folder": folder,
    "filesystem": filesystem,
    "zfs": dataset,
}


@contextlib.contextmanager
def provide(spec: StorageSpec, data_block: int, scratch: Path) -> Iterator[Volume]:
    """Empty folders for one cluster on this storage, released on every way out."""
    scratch = scratch.resolve()
    sweep([spec], scratch)
    if found := problems(spec, scratch):
        raise PagesweepError("\n".join(found))
    with contextlib.ExitStack() as stack:
        try:
            path = spec.wal_path
            wal = Place(stack.enter_context(places.fresh(path, "wal"))) if path else None
            volume = stack.enter_context(KINDS[spec.kind].provide(spec, data_block, scratch, wal))
        except (PagesweepError, OSError) as error:
            raise PagesweepError(f"storage {spec.name}: {error}") from None
        yield volume


def problems(spec: StorageSpec, scratch: Path) -> list[str]:
    """Why `provide` would fail, as far as can be known without changing anything."""
    try:
        found = KINDS[spec.kind].problems(spec, scratch.resolve())
    except PagesweepError as error:  # a tool that fails when it is merely asked
        found = [f"{spec.kind}: {error}"]
    if spec.wal_path:
        found += places.problems("wal_path", spec.wal_path)
    return [f"storage {spec.name}: {problem}" for problem in found]


def capacity(spec: StorageSpec, scratch: Path) -> int | None:
    """The bytes that a cluster may take there, or None if that cannot be known."""
    try:
        return KINDS[spec.kind].capacity(spec, scratch.resolve())
    except (PagesweepError, OSError):
        return None


def sweep(specs: Iterable[StorageSpec], scratch: Path) -> list[str]:
    """Clear what dead processes left on these storages and in `scratch`; a sentence for each."""
    specs = list(specs)
    scratch = scratch.resolve()
    said = []
    # Every kind has its turn, since the study that crashed may have named other storages.
    for name, kind in KINDS.items():
        said += kind.sweep([spec for spec in specs if spec.kind == name], scratch)
    return said + places.sweep([scratch, *(spec.wal_path for spec in specs if spec.wal_path)])
