"""The sections of a study file, but for its workloads. Defaults and descriptions live here."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from pagesweep.axes import AXES
from pagesweep.axes.axis import combinations
from pagesweep.axes.defined.grid import (
    DATA_BLOCK,
    SETTINGS,
    WAL_BLOCK,
    WAL_SEGMENT,
    DataBlock,
    WalBlock,
    WalSegment,
)
from pagesweep.axes.defined.storage import FS_BLOCK, RECORDSIZE, FsBlock, Recordsize
from pagesweep.axes.values import AS_SIZE, SCALAR, one_of, size_from
from pagesweep.core.units import MB
from pagesweep.keys.fields import (
    Distinct,
    InputPath,
    Many,
    Name,
    PathText,
    Problem,
    Section,
    axis_field,
    matching,
    reading,
    with_axes,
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
# The libraries that the project's toolchain has, and the flag of `configure` for each.
LIBRARIES = {
    "zlib": "--with-zlib",
    "lz4": "--with-lz4",
    "zstd": "--with-zstd",
    "icu": "--with-icu",
    "openssl": "--with-ssl=openssl",
    "uuid": "--with-uuid=e2fs",
    "liburing": "--with-liburing",
    "libxml": "--with-libxml",
}
_LIBRARY_FLAG = re.compile(r"--with(out)?-([\w-]+)(?:=(.*))?")
_OTHER_NAMES = {"ssl": "openssl", "ossp-uuid": "uuid"}
_CONTRIB_NEEDS = {
    "pgcrypto": "openssl",
    "sslinfo": "openssl",
    "uuid-ossp": "uuid",
    "xml2": "libxml",
}


def _words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


def _check_git(git: str | None, ref: str | None) -> None:
    if git and re.match(r"https?://[^/]*@", git):
        message = "holds a login, which would be posted with the results. Use git's credentials."
        raise Problem(("git",), message)
    if ref and not git:
        raise Problem(("ref",), "needs `git`, the repository's URL.")


class Extension(Section):
    path: InputPath | None = Field(None, description="Its source tree or tarball.")
    git: GitWord | None = Field(None, description="A git URL instead.")
    ref: GitWord | None = Field(None, description="Branch, tag or commit of `git`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path) == bool(self.git):
            raise Problem((), "needs either `path` or `git`, like {path: ../pgvector}.")
        _check_git(self.git, self.ref)
        if self.path and Path(self.path.path).is_dir() and not has_makefile(Path(self.path.path)):
            raise Problem(("path",), "holds no Makefile. Name the folder of a PGXS extension.")
        return self


def has_makefile(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("GNUmakefile", "makefile", "Makefile"))


def _optimised(flags: str, info: ValidationInfo) -> str:
    """Any CFLAGS take the place of configure's own -O2."""
    if reading(info).earlier or any(flag.startswith("-O") for flag in flags.split()):
        return flags
    return f"-O2 {flags}".strip()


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
    cflags: Annotated[Flags, AfterValidator(_optimised)] = Field(
        "-O2", description="Compiler flags. `-O2` is added unless they name a level."
    )
    contrib: Many[Name] = Field((), description="Modules of `contrib/` to install as well.")
    extensions: Many[Extension] = Field(
        (), description="PGXS extensions to build for each variant: `path`, or `git` with `ref`."
    )
    toolchain: Annotated[Literal["auto", "conda", "system"], one_of("auto", "conda", "system")] = (
        Field("auto", description="`auto` is `conda` if conda, mamba or micromamba is there.")
    )
    layouts: Annotated[Literal["fixed", "shuffled"], one_of("fixed", "shuffled")] = Field(
        "shuffled", description="Each trial's server is linked in another order; or `fixed`."
    )
    reuse_objects: bool = Field(True, description="`false` compiles every variant from clean.")
    # What the study's inputs call for. It is no key, so that it is in no trial's hash.
    _needed: frozenset[str] = PrivateAttr(frozenset())

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in ("version", "path", "git") if getattr(self, key)]
        if len(given) > 1:
            raise Problem((given[1],), f"cannot go with `{given[0]}`. Keep one of the two.")
        _check_git(self.git, self.ref)
        if self.major is not None and self.major < 15:
            raise Problem(("version",), "too old. Use 15 or later.")
        for index, flag in enumerate(self.configure):
            if _OUR_FLAGS.match(flag):
                cure = "Use the keys `grid` and `cflags`, and remove it."
                raise Problem(("configure", index), f"pagesweep sets {flag} itself. {cure}")
        if self.must_shuffle and not self.shuffles:
            message = "under -flto, each link compiles the whole server. Use `fixed`."
            raise Problem(("layouts",), message)
        self._check_needs()
        return self

    def _check_needs(self) -> None:
        for library in sorted(self.needed_libraries):
            if self.configured_libraries.get(library) is False:
                message = f"turns {library} off, which this study needs. Remove that flag."
                raise Problem(("configure",), message)

    def with_needs(self, contrib: Iterable[str] = (), libraries: Iterable[str] = ()) -> Self:
        """A section that also builds these modules and LIBRARIES, for the same trials.

        Raises `Problem` if `configure` turns one of the libraries off.
        """
        needed = self._needed.union(libraries)
        if unknown := needed - LIBRARIES.keys():
            raise KeyError(*unknown)
        more = sorted(set(contrib) - set(self.contrib))
        section = self.model_copy(update={"contrib": (*self.contrib, *more)})
        section._needed = needed
        section._check_needs()
        return section

    def without_modules(self) -> Self:
        """The server into which `contrib` and `extensions` are installed."""
        whole = self.with_needs(libraries=self.needed_libraries)
        return whole.model_copy(update={"contrib": (), "extensions": ()})

    @property
    def shuffles(self) -> bool:
        return self.layouts == "shuffled" and "-flto" not in self.cflags

    @property
    def must_shuffle(self) -> bool:
        """The study asks for it. As a default, it gives way to a build that does not allow it."""
        return self.layouts == "shuffled" and "layouts" in self.model_fields_set

    @property
    def needed_libraries(self) -> frozenset[str]:
        return self._needed | {_CONTRIB_NEEDS[one] for one in self.contrib if one in _CONTRIB_NEEDS}

    @property
    def configured_libraries(self) -> dict[str, bool]:
        """The LIBRARIES that `configure` turns on or off."""
        found = {}
        for flag in filter(None, map(_LIBRARY_FLAG.fullmatch, self.configure)):
            found[_OTHER_NAMES.get(flag[2], flag[2])] = not flag[1] and flag[3] != "no"
        return {name: on for name, on in found.items() if name in LIBRARIES}

    @property
    def extension_sources(self) -> tuple["Postgres", ...]:
        """Each extension as a source of its own, to be fetched, held and hashed like any."""
        name = f"{self.label} extension"
        return tuple(
            Postgres.model_construct(name=name, path=one.path, git=one.git, ref=one.ref)
            for one in self.extensions
        )

    @property
    def release(self) -> str | None:
        return None if self.path or self.git else self.version or "18"

    @property
    def major(self) -> int | None:
        return int(self.release[:2]) if self.release else None

    @property
    def label(self) -> str:
        return self.name or ("local" if self.path else "git" if self.git else f"pg{self.major}")


