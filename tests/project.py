"""A working directory with a study, driven as a user would."""

import contextlib
import csv
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

from pagesweep.build.source import pin
from pagesweep.build.variant import ensure_build
from pagesweep.postgres.cluster import cluster_of
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres

ROOT = Path(__file__).parents[1]
# One family of builds serves all real tests. Unoptimised, it compiles three times as fast.
_QUICK = {"cflags": "-O0", "layouts": "fixed"}
POSTGRES = _QUICK | {"patches": [str(ROOT / "tests/data/three-files.patch")]}
POSTGRES_15 = _QUICK | {"version": "15"}
COMMITS = {"name": "commits", "kind": "insert", "clients": 1, "duration": "1s"}


def plain(workload):
    """With no turns and no checkpoint cycles, unless it asks for them."""
    timed = workload.get("kind") in ("pgbench", "insert", "sql")
    return {"alternate": False} | ({"checkpoints": 0} if timed else {}) | workload


def study(*workloads, **keys):
    """The cheapest way to measure. tests/method/test_defaults.py has the defaults."""
    workloads = keys.pop("workloads", workloads or [COMMITS])
    return {
        "study": "s",
        "postgres": POSTGRES,
        "grid": {"data_block": "8kB", "wal_block": "8kB"},
        "rounds": 1,
        "cpus": "all",
        "workloads": list(map(plain, workloads)),
    } | keys


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results/s"
        self.env = {}
        self.command = [sys.executable, "-m", "pagesweep"]

    def write(self, content):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        (self.folder / "study.yaml").write_text(text)
        return self

    def start(self, *words, command=None, **options):
        """In a session of its own, as under a terminal; the output goes to a file."""
        path = self.folder / f"output-{time.monotonic_ns()}.txt"
        with path.open("w") as output:
            process = subprocess.Popen(
                [*(command or self.command), *map(str, words)],
                cwd=self.folder,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        process.output = path.read_text
        return process

    def pagesweep(self, *words, fails=False, **options):
        process = self.start(*words, **options)
        status = process.wait()
        assert (status != 0) == fails, process.output()[-6000:]
        assert "Traceback" not in process.output(), process.output()[-6000:]
        return process.output()

    def run(self, *words, **options):
        """With Snakemake's own output, which `jobs` reads."""
        return self.pagesweep("run", *words, "--verbose", **options)

    def console(self, *words, **options):
        """As a user sees a run in a pipe."""
        return self.pagesweep("run", *words, **options)

    def clean(self):
        """With a cache of its own, so that the builds of the other tests stay."""
        self.env["PAGESWEEP_CACHE"] = str(self.folder / "cache")
        return self.pagesweep("clean")

    def as_checkout(self):
        """Makes bare `snakemake` work here, and returns that command."""
        for name in ("Snakefile", "workflow", "profiles", "config", "envs"):
            if not (self.folder / name).exists():
                (self.folder / name).symlink_to(ROOT / name)
        return [sys.executable, "-m", "snakemake"]

    def snakemake(self, *words, **options):
        return self.pagesweep(*words, command=self.as_checkout(), **options)

    def table(self, name, folder=None, /, **where):
        with ((folder or self.results) / f"tables/{name}.csv").open(newline="") as file:
            rows = csv.DictReader(file)
            return [row for row in rows if all(row[k] == str(v) for k, v in where.items())]

    def mean(self, metric, **where):
        (row,) = self.table("summary", metric=metric, **where)
        return float(row["mean"])

    def record_paths(self):
        return sorted(self.results.glob("trials/*/*/round-*.json"))

    def records(self):
        return [json.loads(path.read_text()) for path in self.record_paths()]

    def attempts(self):
        """Every finished measurement, with its content."""
        paths = self.results.glob("trials/*/*/*.attempts/[0-9]*/record.json")
        return {str(path.relative_to(self.results)): path.read_bytes() for path in paths}

    def processes(self):
        """The servers and clients of this folder's trials."""
        found = []
        for process in psutil.process_iter(["name", "cwd", "status"]):
            info = process.info
            if info["name"] in ("postgres", "pgbench") and info["status"] != psutil.STATUS_ZOMBIE:
                found += [process] * (info["cwd"] or "").startswith(str(self.folder))
        return found


@contextlib.contextmanager
def own_server(folder, data_block=8192):
    """A running cluster in a folder that the server's account can reach."""
    source = pin(Postgres.model_validate(POSTGRES), Resolutions(folder))
    build = ensure_build(source, data_block, 8192).folder
    (folder / "data").mkdir()
    with cluster_of(build, build, folder / "data", None, folder / "server.log") as cluster:
        cluster.initialise(18, 2**24, checksums=True)
        cluster.start({"fsync": "off"})
        yield cluster


def jobs(output):
    """The jobs that a run or a dry run lists, by rule."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):  # it ended while it was being looked at
            if found := condition():
                return found
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.02)
