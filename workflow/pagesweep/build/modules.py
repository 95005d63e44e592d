"""Modules of `contrib/` and extensions, each compiled by PGXS against one variant's headers."""

import functools
import shutil
import signal
from pathlib import Path
from typing import Any

from pagesweep.build.libraries import toolchain_for
from pagesweep.build.snapshot import Snapshot
from pagesweep.build.source import Pinned, ensure_extension, ensure_source
from pagesweep.build.tree import PREFIX
from pagesweep.build.workbench import ensure_part, link_equal_files, part_entry, server_of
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
    link_equal_files(folder)
    return {}


def ensure_modules(pinned: Pinned, data_block: int, wal_block: int) -> list[Path]:
    """For each of the source's modules, a folder with what it installs."""
    pgxs, _ = ensure_part(pinned, data_block, wal_block, PGXS, keep_pgxs)
    variant = f"{pinned.section.label} with {data_block >> 10} kB pages"

    def make(key: str, title: str, source: Path, folder: Path) -> dict[str, Any]:
        with working(f"Compiling {title} for {variant}"):
            if failure := _install(pinned, pgxs, source, folder):
                raise PagesweepError(
                    f"postgres.{key}: {title} does not build for {variant}. "
                    f"Mend or remove it.\n{failure}"
                )
        return {}

    makers = {
        f"contrib-{name}": functools.partial(make, "contrib", name, _contrib(pinned, name))
        for name in pinned.section.contrib
    }
    for one in pinned.extensions:
        title = Path(one.section.path.path if one.section.path else one.section.git or "").name
        source = ensure_extension(one)
        makers[f"extension-{one.key}"] = functools.partial(make, "extensions", title, source)
    folders = []
    for name, maker in makers.items():
        (entry := part_entry(pinned, data_block, wal_block, name)).ensure(maker)
        folders.append(entry.folder)
    return folders


def _contrib(pinned: Pinned, name: str) -> Path:
    contrib = ensure_source(server_of(pinned)) / "contrib"
    if not (contrib / name / "Makefile").is_file():
        cure = suggest(name, sorted(one.parent.name for one in contrib.glob("*/Makefile")))
        raise PagesweepError(f"postgres.contrib: {pinned.section.label} has no {name}. {cure}")
    return contrib / name


def _install(pinned: Pinned, pgxs: Path, source: Path, folder: Path) -> str | None:
    """Returns the end of make's output, if that failed."""
    tools, work = toolchain_for(pinned.section), folder / "work"
    shutil.copytree(source, work / "tree", ignore=_COMPILED)
    tools.write_wrapper(work / "cc")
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
