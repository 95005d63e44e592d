"""CPU time and peak memory of `pagesweep analyze --no-figures`, as a table grows in each direction.

python benchmarks/analyze.py [ROWS ...]
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HEADER = "workload,scale,step,metric,data_block_kb,wal_block_kb,round,value\n"
VARIANTS = list(itertools.product((8, 1, 2, 4, 16, 32), (8, 1, 2, 4, 16, 32, 64)))
RESULTS = (",tps", ",latency_p99_ms", "q1,seconds", "q2,seconds")
# Variants, rounds, and whether each grid is a workload of its own.
SHAPES = {
    "full grids": (42, 10, False),
    "small grids": (2, 5, False),
    "small workloads": (2, 5, True),
}


def lines(variants: int, rounds: int, apart: bool) -> Iterator[str]:
    rng = random.Random(1)
    for grid in itertools.count(1):
        for result, (data, wal) in itertools.product(RESULTS, VARIANTS[:: 42 // variants]):
            mean = 1000 * (8 / data) ** rng.choice([0, 0.1])
            for number in range(1, rounds + 1):
                value = rng.gauss(mean, 10)
                yield f"w{grid * apart},{grid},{result},{data},{wal},{number},{value:.4f}\n"


def measure(table: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", "from pagesweep.cli import main; main()"]
    command += ["analyze", table.name, "--study", "s", "--no-figures"]
    with subprocess.Popen(command, cwd=table.parent, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("analyze failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(counts: list[int]) -> None:
    print("shape                 rows  file MB    CPU s  peak MB")
    for (name, shape), count in itertools.product(SHAPES.items(), counts):
        with tempfile.TemporaryDirectory(prefix="pagesweep-analyze-") as folder:
            table = Path(folder, "table.csv")
            with table.open("w") as file:
                file.writelines(itertools.chain([HEADER], itertools.islice(lines(*shape), count)))
            seconds, peak = measure(table)
            size = table.stat().st_size / 2**20
        print(f"{name:17}{count:9}{size:9.1f}{seconds:9.1f}{peak:9.0f}", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000, 400_000])
