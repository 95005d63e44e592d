"""The published studies as study files, in full or in a form that takes minutes."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml

from pagesweep import storage
from pagesweep.errors import PagesweepError, suggest
from pagesweep.files import ROOT
from pagesweep.host.account import home_parent
from pagesweep.keys.fields import listed
from pagesweep.study.plan import DEMONSTRATION
from pagesweep.study.sections import Storage

PRESETS = ROOT / "config/presets"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def _obstacle(entry: dict[str, Any]) -> str | None:
    specs = Storage.model_validate(entry).points()
    return next((found for spec in specs for found in storage.problems(spec, home_parent())), None)


def preset_text(
    name: str | None, *, quick: bool, obstacle: Callable[[dict[str, Any]], str | None] = _obstacle
) -> tuple[str, list[str]]:
    """The study file, and sentences on what it leaves out."""
    if name is None:
        return (ROOT / "config/config.yaml").read_text(encoding="utf-8"), []
    if name not in preset_names():
        raise PagesweepError(f"There is no preset {name}. {suggest(name, preset_names())}")
    full = (PRESETS / f"{name}.yaml").read_text(encoding="utf-8")
    if not quick:
        return full, []
    study = untyped_keys(full) | untyped_keys(
        (PRESETS / f"quick/{name}.yaml").read_text(encoding="utf-8")
    )
    study["study"] = f"{name}-quick"
    study.pop("postgres", None)
    left_out = [f"Left out: {study.pop('left_out')}", *_drop_storages(study, obstacle)]
    study["notes"] = [DEMONSTRATION, *listed(study.get("notes", [])), *left_out]
    head = f"# The quick form of a preset. `pagesweep init {name}` writes the full one.\n"
    # Every scalar is read as text, so none needs the quotes that would keep YAML from typing it.
    body = yaml.dump(study, Dumper=_Plain, sort_keys=False, default_flow_style=None, width=100)
    return head + body, left_out


class _Plain(yaml.SafeDumper):
    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's own class variable)


def untyped_keys(text: str) -> dict[str, Any]:
    """A study file of the project's own, with every scalar as text."""
    return dict(yaml.load(text, Loader=yaml.BaseLoader))


def flow(value: Any) -> str:
    """A value as YAML on one line. None is empty, which means the key's default."""
    if value is None:
        return ""
    text = yaml.dump([value], Dumper=_Plain, default_flow_style=True, sort_keys=False, width=10**6)
    return text.strip()[1:-1]


def edited(text: str, keys: dict[str, Any]) -> str:
    """A preset with these keys instead of its own. Its comments stay, but on a changed line."""
    edits = _edits(text, yaml.compose(text), untyped_keys(text), keys)
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _edits(text: str, node: Any, old: Any, new: Any) -> Iterator[tuple[int, int, str]]:
    """Spans of the text, each with what replaces it."""

    def line_end(of: Any) -> int:
        return text.index("\n", of.end_mark.index - 1)

    if old == new:
        return
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        was = {key: old[key] for key in old if old[key] != new[key]} if type(old) is dict else old
        spelt = f"{flow(new)} # changed from {flow(was)}".lstrip()
        if isinstance(old, str) and isinstance(new, list):  # a note has become several
            spelt = _block(new, "\n")
        yield node.start_mark.index - spelt.startswith("\n"), line_end(node), spelt
    elif isinstance(node, yaml.SequenceNode):
        for item in zip(node.value, old, new, strict=True):
            yield from _edits(text, *item)
    else:
        values = {key.value: value for key, value in node.value}
        for key, value in values.items():
            yield from _edits(text, value, old[key], new[key])
        indent = "\n" + " " * node.start_mark.column
        added = [f"{indent}{key}:{_block(new[key], indent)}" for key in new if key not in old]
        end = line_end(values.get("rounds") or node.value[-1][1])
        yield end, end, "".join(added)


def _block(value: Any, indent: str) -> str:
    if isinstance(value, list):
        return "".join(f"{indent}  - {flow(item)}" for item in value)
    return f" {flow(value)}"


def _drop_storages(
    study: dict[str, Any], obstacle: Callable[[dict[str, Any]], str | None]
) -> list[str]:
    """Keep the storages that this machine can make; failing all, the default folder."""
    found = [(entry, obstacle(entry)) for entry in study.pop("storage", [])]
    kept = [entry for entry, reason in found if not reason]
    if kept:
        study["storage"] = kept
    baseline = study.get("baseline", {})
    if all(entry["name"] != baseline.get("storage") for entry in kept):
        for key in ("storage", "block", "recordsize"):
            baseline.pop(key, None)
    return [f"Left out: {reason}" for _, reason in found if reason]
