"""The key that every kind of workload has for a profile."""

from typing import Any

from pydantic import Field

from pagesweep.workloads.base import Workload


class Profiled(Workload):
    profile: bool = Field(
        default=False,
        description="After the timed part, run the load again under `perf`, and name the "
        "functions whose time differs.",
    )

    def parameters(self) -> dict[str, Any]:
        return {key: one for key, one in super().parameters().items() if one or key != "profile"}
