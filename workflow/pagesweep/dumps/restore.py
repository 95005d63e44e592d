"""Running a recipe on a new cluster."""

import contextlib
import errno
import os
import re
import select
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import chain
from pathlib import Path

from pagesweep.dumps.archive import Rows
from pagesweep.dumps.files import chunks, is_compressed, opened
from pagesweep.dumps.recipe import Recipe, Restoring, Script
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.sqltext import SqlStatement, quoted

_MOST_JOBS = 16  # each may take maintenance_work_mem
_FLAGS = ("--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--output=/dev/null")


class _Psql:
    """A psql that reads its files in order, of which some are pipes."""

    def __init__(
        self, cluster: Cluster, what: str, child: "subprocess.Popen[bytes]", said: Path
    ) -> None:
        self._child, self._said = child, said
        self._cluster, self._what = cluster, what

    @contextlib.contextmanager
    def reached(self, pipe: Path) -> Iterator[int]:
        """Once psql has done all that comes before this pipe. It goes on when this ends."""
        watchdog = self._cluster.watchdog(self._what)
        while True:
            try:
                descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
                break
            except OSError as error:
                if error.errno != errno.ENXIO:  # nothing reads it yet
                    raise
            if self._child.poll() is not None:
                self.finish()
                raise PagesweepError(f"psql ended before {self._what} did. Remove its \\quit.")
            watchdog.check()
            time.sleep(0.005)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def feed(self, pipe: Path, parts: Iterable[bytes]) -> None:
        watchdog, room = self._cluster.watchdog(self._what), select.poll()
        # psql stops reading at an error, and at \quit.
        with self.reached(pipe) as descriptor, contextlib.suppress(BrokenPipeError):
            room.register(descriptor, select.POLLOUT)
            for part in (memoryview(whole) for whole in parts):
                while part:
                    watchdog.check()
                    if room.poll(1000):
                        part = part[os.write(descriptor, part) :]

    def finish(self) -> None:
        if process.wait(self._child, self._cluster.watchdog(self._what).check):
            said = self._said.read_text(errors="replace")
            first = re.search(r"(?m)^(psql:.*?)?(ERROR|FATAL|error):", said)
            raise _Refused(process.tail(said[first.start() :] if first else said))


class _Refused(PagesweepError):
    """What psql said."""


@contextlib.contextmanager
def _psql(cluster: Cluster, what: str, said: Path, words: Sequence[str]) -> Iterator[_Psql]:
    command = [str(cluster.clients / "bin/psql"), *_FLAGS, *words]
    with said.open("wb") as output:
        env = cluster.client_environment()
        with process.spawn(command, env=env, stdout=subprocess.DEVNULL, stderr=output) as child:
            yield _Psql(cluster, what, child, said)


def restore(cluster: Cluster, recipe: Recipe, variables: Mapping[str, str], *, rows: bool) -> None:
    """One psql runs all scripts, so that a variable lasts; each has a session of its own."""
    steps = [one if rows or isinstance(one, Restoring) else _no_rows(one) for one in recipe.steps]
    reconnect = "--command=\\connect -reuse-previous=on " + _connection_word(cluster)
    with scratch_folder(cluster.home) as folder:
        files = [_file_for(step, folder / f"pipe-{n}") for n, step in enumerate(steps)]
        words = [f"--set={name}={value}" for name, value in variables.items()]
        words += chain.from_iterable((reconnect, f"--file={file}") for file in files)
        try:
            with _psql(cluster, "the setup", folder / "said", words) as psql:
                for step, file in zip(steps, files, strict=True):
                    if isinstance(step, Restoring):
                        with psql.reached(file):
                            _restore_archive(cluster, step, rows)
                    elif file.parent == folder:
                        psql.feed(file, _edited(step))
                psql.finish()
        except _Refused as error:
            scripts = {
                str(f): s for f, s in zip(files, steps, strict=True) if isinstance(s, Script)
            }
            raise PagesweepError(_in_users_terms(str(error), scripts)) from None


def _connection_word(cluster: Cluster) -> str:
    name = re.sub(r"['\\]", r"\\\g<0>", cluster.database)
    return quoted(f"dbname='{name}' user={cluster.client_environment()['PGUSER']}")


