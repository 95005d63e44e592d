"""EXPLAIN's JSON as a tree of nodes that can be compared and shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pagesweep.postgres.plans import STRUCTURAL_KEYS

JOINS = ("Nested Loop", "Hash Join", "Merge Join")
_AGGREGATES = {"Hashed": "HashAggregate", "Sorted": "GroupAggregate", "Mixed": "MixedAggregate"}
_SUBPLANS = ("InitPlan", "SubPlan")


@dataclass(frozen=True)
class Buffers:
    """Bytes that a node and all below it touched."""

    hit: int
    read: int
    temp: int


@dataclass(frozen=True, eq=False)
class Node:
    fields: dict[str, Any]
    children: tuple["Node", ...]

    @classmethod
    def of(cls, plan: dict[str, Any]) -> "Node":
        return cls(plan, tuple(cls.of(child) for child in plan.get("Plans", [])))

    @property
    def type(self) -> str:
        return str(self.fields["Node Type"])

    @property
    def alias(self) -> str:
        return str(self.fields.get("Alias", self.fields.get("Relation Name", "")))

    @property
    def inputs(self) -> tuple["Node", ...]:
        """The children that feed it rows. A subplan only answers an expression."""
        return tuple(
            c for c in self.children if c.fields.get("Parent Relationship") not in _SUBPLANS
        )

    @cached_property
    def relations(self) -> frozenset[str]:
        """What its rows are made from."""
        if self.alias:
            return frozenset({self.alias})
        return frozenset().union(*(child.relations for child in self.inputs))

    @property
    def structure(self) -> tuple[Any, ...]:
        """What it does, whichever side of its parent it is on."""
        return tuple(self.fields.get(k) for k in STRUCTURAL_KEYS if k != "Parent Relationship")

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Node"]]:
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)

    @property
    def nodes(self) -> list["Node"]:
        return [node for _, node in self.walk()]

    @property
    def operation(self) -> str:
        """Its name as EXPLAIN prints it, without what it works on."""
        name, get = self.type, self.fields.get
        if name == "Aggregate":
            name = _AGGREGATES.get(get("Strategy", ""), name)
        if name in JOINS and get("Join Type", "Inner") != "Inner":
            name = f"{name.removesuffix(' Join')} {get('Join Type')} Join"
        if get("Partial Mode", "Simple") != "Simple":
            name = f"{get('Partial Mode')} {name}"
        if get("Scan Direction") == "Backward":
            name += " Backward"
        return f"Parallel {name}" if get("Parallel Aware") else name

    @property
    def label(self) -> str:
        text, get = self.operation, self.fields.get
        if get("Index Name"):
            text += f" {'using' if self.alias else 'on'} {get('Index Name')}"
        if self.alias:
            source = get("Relation Name") or get("CTE Name") or get("Function Name") or self.alias
            text += f" on {source}" + (f" {self.alias}" if self.alias != source else "")
        if get("Workers Planned") is not None:
            text += f" (workers: {get('Workers Planned')})"
        if get("Parent Relationship") in _SUBPLANS:
            text = f"{get('Subplan Name', get('Parent Relationship'))}: {text}"
        return text

    def buffers(self, block_bytes: int) -> Buffers | None:
        """EXPLAIN counts blocks, which cannot be compared between page sizes."""
        if "Shared Hit Blocks" not in self.fields:
            return None

        def size(*names: str) -> int:
            return block_bytes * sum(int(self.fields.get(f"{n} Blocks", 0)) for n in names)

        return Buffers(
            hit=size("Shared Hit", "Local Hit"),
            read=size("Shared Read", "Local Read"),
            temp=size("Temp Written"),
        )
