"""A dry run of 10,000 trials, beside bare Snakemake on 10,000 trivial jobs.

.venv/bin/python benchmarks/dry_run.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pagesweep.files import ROOT

BARE = """
rule all:
    input: expand("out/{n}.txt", n=range(10_000))
rule one:
    output: "out/{n}.txt"
    shell: "touch {output}"
"""
STUDY = f"""
study: large
grid: {{data_block: [2, 4, 8, 16, 32], wal_block: [2, 4, 8, 16]}}
rounds: 5
workloads: {{name: w, kind: pgbench, scale: [1, 2, 3, 4, 5], clients: {list(range(1, 21))}}}
"""


def seconds(folder: str, *arguments: str | Path) -> float:
    command = [sys.executable, "-m", "snakemake", "--dry-run", *map(str, arguments)]
    began = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Snakefile").write_text(BARE)
        Path(folder, "study.yaml").write_text(STUDY)
        bare = seconds(folder)
        ours = seconds(folder, "--snakefile", ROOT / "Snakefile", "--configfile", "study.yaml")
    print(f"bare Snakemake: {bare:.1f} s; pagesweep: {ours:.1f} s; ratio: {ours / bare:.2f}")


if __name__ == "__main__":
    main()
