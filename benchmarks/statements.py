"""What counting statements costs, whether a planted one is named, and whether any is by chance.

python benchmarks/statements.py cost [--seconds 12]
python benchmarks/statements.py planted [--repeats 20] [--rounds 3]
python benchmarks/statements.py null [--repeats 20] [--rounds 3]

`--postgres '{cflags: -O3}'` gives the build's keys.
"""

import argparse
import contextlib
import math
import random
import re
import statistics
import time
from functools import partial
from pathlib import Path

import yaml
from noise import PGBENCH, Keys, elsewhere, run, twins

from pagesweep.bench.bench import Bench
from pagesweep.bench.turns import Turns
from pagesweep.host.account import scratch_parent
from pagesweep.host.cpus import Topology, confined
from pagesweep.postgres.pgbench import Pacer, run_pgbench
from pagesweep.run import publish
from pagesweep.study.load import plan_of
from pagesweep.study.plan import Plan
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import StatementSummary
from pagesweep.trial.member import Member

LOADS = (("select-only", "prepared"), ("select-only", "simple"), ("simple-update", "prepared"))
SPELL = 0.01  # seconds
SCRIPTS, EACH, PLANTED = 5, 10, "total_23"


def switching(bench: Bench, seconds: float, spells: list[bool], pacer: Pacer) -> None:
    """In each pair of spells, counting is on in a random one."""
    assert bench.tally
    pacer.await_clients(4)
    rng = random.Random(1)
    for _ in range(round(seconds / SPELL / 2)):
        for on in rng.sample([False, True], 2):
            with bench.tally.counting() if on else contextlib.nullcontext():
                time.sleep(SPELL)
            pacer.end_turn()
            spells.append(on)
    pacer.run(lambda _: True)


def cost(build: Keys, seconds: float) -> None:
    """On one pinned server. No commit waits for the device, which would hide the cost."""
    workload = PGBENCH | {"name": "w", "alternate": False, "checkpoints": 0}
    settings = {"shared_buffers": "256MB", "synchronous_commit": "off"}
    keys = {"postgres": build, "rounds": 1, "settings": settings, "workloads": [workload]}
    plan = plan_of({"study": "cost", "grid": {"data_block": 8, "wal_block": 8}} | keys)
    member = Member(plan, plan.trials()[0], scratch_parent())
    with member.bench(Path.cwd(), Turns(), Topology.read()) as bench:
        for script, protocol in LOADS:
            spells: list[bool] = []
            load = [f"--builtin={script}", f"--protocol={protocol}", "--client=4", "--time=9999"]
            with confined(bench.cpus.client if bench.cpus else None):
                pace = partial(switching, bench, seconds, spells)
                done = run_pgbench(bench.cluster, load, Path("pgbench.txt"), pace=pace)
            ends, counts = [0, *done.latencies.turn_ends], done.latencies.count_by_turn
            rates = [counts[n] / (ends[n + 1] - ends[n]) for n in range(len(spells))]
            lost = [(rates[n] - rates[n + 1]) * (-1) ** spells[n] for n in range(2, len(rates), 2)]
            mean, error = statistics.fmean(lost), statistics.stdev(lost) / math.sqrt(len(lost))
            tps = done.summary.tps
            print(
                f"{script}, {protocol}: {mean / tps:.2%} ± {2 * error / tps:.2%} of {tps:,.0f} tps"
            )


def fifty_statements() -> Keys:
    """One reads twice as many rows where data blocks are 4 kB."""
    Path("setup.sql").write_text(
        "CREATE TABLE t AS SELECT n AS id, n % 97 AS v FROM generate_series(1, 20000) n;\n"
        "ALTER TABLE t ADD PRIMARY KEY (id);\n"
    )
    for script in range(SCRIPTS):
        lines = ["\\set id random(1, 19000)"]
        for number in range(script * EACH, (script + 1) * EACH):
            name = f"total_{number}"
            block = "current_setting('block_size')::int"
            rows = f"400 * 8192 / {block}" if name == PLANTED else str(1 + number % 7 * 60)
            lines.append(f"SELECT sum(v) AS {name} FROM t WHERE id BETWEEN :id AND :id + {rows};")
        Path(f"script-{script}.sql").write_text("\n".join(lines) + "\n")
    scripts = [f"script-{script}.sql" for script in range(SCRIPTS)]
    own = {"name": "w", "kind": "sql", "setup": "setup.sql", "transactions": scripts}
    return own | {"clients": 1, "warmup": 0, "duration": 1, "checkpoints": 0}


def named_in_mail(plan: Plan) -> set[str]:
    run(plan)
    publish.report(plan.folder)
    findings = (plan.folder / "summary.txt").read_text().partition("Main results:")[0]
    return set(re.findall(r"`SELECT\s+sum\(v\)\s+AS\s+(\w+)", findings))


def repeated(what: str, build: Keys, repeats: int, rounds: int) -> None:
    right = 0
    for seed in range(repeats):
        keys = {"rounds": rounds, "seed": seed, "workloads": [fifty_statements()]}
        if what == "null":
            plan = twins(f"null-{seed}", build, 2, **keys)
        else:
            grid = {"data_block": [4, 8], "wal_block": 8}
            plan = plan_of({"study": f"planted-{seed}", "postgres": build, "grid": grid} | keys)
        named = named_in_mail(plan)
        right += named == (set() if what == "null" else {PLANTED})
        rows = [row for row in read_rows(plan.folder / "tables", StatementSummary) if row.ratio]
        most = max(rows, key=lambda row: row.ratio or 0)
        firm = sum(row.verdict in ("better", "worse") for row in rows)
        ends = f"{most.ratio:.2f} ({most.ratio_low:.2f} to {most.ratio_high:.2f})"
        print(f"named {sorted(named)}; {firm} of {len(rows)} differ; at most {ends}", flush=True)
    said = "no statement" if what == "null" else "the planted statement and no other"
    print(f"The mail named {said} in {right} of {repeats} studies.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cost", "planted", "null"])
    parser.add_argument("--seconds", type=float, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    asked = parser.parse_args()
    with elsewhere():
        if asked.what == "cost":
            cost(asked.postgres, asked.seconds)
        else:
            repeated(asked.what, asked.postgres, asked.repeats, asked.rounds)
