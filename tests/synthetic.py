"""A seeded maker of study folders that look real, for tests of tables, figures and the report.

    study = make_study(tmp_path, workloads=[RW, OLAP], rounds=3, timeouts=[{"step": "q09", ...}])
    read_table(study.tables, "summary")

`timeouts`, `unsupported`, `missing` and the first item of each of `warnings` are patterns: dicts of
cell columns (and `round`) that a trial must match, such as {"data_block_kb": 1, "round": 2}.
"""

import itertools
import json
import math
import random
from dataclasses import dataclass, field
from pathlib import Path

from pagesweep.analysis.pipeline import write_tables
from pagesweep.analysis.stopping import standings
from pagesweep.core.columns import BLOCK_COLUMNS, CELL_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.core.record import FORMAT, SERIES_COLUMNS
from pagesweep.core.steps import LOAD_STEPS
from pagesweep.files import short_hash
from pagesweep.postgres.plans import plan_hash

ALL_DATA = (1, 2, 4, 8, 16, 32)
ALL_WAL = (1, 2, 4, 8, 16, 32, 64)
TIME_LIMIT = 60.0
DURATION = 30
WARMUP = 5


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    axes: dict = field(default_factory=dict)  # cell columns and their values
    queries: tuple = ()
    read_only: bool = False


RO = Workload("ro", "pgbench", {"scale": [10], "clients": [4]}, read_only=True)
RW = Workload("rw", "pgbench", {"scale": [10], "clients": [4]})
INSERT = Workload("commits", "insert", {"clients": [1, 8, 64]})
COPY = Workload("bulk", "copy", {"clients": [1, 8]})
OLAP = Workload("olap", "tpch", {"scale": [1]}, tuple(f"q{n:02}" for n in range(1, 23)))
SQL = Workload("mine", "sql", {"clients": [8]}, ("monthly", "search"))
EVERY_KIND = (RO, RW, INSERT, COPY, OLAP, SQL)


@dataclass(frozen=True)
class Study:
    folder: Path
    context: StudyContext
    records: dict  # the path of each, and its cell's columns

    @property
    def tables(self):
        return self.folder / "tables"


