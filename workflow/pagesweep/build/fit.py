"""What a study asks of a source, held against that source's own files."""

import re
from collections.abc import Iterator
from pathlib import Path

from pagesweep import cache
from pagesweep.build.patches import try_out
from pagesweep.build.source import Pinned
from pagesweep.errors import PagesweepError
from pagesweep.study.plan import Plan

# Settings are defined in C tables up to 18, and in guc_parameters.dat from 19.
_DEFINITION = re.compile(rb"\"(\w+)\",\s*PGC_|\bname => '(\w+)'")


def check_fit(plan: Plan, pinned: Pinned, stock: Path) -> None:
    """`stock` is the tree without its patches. Minor releases and forks differ in settings too."""
    try_out([patch.unchanged() for patch in pinned.section.patches], stock)
    if found := list(_lacking(plan, pinned, stock)):
        raise PagesweepError("\n".join(found))


def _lacking(plan: Plan, pinned: Pinned, stock: Path) -> Iterator[str]:
    section = pinned.section
    source = f"{section.label} ({pinned.describe()})"
    patched = b"".join(patch.unchanged().read_bytes() for patch in section.patches).lower()
    texts = (path.read_bytes() for path in cache.walk(stock / "src/backend/utils/misc"))
    defined = {b"".join(one).lower() for text in texts for one in _DEFINITION.findall(text)}
    asked = {".".join(map(str, place)): name for place, name, _ in plan.study.all_settings()}
    if file := plan.study.settings_file:
        asked |= {f"{file.settings[name].where}: {name}": name for name in plan.file_settings}
    for where, name in asked.items():
        if "." not in name and name.encode() not in defined and name.encode() not in patched:
            yield f"{where}: {source} has no such setting. Check its name, or remove it."
    for module in section.contrib:
        folder = f"contrib/{module}/"
        if not (stock / folder).is_dir() and folder.lower().encode() not in patched:
            yield f"postgres.contrib: {source} has no {module}. Remove it."
