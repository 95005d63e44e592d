"""The account that runs the servers, and the places on disk that it can reach."""

import contextlib
import functools
import os
import pwd
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS
from pagesweep.host import process

# A socket's whole path holds 107 bytes, and PostgreSQL's other paths 1,024.
_LONGEST_HOME = 60
_LONGEST_SCRATCH = 700


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int

    @property
    def options(self) -> dict[str, Any]:
        """Those of `subprocess.Popen` that run a program as this account."""
        if self.uid == os.geteuid():
            return {}
        return {"user": self.uid, "group": self.gid, "extra_groups": []}

    def give(self, path: Path) -> None:
        if self.options:
            os.chown(path, self.uid, self.gid)

    def can_enter(self, folder: Path) -> bool:
        return process.attempt(["test", "-x", folder], cwd="/", **self.options).returncode == 0


@functools.cache
def server_account() -> Account:
    """The user's own. PostgreSQL refuses root, so root lends an unprivileged one."""
    if os.geteuid() != 0:
        return Account(str(os.geteuid()), os.geteuid(), os.getegid())
    wanted = os.environ.get("PAGESWEEP_USER")
    # Not `postgres`: that account can write to the machine's own databases.
    for name in [wanted] if wanted else ["pagesweep", "nobody"]:
        with contextlib.suppress(KeyError):
            if (entry := pwd.getpwnam(name)).pw_uid != 0:
                return Account(name, entry.pw_uid, entry.pw_gid)
    raise PagesweepError("Servers need an unprivileged account. Name one in PAGESWEEP_USER.")


def _usable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and server_account().can_enter(folder)


def home_parent() -> Path:
    """Where a server's binaries and socket go."""
    for folder in map(Path, ("/var/tmp", "/tmp", tempfile.gettempdir())):
        short = len(bytes(folder)) <= _LONGEST_HOME
        if short and _usable(folder) and not os.statvfs(folder).f_flag & os.ST_NOEXEC:
            return folder
    raise PagesweepError(
        "Neither /var/tmp nor /tmp can hold a server's programs. Set TMPDIR to a short path that "
        "is writable, open to all accounts and not mounted noexec."
    )


def scratch_parent(*, node_local: bool = False) -> Path:
    """Where clusters go when the study names no storage."""
    if given := os.environ.get("PAGESWEEP_SCRATCH"):
        if not _usable(Path(given).absolute()):
            raise PagesweepError(
                f"PAGESWEEP_SCRATCH: {given} must be a folder that you can write to and that "
                f"account {server_account().name} can enter."
            )
        return Path(given).absolute()
    if node_local:
        folder = Path(os.environ.get("TMPDIR") or "/var/tmp")
    else:
        RESULTS.mkdir(exist_ok=True)
        folder = RESULTS.resolve()
    return folder if len(bytes(folder)) < _LONGEST_SCRATCH and _usable(folder) else home_parent()
