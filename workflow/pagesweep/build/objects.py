"""The objects of a server, and linking them without its tree."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pagesweep.build.snapshot import Snapshot
from pagesweep.build.toolchain import Toolchain
from pagesweep.build.workbench import link_equal_files
from pagesweep.files import file_sha256
from pagesweep.host import process

OBJECTS = "objects"
# How linkers trace the member of an archive: (libx.a)member.o, or libx.a(member.o).
_MEMBER = re.compile(r"^\(?(\S+\.a)[()](\S+\.o)\)?$", re.MULTILINE)


def keep_objects(snapshot: Snapshot, folder: Path) -> dict[str, Any]:
    """Copy all that the server is linked from, and note what it gives in make's order."""
    tree, trial = snapshot.tree, folder / "postgres"
    backend = tree.path / "src/backend"
    words = next(
        list(call.arguments)
        for call in snapshot.calls
        if call.folder == str(backend) and call.arguments[-2:] == ("-o", "postgres")
    )[:-2]
    # Checksums, hashing and sorting come from archives. Their members must move like the rest.
    command: process.Command = [tree.toolchain.compiler, *words, "-Wl,-t,-t", "-o", trial]
    members = _MEMBER.findall(process.run(command, cwd=backend, env=tree.environment()))
    paths: list[Path] = []
    before: list[str] = []
    after: list[str] = []
    for word in words:
        if word.endswith(".o"):
            paths.append(backend / word)
        elif word.endswith("_srv.a"):
            paths += [(backend / word).with_name(name) for of, name in members if of == word]
        elif not word.startswith("-L.."):
            (after if paths else before).append(word)
    names = []
    for path in (Path(os.path.normpath(path)) for path in paths):
        names.append("-".join(path.relative_to(tree.path / "src").parts))
        shutil.copyfile(snapshot.object(path), folder / names[-1])
    link(tree.toolchain, folder, [*before, *names, *after], trial)
    sha256 = file_sha256(trial)
    trial.unlink()
    link_equal_files(folder)
    return {"before": before, "objects": names, "after": after, "sha256": sha256}


def link(toolchain: Toolchain, folder: Path, words: Sequence[str], target: Path) -> None:
    # A staged server is a hard link to the cached one, which must not be written through.
    partial = target.absolute().with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        command: process.Command = [toolchain.compiler, *words, "-o", partial]
        process.run(command, cwd=folder, env=toolchain.environment())
        partial.chmod(0o755)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
