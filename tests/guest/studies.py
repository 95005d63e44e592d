"""The studies that run in the guest. The host compiles and loads for them, which is far quicker."""

import contextlib
import os
import tempfile
from pathlib import Path

from pagesweep.build.toolchain import uses_conda
from pagesweep.host.account import home_parent
from pagesweep.sizing.studies import quick_study
from pagesweep.study.load import plan_of
from pagesweep.study.presets import untyped_keys
from pagesweep.trial.datasets import ensure_dataset
from project import COMMITS, POSTGRES, study

TOOLCHAIN = os.environ.get("GUEST_TOOLCHAIN") or ("conda" if uses_conda("auto") else "system")
OURS = {"study": "s", "postgres": POSTGRES | {"toolchain": TOOLCHAIN}, "rounds": 1}
READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "clients": 1}
READS |= {"warmup": 0, "duration": 3}


def small(preset):
    """A preset's quick form, with one round of its first workload on the least data."""
    keys = untyped_keys(quick_study(preset, obstacle=lambda _: None)[0])
    least = {"scale": 1, "shrink": 1, "memory": None, "warmup": 1, "duration": 2}
    return keys | OURS | {"workloads": [keys["workloads"][0] | least]}


def one_trial(storage, workload=COMMITS, **keys):
    keys = {"settings": {"shared_buffers": "2MB"}, "checksums": False} | keys
    return study(workload | {"warmup": 0, "duration": 3}, storage=storage, **OURS | keys)


def prepare():
    plain = {"name": "any"}
    studies = [small("zfs-recordsize"), small("filesystems"), one_trial(plain)]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        for plan in map(plan_of, [*studies, one_trial(plain, READS)]):
            for cell in plan.cells:
                ensure_dataset(plan, cell, home_parent())
