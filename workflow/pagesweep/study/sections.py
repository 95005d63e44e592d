"""The sections of a study file, but for its workloads. Defaults and descriptions live here."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from pagesweep.core import units
from pagesweep.core.units import KB, MB
from pagesweep.keys.fields import (
    AS_SIZE,
    SCALAR,
    Axis,
    DataBlock,
    InputPath,
    Many,
    Name,
    PathText,
    Problem,
    Section,
    WalBlock,
    WalSegment,
    matching,
    one_of,
    size_among,
    size_from,
    spelt,
)
from pagesweep.keys.settings import SettingAxes, Settings, Value
from pagesweep.storage.spec import StorageSpec

# PostgreSQL's makefiles hand these to a shell, so they may hold nothing that a shell acts on.
Flags = Annotated[str, matching(r"[\w=+,./:@% -]*", "letters, digits and _ = + , . / : @ % -")]
Version = Annotated[
    str, matching(r"[1-9]\d(\.\d{1,2}|(beta|rc)\d)?", "a version like 18 or 18.6"), SCALAR
]
GitWord = Annotated[str, matching(r"[^-\x00-\x1f][^\x00-\x1f]*", "one line that starts with no -")]
_OUR_FLAGS = re.compile(r"--(with-(wal-)?blocksize|\w*prefix|\w+dir|cache-file)\b|CC=|CFLAGS=")


def _words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


class Postgres(Section):
    name: Name | None = Field(None, description="Fills the `build` column. Needed in a list.")
    version: Version | None = Field(
        None, description="`18`: the newest 18.x to be had, then held. Or `18.6`. Default: 18."
    )
    path: InputPath | None = Field(None, description="A tarball or source tree instead.")
    git: GitWord | None = Field(None, description="A git URL instead.")
    ref: GitWord | None = Field(
        None, description="Branch, tag or commit of `git`; held at the commit first found."
    )
    patches: Many[InputPath] = Field((), description="Applied in order, as by `patch -p1`.")
    configure: Annotated[tuple[Flags, ...], BeforeValidator(_words)] = Field(
        (), description="Further flags for `configure`."
    )
    cflags: Flags = Field("-O2", description="Compiler flags.")
    contrib: Many[Name] = Field((), description="Modules of `contrib/` to install as well.")
    toolchain: Annotated[Literal["auto", "conda", "system"], one_of("auto", "conda", "system")] = (
        Field("auto", description="`auto` is `conda` if conda, mamba or micromamba is there.")
    )
    layouts: Annotated[Literal["fixed", "shuffled"], one_of("fixed", "shuffled")] | None = Field(
        None, description="`shuffled` links each round's server in another order. Default: `fixed`."
    )
    reuse_objects: bool = Field(True, description="`false` compiles every variant from clean.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in ("version", "path", "git") if getattr(self, key)]
        if len(given) > 1:
            raise Problem((given[1],), f"cannot go with `{given[0]}`. Keep one of the two.")
        if self.git and re.match(r"https?://[^/]*@", self.git):
            message = (
                "holds a login, which would be posted with the results. Use git's credentials."
            )
            raise Problem(("git",), message)
        if self.ref and not self.git:
            raise Problem(("ref",), "needs `git`, the repository's URL.")
        if self.major is not None and self.major < 15:
            raise Problem(("version",), "too old. Use 15 or later.")
        for index, flag in enumerate(self.configure):
            if _OUR_FLAGS.match(flag):
                cure = "Use the keys `grid` and `cflags`, and remove it."
                raise Problem(("configure", index), f"pagesweep sets {flag} itself. {cure}")
        return self

    @property
    def release(self) -> str | None:
        return None if self.path or self.git else self.version or "18"

    @property
    def major(self) -> int | None:
        return int(self.release[:2]) if self.release else None

    @property
    def label(self) -> str:
        return self.name or ("local" if self.path else "git" if self.git else f"pg{self.major}")


class GridAxes(Section):
    data_block: Axis[DataBlock] = Field(spelt(("8kB",)), description="Axis: 1kB to 32kB.")
    wal_block: Axis[WalBlock] = Field(spelt(("8kB",)), description="Axis: 1kB to 64kB.")
    wal_segment: Axis[WalSegment] = Field(spelt(("16MB",)), description="Axis: 1MB to 1GB.")
    settings: SettingAxes = Field({}, description="Axes: a list of values for each setting.")
    design: Annotated[Literal["full", "cross"], one_of("full", "cross")] = Field(
        "full", description="`cross` measures only the baseline's row and column."
    )


_read_recordsize = size_among(512 << n for n in range(16))
Recordsize = Annotated[
    int | Literal["match"],
    BeforeValidator(lambda v: "match" if str(v).lower() == "match" else _read_recordsize(v)),
    PlainSerializer(lambda v: v if v == "match" else units.spell_size(v), when_used="json"),
    SCALAR,
]
FsBlock = Annotated[int, BeforeValidator(size_among(KB << n for n in range(7))), AS_SIZE, SCALAR]
Line = Annotated[str, matching(r"[^\x00-\x1f]*", "one line")]
Properties = dict[Annotated[str, matching(r"[a-z][\w:.-]*", "a ZFS property's name")], Value]
FILESYSTEMS = ("ext4", "xfs", "btrfs", "nilfs2", "zfs")


class Storage(Section):
    name: Name = Field("default", description="Fills the `storage` column.")
    path: PathText | None = Field(None, description="A mounted folder for the data.")
    wal_path: PathText | None = Field(None, description="A mounted folder for the WAL.")
    filesystem: Annotated[str, one_of(*FILESYSTEMS)] | None = Field(
        None, description="Made afresh for each trial: ext4, xfs, btrfs, nilfs2 or zfs."
    )
    block: Axis[FsBlock] | None = Field(None, description="Axis: the file system's block size.")
    mkfs_options: Annotated[tuple[Line, ...], BeforeValidator(_words)] = Field(
        (), description="Further arguments for mkfs."
    )
    mount_options: Line | None = Field(None, description="As for `mount -o`.")
    image: Annotated[int, size_from(64 * MB), AS_SIZE, SCALAR] | None = Field(
        None, description="The size of a loop image to hold `filesystem`."
    )
    device: PathText | None = Field(None, description="A blank device to hold `filesystem`.")
    zfs: Annotated[str, matching(r"[A-Za-z][\w.:/ -]*", "a name like tank/bench")] | None = Field(
        None, description="The ZFS dataset under which each trial makes its own."
    )
    recordsize: Axis[Recordsize] | None = Field(
        None, description="Axis: ZFS record sizes, or `match` for the data block size."
    )
    properties: Properties = Field({}, description="Other ZFS properties.")
    wal_properties: Properties | None = Field(
        None, description="Gives the WAL a dataset of its own, with these properties."
    )
    settings: Settings = Field({}, description="Settings for the cells on this storage.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [key for key in ("path", "filesystem", "zfs") if getattr(self, key)]
        if len(given) > 1:
            raise Problem((given[1],), f"cannot go with `{given[0]}`. Keep one of the two.")
        for key in ("block", "mkfs_options", "mount_options", "image", "device"):
            if getattr(self, key) and not self.filesystem:
                raise Problem((key,), "needs `filesystem`. Add that, or remove this.")
        if self.filesystem and bool(self.image) == bool(self.device):
            raise Problem(("filesystem",), "needs either `image` (a size) or `device`.")
        for key in ("recordsize", "properties", "wal_properties"):
            if getattr(self, key) and not (self.zfs or self.filesystem == "zfs"):
                raise Problem((key,), "is for ZFS. Add `zfs` or `filesystem: zfs`, or remove this.")
        if self.wal_path and self.wal_properties is not None:
            raise Problem(("wal_path",), "cannot go with `wal_properties`. Keep one of the two.")
        if "recordsize" in self.properties:
            raise Problem(("properties", "recordsize"), "use the storage's key `recordsize`.")
        return self

    def points(self) -> list[StorageSpec]:
        wal = self.wal_properties
        return [
            StorageSpec(
                name=self.name,
                kind="filesystem" if self.filesystem else "zfs" if self.zfs else "folder",
                path=self.path,
                wal_path=self.wal_path,
                filesystem=self.filesystem,
                block=block,
                mkfs_options=self.mkfs_options,
                mount_options=self.mount_options,
                image=self.image,
                device=self.device,
                zfs=self.zfs,
                recordsize=recordsize,
                properties=tuple(sorted(self.properties.items())),
                wal_properties=None if wal is None else tuple(sorted(wal.items())),
            )
            for block in self.block or [None]
            for recordsize in self.recordsize or [None]
        ]


class Baseline(Section):
    data_block: DataBlock | None = Field(None, description="Default: the one nearest to 8kB.")
    wal_block: WalBlock | None = Field(None, description="Default: the one nearest to 8kB.")
    build: Name | None = Field(None, description="Compare every build with this one.")
    storage: Name | None = Field(None, description="Compare every storage with this one.")
    block: FsBlock | None = Field(None, description="Compare with this file system block size.")
    recordsize: Recordsize | None = Field(None, description="Compare with this record size.")
    wal_segment: WalSegment | None = Field(None, description="Compare with this segment size.")
    settings: Settings = Field({}, description="Compare with these values of `grid.settings`.")
