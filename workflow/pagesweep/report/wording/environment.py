"""Where and with what a study ran: hosts, storage, builds, workloads, settings and regimes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import NEWEST_METHOD
from pagesweep.core.grids import grouped, natural_key
from pagesweep.core.metrics import describe
from pagesweep.core.units import show_size
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.labels import listed
from pagesweep.report.wording.phrases import assignments
from pagesweep.tables.files import read_table
from pagesweep.tables.rows import HostRow, Value

MOST_VALUES = 7

_PER_PAGE_SETTINGS = (
    *("seq_page_cost", "random_page_cost", "bgwriter_lru_maxpages"),
    *("vacuum_cost_page_hit", "vacuum_cost_page_miss", "vacuum_cost_page_dirty"),
)
_SIZE_SETTINGS = (
    *("shared_buffers", "effective_cache_size", "work_mem", "maintenance_work_mem", "temp_buffers"),
    *("wal_buffers", "max_wal_size", "checkpoint_flush_after", "bgwriter_flush_after"),
    *("block_size", "wal_block_size", "wal_segment_size", "shared_memory_size"),
)
_MAIN_SETTINGS = (
    *("shared_buffers", "effective_cache_size", "work_mem", "wal_buffers", "max_wal_size"),
    *("checkpoint_timeout", "fsync", "synchronous_commit", "full_page_writes", "wal_compression"),
    *("wal_sync_method", "data_checksums", "max_parallel_workers_per_gather", "jit"),
)
_POSTED_SETTINGS = (
    *("shared_buffers", "max_wal_size", "fsync", "synchronous_commit", "full_page_writes"),
    *("wal_sync_method", "data_checksums"),
)
_TITLES = {"host": "Host", "storage": "Storage", "build": "Build", "workload": "Workload"}
_FIRST = ("version", "source", "patches", "kind", "script", "cpu", "cores", "filesystem")
_Q01_TO_Q22 = ", ".join(f"q{number:02}" for number in range(1, 23))
# A workload of the user's own has all these keys, whether or not it has what they are about.
_ONLY_WITH = {
    "transactions": ("duration", "warmup", "protocol", "clients", "rate", "checkpoints"),
    "queries": ("runs", "cache", "timeout", "explain_analyze"),
}

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Card:
    title: str
    facts: Facts


def cards(results: Results) -> list[Card]:
    found = []
    for topic, title in _TITLES.items():
        subjects = results.facts.get(topic, {})
        described = {name: tuple(_facts(results, topic, name)) for name in subjects}
        # The nodes of a cluster are mostly alike.
        groups = grouped(described, described.__getitem__ if topic == "host" else str)
        for alike in groups.values():
            heading = f"{title}{'s' if alike[1:] else ''} {', '.join(alike)}".strip()
            found.append(Card(heading, list(described[alike[0]])))
    told = (*_MAIN_SETTINGS, *_PER_PAGE_SETTINGS, "block_size", "wal_block_size")
    differing = (name for name, values in _in_force(results).items() if values[1:])
    for title, settings in {
        "Main settings": _MAIN_SETTINGS,
        "Settings that count pages, not pinned": _PER_PAGE_SETTINGS,
        "Other settings that differ between cells": sorted({*differing} - {*told}),
    }.items():
        found.append(Card(title, _settings(results, settings)))
    return [card for card in found if card.facts]


def unrecorded(results: Results) -> str:
    """Of a table from elsewhere."""
    if "host" in results.facts or "build" in results.facts:
        return ""
    hosts = ", ".join(host_names(results))
    return f"{f'Hosts: {hosts}. ' if hosts else ''}Machine, version and patches were not recorded."


def workload_facts(results: Results, name: str) -> dict[str, list[str]]:
    """Those that had a part in its trials."""
    facts = results.facts.get("workload", {}).get(name, {})
    lacking = _ONLY_WITH.keys() - facts.keys() if facts.get("kind") == ["sql"] else ()
    unused = {key for part in lacking for key in _ONLY_WITH[part]}
    return {key: values for key, values in facts.items() if key not in unused}


def _facts(results: Results, topic: str, subject: str) -> Facts:
    own = results.facts[topic][subject]
    facts = workload_facts(results, subject) if topic == "workload" else dict(own)
    if topic == "build":
        facts.setdefault("patches", ["none"])
    if topic == "storage" and (asked := results.facts.get("storage_settings", {}).get(subject)):
        facts["own settings"] = [assignments(asked)]
    if topic == "workload" and (regimes := _regimes(results, subject)):
        facts["regime"] = [regimes]
    return [
        (name.removesuffix("_bytes").replace("_", " "), fact_words(name, facts[name]))
        for name in sorted(facts, key=lambda name: (*_FIRST, name).index(name))
    ]


def fact_words(name: str, values: Iterable[str]) -> str:
    shown = [_value(name, value) for value in sorted(set(values), key=natural_key)]
    if len(shown) > MOST_VALUES:
        return f"{len(shown)} values, from {shown[0]} to {shown[-1]}"
    return " | ".join(shown)


def _value(name: str, value: str) -> str:
    if name == "queries" and value == _Q01_TO_Q22:
        return "q01 to q22"
    if name == "method" and value != str(NEWEST_METHOD):
        return f"of an earlier release ({value})"
    if not value.replace(".", "", 1).isdecimal():
        derived = {"tpch": labels.TPCH, "tpcc": labels.TPCC}
        return derived.get(value, value) if name == "kind" else value
    if name in (*_SIZE_SETTINGS, "memory") or name.endswith("_bytes"):
        return show_size(float(value))
    return f"{value} s" if name in ("duration", "warmup", "timeout") else value


def regime(results: Results, cell: CellColumns) -> str:
    return " or ".join(dict.fromkeys(t.regime for t in results.trials.get(cell, []) if t.regime))


def _regimes(results: Results, workload: str) -> str:
    counts = Counter(regime(results, cell) for cell in results.trials if cell.workload == workload)
    return "; ".join(f"{name} ({labels.count(n, 'cell')})" for name, n in counts.items() if name)


@once
def _in_force(results: Results) -> dict[str, list[str]]:
    pairs = (
        read_table(results.tables, "settings")[["name", "value"]]
        .drop_duplicates()
        .to_numpy()
        .tolist()
    )
    return {name: [v for _, v in each] for name, each in grouped(pairs, lambda p: p[0]).items()}


def posted_settings(results: Results) -> Facts:
    """Those that the list always asks for, and all that the study file sets."""
    study = yaml.safe_load(results.context.lock_yaml)
    sections = [study, *study.get("workloads", [])] if isinstance(study, dict) else []
    asked = (name.lower() for section in sections for name in section.get("settings") or {})
    return _settings(results, dict.fromkeys((*_POSTED_SETTINGS, *asked)))


def _settings(results: Results, wanted: Iterable[str]) -> Facts:
    values = _in_force(results)
    return [(name, fact_words(name, values[name])) for name in wanted if name in values]


def host_names(results: Results) -> list[str]:
    return sorted({row.host for row in results.read(Value)} - {""}, key=natural_key)


def host_disagreements(results: Results) -> list[str]:
    """Each host's own ratio, for the results on which they disagree."""
    by_result = grouped(results.read(HostRow), lambda row: (row.cell, row.metric))
    return [
        f"{names.in_full(results, cell)}, {describe(metric, cell.step).label}: "
        + listed([f"{labels.change(row.ratio)} on {row.host}" for row in rows], 8)
        for (cell, metric), rows in by_result.items()
        if any(row.disagrees == 1 for row in rows)
    ]
