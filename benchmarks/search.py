"""How long a search takes to find a narrow regression, and how often it reports one that is none.

python benchmarks/search.py planted
python benchmarks/search.py null [--repeats 20] [--points 100] [--rounds 4]

`planted` runs config/examples/patch/study.yaml, once its builds are made. `null` searches one
build under two names. `--postgres '{cflags: -O3}'` gives the keys of all builds.
"""

import argparse
import json
import math
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, stdev

import yaml
from noise import Keys, elsewhere, twins

from pagesweep.files import ROOT
from pagesweep.host.account import scratch_parent
from pagesweep.report.deciding.answer import decide
from pagesweep.report.results import Results
from pagesweep.run import publish
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.waves import next_wave
from pagesweep.trial.kept import keeping_servers
from pagesweep.trial.screening import screen
from pagesweep.trial.sitting import measure
from pagesweep.trial.stored import Stored

EXAMPLE = Path("config/examples/patch/study.yaml")


def planted(build: Keys) -> None:
    study = yaml.safe_load(EXAMPLE.read_text())
    for one in study["postgres"]:
        one |= build | {"patches": [*build.get("patches", ()), *one.get("patches", ())]}
    Path("study.yaml").write_text(yaml.safe_dump(study))
    for target in ("builds", "all"):
        began = time.monotonic()
        subprocess.run([sys.executable, "-m", "pagesweep", "run", "study.yaml", target], check=True)
        print(f"{target}: {time.monotonic() - began:.0f} s")
    print(json.loads(Path("results/top-n/answer.json").read_text())["worst"])


def null(seed: int, build: Keys, points: int, rounds: int) -> Results:
    (workload,) = yaml.safe_load(EXAMPLE.read_text())["workloads"]
    workload["variables"] = {"rows": 10_000, "top": {"from": 1, "to": points}}
    keys = {"grid": {"design": "search"}, "workloads": [workload], "max_rounds": rounds}
    plan, scratch = twins(f"null-{seed}", build, 2, seed=seed, **keys), scratch_parent()
    for space in plan.spaces.values():
        screen(plan, space, space.firsts, scratch, 3600)
    plan = plan.narrowed()
    while wave := next_wave(Agenda(Stored(plan)), plan.spaces, side_by_side=False):
        for sittings in wave.jobs.values():
            with keeping_servers() as kept:
                for sitting in sittings:
                    for _, failure in measure(plan, sitting, scratch, lambda _: None, kept):
                        raise failure
    publish.tables(plan, plan.folder)
    results = Results(plan.folder)
    print(seed, results.context.searches, [row.verdict for row in results.scorecard], flush=True)
    return results


def lean(results: Results) -> float:
    """The mean logarithm of its ratios. Those of one search share their servers, and their luck."""
    return fmean(math.log(row.ratio) for row in results.scorecard if row.ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["planted", "null"])
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--points", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    given = parser.parse_args()
    with elsewhere():
        Path("config").symlink_to(ROOT / "config")
        if given.what == "planted":
            planted(given.postgres)
            return
        seeds = range(1, given.repeats + 1)
        searches = [null(n, given.postgres, given.points, given.rounds) for n in seeds]
        losses = sum(bool(decide(one).losses) for one in searches)
        gains = sum(any(row.verdict == "better" for row in one.scorecard) for one in searches)
        print(f"Of {given.repeats} searches, {losses} reported a loss and {gains} a gain.")
        if (leans := list(map(lean, searches)))[1:]:
            error = stdev(leans) / math.sqrt(len(leans))
            print(f"The second name took {fmean(leans):+.2%} longer, standard error {error:.2%}.")


if __name__ == "__main__":
    main()