@with_axes("grid")
class GridAxes(Section):
    data_block: Distinct[DataBlock] = axis_field(DATA_BLOCK)
    wal_block: Distinct[WalBlock] = axis_field(WAL_BLOCK)
    wal_segment: Distinct[WalSegment] = axis_field(WAL_SEGMENT)
    settings: SettingAxes = Field({}, description="Axes: a list of values for each setting.")
    design: Annotated[Literal["full", "cross", "search"], one_of("full", "cross", "search")] = (
        Field(
            "full",
            description="`cross` measures only the baseline's row and column. `search` screens all "
            "values of the `variables`, and measures only the worst and the best.",
        )
    )

    def others(self) -> dict[str, tuple[Any, ...]]:
        """By name, the values of its axes but for the block sizes and the settings."""
        return {
            name: values
            for name, axis in AXES.items()
            if axis.section == "grid" and axis not in (DATA_BLOCK, WAL_BLOCK, SETTINGS)
            if (values := getattr(self, axis.key))
        }

    def points(self) -> list[dict[str, Any]]:
        """Each combination of those and of the settings."""
        return combinations(self.others() | {SETTINGS.name: combinations(self.settings)})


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
    block: Distinct[FsBlock] | None = axis_field(FS_BLOCK)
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
    recordsize: Distinct[Recordsize] | None = axis_field(RECORDSIZE)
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
    build: Name | None = Field(
        None,
        description="Compare every build with this one. For one variant: the first.",
    )
    storage: Name | None = Field(None, description="Compare every storage with this one.")
    block: FsBlock | None = Field(None, description="Compare with this file system block size.")
    recordsize: Recordsize | None = Field(None, description="Compare with this record size.")
    wal_segment: WalSegment | None = Field(None, description="Compare with this segment size.")
    settings: Settings = Field({}, description="Compare with these values of `grid.settings`.")
