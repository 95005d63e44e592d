"""The keys of workloads that pgbench drives for a set time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from pagesweep.axes.defined.workload import CLIENTS, RATE, Clients
from pagesweep.axes.values import Count, one_of
from pagesweep.bench.after import measure_after, metrics_after
from pagesweep.bench.bench import Bench
from pagesweep.bench.checkpoints import SHORTEST_TIMEOUT, Cycles
from pagesweep.bench.drive import Load
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.transactions import measure_timed, profile_seconds, profile_timed
from pagesweep.bench.warmup import Warmup
from pagesweep.core.main_results import Outcome, of_transactions
from pagesweep.core.units import parse_time
from pagesweep.keys.fields import Distinct, Duration, Problem, Seconds, axis_field, or_auto, spelt
from pagesweep.workloads.profiled import Profiled

Protocol = Annotated[
    Literal["simple", "extended", "prepared"], one_of("simple", "extended", "prepared")
]
Afterwards = Annotated[
    Distinct[Annotated[Literal["recovery", "vacuum"], one_of("recovery", "vacuum")]],
    AfterValidator(lambda given: tuple(sorted(given))),
]
Checkpoints = Annotated[
    Annotated[int, Field(ge=0, le=10**9)] | Literal["auto"],
    or_auto("a whole number, or 0 for none"),
]

_STOCK_TIMEOUT = 300  # PostgreSQL's own checkpoint_timeout
_GUESSED_WAL_RATE = 20e6  # bytes a second
_AFTER_TPS = 1000  # for the default number of transactions


class Driven(Profiled):
    clients: Distinct[Clients] = axis_field(CLIENTS)
    threads: Clients | None = Field(
        None, description="pgbench's threads; never more than clients. Default: one a core."
    )

    by_statement: bool = Field(
        default=True, description="Count and time each statement, by a library in the server."
    )

    @property
    def connections(self) -> int:
        return self.clients[0]

    def statement(self) -> str:
        """The SQL of a built-in kind, for the reader of its results."""
        return ""

    def parameters(self) -> dict[str, Any]:
        own = super().parameters() | ({"statement": text} if (text := self.statement()) else {})
        return {key: value for key, value in own.items() if (key, value) != ("by_statement", True)}


class Timed(Driven):
    protocol: Protocol = Field("prepared", description="`simple`, `extended` or `prepared`.")
    warmup: Seconds = Field(spelt("30s"), description="Untimed load before the timed window.")
    warmup_clients: Clients | None = Field(None, description="Default: as `clients`.")
    duration: Duration = Field(spelt("60s"), description="The timed window.")
    checkpoints: Checkpoints = Field(
        "auto",
        description="The window is this many whole checkpoint cycles. `auto`: if it writes. "
        "`0`: none.",
    )
    rate: Distinct[Count] | None = axis_field(RATE)
    latency_sample: Annotated[Count, Field(le=1000)] | None = Field(
        None, description="Log one transaction in this many, for very fast runs. Default: all."
    )
    after: Afterwards | None = Field(
        None, description="Also time `recovery` from a crash, `vacuum`, or both, for equal work."
    )
    after_transactions: Count | None = Field(
        None,
        description="That work. Default: `rate`, or else 1,000, for each second of `duration`.",
    )
    # For `checkpoints: auto`, from a cell's settings.
    _longest_cycle: float = PrivateAttr(_STOCK_TIMEOUT)
    _set_by_study: str = PrivateAttr("")
    _model: ModelCycles | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _leaves_work(self) -> Self:
        if self.after and (self.read_only or self.analytical):
            raise Problem(("after",), "only transactions that write leave work. Remove this key.")
        if self.after_transactions and not self.after:
            raise Problem(("after_transactions",), "does nothing alone. Add `after`, or remove it.")
        return self

    @model_validator(mode="after")
    def _cycles_fit(self) -> Self:
        count = 0 if self.checkpoints == "auto" else self.checkpoints
        if count and not self.replays and not 1 <= self.duration / count <= 86400:
            message = "a cycle must last from 1 s to a day. Change this, or `duration`."
            raise Problem(("checkpoints",), message)
        return self

    def cannot_alternate(self) -> str | None:
        if self.rate:
            return "with `rate`, transactions would queue up during a pause"
        return super().cannot_alternate()

    @property
    def has_own_cache(self) -> bool:
        return not self.after and (bool(self._model) or self.alternate is not False)

    @property
    def cycles(self) -> Cycles | None:
        if self._model:
            return None
        if not (count := self._usual_cycles() if self.checkpoints == "auto" else self.checkpoints):
            return None
        seconds = self.duration / count
        return Cycles(count, round(seconds) if seconds >= SHORTEST_TIMEOUT else seconds)

    @property
    def model_cycles(self) -> ModelCycles | None:
        """A model that writes is timed in whole cycles, whatever starts them."""
        if self.checkpoints == "auto":
            whole = not (self.read_only or self.analytical or self.no_cycles_because)
            return self._model if whole else None
        return self._model if self.checkpoints else None

    def _usual_cycles(self) -> int:
        if self.read_only or self.analytical or self.no_cycles_because:
            return 0
        # Drift shows only between two. But the server spreads no shorter cycle than its least.
        wanted = max(2, math.ceil(self.duration / self._longest_cycle))
        return max(1, min(wanted, self.duration // SHORTEST_TIMEOUT))

    @property
    def no_cycles_because(self) -> str | None:
        if self.checkpoints != "auto" or self.read_only or self.analytical:
            return None
        if self.start == "cold":
            return "their warm-up would undo `start: cold`"
        return f"the study sets {self._set_by_study}" if self._set_by_study else None

    @property
    def connections(self) -> int:
        return max(self.clients[0], self.warmup_clients or 0)

    def parameters(self) -> dict[str, Any]:
        threads = {"threads": min(self.threads, self.connections)} if self.threads else {}
        own = {key: value for key, value in super().parameters().items() if key != "checkpoints"}
        return own | threads | ({"checkpoints": cycles.count} if (cycles := self.cycles) else {})

    def default_settings(self) -> dict[str, str]:
        if not (cycles := self.cycles):
            return super().default_settings()
        # Only the clock may start a checkpoint; WAL is still recycled after each.
        timeout = f"{cycles.seconds}s" if cycles.timed else "1d"
        return super().default_settings() | {"checkpoint_timeout": timeout, "max_wal_size": "1TB"}

    def under(self, settings: Mapping[str, str], from_file: Mapping[str, str]) -> Self:
        if self.checkpoints not in (0, "auto") and "checkpoint_timeout" in settings:
            message = "decides checkpoint_timeout. Remove this key, or that setting."
            raise Problem(("checkpoints",), message)
        timed = super().under(settings, from_file).model_copy()
        own = (name for name in ("checkpoint_timeout", "max_wal_size") if name in settings)
        timed._set_by_study = " and ".join(own)
        timed._longest_cycle = float(
            parse_time(from_file.get("checkpoint_timeout", _STOCK_TIMEOUT))
        )
        return timed

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        work = self.after_transactions
        divided = {
            "duration": max(1, round(self.duration / factor)),
            "warmup": math.ceil(self.warmup / factor),
            "after_transactions": work and math.ceil(work / factor),
        }
        model = super().shrunk(factor, cycles).model_copy(update=divided)
        model._model, model._set_by_study = cycles, ""
        return model

    def outcome(self) -> Outcome:
        return Outcome([of_transactions(paced=bool(self.rate))])

    def run_seconds(self) -> float:
        cycles, runs = self.cycles, self.duration * (1 + len(self.after or ()))
        runs += profile_seconds(self.duration, cycles) if self.profile else 0
        if own := self.model_cycles:
            cycle = min(own.seconds, own.wal_bytes / _GUESSED_WAL_RATE)
            return max(runs, cycle) + max(self.warmup, 2 * cycle)
        if not cycles:
            return runs + self.warmup
        least = 2 * cycles.seconds * (self.start == "steady" and cycles.timed)
        return runs + cycles.covering(max(self.warmup, least)).duration

    def script_steps(self) -> list[str]:
        """Of several scripts, the step of each, in pgbench's order."""
        return []

    def drive(
        self, bench: Bench, arguments: list[str], before_window: Callable[[], None] = lambda: None
    ) -> None:
        rate = self.rate[0] if self.rate else None
        one_in, steady = self.latency_sample or 1, self.start == "steady"
        load = Load(arguments, self.clients[0], self.threads, self.protocol, rate, one_in)
        early = replace(load, clients=self.warmup_clients or load.clients)
        # Only a warm-up finds the pages that the user's transactions favour.
        warmup = Warmup(early, self.warmup, steady, until_level=steady and self.USERS_SQL)
        cycles = self.model_cycles or self.cycles
        steps = self.script_steps()
        tps = measure_timed(bench, load, warmup, self.duration, cycles, before_window, steps)
        if self.after:
            work = self.after_transactions or (rate or _AFTER_TPS) * self.duration
            # A number that the user chose may take its time.
            longest = math.inf if self.after_transactions else max(60, 10 * self.duration)
            bench.owed += metrics_after(self.after)
            after = partial(measure_after, bench, self.after, load, work, tps, longest)
            bench.afterwards.insert(0, after)  # before a query's profile puts the first data back
        if self.profile:
            profile_timed(bench, load, self.duration, cycles)
