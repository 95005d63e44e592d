"""The axes along which cells differ. A new one is an `Axis` in any module of `defined/`."""

import importlib
import pkgutil

from pagesweep.axes import defined
from pagesweep.axes.axis import Axis
from pagesweep.core.columns import CELL_COLUMNS

_FOUND = [
    member
    for module in pkgutil.iter_modules(defined.__path__, f"{defined.__name__}.")
    for member in vars(importlib.import_module(module.name)).values()
    if isinstance(member, Axis)
]
# By name, in the order of the tables' columns.
AXES = {axis.name: axis for column in CELL_COLUMNS for axis in _FOUND if axis.column == column}
# The columns that describe a server and not its work. A baseline may name any of them.
SERVER_COLUMNS = tuple(
    name
    for name, axis in AXES.items()
    if axis.section not in ("workload", "kind") and name in CELL_COLUMNS
)


def named(name: str) -> Axis:
    """Other people's tables may have options that are no axis here. Those read `name=value`."""
    return AXES.get(name) or Axis(name, "kind")
