"""Measure what another PostgreSQL data or WAL page size would gain or cost."""

from pagesweep import compat  # noqa: F401 (importing it keeps the released names in place)
from pagesweep.version import __version__

__all__ = ["__version__"]
