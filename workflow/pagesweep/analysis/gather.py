"""Records to evidence. Only what the tables need is kept, and what repeats is kept once."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pagesweep.analysis.conditions import moves
from pagesweep.analysis.model import WRITES, Evidence, SeenPlan, Setup
from pagesweep.analysis.partners import Partners
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import cell_key, variant_name
from pagesweep.core.metrics import TIMES
from pagesweep.core.record import DamagedRecord, Measurement, Record, Status, read_record
from pagesweep.errors import PagesweepError
from pagesweep.tables.rows import Caveat, Fact, RelationRow, Result, TrialRow, Value, WaitRow

_STATUSES = get_args(Status)
# These differ between the variants of one build; `builds.csv` has them.
_VARIANT_FACTS = ("sha256", "seconds")


def gather(
    paths: Iterable[Path],
    cells: Mapping[Path, dict[str, str]],
    baseline: Mapping[str, str] | None = None,
) -> Evidence:
    evidence, partners = Evidence(), Partners(baseline or StudyContext("").baseline)
    shared: dict[Any, Any] = {}
    for path in dict.fromkeys(paths):
        record = read_record(path)
        with _whole(path):
            stored = record["cell"]
            record["cell"] = cells.get(path, stored)
            _add_details(evidence, _add(evidence, path, record, shared), record)
            partners.note(path, record, stored)
    _refuse_twins(evidence.trials)
    for path, record in partners.extra():
        evidence.extra.add(path)
        _add(evidence, path, record, shared)
    _mark_moves(evidence)
    evidence.setups.sort(key=lambda setup: (cell_key(setup.trial.cell), setup.trial.round))
    return evidence


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise DamagedRecord(
            f"{path}: not a whole record ({problem}). Delete this one file and run the study "
            "again: it is restored from its attempt, or else measured."
        ) from None


def _mark_moves(evidence: Evidence) -> None:
    if moved := moves((setup.trial, setup.storage) for setup in evidence.setups if setup.storage):
        evidence.values[:] = [v._replace(moved_to=moved.get(v.record, "")) for v in evidence.values]
        evidence.trials[:] = [t._replace(moved_to=moved.get(t.record, "")) for t in evidence.trials]
        trials = {trial.record: trial for trial in evidence.trials}
        evidence.setups[:] = [replace(s, trial=trials[s.trial.record]) for s in evidence.setups]


def _add(evidence: Evidence, path: Path, record: Record, shared: dict[Any, Any]) -> TrialRow:
    cell = CellColumns(
        *(sys.intern(record["cell"][c]) if c != "step" else "" for c in CellColumns._fields)
    )
    trial = TrialRow(
        cell,
        int(record["round"]),
        record["host"]["name"],
        record["kind"],
        record["status"],
        record["message"],
        record["regime"],
        float(record["started"]),
        float(record["finished"]),
        str(path),
        str(path.parent / record["raw"]) if record["raw"] else "",
        record.get("sitting", ""),
    )
    evidence.trials.append(trial)
    values = [_value(trial, measurement) for measurement in record["measurements"]]
    if len({(value.cell.step, value.metric) for value in values}) < len(values):
        raise ValueError("it holds one measurement twice")
    evidence.values.extend(values)
    evidence.warnings.extend(
        Caveat(cell, trial.round, notice["code"], notice["message"])
        for notice in record["warnings"]
    )
    evidence.facts.update(_facts(cell, record))
    evidence.setups.append(_setup(trial, record, shared))
    if record["read_only"]:
        evidence.read_only.add(cell.workload)
        evidence.facts.add(Fact("workload", cell.workload, "read_only", "true"))
    return trial


def _add_details(evidence: Evidence, trial: TrialRow, record: Record) -> None:
    """The tables that have one entry for a cell and round, and so none for an extra partner."""
    cell = trial.cell
    for query in record["queries"]:
        step = cell.at(query["step"])
        if query["plan_hash"]:
            evidence.plans.append(SeenPlan(step, trial.round, sys.intern(query["plan_hash"])))
        if query["digest"]:
            digest = sys.intern(query["digest"])
            evidence.results.append(Result(step, trial.round, digest, query["rows"]))
    details = record.get("details", {})
    evidence.waits.extend(
        WaitRow(cell, trial.round, one["wait"], one["share"]) for one in details.get("waits", ())
    )
    evidence.relations.extend(
        RelationRow(
            cell, trial.round, p["relation"], p["part"], p["bytes_before"], p["bytes_after"]
        )
        for p in details.get("relations", ())
    )


def _value(trial: TrialRow, measurement: Measurement) -> Value:
    metric, status = sys.intern(measurement["metric"]), sys.intern(measurement["status"])
    number = measurement["value"]
    if status not in _STATUSES:
        raise ValueError(f"{metric} has the unknown status {status!r}")
    if status == "ok" and (number is None or not math.isfinite(number)):
        raise ValueError(f"{metric} is ok but has no value")
    return Value(
        trial.cell.at(measurement["step"]),
        trial.round,
        trial.host,
        metric,
        number if status == "ok" else None,
        status,
        trial.record,
        number if status == "timeout" and metric in TIMES else None,
        trial.sitting,
    )


def _setup(trial: TrialRow, record: Record, shared: dict[Any, Any]) -> Setup:
    # The rounds of a cell nearly always have the same 400 settings.
    settings = shared.get(trial.cell)
    if settings != record["settings"]:
        settings = {sys.intern(n): sys.intern(v) for n, v in record["settings"].items()}
        shared[trial.cell] = settings
    asked = frozenset(n.lower() for n in (*record["asked_settings"], *record["storage_settings"]))
    build = record["build"]
    driven = record["kind"] == "copy" or any(m["metric"] == "tps" for m in record["measurements"])
    return Setup(
        trial,
        build["version"],
        build["compiler"],
        build["pgbench_sha256"] if driven else "",
        settings or {},
        shared.setdefault(asked, asked),
        shared.setdefault(tuple(record["storage"].items()), record["storage"]),
    )


def _facts(cell: CellColumns, record: Record) -> Iterator[Fact]:
    topics: list[tuple[str, str, dict[str, Any]]] = [
        ("host", record["host"]["name"], {k: v for k, v in record["host"].items() if k != "name"}),
        (
            "build",
            cell.build,
            {k: v for k, v in record["build"].items() if k not in _VARIANT_FACTS},
        ),
        ("storage", cell.storage, record["storage"]),
        ("storage_settings", cell.storage, record["storage_settings"]),
        ("workload", cell.workload, {"kind": record["kind"], **record["parameters"]}),
        ("host", record["host"]["name"], record.get("tuning", {})),
        ("workload", cell.workload, {f"{k}_cpus": v for k, v in record.get("cpus", {}).items()}),
        (
            "workload",
            cell.workload,
            {f"{WRITES}{one['step']}": True for one in record["queries"] if one.get("writes")},
        ),
    ]
    if "method" in record:
        layouts = "shuffled" if record.get("layout") else "fixed"
        topics.append(("workload", cell.workload, {"method": record["method"]}))
        topics.append(("build", cell.build, {"layouts": layouts}))
    for topic, subject, facts in topics:
        for name, value in facts.items():
            if text := _text(value):
                yield Fact(topic, subject, name, text)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}={_text(item)}" for name, item in value.items())
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else json.dumps(value)


def _refuse_twins(trials: list[TrialRow]) -> None:
    seen: dict[tuple[CellColumns, int, str], TrialRow] = {}
    for trial in trials:
        first = seen.setdefault((trial.cell, trial.round, trial.host), trial)
        if first is not trial:
            raise PagesweepError(
                f"{first.record} and {trial.record} are both round {trial.round} of "
                f"{trial.cell.workload}, {variant_name(trial.cell)}. They cannot be pooled: "
                "leave one out."
            )
