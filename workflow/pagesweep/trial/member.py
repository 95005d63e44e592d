"""One trial: a fresh cluster, the workload, and the record."""

import contextlib
import copy
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pagesweep import storage
from pagesweep.bench.bench import Bench
from pagesweep.bench.ledger import expiry_seconds
from pagesweep.bench.own_cache import OwnCache
from pagesweep.bench.predecessors import Served
from pagesweep.bench.turns import Turns
from pagesweep.build.flags import build_notices
from pagesweep.build.helpers import ensure_clock_library
from pagesweep.build.layouts import can_shuffle, link_shuffled
from pagesweep.build.libraries import added_flags
from pagesweep.build.tally import ensure_tally_library
from pagesweep.core.record import FORMAT, Apart, BuildFacts, Record, Regime, no_turns
from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.files import file_sha256, short_hash
from pagesweep.host import memory
from pagesweep.host.cpus import Topology
from pagesweep.host.facts import host_facts, tuning, tuning_notices
from pagesweep.postgres import settings as server_settings
from pagesweep.postgres.cluster import cluster_of
from pagesweep.postgres.statistics import number
from pagesweep.postgres.tally import tally_in
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.datasets import Programs, ensure_dataset, ensure_programs, ensure_rows, load
from pagesweep.trial.kept import KeptServers, Running, next_xid
from pagesweep.trial.space import cache_problems, holds_memory, pinning
from pagesweep.version import __version__
from pagesweep.workloads.timed import Driven

_LOG = "server.log"
_NOW = "SELECT extract(epoch FROM clock_timestamp())"
_NO_STATEMENTS = (
    "The library that counts statements does not compile against a source of this grid, so there "
    "are no results by statement. The log of that build says why."
)


