"""The keys that say how every trial is measured: its method and its CPUs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    WithJsonSchema,
    model_validator,
)

from pagesweep.host.cpus import CpuSets, Topology, parse_cpus, spell_cpus
from pagesweep.keys.fields import Problem, Section, listed

NEWEST_METHOD = 2


def method_mark(method: int) -> str:
    """In the name of a cell's folder, so that a study's method shows without reading a record."""
    return f"-m{method}" if method > 1 else ""


def stored_records(cell: Path) -> Iterator[Path]:
    """The records in a cell's folder and in its attempts, sound or not."""
    for pattern in ("round-*.json", "*.attempts/[0-9]*/record.json"):
        yield from cell.glob(pattern)


def usual_method(folder: Path) -> int:
    """That of the study's finished trials, so that an upgrade measures none of them again."""
    older = (cell for cell in folder.glob("trials/*/*") if f"{method_mark(2)}-" not in cell.name)
    return 1 if any(any(stored_records(cell)) for cell in older) else NEWEST_METHOD


def _cpu_list(value: Any) -> str:
    return spell_cpus(parse_cpus(",".join(map(str, listed(value)))))


CpuList = Annotated[str, BeforeValidator(_cpu_list), WithJsonSchema({})]


class NamedCpus(Section):
    server: CpuList = Field(description="As for taskset: `2-15`.")
    client: CpuList = Field(description="For pgbench, and for pagesweep itself.")

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if both := parse_cpus(self.server) & parse_cpus(self.client):
            raise Problem(("client",), f"the server has {spell_cpus(both)} too. Keep them apart.")
        return self


def _read_cpus(value: Any) -> Any:
    if isinstance(value, dict):
        return NamedCpus.model_validate(value)
    if str(value).lower() != "auto":
        raise ValueError(
            f"{value!r} is not possible here. Use auto, or {{server: 2-7, client: 0-1}}."
        )
    return "auto"


CpusKey = Annotated[Literal["auto"] | NamedCpus, BeforeValidator(_read_cpus)]


def cpu_sets(
    asked: str | NamedCpus | None, topology: Topology, sessions: int | None
) -> CpuSets | None:
    if isinstance(asked, NamedCpus):
        topology.check(sets := CpuSets(parse_cpus(asked.server), parse_cpus(asked.client)))
        return sets
    return topology.divide(sessions) if asked else None
