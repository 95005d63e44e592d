"""CPU time and peak memory of a dry run by its trials, beside bare Snakemake on as many jobs.

.venv/bin/python benchmarks/dry_run.py [TRIALS...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pagesweep.files import ROOT

BARE = """
rule all:
    input: expand("out/{n}.txt", n=range(config["jobs"]))
rule one:
    output: "out/{n}.txt"
    shell: "touch {output}"
"""
CELLS, VARIANTS = 500, 20
STUDY = f"""
study: large
grid: {{data_block: [2, 4, 8, 16, 32], wal_block: [2, 4, 8, 16]}}
workloads: {{name: w, kind: pgbench, scale: [1, 2, 3, 4, 5], clients: {list(range(1, 6))}}}
"""


def cost(folder: str, *arguments: str | Path) -> str:
    command = [sys.executable, "-m", "snakemake", "--dry-run", *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The dry run failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    for trials in map(int, sys.argv[1:] or ["2500", "10000", "50000"]):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Snakefile").write_text(BARE)
            Path(folder, "study.yaml").write_text(f"{STUDY}rounds: {trials // CELLS}")
            bare = cost(folder, "--config", f"jobs={trials // VARIANTS}")
            ours = cost(folder, "--snakefile", ROOT / "Snakefile", "--configfile", "study.yaml")
        print(f"{trials:,} trials: {ours}; bare Snakemake: {bare}", flush=True)


if __name__ == "__main__":
    main()
