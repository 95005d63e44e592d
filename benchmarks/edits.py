"""What a build costs after an edit to a patch, beside the first build.

    .venv/bin/python benchmarks/edits.py FOLDER ['{cflags: -O0}']

FOLDER becomes a cache, and must hold no builds. The optional mapping is the `postgres` section.
Each edit is then taken back, in a build made from the edited one, which must equal the first.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

from pagesweep import cache
from pagesweep.build.source import pin
from pagesweep.build.toolchain import ensure_toolchain, workshop
from pagesweep.build.variant import Build, ensure_build
from pagesweep.build.workbench import family
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres

PATCH = """{title}
--- a/src/backend/utils/adt/oid.c
+++ b/src/backend/utils/adt/oid.c
@@ -15,2 +15,3 @@
 #include "postgres.h"
+const int pagesweep_in_code = {code};
\x20
--- a/src/include/access/nbtree.h
+++ b/src/include/access/nbtree.h
@@ -200,3 +200,3 @@
 #define BTREE_MIN_FILLFACTOR\t\t10
-#define BTREE_DEFAULT_FILLFACTOR\t90
+#define BTREE_DEFAULT_FILLFACTOR\t{header}
 #define BTREE_NONLEAF_FILLFACTOR\t70
"""


class Builder:
    def __init__(self, folder: Path, keys: dict[str, Any]) -> None:
        self.folder, self.keys = folder, keys
        self.first: tuple[float, float] | None = None

    def build(self, title: str, code: int = 1, header: int = 91) -> Build:
        """Leaves no tree but this build's, so that the next is made from it."""
        (patch := self.folder / "my.patch").write_text(
            PATCH.format(title=title, code=code, header=header)
        )
        patches = [*self.keys.get("patches", ()), str(patch)]
        pinned = pin(
            Postgres.model_validate(self.keys | {"patches": patches}), Resolutions(self.folder)
        )
        ensure_toolchain(pinned.section.toolchain)
        began = time.monotonic(), sum(os.times()[:4])
        build = ensure_build(pinned, 8192, 8192)
        wall, cpu = time.monotonic() - began[0], sum(os.times()[:4]) - began[1]
        self.first = self.first or (wall, cpu)
        print(
            f"{title}: {wall:.0f} s, {wall / self.first[0]:.2f} of the first; "
            f"CPU {cpu:.0f} s, {cpu / self.first[1]:.2f} of the first",
            flush=True,
        )
        for entry in cache.entries(workshop(), "work"):
            if entry.folder.name != family(pinned):
                entry.remove()
        return build


def main(folder: Path, keys: dict[str, Any]) -> None:
    if (folder / "work").exists() or (folder / "builds").exists():
        sys.exit(f"{folder} holds builds.")
    folder.mkdir(exist_ok=True)
    os.environ["PAGESWEEP_CACHE"] = str(folder)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        builder = Builder(Path(name), keys)
        clean = builder.build("first build")
        for what, edit in (("a C file", {"code": 2}), ("a header", {"header": 92})):
            edited = builder.build(f"one line of {what}", **edit)
            back = builder.build(f"that line of {what} taken back")
            if not edited.sha256 != back.sha256 == clean.sha256:
                sys.exit(
                    "The edit changed nothing, or taking it back did not give the first build."
                )
            print("Its binaries equal those of the first build.", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), yaml.safe_load(sys.argv[2]) if sys.argv[2:] else {})
