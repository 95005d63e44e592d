"""The published studies as study files, in full or in a form that takes minutes."""

from collections.abc import Callable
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
    study = _read(full) | _read((PRESETS / f"quick/{name}.yaml").read_text(encoding="utf-8"))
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


def _read(text: str) -> dict[str, Any]:
    return dict(yaml.load(text, Loader=yaml.BaseLoader))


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
