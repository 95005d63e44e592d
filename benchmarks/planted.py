"""Whether an effect reads the same in turns as one after another.

python benchmarks/planted.py [updates] [checkpoints] [--rounds 12] [--postgres '{cflags: -O3}']

Each effect is one setting of a server that is otherwise its baseline's twin. Both ways are pinned,
and their rounds alternate.
"""

import argparse
from dataclasses import dataclass, field, replace

import yaml
from noise import WORKLOADS, Keys, elsewhere, run, way

from pagesweep.core.columns import unpaired
from pagesweep.study.load import plan_of
from pagesweep.study.plan import Plan
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import Fact, SummaryRow

METRICS = ("tps", "server_cpu_us_per_tx", "device_write_bytes_per_tx")


@dataclass(frozen=True)
class Bed:
    workload: Keys
    settings: Keys
    effects: dict[str, tuple[str, str, str]]  # the setting, the baseline's value, the planted one
    sizes: Keys = field(default_factory=dict)

    def planted(self, settings: str) -> list[str]:
        values = unpaired(settings)
        return [name for name, (key, usual, _) in self.effects.items() if values[key] != usual]


BEDS = {
    "updates": Bed(
        WORKLOADS["writes"],
        {"shared_buffers": "8MB", "bgwriter_delay": "10ms", "bgwriter_lru_maxpages": 1000},
        {
            "CPU": ("plan_cache_mode", "auto", "force_custom_plan"),
            "synchronous writes": ("synchronous_commit", "on", "off"),
        },
    ),
    # Without images, a checkpoint adds nothing to a transaction's own work.
    "checkpoints": Bed(
        WORKLOADS["writes"] | {"scale": 10, "duration": 3, "checkpoints": 0},
        {"shared_buffers": "256MB", "full_page_writes": "off", "checkpoint_completion_target": 0.1}
        | {"min_wal_size": "2MB", "synchronous_commit": "off"},
        {"background writes": ("max_wal_size", "64MB", "2MB")},
        {"data_block": "32kB", "wal_segment": "1MB"},
    ),
}


def study(bed: Bed, build: Keys, rounds: int, *, turns: bool) -> Plan:
    keys = way(bed.workload, quiet=turns) | {
        "study": "turns" if turns else "alone",
        "postgres": build,
        "cpus": "auto",
        "rounds": rounds,
        "settings": bed.settings,
        "grid": bed.sizes | {"settings": {key: list(both) for key, *both in bed.effects.values()}},
        "baseline": {"settings": {key: usual for key, usual, _ in bed.effects.values()}},
    }
    whole = plan_of(keys)
    single = [cell for cell in whole.cells if len(bed.planted(cell.columns["settings"])) <= 1]
    return replace(whole, cells=single)


def compare(bed: Bed, build: Keys, rounds: int) -> None:
    plans = [study(bed, build, rounds, turns=turns) for turns in (False, True)]
    run(*plans)
    found: dict[tuple[str, str], list[str]] = {}
    for plan in plans:
        for row in read_rows(plan.folder / "tables", SummaryRow):
            for name in bed.planted(row.cell.settings) if row.metric in METRICS else ():
                ends = (f"{one or 0:.3f}" for one in (row.ratio, row.ratio_low, row.ratio_high))
                found.setdefault((row.metric, name), []).append("{} ({} to {})".format(*ends))
    print(f"{'':46} {'one after another':23} in turns")
    for (metric, name), ratios in sorted(found.items()):
        print(f"{metric:26} {name:18} ", "  ".join(ratios))
    for fact in read_rows(plans[1].folder / "tables", Fact):
        if fact.name in ("turn_ms", "carry_over", "apart"):
            print(f"{fact.name}: {fact.value}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beds", nargs="*", default=list(BEDS))
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    asked = parser.parse_args()
    for bed in asked.beds:
        with elsewhere():
            compare(BEDS[bed], asked.postgres, asked.rounds)
