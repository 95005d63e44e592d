"""The published studies as study files."""

from typing import Any

import yaml

from pagesweep.errors import PagesweepError, suggest
from pagesweep.files import ROOT

PRESETS = ROOT / "config/presets"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def preset_text(name: str | None) -> str:
    """Without a name, the default study."""
    if name is None:
        return (ROOT / "config/config.yaml").read_text(encoding="utf-8")
    if name not in preset_names():
        raise PagesweepError(f"There is no preset {name}. {suggest(name, preset_names())}")
    return (PRESETS / f"{name}.yaml").read_text(encoding="utf-8")


def untyped_keys(text: str) -> dict[str, Any]:
    """A study file of the project's own, with every scalar as text."""
    return dict(yaml.load(text, Loader=yaml.BaseLoader))
