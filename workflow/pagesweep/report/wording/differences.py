"""What differed between the studies. Any of it may be why their results do."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pagesweep.core.grids import grouped
from pagesweep.core.public import QUERY
from pagesweep.report.deciding.comparison import Side, SideBySide
from pagesweep.report.wording import environment, labels, phrases
from pagesweep.tables.rows import Setting

NOT_SET, UNKNOWN = "not set", "not recorded"
# These follow from others, or differ between any two studies.
_IMPLIED = ("sha256", "seconds", "pgbench_sha256", "name", "datasets", "method")
_IMPLIED_SETTINGS = ("server_version", "shared_memory_size")  # how their names begin
_OWN_COLUMNS = ("scale", "clients", "options", "wal_segment_mb")

Described = dict[str, dict[str, str]]  # by topic and name


class Difference(NamedTuple):
    topic: str
    name: str
    values: dict[Side, str]


def differences(comparison: SideBySide) -> list[Difference]:
    shared = {match.cell.workload for match in comparison.shared}
    described = {side: _described(side, shared) for side in comparison.sides}
    found = []
    for topic in dict.fromkeys(topic for one in described.values() for topic in one):
        have = {side: one[topic] for side, one in described.items() if one.get(topic)}
        for name in dict.fromkeys(name for facts in have.values() for name in facts):
            # A key that is absent was not set. A fact or setting may be one that a release lacks.
            blank = NOT_SET if topic.startswith(("Workload", "Build")) else UNKNOWN
            values = {side: facts.get(name, blank) for side, facts in have.items()}
            if len(set(values.values()) - {UNKNOWN}) > 1:
                found.append(Difference(topic, name.removesuffix("_bytes"), values))
    return list(_merged(found))


def _described(side: Side, shared: set[str]) -> Described:
    results, context = side.results, side.results.context
    facts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    facts["Host"]["name"] = environment.host_names(results)
    for topic in ("host", "storage", "build"):
        for of_subject in results.facts.get(topic, {}).values():
            releases = [f"release {version}" for version in of_subject.get("version", ())]
            for name in of_subject.keys() - {*_IMPLIED}:
                facts[topic.title()][name] += [v for v in of_subject[name] if v not in releases]
    own = {workload: name for workload, name in side.names.items() if name in shared}
    rounds = f"auto, at most {context.rounds}" if context.sequential else str(context.rounds)
    facts["Method"] |= {"rounds": [rounds], "margin": [phrases.margin(results)]}
    if "host" in results.facts:
        facts["Method"]["method"] = [m for one in own for m in results.fact(one, "method") or ["1"]]
    for workload, name in own.items():
        keys = environment.workload_facts(results, workload)
        told = (key for key in keys if key not in _IMPLIED and not key.startswith(QUERY))
        facts[f"Workload {name}"] |= {key: keys[key] for key in told}
        cells = [cell for cell in results.cells if cell.workload == workload]
        for column in _OWN_COLUMNS:
            facts[f"Conditions of {name}"][column] = [getattr(cell, column) for cell in cells]
            facts[f"Workload {name}"].pop(column, None)
        regimes = [environment.regime(results, cell) for cell in cells]
        facts[f"Conditions of {name}"]["regime"] = regimes
    # At the baseline, since studies with other variants differ in whatever counts pages.
    for cell, name, value in results.read(Setting):
        if (
            cell.workload in own
            and cell in results.members
            and not name.startswith(_IMPLIED_SETTINGS)
        ):
            facts[f"Settings of {own[cell.workload]}"][name].append(value)
    return {
        topic: {
            name: environment.fact_words(name, filter(None, values))
            for name, values in sorted(named.items())
            if any(values)
        }
        for topic, named in facts.items()
    }


def _merged(found: list[Difference]) -> Iterator[Difference]:
    """What differs alike in several workloads is said once."""

    def alike(one: Difference) -> tuple[object, ...]:
        return one.topic.partition(" ")[0], one.name, *one.values.items()

    for first, *others in grouped(found, alike).values():
        more = [other.topic.split(" ", 2 if " of " in other.topic else 1)[-1] for other in others]
        yield first._replace(topic=labels.listed([first.topic, *more]))
