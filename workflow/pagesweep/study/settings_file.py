"""What a study keeps of a production server's configuration."""

import re
from collections import defaultdict
from collections.abc import Callable

from pagesweep.core.installation import foreign_because
from pagesweep.dumps.parts import preloaded
from pagesweep.keys.conf import SettingsFile, in_bytes
from pagesweep.keys.settings import catalogue, normal_value, of_another_system
from pagesweep.study.model import Study
from pagesweep.workloads.base import Workload
from pagesweep.workloads.review import Review

# Settings of releases before 15, which the catalogue does not list.
_RETIRED = (
    "checkpoint_segments default_with_oids min_parallel_relation_size operator_precedence_warning "
    "replacement_sort_tuples sql_inheritance vacuum_cleanup_index_scale_factor wal_keep_segments"
)
_DISTURBING = {
    "auto_explain": "it only logs",
    "auth_delay": "it is about logins",
    "passwordcheck": "it is about logins",
    "pg_prewarm": "it would fill buffers that a trial has emptied",
}
_OLD_VALUES = {("wal_level", "archive"): "replica", ("wal_level", "hot_standby"): "replica"}


def keep_settings(
    study: Study, file: SettingsFile, found: Review, can_build: Callable[[str], bool]
) -> dict[str, str]:
    """Only what all of the study's sources can take, so that they are compared on equal terms."""
    found.set_aside += file.absent
    for mistake in file.mistakes:
        found.problem(mistake)
    kept = {}
    aside: dict[str, list[str]] = defaultdict(list)
    absent = [
        module
        for name, given in file.settings.items()
        for module in preloaded(name, given.value)
        if module in _DISTURBING or not can_build(module)
    ]
    for module in absent:
        why = _DISTURBING.get(module, "it is neither in contrib nor under postgres.extensions")
        found.set_aside.append(f"{file.path}: set aside the library {module}, since {why}.")
    for name, given in file.settings.items():
        value, unknown = given.value, study.unknown_because(name)
        if name.endswith("_preload_libraries"):
            value = ",".join(one for one in preloaded(name, value) if one not in absent)
        if name in study.settings or (name.endswith("_preload_libraries") and not value):
            continue
        if about := foreign_because(name):
            aside[about].append(name)
        elif of_another_system(name, value):
            aside["what Linux does not have"].append(name)
        elif "." in name and name.partition(".")[0] in {*absent, *(m[3:] for m in absent)}:
            aside["the settings of those libraries"].append(name)
        elif unknown and (name in catalogue() or name in _RETIRED.split()):
            aside["what this version of PostgreSQL does not have"].append(name)
        elif unknown:
            found.problem(f"{given.where}: {name}: {unknown}")
        else:
            try:
                value = _OLD_VALUES.get((name, value), in_bytes(name, value))
                kept[name] = normal_value(name, re.sub(r"^0x\w+$", _decimal, value))
            except ValueError as error:
                found.problem(f"{given.where}: {name}: {error}")
    found.set_aside += [
        f"{file.path}: set aside {why} ({', '.join(v)})." for why, v in aside.items()
    ]
    return kept


def _decimal(found: re.Match[str]) -> str:
    return str(int(found[0], 16))


def for_workload(settings: dict[str, str], workload: Workload) -> dict[str, str]:
    """Without those that the workload's own keys decide."""
    decided = workload.default_settings()
    if int(settings.get("max_connections", 0)) >= workload.connections + 5:
        del decided["max_connections"]
    return {name: value for name, value in settings.items() if name not in decided}