@dataclass
class Member:
    """A trial in a sitting, from its programs and data to its finished attempt."""

    plan: Plan
    trial: Trial
    scratch: Path
    writes: bool | None = None  # as the rehearsal has found

    def __post_init__(self) -> None:
        """Makes whatever it needs. That shares the machine, so it comes before measuring."""
        cell = self.trial.cell
        self.path = self.trial.record(self.plan.folder)
        self.programs = ensure_programs(self.plan, cell)
        sizes = cell.variant.data_block, cell.variant.wal_block
        self.shuffled = cell.shuffled and can_shuffle(self.programs.pinned, *sizes)
        if cell.workload.takes_turns or cell.model:  # one for all variants
            self._clock_library = ensure_clock_library(self.plan.driver.section.toolchain)
        self.tally_library: Path | None = None
        if _wants_statements(cell):
            self.tally_library = ensure_tally_library(self.programs.pinned, *sizes)
        self.served: list[Served] = []
        # Its own for each cell, or builds that are nearly alike would share their luck.
        self.layout = short_hash([self.plan.study.seed, self.trial.key], 8)
        cell.workload.prepare()
        copies = self.plan.study.datasets == "copy"
        self.dataset = ensure_dataset(self.plan, cell, self.scratch) if copies else None
        self.rows = None if copies else ensure_rows(self.plan, cell, self.scratch)

    def measure(
        self, topology: Topology, sitting: str, apart: Apart, kept: KeptServers | None, turns: Turns
    ) -> None:
        cell, self.served = self.trial.cell, []
        self.record = _blank_record(self.plan, self.trial, self.programs, len(topology.cpus))
        self.record["sitting"], self.record["alternate"] = sitting, turns.shared
        self.record["turns"] |= {"stretch": turns.stretch if turns.shared else 0, "apart": apart}
        self._raw = attempts.begin(self.path)
        try:
            if self.dataset and self.dataset.unsupported:
                raise Unsupported(self.dataset.unsupported)
            self._fill(turns, topology, kept)
        except Unsupported as reason:
            _mark_unsupported(self.record, cell, str(reason))
        except Exception as error:
            error.add_note(f"Raw output: {os.path.relpath(self._raw)}")
            attempts.explain_failure(self._raw, str(error))
            raise
        self.record["finished"] = time.time()

    def keep(self) -> None:
        attempts.finish(self.path, self._raw, self.record)

    @contextlib.contextmanager
    def bench(
        self, raw: Path, turns: Turns, topology: Topology, kept: KeptServers | None = None
    ) -> Iterator[Bench]:
        """The cell's server, on a fresh copy of its data or on one that nothing has written to."""
        cell = self.trial.cell
        running = kept.take(cell) if kept else None
        with running.stack if running else contextlib.ExitStack() as stack:
            if running:
                bench = self._on_running(running, raw, turns)
            else:
                bench = self._started(stack, raw, turns, topology, may_stay=bool(kept))
                running = Running(stack, bench, self.layout, next_xid(bench) if kept else 0)
            try:
                yield bench
            except Exception:
                bench.cluster.abandon()
                turns.leave()  # removing its files would keep the device busy in the others' turns
                raise
            finally:
                if kept:
                    shutil.copyfile(bench.cluster.log, raw / _LOG)
            if kept and running.is_unchanged:
                kept.put(cell, replace(running, stack=stack.pop_all()))

    def _on_running(self, running: Running, raw: Path, turns: Turns) -> Bench:
        first, self.layout, self._room = running.first, running.layout, memory.available_memory()
        bench = Bench(
            first.cluster, first.volume, raw, first.round, first.start_afresh, turns=turns
        )
        bench.tally, bench.cpus = first.tally, first.cpus
        bench.warn(*(one for one in first.warnings if one["code"] == "no_device_counters"))
        if bench.tally:
            bench.tally.clear()
        os.truncate(bench.cluster.log, 0)
        return bench

    def _started(
        self,
        stack: contextlib.ExitStack,
        raw: Path,
        turns: Turns,
        topology: Topology,
        *,
        may_stay: bool,
    ) -> Bench:
        programs, cell = self.programs, self.trial.cell
        workload = cell.workload
        settings = cell.server_settings(programs.major)
        volume = stack.enter_context(
            storage.provide(cell.storage, cell.variant.data_block, self.scratch)
        )
        if refused := cache_problems(cell, self.scratch):
            raise PagesweepError("\n".join(refused))
        where = programs.build.folder, programs.clients, volume.data, volume.wal
        cluster = stack.enter_context(cluster_of(*where, raw / _LOG))
        if may_stay:  # each trial then gets a copy of its own part
            cluster.log = cluster.home / _LOG
            cluster.log.touch(0o600)
        cluster.replayer, cluster.waldump = programs.replayer, programs.waldump
        if self.shuffled:
            sizes = cell.variant.data_block, cell.variant.wal_block
            link_shuffled(programs.pinned, *sizes, self.layout, cluster.home / "bin/postgres")
        if turns.shared or cell.model:
            stack.enter_context(cluster.clock.preloaded(self._clock_library, cluster.home))
        tally = None
        if self.tally_library:
            tally = stack.enter_context(tally_in(cluster, self.tally_library))
            settings = tally.settings(settings)

        def start_afresh(between: Callable[[], object] = lambda: None) -> None:
            with bench.filling():
                if self.dataset:
                    cluster.copy_from(self.dataset.data)
                else:
                    load(cluster, cell, programs.major, self.rows)
            between()
            cluster.start(settings)
            workload.after_start(cluster)

        bench = Bench(cluster, volume, raw, self.trial.round, start_afresh, turns=turns)
        bench.tally = tally
        if sets := pinning(cell, topology):
            bench.cpus, cluster.cpus = sets, sets.server
        limit, room = workload.memory[0] if workload.memory else None, None
        if limit and not holds_memory(cell, self.scratch):
            room = max(0, limit - cell.buffer_bytes)
        elif limit:
            stack.enter_context(memory.leaving(limit))
        self._room = limit or memory.available_memory()
        if room is not None or cell.model:
            dirty_seconds = expiry_seconds() / cell.model.factor if cell.model else None
            bench.cache = OwnCache(cluster, room, dirty_seconds)
        turns.meet()
        start_afresh(turns.meet)
        return bench

    def _fill(self, turns: Turns, topology: Topology, kept: KeptServers | None) -> None:
        record, workload = self.record, self.trial.cell.workload.knowing(self.writes)
        record["read_only"] = workload.read_only
        if kept and kept.has([self.trial.cell]):
            record["parameters"]["shared_server"] = True
        if workload.memory and not holds_memory(self.trial.cell, self.scratch):
            record["parameters"]["page_cache"] = "own"
        with self.bench(self._raw, turns, topology, kept) as bench:
            cluster, volume = bench.cluster, bench.volume
            if self.shuffled:
                record["layout"] = self.layout
            bench.warn(*build_notices(self.programs.pinned.section))
            if _wants_statements(self.trial.cell) and not bench.tally:
                bench.warn({"code": "no_statements", "message": _NO_STATEMENTS})
            if bench.cpus:
                record["cpus"] = bench.cpus.spelt()
            bench.warn(
                *tuning_notices(record["tuning"], topology, bench.cpus, workload.connections)
            )
            with cluster.connect() as connection:
                record["settings"] = in_force = server_settings.in_force(connection)
            with cluster.connect(role=cluster.role) as connection:  # it may not read them all
                in_force |= server_settings.in_force(connection)
            workload.time_load(bench)
            cluster.haste = model.haste if (model := self.trial.cell.model) else 1
            workload.measure(bench)
            cluster.haste = 1  # what comes afterwards holds its checkpoints off
            turns.meet()  # removing a cluster keeps the device busy
            with cluster.connect() as connection:
                size = number(connection, "SELECT pg_database_size(current_database())")
                cluster.clock.refuse_later("the server", number(connection, _NOW))
            if cached := volume.arc():
                bench.add("arc_bytes", cached["size"])
                passed_by = "data" in in_force.get("debug_io_direct", "")  # and so not counted
                bench.add("arc_hit_ratio", None if passed_by else bench.reads.arc_hit_ratio)
            record["storage"] = volume.facts()
            bench.warn(*volume.warnings(in_force))
            self._complete(bench, size)
            if bench.afterwards:
                attempts.set_aside(self._raw, _without_after(record, bench.owed))
                # Each runs these alone, with the others paused and their timed numbers safe.
                turns.meet()
                bench.turns = Turns()
            bench.run_afterwards()

    def _complete(self, bench: Bench, size: float) -> None:
        """The record shares the bench's lists, so it also gets what is added later."""
        record, workload = self.record, self.trial.cell.workload
        in_force = record["settings"]
        if in_force["fsync"] == "off":
            message = "fsync is off, so no commit waited for the device. Real servers do wait."
            bench.warn({"code": "fsync_off", "message": message})
        read = bench.reads.totals.get("device_read_bytes", 0)
        record["regime"] = regime(size, int(in_force["shared_buffers"]), self._room, read)
        uncached = bench.always_cold or "data" in in_force.get("debug_io_direct", "")
        bench.warn(*bench.reads.notices(limited=bool(workload.memory), uncached=uncached))
        record["measurements"], record["queries"] = bench.measurements, bench.queries
        record["warnings"], record["stolen_share"] = bench.warnings, bench.stolen_share
        record["details"], self.served = bench.details, bench.served
        if bench.turns.shared:
            record["turns"] |= {"seconds": bench.turn_seconds, "stray": bench.stray_share}


