"""Pools and datasets of pagesweep's own: marking, filling and destroying them.

The mark is a user property that is set by the very command that creates the thing. It holds the
thing's name, so that a copy or a renamed one is no longer ours, and the scratch folder whose lock
shows that the owner lives.
"""

import contextlib
import functools
import json
import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host import mounts
from pagesweep.host.scratch import abandoned
from pagesweep.storage import leftovers, places, zfs
from pagesweep.storage.guard import POOL_NAME
from pagesweep.storage.spec import Pairs, StorageSpec
from pagesweep.storage.volume import Place, Volume

MARK = "pagesweep:owner"


@dataclass(frozen=True)
class Owned:
    """A pool, or a dataset that is never mounted, with a child for data and maybe one for WAL."""

    name: str
    folder: Path

    @classmethod
    def new(cls, parent: str | None, folder: Path) -> "Owned":
        name = f"pagesweep-{secrets.token_hex(6)}"
        return cls(f"{parent}/{name}" if parent else name, folder)

    def mark(self, dataset: str) -> str:
        return json.dumps([dataset, socket.gethostname(), str(self.folder)])

    def marking(self, flag: str) -> list[str]:
        """Options for the command that creates it. Snapshots would add writes to the trial."""
        return [flag, f"{MARK}={self.mark(self.name)}", flag, "com.sun:auto-snapshot=false"]

    def volume(
        self,
        spec: StorageSpec,
        data_block: int,
        wal: Place | None,
        empty_arc: Callable[[], None] | None = None,
        facts: Pairs = (),
    ) -> Volume:
        def place(role: str, asked: Pairs, size: int | None) -> Place:
            folder, record = self._add(role, asked)
            return Place(folder, size or record, empty_arc, self._commit, facts)

        size = data_block if spec.recordsize == "match" else spec.recordsize
        sized = [("recordsize", str(size))] if size else []
        data = place("data", (*spec.properties, *sized), size)
        if spec.wal_properties is not None:
            wal = place("wal", spec.wal_properties, None)
        return Volume.at(spec, data_block, data, wal)

    def mount(self) -> None:
        for child in zfs.names("-r", self.name)[1:]:
            self._mount(child)

    def unmount(self) -> None:
        for mount in mounts.table():
            if mount.is_zfs and mount.source.startswith(f"{self.name}/"):
                leftovers.retry_while_busy(
                    functools.partial(zfs.ask, "zfs", "unmount", mount.source)
                )

    def destroy(self) -> None:
        """Destroy it if it exists, unless it holds a dataset that pagesweep did not make."""
        inside = zfs.names("-r", "-t", "filesystem,volume", self.name)
        marks = _marks(*inside) if inside else {}
        if foreign := [name for name in inside if marks.get(name) != self.mark(name)]:
            raise PagesweepError(
                f"zfs: {foreign[0]} is not pagesweep's, so {self.name} stays. Move it elsewhere."
            )
        if inside:
            self.unmount()
            # A pool ends with its image or when its device is wiped. Until then, only exporting
            # is sure to leave the label by which the device is known as ours.
            command = ["zfs", "destroy", "-r"] if "/" in self.name else ["zpool", "export"]
            leftovers.retry_while_busy(lambda: zfs.ask(*command, self.name))

    def _add(self, role: str, asked: Pairs) -> tuple[Path, int]:
        dataset, point = f"{self.name}/{role}", self.folder / role
        # With noauto, a boot after a crash does not mount it over a folder that is gone.
        own = {"mountpoint": str(point), "canmount": "noauto", MARK: self.mark(dataset)}
        options = [word for pair in (dict(asked) | own).items() for word in ("-o", "=".join(pair))]
        try:
            zfs.ask("zfs", "create", *options, dataset)
        except PagesweepError as error:
            key = "properties" if role == "data" else "wal_properties"
            raise PagesweepError(f"{key}: ZFS refuses the dataset; change them. {error}") from None
        self._mount(dataset)
        return places.empty_folder(point, role), int(zfs.properties(dataset)["recordsize"])

    def _mount(self, dataset: str) -> None:
        point = self.folder / dataset.rpartition("/")[2]
        point.mkdir(exist_ok=True)  # in the C locale, ZFS cannot make a path with accents
        zfs.ask("zfs", "mount", dataset)
        if mounts.mount_of(point).source != dataset:
            raise PagesweepError(
                f"zfs: {dataset} did not appear at {point}. Run pagesweep in the mount namespace "
                "of ZFS, and import the pool without an altroot."
            )

    def _commit(self) -> None:
        # Setting a property waits for the open transaction group; zfs-fuse has no `zpool sync`.
        zfs.ask("zfs", "set", f"pagesweep:commit={secrets.token_hex(4)}", self.name)


def find(parent: str | None) -> list[Owned]:
    """This host's marked datasets directly under `parent`; with no parent, its marked pools."""
    names = zfs.names("-d", "1", parent) if parent else zfs.names("-d", "0")
    found = []
    for name in names:
        if name != parent and POOL_NAME.fullmatch(name.rpartition("/")[2]):
            with contextlib.suppress(PagesweepError, KeyError, ValueError, TypeError, IndexError):
                mark = _marks(name)[name]
                owned = Owned(name, Path(json.loads(mark)[2]))
                if mark == owned.mark(name):
                    found.append(owned)
    return found


def sweep(parent: str | None) -> list[str]:
    said = []
    for owned in find(parent):
        with abandoned(owned.folder) as dead:
            # A reboot, or a sweep of folders alone, may have taken the folder.
            if dead or not owned.folder.exists():
                what = f"the ZFS {'dataset' if parent else 'pool'} {owned.name}"
                said.append(leftovers.clear(what, owned.destroy))
    return said


def _marks(*datasets: str) -> dict[str, str]:
    """Marks that are the datasets' own, not inherited or received."""
    own = zfs.ask("zfs", "get", "-H", "-s", "local", "-o", "name,value", MARK, *datasets)
    return zfs.pairs(own)
