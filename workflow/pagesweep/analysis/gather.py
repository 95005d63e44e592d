"""Records to evidence. Only what the tables need is kept, and what repeats is kept once."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pagesweep.analysis.conditions import moves
from pagesweep.analysis.model import WRITES, Evidence, SeenPlan, Setup
from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import baseline_of, cell_key
from pagesweep.core.metrics import TIMES, WRITING_BYTES_PER_TX
from pagesweep.core.public import QUERY, public_query, public_values
from pagesweep.core.record import DamagedRecord, Measurement, Record, Status, read_record
from pagesweep.core.statements import normal_form, statement_id
from pagesweep.errors import PagesweepError
from pagesweep.tables.rows import (
    Caveat,
    Fact,
    ProfileRow,
    RelationRow,
    Result,
    StatementRow,
    TrialRow,
    Value,
    WaitRow,
    WalRecordRow,
)

# The path of each record, and its cell's columns as the study now spells them: a setting that was
# fixed when a trial ran may since have become an axis. The finished trials' records come first,
# and then the other attempts of baselines in whose sittings rivals were measured.
Records = Mapping[Path, Mapping[str, str]]

_STATUSES = get_args(Status)
# These differ between the variants of one build; `builds.csv` has them.
_VARIANT_FACTS = ("sha256", "seconds")
_LONGEST_QUERY = 10_000  # characters


def gather(records: Records, baseline: Mapping[str, str]) -> Evidence:
    evidence = Evidence()
    shared: dict[Any, Any] = {}
    rounds: dict[tuple[CellColumns, int], list[TrialRow]] = {}
    for path, columns in records.items():
        record = read_record(path)
        try:
            trial = _trial(path, CellColumns.of(columns), record)
            earlier = rounds.setdefault((trial.cell, trial.round), [])
            if not earlier:
                _add_details(evidence, trial, record)
            elif trial.cell != baseline_of(trial.cell, baseline):
                raise _twins(earlier[0], trial)
            if all(trial.block != other.block for other in earlier):
                _add(evidence, trial, record, shared)
                earlier.append(trial)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DamagedRecord(path, error) from None
    storages = ((setup.trial, setup.storage) for setup in evidence.setups if setup.storage)
    evidence.set_apart("moved_to", moves(storages))
    evidence.setups.sort(key=lambda setup: (cell_key(setup.trial.cell), setup.trial.round))
    return evidence


def _trial(path: Path, cell: CellColumns, record: Record) -> TrialRow:
    in_attempt = path.parent.as_posix().endswith(record["raw"])
    return TrialRow(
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
        str(path.parent if in_attempt else path.parent / record["raw"]),
        record["sitting"],
    )


def _add(evidence: Evidence, trial: TrialRow, record: Record, shared: dict[Any, Any]) -> None:
    cell = trial.cell
    evidence.trials.append(trial)
    values = [_value(trial, measurement) for measurement in record["measurements"]]
    if len({(value.cell.step, value.metric) for value in values}) < len(values):
        raise ValueError("it holds one measurement twice")
    evidence.values.extend(values)
    evidence.warnings.extend(
        Caveat(cell, trial.round, notice["code"], notice["message"])
        for notice in record["warnings"]
    )
    if record["alternate"] and "drift" in record["details"]:
        evidence.drifts[trial] = record["details"]["drift"]
    evidence.facts.update(_facts(cell, record), _queries(trial, record, shared))
    evidence.statements.extend(_statements(trial, record, shared))
    evidence.setups.append(_setup(trial, record, shared))
    if record["read_only"] and not _wrote_after_all(record, values):
        evidence.read_only.add(cell.workload)
        evidence.facts.add(Fact("workload", cell.workload, "read_only", "true"))


def _wrote_after_all(record: Record, values: list[Value]) -> bool:
    """Of a user's script, `read_only` is what a short rehearsal found."""
    wal = (one.value or 0 for one in values if one.metric == "wal_bytes_per_tx")
    rehearsed = record["kind"] == "sql" and record["method"] >= 3
    return rehearsed and max(wal, default=0) > WRITING_BYTES_PER_TX


