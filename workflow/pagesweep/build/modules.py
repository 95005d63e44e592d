"""Modules of `contrib/` and extensions, each compiled by PGXS against one variant's headers."""

import functools
import os
import shlex
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.libraries import toolchain_for
from pagesweep.build.snapshot import Snapshot
from pagesweep.build.source import Pinned, ensure_extension, ensure_source
from pagesweep.build.tree import PREFIX
from pagesweep.build.workbench import ensure_part, link_equal_parts, part_entry, server_of
from pagesweep.errors import PagesweepError, suggest
from pagesweep.host import process
from pagesweep.progress import log, working

PGXS = "pgxs"
_MAKEFILES = (
    "config/install-sh",
    "config/missing",
    "src/Makefile.global",
    "src/Makefile.port",
    "src/Makefile.shlib",
    "src/makefiles/pgxs.mk",
    "src/nls-global.mk",
)
_ARCHIVES = ("src/common/libpgcommon.a", "src/port/libpgport.a")
# What an earlier `make` left in an extension's folder was compiled for some other page size.
_COMPILED = shutil.ignore_patterns("*.o", "*.so", "*.bc", ".deps")


@dataclass(frozen=True)
class _Module:
    key: str  # of the study file
    name: str  # in the cache
    title: str
    source: Path


def keep_pgxs(snapshot: Snapshot, folder: Path) -> dict[str, Any]:
    """What an installation offers to extensions: headers, makefiles, libraries and pg_config."""
    tree, env = snapshot.tree, snapshot.tree.environment()
    shutil.copytree(f"{tree.work}/staged{PREFIX}/include", folder / "include")
    for place in ("include", "include/server"):
        (folder / place / "pg_config.h").write_text(snapshot.header)
    for name in _MAKEFILES:
        (folder / "lib/pgxs" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree.path / name, folder / "lib/pgxs" / name)
    shutil.copy(tree.path / "src/interfaces/libpq/libpq.so", folder / "lib")
    for archive in (tree.path / name for name in _ARCHIVES):
        names = process.run(["ar", "t", archive], env=env).split()
        members = [snapshot.object(archive.with_name(name)) for name in names]
        process.run(["ar", "crs", folder / "lib" / archive.name, *members], env=env)
    (folder / "bin").mkdir()
    main = tree.path / "src/bin/pg_config/pg_config.c"
    flags = ["-D_GNU_SOURCE", "-Iinclude/server", "-Llib", "-lpgcommon", "-lpgport", "-lm"]
    process.run([tree.toolchain.compiler, main, *flags, "-o", "bin/pg_config"], cwd=folder, env=env)
    link_equal_parts(folder, PGXS)
    return {}


def ensure_modules(pinned: Pinned, data_block: int, wal_block: int) -> list[Path]:
    """For each of the source's modules, a folder with what it installs."""
    modules = _modules(pinned)
    pgxs, _ = ensure_part(pinned, data_block, wal_block, PGXS, keep_pgxs)
    variant = f"{pinned.section.label} with {data_block >> 10} kB data blocks"

    def make(module: _Module, folder: Path) -> dict[str, Any]:
        with working(f"Compiling {module.title} for {variant}"):
            if failure := _install(pinned, pgxs, module.source, folder):
                raise PagesweepError(
                    f"postgres.{module.key}: {module.title} does not build for {variant}. "
                    f"Mend or remove it.\n{failure}"
                )
        return {}

    entries = [part_entry(pinned, data_block, wal_block, module.name) for module in modules]
    for module, entry in zip(modules, entries, strict=True):
        entry.ensure(functools.partial(make, module))
    return [entry.folder for entry in entries]


def _modules(pinned: Pinned) -> list[_Module]:
    found = []
    for name in pinned.section.contrib:
        contrib = ensure_source(server_of(pinned)) / "contrib"
        if not (contrib / name / "Makefile").is_file():
            cure = suggest(name, sorted(one.parent.name for one in contrib.glob("*/Makefile")))
            raise PagesweepError(f"postgres.contrib: {pinned.section.label} has no {name}. {cure}")
        found.append(_Module("contrib", f"contrib-{name}", name, contrib / name))
    for one in pinned.extensions:
        title = Path(one.section.path.path if one.section.path else one.section.git or "").name
        found.append(_Module("extensions", f"extension-{one.key}", title, ensure_extension(one)))
    return found


def _install(pinned: Pinned, pgxs: Path, source: Path, folder: Path) -> str | None:
    """Returns the end of make's output, if that failed."""
    tools, work = toolchain_for(pinned.section), folder / "work"
    shutil.copytree(source, work / "tree", ignore=_COMPILED)
    (work / "cc").write_text(f'#!/bin/sh\nexec {shlex.quote(str(tools.compiler))} "$@"\n')
    (work / "cc").chmod(0o755)
    env = tools.environment() | {"PATH": f"{work}:{pgxs}/bin:{tools.path}"}
    make = ["make", "--silent", f"--jobs={process.core_count()}", "USE_PGXS=1"]
    make += [f"PG_CONFIG={pgxs}/bin/pg_config", f"DESTDIR={work}/staged"]
    for goal in ("all", "install"):
        done = process.attempt(
            [*make, goal], cwd=work / "tree", env=env, death=signal.SIGTERM, umask=0o022
        )
        log(done.stdout)
        if done.returncode:
            return process.tail(done.stdout) or "make failed."
    for part in ("bin", "lib", "share"):
        if (installed := Path(f"{work}/staged{pgxs}", part)).exists():
            installed.rename(folder / part)
    shutil.rmtree(work)
    return None if any(folder.iterdir()) else "`make install` installed nothing."


def merge(folders: list[Path], target: Path) -> None:
    """Put builds and modules together. Of two files of one name, the later stands."""
    for folder in folders:
        for path in (
            path for part in ("bin", "lib", "share") for path in cache.walk(folder / part)
        ):
            place = target / path.relative_to(folder)
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            try:
                os.link(path, place, follow_symlinks=False)
            except OSError:
                shutil.copy2(path, place, follow_symlinks=False)
