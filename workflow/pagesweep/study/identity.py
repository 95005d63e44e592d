"""Which keys go into the hash that names a cell's records.

A hash must never change for an existing study, or every finished trial would be measured again.
So a key that is added stays out of it while it has its default. To change that default later,
put the first one into `_AS_IF_ABSENT`.
"""

from dataclasses import asdict, fields
from typing import Any

from pagesweep.keys.fields import default_of
from pagesweep.storage.spec import StorageSpec
from pagesweep.workloads.base import Workload

# These count whatever their value, so that no change of a default can pool unlike trials.
_WORKLOAD_KEYS = (
    "name kind start protocol warmup duration clients script scale fillfactor files rows runs "
    "cache timeout queries"
)
_STORAGE_KEYS = ("name", "kind", "mkfs_options", "properties")
_AS_IF_ABSENT = {
    "alternate": False,
    "checkpoints": 0,
    "page_costs": "stock",
    "locale": "C",
    "encoding": "UTF8",
}
# These do not change what a trial measures, or the cell accounts for them.
_NEVER = ("settings", "explain_analyze", "statement", "profile")


def of_workload(workload: Workload) -> dict[str, Any]:
    def counts(key: str, value: Any) -> bool:
        if key in _AS_IF_ABSENT:
            return bool(value != _AS_IF_ABSENT[key])
        return key in always or getattr(workload, key) != default_of(type(workload), key)

    always = _WORKLOAD_KEYS.split()
    given = workload.parameters().items()
    return {key: value for key, value in given if key not in _NEVER and counts(key, value)}


def of_storage(spec: StorageSpec) -> dict[str, Any]:
    defaults = {one.name: one.default for one in fields(spec) if one.name not in _STORAGE_KEYS}
    return {key: value for key, value in asdict(spec).items() if value != defaults.get(key)}
