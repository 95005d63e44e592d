"""Applying a user's patches, and only where there is no doubt about each hunk's place."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host import process

_HEADER = re.compile(rb"(?:---|\+\+\+|\*\*\*|diff|Index:) .*")
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


@dataclass(frozen=True)
class Hunk:
    file: str
    line: int  # where the patch says that `old` starts
    old: list[bytes]
    new: list[bytes]
    is_first: bool  # under its file's header


def apply(patch: Path, tree: Path) -> None:
    """Fuzz would drop a hunk's context, and put it wherever the rest happens to fit."""
    command: process.Command = ["patch", "-p1", "--batch", "--forward", "--fuzz=0", "-i", patch]
    if not shutil.which("patch"):
        command = ["git", "apply", patch]
    if not (text := patch.read_bytes()).strip():
        raise PagesweepError(f"postgres.patches: {patch} is empty. Write it anew, or remove it.")
    hunks = list(_hunks(text))
    doubt = _misplaced(hunks, tree)
    # Inside a checkout, git would take paths from that checkout's root and skip every file.
    env = process.plain_environment(GIT_CEILING_DIRECTORIES=str(tree.resolve().parent))
    done = process.attempt(command, cwd=tree, env=env)
    if not hunks and "(offset " in done.stdout:
        doubt = "It is no unified diff, and its lines have moved."
    if why := process.tail(done.stdout) if done.returncode else doubt:
        raise PagesweepError(
            f"postgres.patches: {patch} does not apply exactly. Rebase it onto this source.\n{why}"
        )


def try_out(patches: Sequence[Path], source: Path) -> None:
    """Apply them to a copy of just the files that they name."""
    lines = (line for patch in patches for line in patch.read_bytes().splitlines())
    named = {_stripped(word) for line in lines if _HEADER.match(line) for word in line.split()}
    with tempfile.TemporaryDirectory() as folder:
        for name in named:
            if ".." not in Path(name).parts and (source / name).is_file():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, Path(folder, name))
        for patch in patches:
            apply(patch, Path(folder))


def _stripped(word: bytes) -> str:
    """A path as `-p1` takes it. A mail's prose may hold any other word."""
    return word[:250].decode(errors="replace").partition("/")[2].lstrip("/")


def _hunks(text: bytes) -> Iterator[Hunk]:
    """Those of a unified diff."""
    lines, file, is_first = iter(text.splitlines()), "", True
    for line in lines:
        if line.startswith(b"+++ "):
            file, is_first = _stripped(line[4:].partition(b"\t")[0].strip()), True
        elif head := _HUNK.match(line):
            hunk, is_first = Hunk(file, int(head[1]), [], [], is_first), False
            while len(hunk.old) < int(head[2] or 1) or len(hunk.new) < int(head[3] or 1):
                if (body := next(lines, None)) is None:
                    break
                if not body.startswith((b"+", b"\\")):
                    hunk.old.append(body[1:])
                if not body.startswith((b"-", b"\\")):
                    hunk.new.append(body[1:])
            yield hunk


def _misplaced(hunks: list[Hunk], tree: Path) -> str | None:
    """A hunk may have moved if it fits only one place, or as far as the hunk before it did."""
    files: dict[str, list[bytes]] = {}
    shift = 0
    for hunk in hunks:
        if hunk.file not in files:
            path = tree / hunk.file
            files[hunk.file] = path.read_bytes().splitlines() if path.is_file() else []
        if hunk.is_first:
            shift = 0
        lines, size = files[hunk.file], len(hunk.old)
        if lines and not size:
            return f"The hunk for line {hunk.line} of {hunk.file} has no lines of context."
        places = [n for n in range(len(lines) - size + 1) if lines[n : n + size] == hunk.old]
        stated = max(hunk.line - 1, 0)
        if stated + shift in places:
            places = [stated + shift]
        if places[1:]:
            return (
                f"The hunk for line {hunk.line} of {hunk.file} is not there, and fits "
                f"{len(places)} other places, such as lines {places[0] + 1} and {places[1] + 1}."
            )
        for place in places:
            lines[place : place + size] = hunk.new
            shift = place - stated + len(hunk.new) - size
    return None
