"""The compiler and build tools: a pinned conda-forge environment, or the machine's own."""

import functools
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pagesweep import cache
from pagesweep.errors import PagesweepError
from pagesweep.files import ROOT, short_hash
from pagesweep.host import process
from pagesweep.progress import working

SPECIFICATION = ROOT / "envs/toolchain.yaml"
_SYSTEM_TOOLS = ("gcc", "make", "bison", "flex", "perl", "ar")
CONDA_PREFIX = "x86_64-conda-linux-gnu-"


@dataclass(frozen=True)
class Toolchain:
    compiler: Path
    path: str  # the PATH of a build
    libraries: Path | None = None  # those of its own that a build may load

    def environment(self) -> dict[str, str]:
        found = {"LD_LIBRARY_PATH": str(self.libraries)} if self.libraries else {}
        return {"PATH": self.path, "LC_ALL": "C", **found}

    def describe(self) -> str:
        return _first_line(self.compiler)

    def write_wrapper(self, path: Path, *flags: str, first: str = "") -> None:
        """A script that runs the line `first`, and then the compiler with these further flags."""
        compiler = shlex.quote(str(self.compiler))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\n{first}\nexec {compiler} "$@" {shlex.join(flags)}\n')
        path.chmod(0o755)


@functools.cache
def _first_line(compiler: Path) -> str:
    return process.run([compiler, "--version"]).splitlines()[0]


def workshop() -> Path:
    """Where compiling happens: the cache, unless its path would break make, bison or conda."""
    if re.fullmatch(r"[\w/.+-]{1,100}", str(cache.root().resolve()), re.ASCII):
        return cache.root().resolve()
    own = Path(f"/var/tmp/pagesweep.{os.geteuid()}")
    own.mkdir(mode=0o700, exist_ok=True)
    if own.is_symlink() or own.stat().st_uid != os.geteuid():
        raise PagesweepError(f"{own} is not yours. Set PAGESWEEP_CACHE to a short, plain path.")
    return own / short_hash(str(cache.root()))


def _manager() -> str | None:
    found = (shutil.which(name) for name in ("micromamba", "mamba", "conda"))
    known = (os.environ.get(name) for name in ("MAMBA_EXE", "CONDA_EXE"))  # behind shell functions
    return next((path for path in (*found, *known) if path and Path(path).exists()), None)


def uses_conda(choice: str) -> bool:
    fits = os.uname().machine == "x86_64"
    return choice == "conda" or (choice == "auto" and fits and _manager() is not None)


@functools.cache
def packages(specification: Path) -> list[str]:
    return list(yaml.safe_load(specification.read_text())["dependencies"])


def toolchain_key(choice: str) -> str:
    """Tells toolchains apart without making one."""
    if uses_conda(choice):
        return f"conda-{short_hash(packages(SPECIFICATION), 8)}"
    found = shutil.which("gcc")
    return f"system-{short_hash(found and _first_line(Path(found)), 8)}"


def toolchain_problem(choice: str) -> str | None:
    if uses_conda(choice):
        if os.uname().machine != "x86_64":
            return "postgres.toolchain: the conda toolchain is for x86-64. Use `system`."
        if _manager() is None and _conda_entry().facts() is None:
            return (
                "postgres.toolchain: no conda, mamba or micromamba. Install one, or use `system`."
            )
    elif missing := [tool for tool in _SYSTEM_TOOLS if not shutil.which(tool)]:
        return (
            f"postgres.toolchain: this machine lacks {', '.join(missing)}. Install them (Debian: "
            "`apt-get install build-essential bison flex perl`), or install micromamba and use "
            "`toolchain: auto`."
        )
    return None


def _conda_entry() -> cache.Entry:
    # A conda environment works only where it was made, so a moved cache gets a new one.
    name = f"{toolchain_key('conda')}-{short_hash(str(workshop()), 6)}"
    return cache.Entry(workshop() / "toolchains" / name)


def ensure_toolchain(choice: str) -> Toolchain:
    if problem := toolchain_problem(choice):
        raise PagesweepError(problem)
    if not uses_conda(choice):
        return Toolchain(Path(shutil.which("gcc") or "gcc"), process.plain_environment()["PATH"])
    entry = _conda_entry()
    entry.ensure(_create)
    tools = entry.folder / "env/bin"
    return Toolchain(tools / f"{CONDA_PREFIX}gcc", f"{tools}:/usr/bin:/bin")


def create_environment(prefix: Path, specification: Path) -> None:
    command = [_manager() or "conda", "create", "--yes", "--quiet", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", *packages(specification)]
    process.run(command, env=dict(os.environ), cwd=prefix.parent)


def _create(folder: Path) -> dict[str, Any]:
    tools = folder / "env/bin"
    with working("Installing the toolchain from conda-forge"):
        create_environment(tools.parent, SPECIFICATION)
    for name in ("ar", "ld", "nm", "ranlib", "strip"):
        if not (tools / name).exists():
            (tools / name).symlink_to(CONDA_PREFIX + name)
    return {}
