"""The keys with which a `sql` workload replays a server's log."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from pagesweep import cache
from pagesweep.axes.values import one_of
from pagesweep.bench.bench import Bench
from pagesweep.bench.checkpoints import Cycles
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.replay import guessed_seconds, measure_replay, profile_replay
from pagesweep.bench.replayer import Replayer
from pagesweep.core.main_results import REPLAY, Outcome
from pagesweep.core.units import MB
from pagesweep.dumps.files import expansion
from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash
from pagesweep.keys.fields import Globbed, InputPath, Problem, Problems, Share, default_of, spelt
from pagesweep.postgres.cluster import SUPERUSER, Cluster
from pagesweep.progress import working
from pagesweep.replay import account
from pagesweep.replay.entries import LONGEST_LOG, TOO_LONG
from pagesweep.replay.prefix import names_sessions
from pagesweep.replay.recording import (
    REVISION,
    LogContents,
    LogSource,
    Recording,
    read_index,
    record,
)
from pagesweep.workloads.review import Review
from pagesweep.workloads.role import admit, known_roles, refuse_bypass
from pagesweep.workloads.sql_data import SqlData
from pagesweep.workloads.timed import Timed
from pagesweep.workloads.updated import Writes

_OWN_KEYS = ("log_line_prefix", "replay_from", "replay_tolerance")
_OF_PGBENCH = ("protocol", "warmup", "warmup_clients", "duration", "threads", "latency_sample")
_PGBENCH_TABLES = {f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")}
_ISOLATION = "default_transaction_isolation"
_ANNOUNCED_ABOVE = 10 * MB
_OWN_SESSIONS = 3  # two of the client's, and the one that samples waits
# The replay's own server log is kept with the results.
_DISCREET = {"log_min_error_statement": "panic", "log_error_verbosity": "terse"}


def _log_file(given: Any) -> Any:
    """Before it is hashed. Whatever else is wrong with it, InputPath says."""
    with contextlib.suppress(OSError, TypeError):
        if Path(given).is_dir():
            raise ValueError(f"{given} is a folder. Name its files, like log/*.csv.")
        if Path(given).is_file() and Path(given).stat().st_size > LONGEST_LOG:
            raise ValueError(f"{given} is {TOO_LONG}")
    return given


def _prefix(value: str) -> str:
    if not names_sessions(value) or len(value) > 200 or re.search(r"[\x00\n]", value):
        raise ValueError("must be one short line with %p or %c, or sessions cannot be told apart.")
    return value


class Replaying(SqlData, Timed):
    replay: Globbed[Annotated[InputPath, BeforeValidator(_log_file)]] = Field(
        (), description="A server's log, the oldest file first. Its transactions run once."
    )
    log_line_prefix: Annotated[str, AfterValidator(_prefix)] | None = Field(
        None, description="Of a plain log. Default: that of `settings_file`, or a usual one."
    )
    replay_from: Annotated[Literal["dump", "start"], one_of("dump", "start")] = Field(
        "dump", description="`dump`: where the log shows one being taken, if it does. Or `start`."
    )
    replay_tolerance: Share = Field(
        spelt("2%"), description="Of the transactions, so many may end otherwise than in the log."
    )
    _log: LogContents | None = PrivateAttr(None)
    _one_snapshot: bool = PrivateAttr(default=False)
    _writes: Writes = PrivateAttr(Writes())
    _parts: int = PrivateAttr(0)  # into which checkpoints cut it

    @model_validator(mode="after")
    def _can_replay(self) -> Self:
        for key in ("rate", "after"):
            if self.replay and getattr(self, key):
                raise Problem((key,), "a replay runs once, as fast as it can. Remove this key.")
        if self.log_line_prefix and not self.replay:
            raise Problem(("log_line_prefix",), "does nothing alone. Add `replay`, or remove it.")
        if len(set(self.replay)) < len(self.replay):
            raise Problem(("replay",), "names a file twice. Name each once.")
        if self._log_bytes() > LONGEST_LOG:
            raise Problem(("replay",), f"these files are {TOO_LONG}")
        return self

    def _log_bytes(self) -> int:
        paths = (Path(one.path) for one in self.replay)
        return sum(path.stat().st_size * expansion(path) for path in paths)

    # Reading the log.

    def reviewed(self, review: Review) -> Self:
        sql = super().reviewed(review)
        if not self.replay:
            return sql
        in_file = review.file_settings.get("log_line_prefix", "")
        prefix = self.log_line_prefix or (in_file if names_sessions(in_file) else None)
        sql = sql.model_copy(update={"log_line_prefix": prefix})
        named = {*review.settings_anywhere, *sql.recipe(sql.database).own_settings}
        isolation = review.file_settings.get(_ISOLATION, "read committed")
        sql._one_snapshot = _ISOLATION in named or not isolation.lower().startswith("read ")
        try:
            recording, written = sql._recorded()
        except (PagesweepError, OSError) as error:
            review.at("replay").problem(str(error))
            raise Problems(review.problems) from None
        sql._log, sql._writes = recording.contents, sql._writes | written
        sql._tell(recording, review)
        return sql.model_copy(update={"clients": (recording.contents.at_once,)})

    def _recorded(self) -> tuple[Recording, Writes]:
        """It lies in the cache, among the datasets, which are private."""
        recipe = self.recipe(self.database)
        named, dumped = self.database or recipe.dumped, self.replay_from == "dump"
        own = _PGBENCH_TABLES if self.pgbench_scale else set()
        schema = replace(recipe.schema, tables=recipe.schema.tables | own)
        how = self.log_line_prefix, named, dumped, self._one_snapshot

        def make(folder: Path) -> dict[str, Any]:
            for one in self.replay:
                one.unchanged()
            folder.chmod(0o700)
            paths = tuple(Path(one.path) for one in self.replay)
            long = self._log_bytes() > _ANNOUNCED_ABOVE
            with working(f"Reading the log of {self.name}") if long else contextlib.nullcontext():
                contents = record(LogSource(paths, schema, *how), folder)
            written = Writes.of_code(";".join(read_index(folder).code))
            return {"contents": contents, "written": written.names()}

        digest = short_hash([REVISION, [one.sha256 for one in self.replay], schema.key(), how])
        entry = cache.entry("datasets", f"replay-{digest}")
        facts = entry.ensure(make)
        files = tuple(one.path for one in self.replay)
        recording = Recording(entry.folder, LogContents(**facts["contents"]), files)
        return recording, Writes(*map(frozenset, facts["written"]))

    def _tell(self, recording: Recording, review: Review) -> None:
        omissions = list(account.omissions(recording))
        told = [*account.holdings(recording), *(one for one, matters in omissions if not matters)]
        review.remarks += [f"The log of {self.name}:", *(f"- {one}" for one in told)]
        # The mail names only the first of what was set aside.
        review.set_aside[:0] = [f"{self.name}: {one}" for one, matters in omissions if matters]
        idle = [key for key in _OF_PGBENCH if getattr(self, key) != default_of(type(self), key)]
        if self.clients not in (default_of(type(self), "clients"), (recording.contents.at_once,)):
            idle.append("clients")
        if idle:
            review.remarks.append(f"{self.name}: a replay has no use for `{'`, `'.join(idle)}`.")

    def prepare(self) -> None:
        if self.replay:
            self._recorded()

    # What it is.

    @property
    def replays(self) -> bool:
        return bool(self.replay)

    @property
    def connections(self) -> int:
        return self._log.connections + _OWN_SESSIONS if self._log else super().connections

    @property
    def cycles(self) -> Cycles | None:
        """A replay's go by its work, and not by time."""
        return None if self.replay else super().cycles

    @property
    def no_cycles_because(self) -> str | None:
        if self.replay and not self._set_by_study:
            return None
        return super().no_cycles_because

    def under(self, settings: Mapping[str, str], from_file: Mapping[str, str]) -> Self:
        sql = super().under(settings, from_file)
        sql._parts = sql._cycles_at(1)
        return sql

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        """The log belongs to its dump, so it stays whole."""
        model = super().shrunk(factor, cycles)
        model._parts = self._cycles_at(factor)
        return model

    def _cycles_at(self, factor: float) -> int:
        """As many as the logged server had in that time, since full-page images follow that."""
        if not (log := self._log) or not log.writes or self.no_cycles_because:
            return 0
        if self.checkpoints != "auto":
            return min(log.transactions, round(self.checkpoints * factor))
        had = max(log.checkpoints, log.seconds / self._longest_cycle)
        return min(log.transactions, max(1, round(had * factor)))

    def default_settings(self) -> dict[str, str]:
        held_off = {"checkpoint_timeout": "1d", "max_wal_size": "1TB"} if self._parts else {}
        return super().default_settings() | held_off | (_DISCREET if self.replay else {})

    def parameters(self) -> dict[str, Any]:
        unused = (*_OF_PGBENCH, "replay_tolerance") if self.replay else _OWN_KEYS
        own = {key: value for key, value in super().parameters().items() if key not in unused}
        return own | ({"checkpoints": self._parts} if self._parts else {})

    def outcome(self) -> Outcome:
        return Outcome([REPLAY]) if self.replay else super().outcome()

    def run_seconds(self) -> float:
        if not self._log:
            return super().run_seconds()
        return (guessed_seconds(self._log) + 1) * (2 if self.profile else 1)

    # A trial.

    def replayer(self, cluster: Cluster, role: str | None) -> Replayer:
        """`role` stands in for one that the log does not tell, or that the setup lacks."""
        recording, known = self._recorded()[0], known_roles(cluster)
        roles = {
            one: one if one in known else role or SUPERUSER
            for one in recording.contents.working_roles
        }
        if not role and not set(roles) <= set(known):
            refuse_bypass(cluster, [(self.replay[0].path, ";\n".join(recording.index().code))])
        for one in set(roles.values()) - {SUPERUSER}:
            admit(cluster, one)
        return Replayer(cluster, recording, roles, self.replay_tolerance)

    def play(self, bench: Bench, role: str | None) -> None:
        replayer = self.replayer(bench.cluster, role)
        if lacking := [one for one, used in replayer.roles.items() if one and one != used]:
            message = (
                f"The setup lacks the roles {account.some(lacking)}, so {role or SUPERUSER} ran "
                "their sessions. Put the file of `pg_dumpall --globals-only` first in `setup`."
            )
            bench.warn({"code": "other_role", "message": message})
        if gaps := replayer.recording.contents.partial:
            message = f"The log {gaps}. Log with `log_statement = all`."
            bench.warn({"code": "partial_log", "message": message})
        if self._parts:
            bench.cluster.haste = 1  # a model's own timer is to start none
        measure_replay(bench, replayer, self._parts, warm=(warm := self.start == "steady"))
        if self.profile:
            anew = partial(self.replayer, bench.cluster, role)
            profile_replay(bench, anew, self._parts, warm=warm)
