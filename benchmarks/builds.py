"""The `builds` target for all 42 variants, beside clean `configure && make -j install` runs.

    .venv/bin/python benchmarks/builds.py EMPTY_FOLDER [CLEAN_BUILDS]

The clean side is extrapolated from up to three builds. The folder is left as a filled cache.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pagesweep import cache
from pagesweep.axes.defined.grid import DATA_BLOCKS, WAL_BLOCKS
from pagesweep.build.source import Pinned, ensure_source, pin
from pagesweep.build.toolchain import ensure_toolchain
from pagesweep.build.tree import PREFIX, Tree
from pagesweep.build.variant import binaries, build_entry
from pagesweep.files import file_sha256
from pagesweep.host import process
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres

CLEAN = ((32768, 65536), (1024, 1024), (4096, 4096))
STUDY = f"""
study: builds
grid: {{data_block: {list(DATA_BLOCKS)}, wal_block: {list(WAL_BLOCKS)}}}
workloads: {{name: none, kind: insert}}
"""


def clean_build(pinned: Pinned, folder: Path, sizes: tuple[int, int]) -> float:
    """Seconds for the usual way, whose binaries must equal the shared build's."""
    folder.mkdir()
    tree = Tree(folder, pinned.section, ensure_toolchain("auto"))
    tree.renew(ensure_source(pinned))
    began = time.monotonic()
    tree.configure(*sizes)
    make = ["make", f"-j{process.core_count()}", "install", f"DESTDIR={folder}"]
    process.run(make, cwd=tree.path, env=tree.environment())
    seconds = time.monotonic() - began
    shared = binaries(build_entry(pinned, *sizes).folder)
    differing = [n for n, sha in shared.items() if file_sha256(Path(f"{folder}{PREFIX}", n)) != sha]
    print(f"clean {sizes}: {seconds:.0f} s; of {len(shared)} binaries, these differ: {differing}")
    return seconds


def main(folder: Path, sizes: tuple[tuple[int, int], ...]) -> None:
    folder.mkdir(exist_ok=True)
    if any(folder.iterdir()):
        sys.exit(f"{folder} is not empty.")
    os.environ["PAGESWEEP_CACHE"] = str(folder)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        work = Path(name)
        (work / "study.yaml").write_text(STUDY)
        began = time.monotonic()
        command = [sys.executable, "-m", "pagesweep", "run", "study.yaml", "builds"]
        subprocess.run([*command, "--quiet", "rules"], cwd=work, check=True)
        shared = time.monotonic() - began
        built = sorted(
            cache.entries(folder, "builds"),
            key=lambda e: (e.folder / "manifest.json").stat().st_mtime,
        )
        each = [(entry.facts() or {})["seconds"] for entry in built]
        inodes = {
            path.lstat().st_ino: path.lstat().st_size for path in cache.walk(folder / "builds")
        }
        print(f"{len(built)} builds from an empty cache: {shared:.0f} s; each: {each}")
        print(f"installed: {sum(inodes.values()) / 2**20:.0f} MB", flush=True)
        pinned = pin(Postgres(), Resolutions(work / "results/builds"))
        clean = statistics.fmean(clean_build(pinned, work / str(s[0]), s) for s in sizes)
    print(f"42 clean builds, extrapolated from {len(sizes)}: {42 * clean:.0f} s")
    print(f"ratio: {42 * clean / shared:.1f}")
    print(f"one variant: {each[0] / clean:.2f} of clean; two: {sum(each[:2]) / 2 / clean:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), CLEAN[: int(sys.argv[2]) if sys.argv[2:] else None])
