"""A cluster on a private socket, which is stopped on every way out."""

import contextlib
import math
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import psycopg

from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.host import process
from pagesweep.host.account import home_parent, server_account
from pagesweep.host.cpus import Cpus, confined
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.brake import Brake, checkpointer_of
from pagesweep.postgres.locales import Locale
from pagesweep.postgres.own_time import Clock
from pagesweep.postgres.watchdog import IDLE_SECONDS, Watchdog

Connection = psycopg.Connection[tuple[Any, ...]]

DATABASE = SUPERUSER = "postgres"
_CLOCK_SOURCE = "timing_clock_source"  # from 19 on, the server may read the CPU's own counter
_PORT = "5432"  # only names the socket
# program_limit_exceeded, and the options whose bounds follow from the page size. A verbose log
# repeats the code.
_TOO_LARGE = re.compile(
    rb'^\S+ (54000|22023(?=.* bounds for option "(?:toast_tuple_target|siglen)")) ERROR: +'
    rb"(?:\1: )?(.*)",
    re.MULTILINE,
)
_ERROR_CODE = re.compile(rb"^\S+ (\w{5}) ERROR: ", re.MULTILINE)
_LOGGED_ERROR = re.compile(r"^\S+ (\w{5}) (?:ERROR|FATAL|PANIC): +(?:\1: )?(.+)", re.MULTILINE)
_LOGIN_SECONDS = 60
_UNSTOPPED = "One of its processes is stuck in the kernel. Check the storage."
# The user's time limits are for the workload, and not for the sessions that watch it.
_UNLIMITED = "-c statement_timeout=0 -c idle_session_timeout=0 -c lock_timeout=0"
_BUSY = """
    SELECT backend_type, state, wait_event_type || ':' || wait_event,
        left(regexp_replace(query, '\\s+', ' ', 'g'), 200), count(*)
    FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND wait_event_type IS DISTINCT FROM 'Activity'
    GROUP BY 1, 2, 3, 4 ORDER BY state = 'idle', 5 DESC LIMIT 4"""


class _WatchedConnection(Connection):
    """No statement waits for ever."""

    watchdog: Callable[[], Watchdog]

    def wait(self, gen: Any, *more: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *more, **options)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        watchdog = None
        try:
            state = next(steps)
            while True:
                if not (ready := (yield state)):  # psycopg looks up ten times a second
                    watchdog = watchdog or self.watchdog()
                    watchdog.check()
                state = steps.send(ready)
        except StopIteration as end:
            return end.value
        except PagesweepError:
            self.close()
            raise


