"""`inputs/`: a working directory from which another person can repeat the study."""

import os
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pagesweep.cache import tree_files
from pagesweep.core.units import MB, show_size
from pagesweep.dumps.files import is_compressed, is_dump, opened
from pagesweep.files import RESULTS, read_json, short_hash, write_atomically, write_json
from pagesweep.keys.conf import SettingsFile
from pagesweep.keys.fields import Input, Program
from pagesweep.progress import say
from pagesweep.run.redaction import bare_settings, redacted
from pagesweep.study.plan import Plan

LARGEST_COPY = 10 * MB  # results get attached to mails
_LARGEST_SEARCHED = 2 * LARGEST_COPY  # once it is decompressed
_OTHER_HASHES = "Only with the original do the cells that use it keep their hashes."
_STUDY, _README, _LIST, _SETTINGS = "study.yaml", "README.txt", "files.json", "settings.conf"
_TAKEN = (_SETTINGS, _STUDY, _README, _LIST, "elsewhere", str(RESULTS), ".snakemake")
_HOW = """\
To repeat this study:

    cp -r inputs repeat && cd repeat && pagesweep run

study.yaml has every default and version filled in. {results}/ holds only
what the versions resolved to, so that the cells get the same hashes.
Look at `storage` and `cpus` first: they may name that machine's own.
"""


@dataclass(frozen=True)
class Enclosure:
    """What becomes of one input."""

    given: Input
    place: Path  # from `inputs/`
    size: int
    content: dict[Path, bytes]  # by place; nothing if it is only named
    remark: str = ""


def write_inputs(plan: Plan, folder: Path) -> list[Path]:
    """Fill `inputs/` in the study's folder, and return its files."""
    target, study = folder / "inputs", plan.study
    code = {one for section in study.postgres for one in section.inputs()}
    conf = study.settings_file
    whole = [one for one in study.inputs() if not (conf and one in conf.inputs())]
    whole += [Input.read(str(path)) for path in plan.included]
    enclosures = [_enclose(one, one in code) for one in dict.fromkeys(whole)]
    keys = _pointed(yaml.safe_load(plan.lock_yaml()), study, {e.given: e.place for e in enclosures})
    if conf:
        enclosures.append(_enclose_settings(conf))
        keys["settings_file"] = _SETTINGS
    files = {place: data for one in enclosures for place, data in one.content.items()}
    if (resolved := plan.folder / "resolved.json").exists():
        files[plan.folder / resolved.name] = resolved.read_bytes()
    files[Path(_README)] = _readme(enclosures).encode()
    text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, allow_unicode=True)
    files[Path(_STUDY)] = text.encode()
    _remove_earlier(target, study.inputs())
    write_json(target / _LIST, sorted(map(str, files)))
    for place, data in files.items():
        write_atomically(target / place, data)
    for one in (one for one in enclosures if one.given in code):  # a tree's scripts must run
        for place in one.content:
            shutil.copymode(Path(one.given.path, place.relative_to(one.place)), target / place)
    for one in enclosures:
        if one.remark:
            say(f"{target / one.place}: {one.remark}")
    return [target / place for place in (*files, Path(_LIST))]


def _place(given: Input) -> Path:
    """As it lies below the working directory, since scripts name their files from there."""
    path = Path(os.path.relpath(given.path))
    if path.parts and path.parts[0] not in ("..", *_TAKEN):
        return path
    path = Path(os.path.abspath(given.path))  # noqa: PTH100 (resolve would follow links)
    return Path("elsewhere", short_hash(str(path.parent), 6), path.name)


def _enclose(given: Input, is_code: bool) -> Enclosure:
    source, place = Path(given.path), _place(given)
    paths = tree_files(source) if source.is_dir() else [source]
    size = sum(path.stat().st_size for path in paths)
    is_program = isinstance(given, Program)
    if is_program or size > LARGEST_COPY:
        why = "a program" if is_program else f"over {show_size(LARGEST_COPY)}"
        return Enclosure(given, place, size, {}, f"Not copied, since it is {why}.")
    given.unchanged()
    content = {place / path.relative_to(source): path.read_bytes() for path in paths}
    if is_code:  # a password in a patch is a test's
        return Enclosure(given, place, size, content)
    remarks = ["A dump: mind whose rows it holds before you post it."] * is_dump(source)
    for path, (name, data) in zip(paths, content.items(), strict=True):
        if is_compressed(path) or b"\0" in data:  # it cannot be edited
            with opened(path) as file:
                data = file.read(_LARGEST_SEARCHED + 1)
            if len(data) > _LARGEST_SEARCHED:
                return Enclosure(given, place, size, {}, "Not copied, since it is a large dump.")
            if redacted(data) != data:
                return Enclosure(given, place, size, {}, "Not copied, since it holds a password.")
        elif (clean := redacted(data)) != data:
            content[name] = clean
            remarks.insert(0, f"Passwords were removed. {_OTHER_HASHES}")
    return Enclosure(given, place, size, content, " ".join(dict.fromkeys(remarks)))


def _enclose_settings(file: SettingsFile) -> Enclosure:
    given, (text, secret) = file.files[0], bare_settings(file)
    remark = f"Left out as secret: {', '.join(secret)}. {_OTHER_HASHES}" if secret else ""
    place, size = Path(_SETTINGS), Path(given.path).stat().st_size
    return Enclosure(given, place, size, {place: text.encode()}, remark)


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
        remark = one.remark + " Put the original in this place." * (not one.content)
        lines += [str(one.place), original, *(f"  {line}" for line in textwrap.wrap(remark))]
    return "\n".join(lines).rstrip() + "\n"
