"""Measure what another PostgreSQL data or WAL page size would gain or cost.

Only the names in `__all__` are promised. docs/python.md describes them.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pagesweep.errors import PagesweepError
from pagesweep.version import __version__

if TYPE_CHECKING:
    from pagesweep.api import LoadedStudy, analyze, draw_grid, load_results, load_study

__all__ = [
    "LoadedStudy",
    "PagesweepError",
    "__version__",
    "analyze",
    "draw_grid",
    "load_results",
    "load_study",
]


def __getattr__(name: str) -> Any:
    """pandas and matplotlib take seconds to import, and every trial's job loads this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("pagesweep.api"), name)