class Cluster:
    def __init__(self, home: Path, clients: Path, data: Path, wal: Path | None, log: Path) -> None:
        self.home = home  # the server's programs, its socket and files for it to read
        self.clients, self.data, self.wal, self.log = clients, data, wal, log
        self.cpus: Cpus | None = None  # of the server, from its next start
        self.client_options = ""  # as for PGOPTIONS
        self.database = DATABASE  # the workload's, to which sessions and clients connect
        self.role = SUPERUSER  # as which the workload's own statements run
        self.replayer: Path | None = None  # the client that replays a log
        self.waldump: Path | None = None  # of this variant; without it, no WAL is read
        self.clock = Clock()  # can be paused if it is preloaded before the server starts
        self.haste = 1.0  # of the checkpointer's clock while `hurried`, if that is preloaded
        self.driver: subprocess.Popen[bytes] | None = None  # is paused with the server
        self.inherited: dict[str, int] = {}  # files that the server gets, by their variables
        self._brake: Brake | None = None
        self._deadline = math.inf
        self._account = server_account()
        self._running = contextlib.ExitStack()
        self._server: subprocess.Popen[bytes] | None = None
        self.settings: Mapping[str, str] = {}

    def initialise(
        self,
        major: int,
        wal_segment: int,
        checksums: bool,
        locale: str = "C",
        encoding: str = "UTF8",
    ) -> None:
        self._empty_folders()
        self.database = DATABASE
        flags = [
            f"--username={SUPERUSER}",
            "--auth=trust",
            *Locale.read(locale).initdb_flags(encoding),
        ]
        flags += ["--no-sync", f"--wal-segsize={wal_segment >> 20}", f"--pgdata={self.data}"]
        flags += ["--data-checksums"] if checksums else []
        flags += ["--no-data-checksums"] if major >= 18 and not checksums else []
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
        self.settings = self.settings if settings is None else settings
        ours = {
            "listen_addresses": "",
            "port": _PORT,
            "unix_socket_directories": str(self.home / "socket"),
            "unix_socket_permissions": "0700",
            "log_line_prefix": "%n %e ",
            "log_checkpoints": "on",
            "restart_after_crash": "off",
        }
        if self.settings.get("log_min_messages") in ("log", "fatal", "panic"):
            ours["log_min_messages"] = "error"  # checkpoints and limits are read from the log
        if self.clock.is_own and _CLOCK_SOURCE in self._sample_settings():
            ours[_CLOCK_SOURCE] = "system"
        # As arguments, values need no quoting and cannot add settings of their own.
        flags = [f"--{name}={value}" for name, value in {**self.settings, **ours}.items()]
        command: process.Command = [self.home / "bin/postgres", "-D", self.data, *flags]
        with self.log.open("ab") as log, confined(self.cpus):
            options = {"stdout": log, "stderr": log, **self._as_server()}
            options |= self.clock.given_to(options["env"])
            options["env"] |= {name: str(file) for name, file in self.inherited.items()}
            options["pass_fds"] = [*options["pass_fds"], *self.inherited.values()]
            spawned = process.spawn(command, death=signal.SIGQUIT, **options)
            self._server = server = self._running.enter_context(spawned)
        if self.clock.is_own:
            self._brake = Brake(server, self.clock)
            self._running.enter_context(self._brake.guarded(self.data, self._account.options))
        watchdog = self.watchdog("the server to start")
        while server.poll() is None:
            watchdog.check()
            with contextlib.suppress(OSError, IndexError):
                if (self.data / "postmaster.pid").read_text().split("\n")[7].startswith("ready"):
                    return
            time.sleep(0.005)
        raise PagesweepError(f"The server did not start. Check the settings.\n{self.last_words()}")

    def _sample_settings(self) -> str:
        return "".join(path.read_text() for path in self.home.glob("share/**/*.conf.sample"))

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """The server, its driver and their clock stand still. It may be entered again inside."""
        if not self._brake:
            yield
            return
        driver = self.driver.pid if self.driver and self.driver.returncode is None else None
        watchdog = Watchdog("the server to pause", self.pid, lambda: _UNSTOPPED)
        with self._brake.applied(driver, watchdog.check):
            yield

    def hurried(self) -> contextlib.AbstractContextManager[None]:
        """Around a run of its load. Between two, a model's checkpoints all but stand still."""
        if self.haste == 1:
            return contextlib.nullcontext()
        if not (checkpointer := checkpointer_of(self.pid)):
            raise PagesweepError(f"The server has no checkpointer.\n{self.last_words()}")
        return self.clock.hurrying(checkpointer, self.haste)

    @property
    def pause_seconds(self) -> float:
        """What it takes to stop and to go on."""
        return self._brake.cost if self._brake else 0

    def stop(self) -> None:
        """Shut down cleanly."""
        assert self._server
        self._server.send_signal(signal.SIGINT)
        if process.wait(self._server, self.watchdog("the server to stop").check):
            raise PagesweepError(f"The server did not stop cleanly.\n{self.last_words()}")
        self.abandon()

    def abandon(self) -> None:
        """Stop at once, for data that is about to be removed."""
        self._brake = None
        self._running.close()

    @property
    def pid(self) -> int:
        assert self._server
        return self._server.pid

    @property
    def socket(self) -> Path:
        return self.home / f"socket/.s.PGSQL.{_PORT}"

    def connect(self, database: str | None = None, role: str = SUPERUSER) -> Connection:
        with _without_pg_variables():
            connection = _WatchedConnection.connect(
                host=str(self.home / "socket"),
                port=_PORT,
                user=role,
                dbname=database or self.database,
                passfile="/nonexistent",
                client_encoding="UTF8",
                autocommit=True,
                prepare_threshold=None,  # or later runs of a query would skip its planning
                connect_timeout=_LOGIN_SECONDS,
                options=_UNLIMITED if database == "template1" else "",
            )
        connection.watchdog = lambda: self.watchdog("a statement")
        return connection

    @contextlib.contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """Any wait that lasts beyond this raises `Overdue`."""
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = math.inf

    def watchdog(
        self, what: str, seconds: float = math.inf, idle: float = IDLE_SECONDS
    ) -> Watchdog:
        seconds = min(seconds, self._deadline - time.monotonic())
        return Watchdog(what, self.pid, self.waiting_for, seconds, idle, self.clock.now)

    def waiting_for(self) -> str:
        """What the server's processes are doing, in sentences."""
        try:
            with self.connect("template1") as monitor:
                assert isinstance(monitor, _WatchedConnection)
                monitor.watchdog = lambda: Watchdog("an answer", self.pid, str, _LOGIN_SECONDS)
                rows = monitor.execute(_BUSY).fetchall()
        except (psycopg.Error, PagesweepError):
            return f"The server does not answer. Its log ends:\n{self.last_words()}"
        lines = [
            f"  {count} {kind}{'s' * (count > 1)}, {state or 'at work'}, "
            + (f"waiting for {wait}" if wait else "on the CPU")
            + (f": {query}" if query else "")
            for kind, state, wait, query, count in rows
        ]
        return "\n".join(["The server has:", *lines]) if lines else "The server is idle."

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

    def client(self, program: str, *arguments: str | Path, options: str = "") -> str:
        """`options` are added to those of PGOPTIONS."""
        command, env = [self.clients / "bin" / program, *arguments], self.client_environment()
        env["PGOPTIONS"] += f" {options}"
        return process.run(command, env=env, check=self.watchdog(program).check)

    def last_error_code(self, since: int) -> str:
        """The SQLSTATE of the last error past this offset of the log; empty if there is none."""
        with self.log.open("rb") as log:
            log.seek(since)
            return b"".join(_ERROR_CODE.findall(log.read())[-1:]).decode()

    def last_words(self) -> str:
        return process.tail(self._end_of_log().decode(errors="replace"), 6)

    @contextlib.contextmanager
    def limits_as_results(self) -> Iterator[None]:
        """A failure because something does not fit this page size becomes `Unsupported`."""
        try:
            yield
        except (PagesweepError, psycopg.Error) as error:
            if found := _TOO_LARGE.search(self._end_of_log()):
                raise Unsupported(found[2].decode(errors="replace")) from None
            failure: Exception = error
            if isinstance(error, psycopg.Error):
                failure = PagesweepError(f"{error}\nThe server's log:\n{self.last_words()}")
            # The public files name the condition in place of the message, which can quote a row.
            said = _LOGGED_ERROR.sub("", str(error))
            logged = _LOGGED_ERROR.findall(self._end_of_log().decode(errors="replace"))
            for code in [code for code, message in logged if message in said][-1:]:
                failure.add_note(f"SQLSTATE {code}")
            raise failure from None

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
