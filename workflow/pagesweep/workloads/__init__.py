"""The kinds of workload. A new kind is one module and one line in `KINDS`."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Field

from pagesweep.workloads import copy, insert, pgbench, sql, tpch
from pagesweep.workloads.base import Workload

KINDS: dict[str, type[Workload]] = {
    "pgbench": pgbench.Pgbench,
    "insert": insert.Insert,
    "copy": copy.Copy,
    "tpch": tpch.Tpch,
    "sql": sql.Sql,
}


def _kind_in_lower_case(data: Any) -> Any:
    if isinstance(data, dict) and "kind" in data:
        return data | {"kind": str(data["kind"]).lower()}
    return data


if TYPE_CHECKING:
    AnyWorkload = Workload
else:
    AnyWorkload = Annotated[
        Union[*KINDS.values()], Field(discriminator="kind"), BeforeValidator(_kind_in_lower_case)
    ]
