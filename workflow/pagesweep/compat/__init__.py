"""Released names that have moved or changed. Nothing else imports this package.

What `pagesweep.x.y` no longer has is looked up in `pagesweep.compat.x.y`, and then in the module
that it has moved to. Neither is imported until an old name is asked for.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_MOVED = {
    "context": "core.context",
    "metrics": "core.metrics",
    "record": "core.record",
    "analysis.grids": "core.grids",
    "analysis.tables": "tables.files",
    "analysis.warnings": "core.warnings",
    "study.units": "core.units",
    **{f"study.{name}": f"keys.{name}" for name in ("document", "fields", "settings")},
    **{
        f"trial.{name}": f"bench.{name}"
        for name in ("bench", "checkpoints", "queries", "series", "transactions")
    },
    **{
        f"analysis.{name}": f"importers.{name}"
        for name in (
            *("block_bench", "choose", "earlier"),
            *("external", "measurements_csv", "spreadsheet"),
        )
    },
}


def _homes(name: str) -> list[str]:
    """Where the released names of this module are now."""
    package, _, inside = name.partition(".")
    if package != "pagesweep" or not inside or inside.startswith("compat"):
        return []
    kept = Path(__file__).parent.joinpath(*inside.split("."))
    homes = [f"compat.{inside}"] * kept.with_suffix(".py").exists()
    return [f"pagesweep.{home}" for home in (*homes, _MOVED.get(inside)) if home]


class _Forwarding(Loader):
    """Loads the module as usual, if it is still there, and forwards the names that it lacks."""

    def __init__(self, usual: Loader | None, homes: list[str]) -> None:
        self._usual, self._homes = usual, homes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._usual, name)  # such as `get_source`, for tracebacks

    def exec_module(self, module: ModuleType) -> None:
        if self._usual:
            self._usual.exec_module(module)
        vars(module)["__getattr__"] = lambda name: self._find(module, name)

    def _find(self, module: ModuleType, name: str) -> Any:
        if name == "__all__" or not name.startswith("__"):
            homes = [vars(importlib.import_module(home)) for home in self._homes]
            if name == "__all__":
                return [n for names in (vars(module), *homes) for n in names if n[0] != "_"]
            for names in homes:
                if name in names:
                    return names[name]
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (homes := _homes(name)):
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Forwarding(spec.loader, homes)
        return spec


sys.meta_path.insert(0, _Finder())
