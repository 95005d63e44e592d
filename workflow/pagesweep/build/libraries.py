"""The libraries that a build may be linked with, and how they travel with its programs."""

import functools
import re
import shutil
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build import toolchain
from pagesweep.build.toolchain import Toolchain
from pagesweep.files import ROOT, short_hash
from pagesweep.host import process
from pagesweep.progress import working
from pagesweep.study.sections import LIBRARIES, Postgres

SPECIFICATION = ROOT / "envs/toolchain-libraries.yaml"
_NEEDED = re.compile(r"\(NEEDED\).*\[(.+)\]")


def added_flags(section: Postgres) -> list[str]:
    """Those for `configure` that the study's needs add to its own."""
    named = section.configured_libraries
    missing = section.needed_libraries - named.keys()
    if missing and toolchain.uses_conda(section.toolchain):
        # All, as in a packaged server: then the next need costs no build and changes no binary.
        missing = frozenset(LIBRARIES.keys() - named.keys())
    return [flag for name, flag in LIBRARIES.items() if name in missing]


def key(section: Postgres) -> str | None:
    """Tells builds apart by their libraries; None for one that has none of ours."""
    how = [added_flags(section), toolchain.packages(SPECIFICATION) if _ours(section) else []]
    return short_hash(how) if any(how) else None


def _ours(section: Postgres) -> bool:
    wanted = section.needed_libraries or any(section.configured_libraries.values())
    return bool(wanted) and toolchain.uses_conda(section.toolchain)


def toolchain_for(section: Postgres) -> Toolchain:
    """The toolchain, with a compiler that finds the libraries if the section has any."""
    plain = toolchain.ensure_toolchain(section.toolchain)
    if not _ours(section):
        return plain
    name = short_hash([toolchain.packages(SPECIFICATION), str(plain.compiler)])
    entry = cache.Entry(toolchain.workshop() / "toolchains" / f"libraries-{name}")
    entry.ensure(functools.partial(_create, plain))
    env = entry.folder / "env"
    return Toolchain(entry.folder / "gcc", f"{env}/bin:{plain.path}", env / "lib")


def _create(plain: Toolchain, folder: Path) -> dict[str, Any]:
    env = folder / "env"
    with working("Installing the libraries from conda-forge"):
        toolchain.create_environment(env, SPECIFICATION)
    search = ["-isystem", f"{env}/include", f"-L{env}/lib", f"-Wl,-rpath-link,{env}/lib"]
    plain.write_wrapper(folder / "gcc", *search)
    return {}


def bundle(folder: Path, tools: Toolchain) -> None:
    """Copy into a build what it loads of the toolchain, which the server's account cannot reach."""
    if not tools.libraries:
        return
    readelf = shutil.which(f"{toolchain.CONDA_PREFIX}readelf", path=tools.path) or "readelf"
    waiting = [path for part in ("bin", "lib") for path in cache.walk(folder / part)]
    while waiting:  # libraries load libraries
        # It complains of scripts, and goes on.
        names = set(_NEEDED.findall(process.attempt([readelf, "--dynamic", *waiting]).stdout))
        ours = (folder / "lib" / name for name in names if (tools.libraries / name).exists())
        waiting = [copy for copy in ours if not copy.exists()]
        for copy in waiting:
            shutil.copyfile(tools.libraries / copy.name, copy)
            copy.chmod(0o755)
