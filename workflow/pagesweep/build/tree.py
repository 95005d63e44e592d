"""A copy of the source in which configure and make run."""

import os
import shlex
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pagesweep.build.libraries import added_flags
from pagesweep.build.toolchain import Toolchain
from pagesweep.errors import PagesweepError
from pagesweep.files import RESOURCES
from pagesweep.host import process
from pagesweep.progress import log
from pagesweep.study.sections import LIBRARIES, Postgres

# Every variant is built for this prefix and then moved, so that none differs by its path.
PREFIX = "/usr/local/pgsql"
MAKEFILE = RESOURCES / "build.mk"
_FLAGS = ("--disable-rpath", "--without-icu", "--without-readline", "--without-zlib")
_NOTE = '[ -z "$CALLS" ] || printf \'%s\\0\' "$PWD" "$@" "\n" >> "$CALLS/$$"'
# Until November 2024, configure had this test. It fails under C23, and c.h then defines `bool`.
_BEFORE_C23 = b"stdbool.h that conforms to C99"


class Call(NamedTuple):
    """One call of the compiler."""

    folder: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Tree:
    work: Path  # holds the tree, and beside it the compiler's wrapper and configure's answers
    section: Postgres
    toolchain: Toolchain
    name: str = "tree"

    @property
    def path(self) -> Path:
        return self.work / self.name

    @property
    def header(self) -> Path:
        return self.path / "src/include/pg_config.h"

    def renew(self, source: Path, *, links: bool = False) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        # Through this wrapper, each call of the compiler under `make` leaves a note.
        self.toolchain.write_wrapper(self.work / "bin/cc", first=_NOTE)
        how = "-RP" if links else "-RL"
        process.run(["cp", how, "--preserve=mode,timestamps", source, self.path])

    @staticmethod
    def rewrite(path: Path, text: str) -> None:
        """Change a file and keep its time, so that make draws no conclusions of its own."""
        status = path.stat()
        path.write_text(text)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def environment(self, **extra: str) -> dict[str, str]:
        path = f"{self.work}/bin:{self.toolchain.path}"
        return self.toolchain.environment() | {"PATH": path, **extra}

    def configure(self, data_block: int, wal_block: int, *, remember: bool = False) -> None:
        """With `remember`, what configure found out about the compiler is not tested again."""
        answers = self.work / "answers"
        sizes = [f"--with-blocksize={data_block >> 10}", f"--with-wal-blocksize={wal_block >> 10}"]
        flags = [f"--prefix={PREFIX}", *_FLAGS, *added_flags(self.section)]
        flags += [*self.section.configure, *sizes]
        # A cache named on the command line would be compiled into the binaries with it.
        site = self.work / "site"
        site.write_text(f"cache_file={answers}\n" if remember else "")
        variables = ["CC=cc", f"CFLAGS={' '.join(self.cflags())}"]
        self._run(["./configure", *flags, *variables], CONFIG_SITE=str(site))

    def cflags(self) -> list[str]:
        """The study's own, and an older C where the source would not compile as C23."""
        flags = self.section.cflags.split()
        if _BEFORE_C23 in (self.path / "configure").read_bytes():
            asking = [str(self.toolchain.compiler), *flags, "-dM", "-E", "-xc", os.devnull]
            macros = process.attempt(asking, env=self.environment()).stdout
            if "#define __STDC_VERSION__ 202" in macros:
                flags.append("-std=gnu17")
        return flags

    def install(self, target: Path) -> list[Call]:
        """Make what is out of date, install it in `target`, and return the compiler's calls."""
        calls, staged = self.work / "calls", self.work / "staged"
        for folder in (calls, staged):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        shutil.copyfile(MAKEFILE, self.path / "pagesweep.mk")
        make = ["make", "--silent", f"--jobs={process.core_count()}", "--file=pagesweep.mk"]
        self._run([*make, f"DESTDIR={staged}"], CALLS=str(calls))
        for part in ("bin", "lib", "share"):
            shutil.rmtree(target / part, ignore_errors=True)
            shutil.move(f"{staged}{PREFIX}/{part}", target / part)
        (target / "lib/libpq.a").unlink(missing_ok=True)
        shutil.rmtree(target / "lib/pkgconfig", ignore_errors=True)
        notes = (note for file in calls.iterdir() for note in file.read_text().split("\0\n\0"))
        return [Call(w[0], tuple(w[1:])) for note in notes if note and (w := note.split("\0"))]

    def _run(self, command: list[str], **variables: str) -> None:
        env = self.environment(**variables)
        # make passes SIGTERM on to its children.
        done = process.attempt(command, cwd=self.path, env=env, death=signal.SIGTERM, umask=0o022)
        log(f"$ {shlex.join(command)}\n{done.stdout}")
        if done.returncode:
            raise PagesweepError(
                f"{command[0]} failed for {self.section.label}. {self._cure()}\n"
                + process.tail(done.stdout)
            )

    def _cure(self) -> str:
        section = self.section
        if section.patches or section.configure or section.cflags != "-O2" or not section.release:
            return (
                "Check its source, `patches`, `configure` and `cflags`. The conda toolchain has "
                f"only {', '.join(LIBRARIES)}; any other library needs `toolchain: system`, and "
                "that needs each library's headers."
            )
        return (
            f"It is a stock release, built with {self.toolchain.describe()}. Try its newest minor "
            "release, or another `toolchain`."
        )
