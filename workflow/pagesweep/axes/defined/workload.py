"""The axes of the work that a server is given."""

from typing import Annotated, Literal

from pydantic import Field

from pagesweep.axes.axis import Axis
from pagesweep.axes.values import AS_SIZE, SCALAR, Count, one_of, size_from
from pagesweep.core.units import MB, spell_size

LEAST_MEMORY = 256 * MB

Clients = Annotated[int, Field(ge=1, le=10_000)]
RowWidth = Annotated[int, Field(le=2**20), size_from(17), SCALAR]
Memory = Annotated[int, size_from(LEAST_MEMORY), AS_SIZE, SCALAR]
Factor = Annotated[int, Field(ge=1, le=100_000)]
PageCosts = Annotated[Literal["stock", "scaled"], one_of("stock", "scaled")]

# Each kind has its own unit of scale, and so its own reader.
SCALE = Axis("scale", "kind", column="scale", words="scale {}", tag="s{}")
CLIENTS = Axis(
    "clients",
    "kind",
    Clients,
    "concurrent sessions.",
    default="4",
    column="clients",
    words=lambda spelt: "1 client" if spelt == "1" else f"{spelt} clients",
    tag="c{}",
)
RATE = Axis("rate", "kind", Count, "transactions a second to aim at.")
ROW_WIDTH = Axis(
    "row_width", "kind", RowWidth, "bytes of an account, with filler that does not compress."
)
MEMORY = Axis(
    "memory",
    "workload",
    Memory,
    "the memory left to the server and its page cache.",
    spell=spell_size,
)
SHRINK = Axis(
    "shrink",
    "workload",
    Factor,
    "run a 1:N scale model of it, in place of the study's `shrink`. `1`: full size.",
    words="a 1:{} model",
)
PAGE_COSTS = Axis(
    "page_costs",
    "workload",
    PageCosts,
    "`scaled` multiplies both page costs by the page size over 8 kB.",
)
