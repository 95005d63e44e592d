"""Whether an effect reads the same in turns as one after another.

python benchmarks/planted.py [--rounds 12] [--postgres '{cflags: -O3}']

Each effect is one setting of a server that is otherwise its baseline's twin. Both ways are pinned,
and their rounds alternate.
"""

import argparse
from dataclasses import replace

import yaml
from noise import WRITES, Keys, elsewhere, run, way

from pagesweep.core.columns import unpaired
from pagesweep.study.load import plan_of
from pagesweep.study.plan import Plan
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import Fact, SummaryRow

# The setting, the baseline's value and the planted one.
EFFECTS = {
    "CPU": ("plan_cache_mode", "auto", "force_custom_plan"),
    "synchronous writes": ("synchronous_commit", "on", "off"),
    "background writes": ("bgwriter_flush_after", "0", "8kB"),
}
# The background writer writes nearly every page that is changed.
SETTINGS = {"shared_buffers": "8MB", "bgwriter_delay": "10ms", "bgwriter_lru_maxpages": 1000}
METRICS = ("tps", "server_cpu_us_per_tx", "device_write_bytes_per_tx")


def planted(settings: dict[str, str]) -> list[str]:
    return [name for name, (key, usual, _) in EFFECTS.items() if settings[key] != usual]


def study(build: Keys, rounds: int, *, turns: bool) -> Plan:
    keys = way(WRITES, quiet=turns) | {
        "study": "turns" if turns else "alone",
        "postgres": build,
        "cpus": "auto",
        "rounds": rounds,
        "settings": SETTINGS,
        "grid": {"settings": {key: list(values) for key, *values in EFFECTS.values()}},
        "baseline": {"settings": {key: usual for key, usual, _ in EFFECTS.values()}},
    }
    whole = plan_of(keys)
    single = [c for c in whole.cells if len(planted(unpaired(c.columns["settings"]))) <= 1]
    return replace(whole, cells=single)


def compare(build: Keys, rounds: int) -> None:
    plans = [study(build, rounds, turns=turns) for turns in (False, True)]
    run(*plans)
    found: dict[tuple[str, str], list[str]] = {}
    for plan in plans:
        for row in read_rows(plan.folder / "tables", SummaryRow):
            for name in planted(unpaired(row.cell.settings)) if row.metric in METRICS else ():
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
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    asked = parser.parse_args()
    with elsewhere():
        compare(asked.postgres, asked.rounds)
