"""One trial: a fresh cluster, the workload, and the record."""

import contextlib
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

from pagesweep import storage
from pagesweep.bench.bench import Bench
from pagesweep.core.record import FORMAT, BuildFacts, Record, Regime
from pagesweep.core.units import MB
from pagesweep.errors import Unsupported
from pagesweep.files import file_sha256
from pagesweep.host import memory
from pagesweep.host.account import home_parent
from pagesweep.host.facts import host_facts
from pagesweep.host.locks import machine
from pagesweep.host.scratch import sweep
from pagesweep.postgres import settings as server_settings
from pagesweep.postgres.cluster import cluster_of
from pagesweep.postgres.statistics import number
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.datasets import Programs, ensure_dataset, ensure_programs, load
from pagesweep.version import __version__


def measure(plan: Plan, trial: Trial, scratch: Path, is_due: Callable[[], bool]) -> None:
    """Measure the trial and keep it as an attempt. Whatever it needs is made first.

    `is_due` is asked once the machine is free, since another run may have measured it meanwhile.
    """
    cell, path = trial.cell, trial.record(plan.folder)
    programs = ensure_programs(plan, cell)
    cell.workload.prepare()
    dataset = None
    if plan.study.datasets == "copy":
        dataset = ensure_dataset(programs, cell, scratch)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    with machine(alone=True):
        if not is_due():
            return
        sweep(home_parent())  # what a killed trial left running would disturb this one
        record, raw = _blank_record(plan, trial, programs), attempts.begin(path)
        try:
            if dataset and dataset.unsupported:
                raise Unsupported(dataset.unsupported)
            _fill(record, trial, programs, dataset.data if dataset else None, scratch, raw)
        except Unsupported as reason:
            _mark_unsupported(record, cell, str(reason))
        except Exception as error:
            error.add_note(f"Raw output: {os.path.relpath(raw)}")
            attempts.explain_failure(raw, str(error))
            raise
        record["finished"] = time.time()
        attempts.finish(path, raw, record)


def _fill(
    record: Record, trial: Trial, programs: Programs, dataset: Path | None, scratch: Path, raw: Path
) -> None:
    cell = trial.cell
    workload, asked = cell.workload, record["asked_settings"]
    settings = workload.default_settings() | asked
    if cell.pin_settings:
        settings = server_settings.pinned(settings, programs.major) | settings
    with contextlib.ExitStack() as stack:
        volume = stack.enter_context(
            storage.provide(cell.storage, cell.variant.data_block, scratch)
        )
        where = programs.build.folder, programs.clients, volume.data, volume.wal
        cluster = stack.enter_context(cluster_of(*where, raw / "server.log"))

        def start_afresh() -> None:
            if dataset:
                cluster.copy_from(dataset)
            else:
                load(cluster, cell, programs.major)
            bench.settle()
            cluster.start(settings)
            workload.after_start(cluster)

        bench = Bench(cluster, volume, raw, trial.round, start_afresh)
        for limit in workload.memory or ():
            stack.enter_context(memory.leaving(limit))
        room = memory.available_memory()
        start_afresh()
        with cluster.connect() as connection:
            record["settings"] = in_force = server_settings.in_force(connection)
        workload.measure(bench)
        with cluster.connect() as connection:
            size = number(connection, "SELECT pg_database_size(current_database())")
        record["storage"] = volume.facts()
        bench.warn(*volume.warnings(in_force))
    if in_force["fsync"] == "off":
        message = "fsync is off, so no commit waited for the device. Real servers do wait."
        bench.warn({"code": "fsync_off", "message": message})
    record["regime"] = regime(size, int(in_force["shared_buffers"]), room, bench.device_read_bytes)
    if workload.memory and bench.device_read_bytes is not None and bench.device_read_bytes < MB:
        message = (
            "Under `memory`, the run read nothing from the device: what it used still fitted. "
            "Raise the scale, or lower `memory`."
        )
        bench.warn({"code": "no_device_reads", "message": message})
    record["measurements"], record["queries"] = bench.measurements, bench.queries
    record["warnings"] = bench.warnings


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
        for step, metric in cell.workload.headlines()
    ]
    record["warnings"] = [{"code": "unsupported", "message": f"This cell cannot run: {reason}"}]


def _blank_record(plan: Plan, trial: Trial, programs: Programs) -> Record:
    cell = trial.cell
    asked = dict(cell.settings)
    if cell.workload.page_costs == ("scaled",):
        asked |= server_settings.scaled_page_costs(asked, cell.variant.data_block)
    return {
        "format": FORMAT,
        "pagesweep": __version__,
        "cell": cell.columns,
        "round": trial.round,
        "kind": cell.workload.kind,
        "parameters": cell.workload.parameters() | {"datasets": plan.study.datasets},
        "read_only": cell.workload.read_only,
        "status": "ok",
        "message": "",
        "started": time.time(),
        "finished": 0,
        "raw": "",
        "host": host_facts(),
        "build": _build_facts(programs),
        "storage": {},
        "storage_settings": cell.storage_settings,
        "asked_settings": asked,
        "settings": {},
        "regime": "",
        "measurements": [],
        "queries": [],
        "warnings": [],
    }


def _build_facts(programs: Programs) -> BuildFacts:
    section, build = programs.pinned.section, programs.build
    return {
        "version": build.version,
        "source": programs.pinned.describe(),
        "patches": [f"{Path(one.path).name} (sha256 {one.sha256})" for one in section.patches],
        "configure": list(section.configure),
        "cflags": section.cflags,
        "compiler": build.compiler,
        "sha256": build.sha256,
        "seconds": build.seconds,
        "pgbench_sha256": file_sha256(programs.clients / "bin/pgbench"),
    }
