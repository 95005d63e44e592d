"""All that is known of one axis."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pagesweep.core.units import spell_number


def _plainly(value: Any) -> str:
    return value if isinstance(value, str) else spell_number(value)


@dataclass(frozen=True)
class Axis:
    key: str
    # Where a study file has the key. It is added to `grid`, or to every `workload`, from this
    # definition alone; a `kind` of workload, `storage` and `postgres` declare theirs.
    section: Literal["grid", "workload", "kind", "storage", "postgres"]
    value: Any = str  # the type by which pydantic reads one value
    meaning: str = ""  # for the key reference
    # As a study file spells it. A new axis has none, so that stored cells keep their columns.
    default: str | None = None
    column: str = "options"  # which holds `key=value` for each axis without a column of its own
    spell: Callable[[Any], str] = _plainly  # a value, as the tables have it
    order: tuple[str, ...] = ()  # spelt values that come first; others go by their numbers
    words: str | Callable[[str], str] = ""  # for a spelt value; by default `key=value`
    tag: str = "{}"  # the same, in the name of a file
    settings: Callable[[Any], Mapping[str, str]] = lambda value: {}  # that a value gives a server

    @property
    def name(self) -> str:
        """What a cell calls it."""
        return self.key if self.column == "options" else self.column

    def in_words(self, spelt: str) -> str:
        if callable(self.words):
            return self.words(spelt)
        return self.words.format(spelt) if self.words else f"{self.key}={spelt}"


def combinations(axes: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every choice of one value on each axis."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
