"""Running a recipe on a new cluster."""

import contextlib
import errno
import functools
import os
import re
import select
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from pagesweep.dumps.archive import Item, unpack
from pagesweep.dumps.files import chunks, is_compressed, opened
from pagesweep.dumps.recipe import Recipe, Restoring, Script
from pagesweep.dumps.snapshot import MOST_JOBS, NO_TRIGGERS, PSQL_FLAGS
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.sqltext import SqlStatement, quoted
from pagesweep.postgres.watchdog import Watchdog

# A grant may rest on another, and a refresh on any. In parallel, pg_restore does not see to that.
_IN_ORDER = ("ACL", "DEFAULT ACL", "MATERIALIZED VIEW DATA")
_FLAGS = (*PSQL_FLAGS, "--output=/dev/null")


def restore(cluster: Cluster, recipe: Recipe, variables: Mapping[str, str], *, rows: bool) -> None:
    """One psql runs all scripts, so that a variable lasts; each has a session of its own.

    A script that is edited or compressed reaches it through a pipe. For an archive it waits at one.
    """
    steps = [one if rows or isinstance(one, Restoring) else _no_rows(one) for one in recipe.steps]
    reconnect = "--command=\\connect -reuse-previous=on " + _connection_word(cluster)
    watch = functools.partial(cluster.watchdog, "the setup")  # anew: unpacking rests the server
    with scratch_folder(cluster.home) as folder, (folder / "said").open("wb") as errors:
        files = [(_file_for(step, folder / f"pipe-{n}"), step) for n, step in enumerate(steps)]
        command = [str(cluster.clients / "bin/psql"), *_FLAGS]
        command += [f"--set={name}={value}" for name, value in variables.items()]
        command += chain.from_iterable((reconnect, f"--file={file}") for file, _ in files)
        env = cluster.client_environment()
        with process.spawn(command, env=env, stdout=subprocess.DEVNULL, stderr=errors) as psql:
            for file, step in files:
                if file.parent != folder:
                    continue
                if not (pipe := _reached(file, psql, watch())):
                    if psql.returncode:
                        break
                    raise PagesweepError("psql ended before the setup did. Remove its \\quit.")
                with pipe:
                    if isinstance(step, Restoring):
                        _restore_archive(cluster, step, rows)
                    else:
                        _feed(pipe.fileno(), _edited(step), watch())
            if process.wait(psql, watch().check):
                said = (folder / "said").read_text(errors="replace")
                scripts = {str(file): step for file, step in files if isinstance(step, Script)}
                raise PagesweepError(_in_users_terms(said, scripts))


def _reached(pipe: Path, psql: "subprocess.Popen[bytes]", watchdog: Watchdog) -> BinaryIO | None:
    """The open pipe, once psql has done all that comes before it; None if psql has ended."""
    while psql.poll() is None:
        try:
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0)
        except OSError as error:
            if error.errno != errno.ENXIO:  # nothing reads it yet
                raise
        watchdog.check()
        time.sleep(0.005)
    return None


def _feed(pipe: int, parts: Iterable[bytes], watchdog: Watchdog) -> None:
    room = select.poll()
    room.register(pipe, select.POLLOUT)
    with contextlib.suppress(BrokenPipeError):  # psql stops reading at an error, and at \quit
        for part in (memoryview(whole) for whole in parts):
            while part:
                watchdog.check()
                if room.poll(1000):
                    part = part[os.write(pipe, part) :]


def _connection_word(cluster: Cluster) -> str:
    name = re.sub(r"['\\]", r"\\\g<0>", cluster.database)
    return quoted(f"dbname='{name}' user={cluster.client_environment()['PGUSER']}")


def _file_for(step: Script | Restoring, pipe: Path) -> Path:
    if isinstance(step, Script) and not step.edits and not is_compressed(step.path):
        return step.path.absolute()
    os.mkfifo(pipe, 0o600)
    return pipe


def _no_rows(script: Script) -> Script:
    edits = {one.start: one for one in script.edits}
    edits |= {one.start: replace(one, text="") for one in script.rows}
    return replace(script, edits=tuple(edits[start] for start in sorted(edits)))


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

    first = re.search(r"(?m)^(psql:.*?)?(ERROR|FATAL|error):", said)
    said = process.tail(said[first.start() :] if first else said)
    said = re.sub(r"(?m)^psql:(.+?):(\d+): ", place, said)
    if 'at or near ":"' in said:
        said += "\nIf that is a variable, give its value under `variables`."
    return said


def _restore_archive(cluster: Cluster, step: Restoring, rows: bool) -> None:
    # Beside the cluster, where there is room for its rows.
    with tempfile.TemporaryDirectory(dir=cluster.data.parent) as name:
        folder, path = Path(name), step.archive.path
        try:
            source = unpack(step.archive, folder, rows=rows)
        except OSError as error:
            raise PagesweepError(
                f"{path} cannot be unpacked in {folder.parent} ({error}). That takes as "
                "much room as its rows as text; PAGESWEEP_SCRATCH names another folder."
            ) from None
        wanted = [item for item in step.wanted if rows or not item.has_rows]

        def restore_items(items: list[Item], jobs: int) -> None:
            (listing := folder / "wanted").write_text("".join(f"{item.id}\n" for item in items))
            flags = ["--exit-on-error", "--no-tablespaces", f"--use-list={listing}"]
            flags += [f"--jobs={jobs}", *([] if step.owners else ["--no-owner"])]
            # An empty name leaves the database to the environment, where no name needs quoting.
            # If the schema is there already, its foreign keys and triggers have seen these rows.
            cluster.client("pg_restore", *flags, "--dbname=", source, options=NO_TRIGGERS)

        def run(sql: str) -> None:
            if sql:
                (script := folder / "script").write_bytes((step.session + sql).encode("latin-1"))
                cluster.client("psql", *_FLAGS, f"--file={script}")

        try:
            run(step.before)
            jobs = min(process.core_count(), MOST_JOBS)
            restore_items([item for item in wanted if item.kind not in _IN_ORDER], jobs)
            if last := [item for item in wanted if item.kind in _IN_ORDER]:
                restore_items(last, 1)
            run(step.after)
        except PagesweepError as error:
            # Without the command, whose files are gone.
            said = re.sub(r"(?m)^`.*\n|^psql:.*?:\d+: ", "", str(error))
            raise type(error)(f"{path}: {said}") from None