def _add_details(evidence: Evidence, trial: TrialRow, record: Record) -> None:
    """The tables that have one entry for a cell and round, however often a baseline sat."""
    cell = trial.cell
    for query in record["queries"]:
        step = cell.at(query["step"])
        if query["plan_hash"]:
            evidence.plans.append(SeenPlan(step, trial.round, sys.intern(query["plan_hash"])))
        if query["digest"]:
            digest = sys.intern(query["digest"])
            evidence.results.append(Result(step, trial.round, digest, query["rows"]))
    evidence.turns.setdefault(cell, {})[trial.round] = record["turns"]
    details = record["details"]
    evidence.waits.extend(WaitRow(cell, trial.round, **one) for one in details["waits"])
    evidence.relations.extend(RelationRow(cell, trial.round, **one) for one in details["relations"])
    evidence.wal_records.extend(
        WalRecordRow(cell, trial.round, **one) for one in details.get("wal_records", ())
    )
    evidence.profile.extend(
        ProfileRow(
            *(cell.at(one["step"]), trial.round, sys.intern(one["symbol"])),
            *(one["samples"], one["us_per_tx"]),
        )
        for one in details.get("profile", ())
    )


def _statements(trial: TrialRow, record: Record, shared: dict[Any, Any]) -> Iterator[StatementRow]:
    variables = record["parameters"].get("variables", {})
    texts = shared.setdefault((StatementRow, json.dumps(variables)), {})
    for place, one in enumerate(record["details"].get("statements", ())):
        if one["text"] not in texts:
            spelt = {name: normal_form(value) for name, value in variables.items()}
            texts[one["text"]] = public_query(one["text"], spelt)
        text = texts[one["text"]]
        yield StatementRow(
            *(trial.cell, trial.round, statement_id(text), text, one["calls"], one["rows"]),
            *(one["mean_ms"], one["buffer_misses"], one["wal_bytes"], one["stdev_ms"]),
            *(sys.intern(one["plan_hash"]), place, trial.host, trial.sitting),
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
    host: dict[str, Any] = {**record["host"], **record["tuning"]}
    build = {name: value for name, value in record["build"].items() if name not in _VARIANT_FACTS}
    build["layouts"] = "shuffled" if record["layout"] else "fixed"
    workload = {"kind": record["kind"], **record["parameters"], "method": record["method"]}
    # While they are apart: as one text, a value cannot be told from the next name.
    workload |= {
        key: public_values(workload.get(key, {}), key) for key in ("settings", "variables")
    }
    workload |= {f"{side}_cpus": cpus for side, cpus in record["cpus"].items()}
    workload |= {f"{WRITES}{one['step']}": True for one in record["queries"] if one["writes"]}
    workload.pop("alternate", None)  # what was done counts, and not what was asked
    if record["alternate"]:
        workload["alternate"] = True
    topics: list[tuple[str, str, Mapping[str, Any]]] = [
        ("host", host.pop("name"), host),
        ("build", cell.build, build),
        ("storage", cell.storage, record["storage"]),
        ("storage_settings", cell.storage, record["storage_settings"]),
        ("workload", cell.workload, workload),
    ]
    for topic, subject, facts in topics:
        for name, value in facts.items():
            if text := _text(value):
                yield Fact(topic, subject, name, text)


def _queries(trial: TrialRow, record: Record, shared: dict[Any, Any]) -> Iterator[Fact]:
    """The user's own, each from the first raw folder that has it."""
    workload, variables = trial.cell.workload, record["parameters"].get("variables", {})
    for step in (query["step"] for query in record["queries"] if record["kind"] == "sql"):
        if (QUERY, workload, step) not in shared:
            with contextlib.suppress(OSError):
                text = _public_text(Path(trial.raw, "plans"), step, variables)[:_LONGEST_QUERY]
                shared[QUERY, workload, step] = True
                yield Fact("workload", workload, QUERY + step, text)


def _public_text(folder: Path, step: str, variables: Mapping[str, str]) -> str:
    """With its variables by name, which no one point's values would stand for."""
    written = folder / f"{step}.written.sql"
    path, filled = (written, {}) if written.exists() else (folder / f"{step}.sql", variables)
    return public_query(path.read_bytes().decode(errors="replace"), filled)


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


def _twins(first: TrialRow, second: TrialRow) -> PagesweepError:
    return PagesweepError(
        f"{first.record} and {second.record} are both round {first.round} of "
        f"{first.cell.workload}, {words.variant(first.cell, words.VARIANT)}. They cannot be "
        "pooled: leave one out."
    )