def make_study(
    folder,
    *,
    workloads=(RO, RW, OLAP),
    data=(4, 8, 32),
    wal=(4, 8),
    axes=None,  # further cell columns for every workload: {"wal_segment_mb": [16, 512]}
    storages=({},),  # each a dict of storage, filesystem, fs_block_kb and recordsize
    rounds=3,
    hosts=("alpha",),  # a round's trials run on one of them, in turn
    noise=0.01,
    drift=0.05,
    effect=1.0,  # scales what the page sizes do to speed; 0 for nothing
    timeouts=(),
    unsupported=(),
    missing=(),
    warnings=(),  # (pattern, code, message)
    edit=None,  # called with each record before it is written
    raw=True,
    tables=True,
    seed=1,
    **context,  # fields of StudyContext
):
    """Write records under `folder`/trials and, unless `tables` is false, `folder`/tables."""
    folder = Path(folder)
    rng = random.Random(seed)
    cells = [
        (workload, cell)
        for workload in workloads
        for cell in _cells(workload, data, wal, axes or {}, storages)
    ]
    clock, paths = 1_750_000_000.0, {}
    for number in range(1, rounds + 1):
        pace = rng.gauss(0, drift)
        for index, (workload, cell) in enumerate(cells):
            where = {**cell, "round": number}
            if _matches(missing, where):
                continue
            name = f"d{cell['data_block_kb']}-w{cell['wal_block_kb']}-{index:05}"
            path = folder / "trials" / f"{workload.kind}" / name / f"round{number}.json"
            record = _record(workload, cell, number, hosts[(number - 1) % len(hosts)], clock)
            record["sitting"] = _sitting(cell, number, context.get("baseline", BLOCK_COLUMNS))
            clock += 60

            def jitter(pace=pace):
                return math.exp(pace + rng.gauss(0, noise))

            files = _measure(record, workload, jitter, effect, timeouts, rng if raw else None)
            if _matches(unsupported, where):
                files = _refuse(record)
            record["warnings"] += [
                {"code": code, "message": message}
                for pattern, code, message in warnings
                if _matches([pattern], where)
            ]
            if edit:
                edit(record)
            files = {f"{record['raw']}/{name}": text for name, text in files.items()}
            for name, text in {path.name: json.dumps(record), **files}.items():
                (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
                (path.parent / name).write_text(text)
            paths[path] = record["cell"]
    planned = {"name": "synthetic", "rounds": rounds, "seed": seed, "cells": [c for _, c in cells]}
    study = Study(folder, StudyContext(**(planned | context)), paths)
    if tables:
        write_tables(study.context, paths, study.tables)
    return study


def until_settled(study):
    """The paths of the records that a run would make, which stops each cell once it is settled."""
    due, done = grouped(study.records, lambda path: path.stem), []
    for number in range(1, study.context.rounds + 1):
        now = standings(study.context, {path: study.records[path] for path in done})
        paths = due.get(f"round{number}", [])
        if not (paths := [p for p in paths if not now[CellColumns.of(study.records[p])].settled]):
            break
        done += paths
    return done


def _cells(workload, data, wal, axes, storages):
    plain = dict.fromkeys((column for column in CELL_COLUMNS if column != "step"), "")
    plain |= {"workload": workload.name, "build": "pg18", "storage": "default"}
    every = {"wal_segment_mb": [16], **workload.axes, **axes}
    every |= {"data_block_kb": data, "wal_block_kb": wal}
    for storage, values in itertools.product(storages, itertools.product(*every.values())):
        cell = plain | storage | dict(zip(every, values, strict=True))
        yield {column: str(value) for column, value in cell.items()}


def _sitting(cell, number, compared):
    grid = [value for column, value in cell.items() if column not in compared]
    return short_hash([grid, number], 8)


def _matches(patterns, where):
    return any(all(str(where.get(k)) == str(v) for k, v in p.items()) for p in patterns)


def _record(workload, cell, number, host, clock):
    asked = dict(pair.split("=", 1) for pair in cell["settings"].split(";") if pair)
    parameters = {"duration": DURATION, "warmup": WARMUP}
    if workload.kind == "pgbench":
        parameters["script"] = "select-only" if workload.read_only else "simple-update"
    if workload.queries:
        parameters = {"queries": list(workload.queries), "runs": 3, "timeout": TIME_LIMIT}
    return {
        "format": FORMAT,
        "pagesweep": "0.1.0",
        "cell": dict(cell),
        "round": number,
        "kind": workload.kind,
        "parameters": parameters,
        "read_only": workload.read_only,
        "status": "ok",
        "message": "",
        "started": clock,
        "finished": clock + 55,
        "raw": f"round{number}.raw",
        "host": {
            **{"name": host, "cpu": "Example CPU @ 3.00GHz", "cores": 8},
            **{"memory_bytes": 16 * 2**30, "kernel": "6.1.0", "os": "Debian 12"},
        },
        "build": {
            **{"version": "18.6", "source": "release 18.6", "patches": [], "configure": []},
            **{"cflags": "-O2", "compiler": "gcc 14.2.0", "seconds": 30.0},
            "sha256": f"{cell['data_block_kb']:0>32}{cell['wal_block_kb']:0>32}",
            "pgbench_sha256": "b" * 64,
        },
        "storage": {"filesystem": cell["filesystem"] or "ext4", "device": "Example NVMe 1TB"},
        "storage_settings": {},
        "asked_settings": {"shared_buffers": "256MB", **asked},
        "settings": {
            "block_size": str(int(cell["data_block_kb"]) * 1024),
            "wal_block_size": str(int(cell["wal_block_kb"]) * 1024),
            "wal_segment_size": str(int(cell["wal_segment_mb"]) * 2**20),
            "shared_memory_size": str((270 + 32 // int(cell["data_block_kb"])) * 2**20),
            **{"shared_buffers": str(2**28), "effective_cache_size": str(2**32)},
            **{"wal_buffers": str(2**23), "fsync": "on", "full_page_writes": "on", **asked},
        },
        "regime": "fits in shared buffers",
        **{"method": 3, "alternate": False, "cpus": {}, "layout": "", "tuning": {}},
        **{"stolen_share": None, "details": {"waits": [], "relations": []}},
        "measurements": [],
        "queries": [],
        "warnings": [],
    }


def _add(record, step, values, status="ok"):
    record["measurements"] += [
        {"step": step, "metric": metric, "value": value, "status": status}
        for metric, value in values.items()
    ]


def _measure(record, workload, jitter, effect, timeouts, rng):
    """Fill in the measurements, and return the raw files if there is an `rng` to make them."""
    data = int(record["cell"]["data_block_kb"])
    size = float(record["cell"]["scale"] or 1) * 1.5e7 * (1 + 0.1 / data)
    files = {}
    if workload.kind in ("pgbench", "insert", "sql"):
        tps = _transactions(record, jitter, effect)
        files |= {"series.csv": _series(tps, record["read_only"], rng)} if rng else {}
    steps = {"tpch": LOAD_STEPS, "copy": ["copy"]}.get(workload.kind, [])
    for step, seconds in zip(steps, (20, 6, 5, 18, 2), strict=False):
        seconds *= (8 / data) ** (0.08 * effect) * jitter()
        wal = round(5e7 * (1 + len(step)) * (1 + 0.02 / int(record["cell"]["wal_block_kb"])))
        written = round(2.1 * wal * jitter() ** 0.1)
        _add(record, step, {"seconds": seconds, "wal_bytes": wal, "device_write_bytes": written})
        if workload.kind == "copy":
            _add(record, step, {"rows_per_second": 1e7 / seconds})
    sizes = {"table_bytes": size, "index_bytes": 0.4 * size, "database_bytes": 1.4 * size + 8e6}
    _add(record, "", {metric: round(value) for metric, value in sizes.items()})
    for number, step in enumerate(workload.queries, 1):
        where = {**record["cell"], "round": record["round"], "step": step}
        plan = _query(record, number, step, jitter, effect, _matches(timeouts, where))
        files |= plan if rng else {}
    return files


def _transactions(record, jitter, effect):
    cell, writes = record["cell"], not record["read_only"]
    data, wal, clients = (int(cell[c]) for c in ("data_block_kb", "wal_block_kb", "clients"))
    tps = (900 if writes else 12000) * clients**0.8 * jitter()
    tps *= (8 / data) ** ((0.15 if writes else 0.03) * effect)
    tps *= (8 / wal) ** (0.04 * effect * writes)
    images = 0.1 * writes * ("full_page_writes=off" not in cell["settings"])
    images *= record["kind"] != "insert"
    generated = writes * (300 + images * data * 1024) * jitter() ** 0.05
    flushed = writes * (generated + wal * 1024 / clients**0.7)
    heap = writes * data * 110 * jitter() ** 0.2
    per_tx = {
        **{"wal_bytes": generated, "full_page_images": images, "pg_wal_write_bytes": flushed},
        **{"pg_data_write_bytes": heap, "device_write_bytes": 1.03 * (flushed + heap)},
        **{"device_read_bytes": 0, "deferred_write_bytes": 0.3 * heap},
    }
    mean, count = 1000 * clients / tps, round(tps * DURATION)
    tails = {"mean": 1, "p50": 0.9, "p95": 1.8, "p99": 3.1, "max": 25 * jitter() ** 8}
    _add(record, "", {"tps": tps, "transactions": count, "checkpoints": 2 * writes})
    _add(record, "", {f"latency_{name}_ms": mean * times for name, times in tails.items()})
    _add(record, "", {"cache_hit_ratio": 0.99 - 0.001 * data})
    _add(record, "", {f"{name}_per_tx": value for name, value in per_tx.items()})
    _add(record, "", {name: round(value * count) for name, value in per_tx.items()})
    return tps


def _series(tps, read_only, rng):
    lines = [",".join(SERIES_COLUMNS)]
    for second in range(-WARMUP, DURATION):
        since = 99 if read_only or second < 0 else second % (DURATION // 2)
        now = tps * rng.gauss(1, 0.03) * (1 - 0.3 * 0.6**since) * (1 + 0.06 * min(second, 0))
        busy = [rng.gauss(70, 3), *(0 if read_only else rng.gauss(m, 2) for m in (12, 60))]
        row = [second, now, 4000 / now, *busy, 0, 0 if read_only else now * 5000, since == 0]
        lines.append(",".join(f"{float(value):.6g}" for value in row))
    return "\n".join(lines) + "\n"


def _query(record, number, step, jitter, effect, timed_out):
    """By its number, a query improves, worsens, flaps or is flat, and keeps or changes its plan."""
    cell = record["cell"]
    data = int(cell["data_block_kb"])
    by_size = (number % 4 == 1 and data > 8) or (number == 7 and data < 8)
    by_size = by_size and "page_costs=scaled" not in cell["options"]
    by_chance = number in (6, 9) and (record["round"], cell["wal_block_kb"]) == (2, "4")
    slope = (0, 0, 0.12, -0.1)[number % 4]
    seconds = (0.4 + number * 7 % 11 / 4) * ((data / 8) ** slope * (1 + 0.6 * by_size)) ** effect
    seconds *= jitter()
    runs = [] if timed_out else [seconds * 1.04, seconds, seconds * 0.99]
    if timed_out:
        _add(record, step, {"seconds": TIME_LIMIT, "seconds_min": TIME_LIMIT}, "timeout")
    else:
        _add(record, step, {"seconds": seconds, "seconds_min": min(runs)})
    plan = _plan(by_size, by_chance)
    record["queries"].append(
        {
            **{"step": step, "plan_hash": plan_hash({"Plan": plan}), "runs": runs, "writes": False},
            **{"digest": f"{number:032x}" if runs else "", "rows": number if runs else None},
        }
    )
    files = {
        f"plans/{step}.json": json.dumps({"Plan": plan}),
        f"plans/{step}.txt": "\n".join(_plan_lines(plan)) + "\n",
        f"plans/{step}.sql": "select o_orderpriority, count(*)\n"
        "from orders join lineitem on l_orderkey = o_orderkey\ngroup by 1;\n",
    }
    if runs:
        analyzed = {"Plan": _analyzed(plan, seconds * 1000, 2**20 // data)}
        files[f"plans/{step}.analyze.json"] = json.dumps(analyzed)
    return files


def _node(kind, *children, **keys):
    node = {"Node Type": kind, "Parallel Aware": False, "Startup Cost": 0.0, "Plan Rows": 1500}
    node |= {"Total Cost": 900.0 + sum(child["Total Cost"] for child in children)}
    node |= {key.replace("_", " "): value for key, value in keys.items()}
    sides = zip(children, ("Outer", "Inner"), strict=False)
    plans = [child | {"Parent Relationship": side} for child, side in sides]
    return node | ({"Plans": plans} if plans else {})


def _plan(nested, sorted_groups):
    orders = _node("Seq Scan", Relation_Name="orders", Alias="orders")
    lineitem = {"Relation_Name": "lineitem", "Alias": "lineitem"}
    if nested:
        inner = _node("Index Scan", Index_Name="lineitem_pkey", **lineitem)
        join = _node("Nested Loop", orders, inner, Join_Type="Inner")
    else:
        outer = _node("Seq Scan", **lineitem)
        join = _node("Hash Join", outer, _node("Hash", orders), Join_Type="Inner")
    if sorted_groups:
        return _node("Aggregate", _node("Sort", join), Strategy="Sorted", Partial_Mode="Simple")
    return _node("Aggregate", join, Strategy="Hashed", Partial_Mode="Simple")


def _plan_lines(node, depth=0):
    relation = f" on {node['Relation Name']}" if "Relation Name" in node else ""
    yield "  " * depth + "->  " * bool(depth) + node["Node Type"] + relation
    for child in node.get("Plans", []):
        yield from _plan_lines(child, depth + 1)


def _analyzed(node, milliseconds, blocks):
    actual = {"Actual Total Time": milliseconds, "Actual Rows": 1400, "Actual Loops": 1}
    actual |= {"Shared Hit Blocks": blocks // 4, "Shared Read Blocks": blocks - blocks // 4}
    plans = [_analyzed(child, milliseconds * 0.45, blocks // 2) for child in node.get("Plans", [])]
    return node | actual | ({"Plans": plans} if plans else {})


def _refuse(record):
    message = 'index row size 400 exceeds btree version 4 maximum 312 for index "docs_title"'
    main = [m for m in record["measurements"] if m["metric"] in ("tps", "seconds")]
    record |= {"status": "unsupported", "message": message, "regime": "", "queries": []}
    record["measurements"] = [m | {"value": None, "status": "unsupported"} for m in main]
    record["warnings"].append({"code": "unsupported", "message": message})
    return {}
