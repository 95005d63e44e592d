"""Changing the keys of a study file, and keeping its comments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from pagesweep.study.presets import untyped_keys

Edit = tuple[int, int, str]  # a span of the text, and what replaces it


class _Plain(yaml.SafeDumper):
    """Every scalar is read as text, so none needs quotes to keep YAML from typing it."""

    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's own class variable)


def flow(value: Any) -> str:
    """A value as YAML on one line."""
    text = yaml.dump([value], Dumper=_Plain, default_flow_style=True, sort_keys=False, width=10**6)
    return text.strip()[1:-1]


def edited(text: str, keys: dict[str, Any], *, marked: bool) -> str:
    """The file with these keys. If `marked`, a changed line's comment says what it had."""
    edits = _Editor(text, marked).edits(yaml.compose(text), untyped_keys(text), keys)
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


@dataclass(frozen=True)
class _Editor:
    text: str
    marked: bool

    def edits(self, node: Any, old: Any, new: Any) -> Iterator[Edit]:
        if old == new:
            return
        if _is_value(node):
            yield self._replaced(node, old, new)
        elif isinstance(node, yaml.SequenceNode):
            kept = {item["name"]: item for item in new}
            for item, was in zip(node.value, old, strict=True):
                if was["name"] in kept:
                    yield from self.edits(item, was, kept[was["name"]])
                else:
                    yield self._removed(item, item, was["name"])
        else:
            for key, value in node.value:
                if (name := key.value) in new:
                    yield from self.edits(value, old[name], new[name])
                else:
                    yield self._removed(key, value, f"{name}: {flow(old[name])}")
            indent = "\n" + " " * node.start_mark.column
            added = [f"{indent}{key}:{_block(new[key], indent)}" for key in new if key not in old]
            end = self._line_end({k.value: v for k, v in node.value}.get("rounds", node))
            yield end, end, "".join(added)

    def _replaced(self, node: Any, old: Any, new: Any) -> Edit:
        start = node.start_mark.index
        if isinstance(old, str) and isinstance(new, list):  # a note has become several
            return start - 1, self._line_end(node), _block(new, "\n")
        if not self.marked:
            return start, node.end_mark.index, flow(new)
        was = {k: v for k, v in old.items() if v != new.get(k)} if isinstance(old, dict) else old
        return start, self._line_end(node), f"{flow(new)} # changed from {flow(was)}"

    def _removed(self, first: Any, last: Any, what: str) -> Edit:
        mark = f"\n{' ' * first.start_mark.column}# removed {what}" if self.marked else ""
        return self.text.rindex("\n", 0, first.start_mark.index), self._line_end(last), mark

    def _line_end(self, node: Any) -> int:
        while not _is_value(node):  # a block's own end is where the next one starts
            node = node.value[-1] if isinstance(node, yaml.SequenceNode) else node.value[-1][1]
        return self.text.index("\n", node.end_mark.index - 1)


def _is_value(node: Any) -> bool:
    return isinstance(node, yaml.ScalarNode) or bool(node.flow_style)


def _block(value: Any, indent: str) -> str:
    if isinstance(value, list):
        return "".join(f"{indent}  - {flow(item)}" for item in value)
    return f" {flow(value)}"
