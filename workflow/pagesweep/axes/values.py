"""How a word, a size or a count is read from a study file."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from pagesweep.core import units
from pagesweep.core.units import KB
from pagesweep.errors import suggest

SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
AS_SIZE = PlainSerializer(units.spell_size, when_used="json")

Count = Annotated[int, Field(ge=1, le=10**9)]


def one_of(*choices: str) -> BeforeValidator:
    """One of these words, in any letter case."""

    def read(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"{value!r} is not possible here. {suggest(str(value), choices)}")
        return str(value).lower()

    return BeforeValidator(read)


def size_among(sizes: Iterable[int], unit: int = KB, bare_below: int = 512) -> Callable[[Any], int]:
    """One of these sizes. A small bare number counts `unit`, as for configure and initdb."""
    known = tuple(sizes)

    def read(value: Any) -> int:
        size = units.parse_size(value, unit, bare_below)
        if size not in known:
            below = [choice for choice in known if choice < size][-1:]
            above = [choice for choice in known if choice > size][:1]
            near = " or ".join(map(units.spell_size, below + above))
            ends = f"{units.spell_size(known[0])} to {units.spell_size(known[-1])}"
            raise ValueError(f"{value} is not a power of two from {ends}. Did you mean {near}?")
        return size

    return read


def size_from(least: int) -> BeforeValidator:
    def read(value: Any) -> int:
        if (size := units.parse_size(value)) < least:
            raise ValueError(f"{value} is under {units.spell_size(least)}. Is the unit missing?")
        return size

    return BeforeValidator(read)
