"""The kinds of workload. A new kind is one module here, with a class that has a literal `kind`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args

from pydantic import BeforeValidator, Field

from pagesweep.workloads.base import Workload

KINDS: dict[str, type[Workload]] = {
    kind: member
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for member in vars(importlib.import_module(module.name)).values()
    if isinstance(member, type) and issubclass(member, Workload)
    for kind in get_args(member.model_fields["kind"].annotation)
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
