"""Machine, build, settings, workloads and method in a few lines each, for the mail."""

import re
from collections.abc import Iterator, Mapping

from pagesweep.axes import words
from pagesweep.core.grids import grouped, ordered
from pagesweep.core.public import QUERY
from pagesweep.report.results import Results
from pagesweep.report.wording import environment, labels, method
from pagesweep.report.wording.environment import fact_words
from pagesweep.report.wording.labels import cut, listed
from pagesweep.report.wording.phrases import assignments, forced_checkpoints

_Facts = Mapping[str, list[str]]
_KINDS = {
    "tpch": f"queries and load {labels.TPCH}",
    "tpcc": f"order entry {labels.TPCC}",
    "insert": "single-row commits",
    "copy": "COPY",
}
_LONGEST_QUERY = 250  # characters


def _say(facts: _Facts, name: str, form: str = "{}", unless: str = "") -> str:
    text = fact_words(name, facts.get(name, []))
    return form.format(text) if text not in ("", unless, "unknown") else ""


def _sentence(title: str, *parts: str) -> str:
    return f"{title}: {', '.join(filter(None, parts))}."


def setting(results: Results) -> list[str]:
    """A paragraph for each machine, storage and build, and for the settings and the method."""
    found = [environment.unrecorded(results), *_machines(results), *_builds(results)]
    if shown := environment.posted_settings(results):
        spelt = (f"{name}={value.replace(' ', '').replace('|', ' or ')}" for name, value in shown)
        found.append(_sentence("Settings", *spelt))
    return [*found, method.in_brief(results)]


def _machines(results: Results) -> Iterator[str]:
    hosts = results.facts.get("host", {})
    described = {
        name: (
            *(_say(facts, "cpu"), _say(facts, "cores", "{} CPUs"), _say(facts, "memory_bytes")),
            *(_say(facts, "os"), _say(facts, "kernel", "kernel {}")),
            *(_say(facts, "governor", "governor {}"), _say(facts, "turbo", "turbo {}")),
        )
        for name, facts in hosts.items()
    }
    for parts, names in grouped(described, described.__getitem__).items():
        yield _sentence("Machine" if len(hosts) == 1 else f"Machine {listed(names, 3)}", *parts)
    storages = results.facts.get("storage", {})
    for name, facts in storages.items():
        own = results.facts.get("storage_settings", {}).get(name)
        yield _sentence(
            f"Storage {name}" if len(storages) > 1 else "Storage",
            f"{_say(facts, 'filesystem')} {_say(facts, 'device', 'on {}')}".strip(),
            *(_say(facts, "device_model"), _say(facts, "block_size", "{} blocks")),
            *(_say(facts, "recordsize", "recordsize {}"), _say(facts, "write_cache", "{} cache")),
            f"with {assignments(own)}" if own else "",
            _say(facts, "counted_layer", "device bytes counted {}"),
        )


def _builds(results: Results) -> Iterator[str]:
    found = results.facts.get("build", {})
    for name, facts in found.items():
        version = _say(facts, "version")
        # `x86_64-conda-linux-gnu-gcc (conda-forge gcc 16.2.0-7) 16.2.0` is `gcc 16.2.0`.
        compiler = re.sub(r"^\S*?(gcc|clang) \(.*\)", r"\1", _say(facts, "compiler"))
        patches = re.sub(r"(sha256 \w{12})\w+", r"\1", _say(facts, "patches", "patched with {}"))
        yield _sentence(
            f"Build {name}" if len(found) > 1 else "Build",
            f"PostgreSQL {version}",
            _say(facts, "source", unless=f"release {version}"),
            patches or "no patches",
            f"{compiler} {_say(facts, 'cflags')}".strip(),
            _say(facts, "configure"),
        )


def workload(results: Results, name: str) -> str:
    facts = environment.workload_facts(results, name)
    cells = [cell for cell in results.cells if cell.workload == name]
    kind = "".join(facts.get("kind", [])[:1])
    scales, clients = (
        ordered(filter(None, (getattr(c, n) for c in cells))) for n in ("scale", "clients")
    )
    regimes = sorted({environment.regime(results, cell) for cell in cells} - {""})
    parts = (
        _KINDS.get(kind)
        or _say(facts, "script", "pgbench {}")
        or ("the replay of a log" if "replay" in facts else "")
        or ("own SQL" if kind == "sql" else kind),
        words.condition("scale", "/".join(scales)),
        words.condition("clients", "/".join(clients)),
        _model(results, name),
        _say(facts, "rate", "paced at {} tps", unless="0"),
        _say(facts, "duration", "runs of {}"),
        forced_checkpoints(results, name),
        _say(facts, "warmup", "warm-up {}", unless="0 s"),
        _say(facts, "runs", "each query timed {} times", unless="1"),
        _say(facts, "cache", "{} cache"),
        _say(facts, "memory", "memory held to {}"),
        "pages evicted by pagesweep and not by the kernel" if "page_cache" in facts else "",
        " or ".join(regimes),
    )
    return _sentence(f"Workload {name}", *parts) if any(parts) else ""


def _model(results: Results, name: str) -> str:
    """What follows it in the sentence is the model's, and what went before is real."""
    factors = ordered({cell.value("shrink") for cell in results.cells if cell.workload == name})
    models = [words.condition("shrink", factor) or "the full size" for factor in factors]
    return f"as {listed(models)}" if any(factors) else ""


def statement(results: Results, name: str) -> list[str]:
    """Its lines. Everyone on the list knows pgbench's own scripts."""
    if results.fact(name, "kind") == ["pgbench"]:
        return []
    lines = "\n".join(results.fact(name, "statement")[:1]).splitlines()
    facts = environment.workload_facts(results, name)
    queries = {key.removeprefix(QUERY): facts[key][0] for key in facts if key.startswith(QUERY)}
    named = bool(lines) or len(queries) > 1
    for step, text in queries.items():
        lines += [f"-- {step}"] if named else []
        lines.append(cut(f"{' '.join(text.split()).removesuffix(';')};", _LONGEST_QUERY))
    return [line for line in lines if line.strip()]
