"""The key `cpus`: where the server and its clients run."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    WithJsonSchema,
    model_validator,
)

from pagesweep.host.cpus import CpuSets, Topology, parse_cpus, spell_cpus
from pagesweep.keys.fields import Problem, Section, listed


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
    if str(value).lower() not in ("auto", "all"):
        raise ValueError(
            f"{value!r} is not possible here. Use auto, all, or {{server: 2-7, client: 0-1}}."
        )
    return str(value).lower()


CpusKey = Annotated[Literal["auto", "all"] | NamedCpus, BeforeValidator(_read_cpus)]


def cpu_sets(
    asked: str | NamedCpus | None, topology: Topology, sessions: int | None
) -> CpuSets | None:
    if isinstance(asked, NamedCpus):
        topology.check(sets := CpuSets(parse_cpus(asked.server), parse_cpus(asked.client)))
        return sets
    return topology.divide(sessions) if asked else None