def _wants_statements(cell: Cell) -> bool:
    workload = cell.workload
    return isinstance(workload, Driven) and workload.by_statement and not workload.analytical


def _without_after(record: Record, metrics: Sequence[str]) -> Record:
    """As it is kept if the run is stopped once the timed part is over."""
    short = copy.deepcopy(record)
    short["finished"] = time.time()
    short["measurements"] += [
        {"step": "", "metric": metric, "value": None, "status": "unavailable"} for metric in metrics
    ]
    message = "`after` has no result: the run was stopped during it. The timed numbers are whole."
    if metrics:
        short["warnings"].append({"code": "after_failed", "message": message})
    if record["parameters"].get("profile"):
        message = "The run was stopped before its profile was taken. The timed numbers are whole."
        short["warnings"].append({"code": "no_profile", "message": message})
    return short


def regime(size: float, shared_buffers: int, memory: int, device_reads: float | None) -> Regime:
    """Where the data really was. Shared buffers mostly hold copies of cached pages."""
    if size <= shared_buffers:
        return "fits in shared buffers"
    had_to_read = device_reads is None or device_reads >= MB
    return "exceeds memory" if size > memory - shared_buffers and had_to_read else "fits in memory"


def _mark_unsupported(record: Record, cell: Cell, reason: str) -> None:
    record["status"], record["message"] = "unsupported", reason
    record["measurements"] = [
        {"step": step, "metric": metric, "value": None, "status": "unsupported"}
        for step, metric in cell.workload.outcome().recorded()
    ]
    record["warnings"] = [{"code": "unsupported", "message": f"This cell cannot run: {reason}"}]


def _blank_record(plan: Plan, trial: Trial, programs: Programs, cores: int) -> Record:
    cell = trial.cell
    return {
        "format": FORMAT,
        "pagesweep": __version__,
        "cell": cell.columns,
        "round": trial.round,
        "kind": cell.workload.kind,
        "parameters": _parameters(cell) | {"datasets": plan.study.datasets},
        "read_only": cell.workload.read_only,
        "status": "ok",
        "message": "",
        "started": time.time(),
        "finished": 0,
        "raw": "",
        "method": cell.method.number,
        "host": host_facts() | {"cores": cores},
        "tuning": tuning(),
        "stolen_share": None,
        "cpus": {},
        "layout": "",
        "sitting": "",
        "alternate": False,
        "turns": no_turns(),
        "build": _build_facts(programs),
        "storage": {},
        "storage_settings": cell.storage_settings,
        "asked_settings": cell.asked_settings,
        "settings": {},
        "regime": "",
        "details": {"waits": [], "relations": []},
        "measurements": [],
        "queries": [],
        "warnings": [],
    }


def _parameters(cell: Cell) -> dict[str, Any]:
    """As it ran; but `scale` is the real one, as in the cell's columns."""
    own = cell.workload.parameters()
    if cell.model and "scale" in own:
        return own | {
            "scale": cell.real.workload.parameters()["scale"],
            "model_scale": own["scale"],
        }
    return own


def _build_facts(programs: Programs) -> BuildFacts:
    section, build = programs.pinned.section, programs.build
    return {
        "version": build.version,
        "source": ", with ".join(
            one.describe() for one in (programs.pinned, *programs.pinned.extensions)
        ),
        "patches": [f"{Path(one.path).name} (sha256 {one.sha256})" for one in section.patches],
        "configure": [*added_flags(section), *section.configure],
        "cflags": section.cflags,
        "compiler": build.compiler,
        "sha256": build.sha256,
        "seconds": build.seconds,
        "pgbench_sha256": file_sha256(programs.clients / "bin/pgbench"),
    }
