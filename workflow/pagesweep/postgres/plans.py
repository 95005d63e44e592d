"""A plan's identity: its shape, without costs and without keys that vary by version."""

from typing import Any

from pagesweep.files import short_hash

STRUCTURAL_KEYS = (
    "Node Type",
    "Parent Relationship",
    "Join Type",
    "Strategy",
    "Partial Mode",
    "Parallel Aware",
    "Workers Planned",
    "Relation Name",
    "Alias",
    "Index Name",
    "Scan Direction",
    "CTE Name",
    "Function Name",
    "Operation",
    "Command",
)


def plan_shape(node: dict[str, Any]) -> list[Any]:
    children = [plan_shape(child) for child in node.get("Plans", [])]
    return [{key: node[key] for key in STRUCTURAL_KEYS if key in node}, children]


def plan_hash(explained: dict[str, Any]) -> str:
    return short_hash(plan_shape(explained["Plan"]))