def _file_for(step: Script | Restoring, pipe: Path) -> Path:
    if isinstance(step, Script) and not step.edits and not is_compressed(step.path):
        return step.path.absolute()
    os.mkfifo(pipe, 0o600)
    return pipe


def _no_rows(script: Script) -> Script:
    edits = [*script.edits, *(replace(one, text="") for one in script.rows)]
    return replace(script, edits=tuple(sorted(edits, key=lambda edit: edit.start)))


def _edited(script: Script) -> Iterator[bytes]:
    with opened(script.path) as file:
        for edit in script.edits:
            yield from chunks(file, edit.start - file.tell())
            yield edit.text.encode("latin-1")
            file.seek(edit.end)
        yield from chunks(file)


def _users_line(edits: Iterable[SqlStatement], line: int) -> int:
    for edit in edits:
        if line < edit.line + (kept := edit.text.count("\n")):
            break
        line += edit.last_line - edit.line - kept
    return line


def _in_users_terms(said: str, scripts: Mapping[str, Script]) -> str:
    def place(found: re.Match[str]) -> str:
        if script := scripts.get(found[1]):
            return f"{script.path}, line {_users_line(script.edits, int(found[2]))}: "
        return f"{found[1]}, line {found[2]}: "

    said = re.sub(r"(?m)^psql:(.+?):(\d+): ", place, said)
    if 'at or near ":"' in said:
        said += "\nIf that is a variable, give its value under `variables`."
    return said


def _restore_archive(cluster: Cluster, step: Restoring, rows: bool) -> None:
    """pg_restore makes the schema, for which it needs no zlib; the rows go through psql."""
    archive, jobs = step.archive, min(process.core_count(), _MOST_JOBS)
    with scratch_folder(cluster.home) as folder:
        (contents := folder / "toc.dat").write_bytes(archive.contents)
        (wanted := folder / "wanted").write_text("".join(f"{item.id}\n" for item in step.wanted))
        flags = ["--exit-on-error", "--no-tablespaces", *["--no-owner"] * (not step.owners)]
        # An empty name leaves the database to the environment, where no name needs quoting.
        flags += [f"--use-list={wanted}", "--dbname="]
        flags += [str(contents if archive.form == "custom" else folder)]

        def run(sql: str) -> None:
            if sql:
                (script := folder / "script").write_bytes((step.session + sql).encode("latin-1"))
                cluster.client("psql", *_FLAGS, f"--file={script}")

        try:
            run(step.before)
            cluster.client("pg_restore", "--section=pre-data", "--section=data", *flags)
            if rows:
                _load_rows(cluster, step, folder, jobs)
            cluster.client("pg_restore", "--section=post-data", f"--jobs={jobs}", *flags)
            run(step.after)
        except PagesweepError as error:
            # Without the command, whose files are gone, and its remark on compression.
            said = re.sub(
                r"(?m)^`.*\n|^.*archive is compressed.*\n|^psql:.*?:\d+: ", "", str(error)
            )
            kind = PagesweepError if isinstance(error, _Refused) else type(error)
            raise kind(said if str(archive.path) in said else f"{archive.path}: {said}") from None


def _load_rows(cluster: Cluster, step: Restoring, folder: Path, jobs: int) -> None:
    rows = Rows(step.archive)
    waiting = iter(rows.items)  # each job takes the next when it is free

    def work(psql: _Psql, pipe: Path) -> None:
        psql.feed(pipe, chain([step.session.encode("latin-1")], rows.script(waiting)))
        psql.finish()

    # The clients end first, which ends the threads.
    with ThreadPoolExecutor(jobs) as pool, contextlib.ExitStack() as stack:
        clients = {}
        for job in range(min(jobs, len(rows.items))):
            os.mkfifo(pipe := folder / f"rows-{job}", 0o600)
            started = _psql(cluster, "the rows", folder / f"said-{job}", [f"--file={pipe}"])
            clients[pipe] = stack.enter_context(started)
        tasks = [pool.submit(work, psql, pipe) for pipe, psql in clients.items()]
        for task in wait(tasks, return_when=FIRST_EXCEPTION).done:
            task.result()
