"""`inputs/`: a working directory from which the study runs again. It is private, without rows."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pagesweep.cache import tree_files
from pagesweep.core.installation import foreign_because
from pagesweep.core.units import MB, show_size
from pagesweep.dumps.files import is_compressed, is_dump
from pagesweep.files import RESULTS, read_json, short_hash, write_atomically, write_json
from pagesweep.keys.conf import SettingsFile
from pagesweep.keys.fields import Input, Program
from pagesweep.study.plan import Plan

LARGEST_COPY = 10 * MB
_SPELLS_OUT_ROWS = re.compile(rb"\b(values|stdin)\b", re.IGNORECASE)
_STUDY, _README, _LIST, _SETTINGS = "study.yaml", "README.txt", "files.json", "settings.conf"
_TAKEN = (_SETTINGS, _STUDY, _README, _LIST, "elsewhere", str(RESULTS), ".snakemake")
_HOW = """\
To repeat this study:

    cp -r inputs repeat && cd repeat && pagesweep run

study.yaml has every default and version filled in. {results}/ holds only
what the versions resolved to, so that the cells get the same hashes.
Look at `storage` and `cpus` first: they may name that machine's own.

This folder is as private as the files that it was made from: its SQL,
variables and settings are whole.
"""


@dataclass(frozen=True)
class Enclosure:
    """What becomes of one input."""

    given: Input
    place: Path  # from `inputs/`
    size: int
    content: dict[Path, bytes]  # by place; nothing if it is only named
    why_not: str = ""


def write_inputs(plan: Plan, folder: Path) -> list[Path]:
    """Fill `inputs/` in the study's folder, and return its files."""
    target, study = folder / "inputs", plan.study
    code = {one for section in study.postgres for one in section.inputs()}
    conf = study.settings_file
    whole = [one for one in study.inputs() if not (conf and one in conf.inputs())]
    included = [Input.read(str(path)) for path in plan.included]
    data = {one for workload in study.workloads for one in getattr(workload, "data", ())}
    setup = {one for workload in study.workloads for one in getattr(workload, "setup", ())}
    rows = (data - set(included)) | set(filter(may_hold_rows, (*setup, *included)))
    rows |= {one for workload in study.workloads for one in getattr(workload, "replay", ())}
    enclosures = [_enclose(one, one in rows) for one in dict.fromkeys([*whole, *included])]
    keys = _pointed(yaml.safe_load(plan.lock_yaml()), study, {e.given: e.place for e in enclosures})
    if conf:
        enclosures.append(_enclose_settings(conf))
        keys["settings_file"] = _SETTINGS
    files = {place: copy for one in enclosures for place, copy in one.content.items()}
    if (resolved := plan.folder / "resolved.json").exists():
        files[plan.folder / resolved.name] = resolved.read_bytes()
    files[Path(_README)] = _readme(enclosures).encode()
    text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, allow_unicode=True)
    files[Path(_STUDY)] = text.encode()
    _remove_earlier(target, study.inputs())
    write_json(target / _LIST, sorted(map(str, files)))
    for place, copy in files.items():
        write_atomically(target / place, copy)
    for one in (one for one in enclosures if one.given in code):  # a tree's scripts must run
        for place in one.content:
            shutil.copymode(Path(one.given.path, place.relative_to(one.place)), target / place)
    return [target / place for place in (*files, Path(_LIST))]


def _place(given: Input) -> Path:
    """As it lies below the working directory, since scripts name their files from there."""
    path = Path(os.path.relpath(given.path))
    if path.parts and path.parts[0] not in ("..", *_TAKEN):
        return path
    path = Path(os.path.abspath(given.path))  # noqa: PTH100 (resolve would follow links)
    return Path("elsewhere", short_hash(str(path.parent), 6), path.name)


def may_hold_rows(script: Input) -> bool:
    path = Path(script.path)
    if not path.is_file() or path.stat().st_size > LARGEST_COPY:
        return True
    return is_compressed(path) or is_dump(path) or bool(_SPELLS_OUT_ROWS.search(path.read_bytes()))


def _enclose(given: Input, has_rows: bool) -> Enclosure:
    source, place = Path(given.path), _place(given)
    paths = tree_files(source) if source.is_dir() else [source]
    size = sum(path.stat().st_size for path in paths)
    for applies, why_not in (
        (has_rows, "may hold rows"),
        (isinstance(given, Program), "is a program"),
        (size > LARGEST_COPY, f"is over {show_size(LARGEST_COPY)}"),
    ):
        if applies:
            return Enclosure(given, place, size, {}, why_not)
    given.unchanged()
    content = {place / path.relative_to(source): path.read_bytes() for path in paths}
    return Enclosure(given, place, size, content)


def _enclose_settings(file: SettingsFile) -> Enclosure:
    """One file with its includes, without comments or what belongs to that installation."""
    lines = []
    for name, assignment in file.settings.items():
        value, why = (
            assignment.value.replace("\\", "\\\\").replace("'", "''"),
            foreign_because(name),
        )
        lines.append(f"# {name}: set aside ({why})\n" if why else f"{name} = '{value}'\n")
    given, place = file.files[0], Path(_SETTINGS)
    return Enclosure(
        given, place, Path(given.path).stat().st_size, {place: "".join(lines).encode()}
    )


def _pointed(keys: Any, model: Any, places: dict[Input, Path]) -> Any:
    """The keys, with the path of each input replaced by its copy's."""
    if isinstance(model, Input):
        return str(places[model])
    if isinstance(keys, list) and isinstance(model, tuple):
        return [_pointed(*pair, places) for pair in zip(keys, model, strict=True)]
    if isinstance(keys, dict):
        return {k: _pointed(value, getattr(model, k, None), places) for k, value in keys.items()}
    return keys


def _remove_earlier(target: Path, inputs: list[Input]) -> None:
    """Only what was written here: someone may have run the study in this very folder."""
    if not (target / _LIST).exists():
        return
    read = [Path(one.path).resolve() for one in inputs]
    for name in read_json(target / _LIST):
        path = (target / name).resolve()
        if path.is_relative_to(target.resolve()) and not any(map(path.is_relative_to, read)):
            path.unlink(missing_ok=True)


def _readme(enclosures: list[Enclosure]) -> str:
    lines = [_HOW.format(results=RESULTS)]
    for one in enclosures:
        original = f"  the original: {one.size:,} bytes, sha256\n  {one.given.sha256}"
        lines += [str(one.place), original]
        if one.why_not:
            lines.append(f"  Not copied, since it {one.why_not}. Put the original in this place.")
    return "\n".join(lines).rstrip() + "\n"
