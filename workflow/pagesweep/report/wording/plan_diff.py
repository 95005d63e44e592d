"""Which nodes differ between two plans, and what changed, in words."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from pagesweep.report.deciding.plan_tree import JOINS, Node

_Split = frozenset[frozenset[str]]
_GATHERS = ("Gather", "Gather Merge")
# These follow from a scan or join method, which has its own sentence.
_IMPLIED = ("Hash", "Bitmap Index Scan", "BitmapAnd", "BitmapOr")


@dataclass(frozen=True)
class Change:
    topic: str
    text: str

    def __str__(self) -> str:
        return f"{self.topic.capitalize()}: {self.text}."


@dataclass(frozen=True)
class PlanDiff:
    """`removed` and `added` are positions in the baseline's and the other plan's `nodes`."""

    removed: tuple[int, ...]
    added: tuple[int, ...]
    changes: tuple[Change, ...]


def compare_plans(baseline: Node, other: Node) -> PlanDiff:
    removed, added = _unmatched(baseline, other), _unmatched(other, baseline)
    changes = [
        *_join_order(baseline, other),
        *_join_methods(baseline, other),
        *_scan_methods(baseline, other),
        *_aggregation(baseline, other),
        *_parallelism(baseline, other),
        *_other_nodes(baseline, other),
    ]
    if not removed and not added:
        removed = added = _moved(baseline, other)
    if not changes and (removed or added):
        changes = [Change("other", "the marked nodes differ in their place or their details")]
    return PlanDiff(removed, added, tuple(changes))


def _signature(node: Node) -> Hashable:
    if node.type in JOINS:
        return node.structure, tuple(child.relations for child in node.inputs)
    return node.structure, node.relations


def _unmatched(plan: Node, against: Node) -> tuple[int, ...]:
    """Match by what a node does and to which relations, so that a moved subtree is not marked."""
    spare = Counter(_signature(node) for node in against.nodes)
    positions = []
    for position, node in enumerate(plan.nodes):
        spare[_signature(node)] -= 1
        if spare[_signature(node)] < 0:
            positions.append(position)
    return tuple(positions)


def _moved(baseline: Node, other: Node) -> tuple[int, ...]:
    """For plans that have the same nodes, where those stand differently."""
    was, now = (
        [(depth, node.structure, node.fields.get("Parent Relationship")) for depth, node in nodes]
        for nodes in (baseline.walk(), other.walk())
    )
    return tuple(position for position, place in enumerate(now) if place != was[position])


def _joins(plan: Node) -> dict[_Split, Node]:
    return {
        frozenset(side.relations for side in node.inputs): node
        for node in plan.nodes
        if node.type in JOINS
    }


def _nesting(node: Node, outermost: bool = True) -> str:
    if node.type in JOINS:
        text = " + ".join(_nesting(side, outermost=False) for side in node.inputs)
        return text if outermost else f"({text})"
    if node.alias or not node.inputs:
        return node.alias or node.type
    if len(node.inputs) == 1:
        return _nesting(node.inputs[0], outermost)
    return "[" + ", ".join(_nesting(child) for child in node.inputs) + "]"


def _join_order(baseline: Node, other: Node) -> list[Change]:
    old, new = _joins(baseline), _joins(other)
    old_by_relations = {node.relations: node for node in old.values()}
    changes = []
    told: list[frozenset[str]] = []
    # Outer joins come first, and the text of one covers those inside it.
    for split, node in new.items():
        before = old_by_relations.get(node.relations)
        if split not in old and before and not any(node.relations <= t for t in told):
            told.append(node.relations)
            changes.append(Change("join order", f"{_nesting(node)} instead of {_nesting(before)}"))
    return changes


def _names(relations: Iterable[str]) -> str:
    names = sorted(relations)
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _tally(counts: Counter[str]) -> str:
    return ", ".join(name if n == 1 else f"{n} x {name}" for name, n in sorted(counts.items()))


def _serial(node: Node) -> str:
    return node.operation.removeprefix("Parallel ")


def _join_methods(baseline: Node, other: Node) -> list[Change]:
    old, new = _joins(baseline), _joins(other)
    changes = []
    for split, node in new.items():
        if split not in old:
            continue
        outer, inner = (_names(side.relations) for side in node.inputs)
        swapped = node.inputs[0].relations != old[split].inputs[0].relations
        if node.type != old[split].type or (not swapped and _serial(node) != _serial(old[split])):
            was_method, method = _serial(old[split]), _serial(node)
            text = f"{outer} is joined to {inner} by {method} instead of {was_method}"
            changes.append(Change("join method", text + (", sides swapped" if swapped else "")))
        elif swapped:
            text = f"the {node.type} has {inner} as its inner side instead of {outer}"
            changes.append(Change("join sides", text))
    was = Counter(node.type for split, node in old.items() if split not in new)
    now = Counter(node.type for split, node in new.items() if split not in old)
    if was != now:
        text = f"the reordered joins use {_tally(now) or 'none'} instead of {_tally(was) or 'none'}"
        changes.append(Change("join method", text))
    return changes


def _scans(plan: Node) -> dict[str, str]:
    scans = {}
    for node in plan.nodes:
        if node.alias and node.type.endswith("Scan"):
            below = [n for child in node.inputs for n in child.nodes]
            readers = below if node.type == "Bitmap Heap Scan" else [node]
            indexes = ", ".join(n.fields["Index Name"] for n in readers if "Index Name" in n.fields)
            scans[node.alias] = _serial(node) + (f" using {indexes}" if indexes else "")
    return scans


def _scan_methods(baseline: Node, other: Node) -> list[Change]:
    old = _scans(baseline)
    return [
        Change("scan method", f"{alias} is read by {method} instead of {old[alias]}")
        for alias, method in _scans(other).items()
        if old.get(alias, method) != method
    ]


def _aggregation(baseline: Node, other: Node) -> list[Change]:
    was, now = (
        Counter(node.operation for node in plan.nodes if node.type in ("Aggregate", "Group"))
        for plan in (baseline, other)
    )
    return _gained_and_lost("aggregation", was, now)


def _parallelism(baseline: Node, other: Node) -> list[Change]:
    was, now = (
        ", ".join(sorted(node.label for node in plan.nodes if node.type in _GATHERS))
        or "a serial plan"
        for plan in (baseline, other)
    )
    return [] if was == now else [Change("parallelism", f"{now} instead of {was}")]


def _other_nodes(baseline: Node, other: Node) -> list[Change]:
    told = (*JOINS, *_GATHERS, *_IMPLIED, "Aggregate", "Group")
    was, now = (
        Counter(node.type for node in plan.nodes if node.type not in told and not node.alias)
        for plan in (baseline, other)
    )
    return _gained_and_lost("other nodes", was, now)


def _gained_and_lost(topic: str, was: Counter[str], now: Counter[str]) -> list[Change]:
    gained, lost = _tally(now - was), _tally(was - now)
    if gained and lost:
        return [Change(topic, f"{gained} instead of {lost}")]
    if gained or lost:
        return [Change(topic, f"adds {gained}" if gained else f"drops {lost}")]
    return []
