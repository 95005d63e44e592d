"""A cluster on a private socket, which is stopped on every way out."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import psycopg

from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.host import process
from pagesweep.host.account import home_parent, server_account
from pagesweep.host.cpus import Cpus, confined
from pagesweep.host.scratch import scratch_folder

Connection = psycopg.Connection[tuple[Any, ...]]

DATABASE = SUPERUSER = "postgres"
_PORT = "5432"  # only names the socket
_TOO_LARGE = re.compile(rb"^\S+ 54000 ERROR: +(.*)", re.MULTILINE)  # program_limit_exceeded


class Cluster:
    def __init__(self, home: Path, clients: Path, data: Path, wal: Path | None, log: Path) -> None:
        self.home = home  # the server's programs, its socket and files for it to read
        self.clients, self.data, self.wal, self.log = clients, data, wal, log
        self.cpus: Cpus | None = None  # of the server, from its next start
        self.client_options = ""  # as for PGOPTIONS
        self.database = DATABASE  # the workload's, to which sessions and clients connect
        self._account = server_account()
        self._running = contextlib.ExitStack()
        self._server: subprocess.Popen[bytes] | None = None
        self._settings: Mapping[str, str] = {}

    def initialise(self, major: int, wal_segment: int, checksums: bool) -> None:
        self._empty_folders()
        flags = [f"--username={SUPERUSER}", "--auth=trust", "--no-locale", "--encoding=UTF8"]
        flags += ["--no-sync", f"--wal-segsize={wal_segment >> 20}", f"--pgdata={self.data}"]
        flags += ["--data-checksums"] if checksums else ["--no-data-checksums"] * (major >= 18)
        flags += [f"--waldir={self.wal}"] if self.wal else []
        process.run([self.home / "bin/initdb", *flags], **self._as_server())

    def copy_from(self, dataset: Path) -> None:
        """Copy real bytes: after a reflink, every first overwrite would be a copy-on-write."""
        self._empty_folders()
        for parent, _, names in os.walk(dataset):
            relative = Path(parent).relative_to(dataset)
            folder = self.data / relative
            if self.wal and relative == Path("pg_wal"):
                folder.symlink_to(self.wal)
            folder.mkdir(mode=0o700, exist_ok=True)
            self._account.give(folder)
            for name in names:
                with Path(parent, name).open("rb") as source, (folder / name).open("wb") as target:
                    while os.sendfile(target.fileno(), source.fileno(), None, 1 << 26):
                        pass
                self._account.give(folder / name)

    def start(self, settings: Mapping[str, str] | None = None) -> None:
        """Start with these settings, or with those of the last start."""
        self._settings = self._settings if settings is None else settings
        ours = {
            "listen_addresses": "",
            "port": _PORT,
            "unix_socket_directories": str(self.home / "socket"),
            "unix_socket_permissions": "0700",
            "log_line_prefix": "%n %e ",
            "log_checkpoints": "on",
            "restart_after_crash": "off",
        }
        # As arguments, values need no quoting and cannot add settings of their own.
        flags = [f"--{name}={value}" for name, value in {**self._settings, **ours}.items()]
        command: process.Command = [self.home / "bin/postgres", "-D", self.data, *flags]
        with self.log.open("ab") as log, confined(self.cpus):
            options = {"stdout": log, "stderr": log, **self._as_server()}
            spawned = process.spawn(command, death=signal.SIGQUIT, **options)
            self._server = server = self._running.enter_context(spawned)
        while server.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                if (self.data / "postmaster.pid").read_text().split("\n")[7].startswith("ready"):
                    return
            time.sleep(0.005)
        raise PagesweepError(f"The server did not start. Check the settings.\n{self.last_words()}")

    def stop(self) -> None:
        """Shut down cleanly."""
        assert self._server
        self._server.send_signal(signal.SIGINT)
        if self._server.wait():
            raise PagesweepError(f"The server did not stop cleanly.\n{self.last_words()}")
        self.abandon()

    def abandon(self) -> None:
        """Stop at once, for data that is about to be removed."""
        self._running.close()

    @property
    def pid(self) -> int:
        assert self._server
        return self._server.pid

    def connect(self, database: str | None = None) -> Connection:
        with _without_pg_variables():
            return psycopg.connect(
                host=str(self.home / "socket"),
                port=_PORT,
                user=SUPERUSER,
                dbname=database or self.database,
                passfile="/nonexistent",
                client_encoding="UTF8",
                autocommit=True,
                prepare_threshold=None,  # or later runs of a query would skip its planning
            )

    def execute(self, *statements: str) -> None:
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement.encode())

    def client_environment(self) -> dict[str, str]:
        return process.plain_environment(
            LD_LIBRARY_PATH=str(self.home / "client-lib"),
            PGHOST=str(self.home / "socket"),
            PGPORT=_PORT,
            PGUSER=SUPERUSER,
            PGDATABASE=self.database,
            PGPASSFILE="/nonexistent",
            PGCLIENTENCODING="UTF8",
            PGOPTIONS=self.client_options,
        )

    def client(self, program: str, *arguments: str | Path) -> str:
        command = [self.clients / "bin" / program, *arguments]
        return process.run(command, env=self.client_environment())

    def last_words(self, lines: int = 6) -> str:
        return process.tail(self._end_of_log().decode(errors="replace"), lines)

    @contextlib.contextmanager
    def limits_as_results(self) -> Iterator[None]:
        """A failure because something does not fit this page size becomes `Unsupported`."""
        try:
            yield
        except (PagesweepError, psycopg.Error) as error:
            if found := _TOO_LARGE.search(self._end_of_log()):
                raise Unsupported(found[1].decode(errors="replace")) from None
            if isinstance(error, psycopg.Error):
                raise PagesweepError(f"{error}\nThe server's log:\n{self.last_words()}") from None
            raise

    def _end_of_log(self) -> bytes:
        with contextlib.suppress(OSError), self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 2**20))
            return log.read()
        return b""

    def _empty_folders(self) -> None:
        for folder in filter(None, (self.data, self.wal)):
            for entry in folder.iterdir():
                is_folder = entry.is_dir() and not entry.is_symlink()
                shutil.rmtree(entry) if is_folder else entry.unlink()
            folder.chmod(0o700)
            self._account.give(folder)

    def _as_server(self) -> dict[str, Any]:
        if not self._account.can_enter(self.data):
            raise PagesweepError(
                f"Account {self._account.name}, which runs the server, cannot enter {self.data}. "
                "Open the folders above it (chmod o+x), or use another storage."
            )
        env = process.plain_environment(LD_LIBRARY_PATH=str(self.home / "lib"), TZ="UTC")
        return {"env": env, "cwd": "/", **self._account.options}


@contextlib.contextmanager
def _without_pg_variables() -> Iterator[None]:
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
    try:
        yield
    finally:
        os.environ.update(hidden)


@contextlib.contextmanager
def cluster_of(
    build: Path, clients: Path, data: Path, wal: Path | None, log: Path
) -> Iterator[Cluster]:
    """A cluster that is yet to be filled and started.

    Its programs are staged in a folder of its own, since the server's account may not reach the
    cache, and since that tells its processes from all others.
    """
    with scratch_folder(home_parent()) as home:
        for part in ("bin", "lib", "share"):
            shutil.copytree(build / part, home / part, symlinks=True, copy_function=_link_or_copy)
        # Were the cache's path to hold a colon, clients would silently load the system's libpq.
        (home / "client-lib").symlink_to(clients / "lib")
        (home / "socket").mkdir(mode=0o700)
        server_account().give(home / "socket")
        cluster = Cluster(home, clients, data, wal, log)
        try:
            with cluster.limits_as_results():
                yield cluster
        finally:
            cluster.abandon()


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
