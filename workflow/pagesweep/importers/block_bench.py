"""Reads a folder of results in the format of Tomas Vondra's pg-block-bench scripts."""

import re
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from statistics import median

from pagesweep.analysis.model import Evidence, SeenPlan
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.steps import LOAD_STEPS
from pagesweep.errors import PagesweepError
from pagesweep.importers import spreadsheet
from pagesweep.importers.spreadsheet import Numbers, Row, problem
from pagesweep.tables.rows import Result, TrialRow, Value

_VARIANT = ("data_block_kb", "wal_block_kb", "data_segment_gb", "wal_segment_mb")
_SIZES = ("table_bytes", "index_bytes", "database_bytes")
_FIELDS = {
    "queries.csv": (*_VARIANT, "query", "run", "start", "duration", "plan_hash", "result_hash"),
    "load.csv": (*_VARIANT, "step", "start", "duration", "wal_bytes"),
    "size.csv": (*_VARIANT, *_SIZES),
    "results.csv": (
        *("start", "end", "data_block_kb", "wal_block_kb", "wal_segment_mb", "scale"),
        *("mode", "tps", "duration", "wal_bytes"),
    ),
}
_TEXT = ("plan_hash", "result_hash", "step", "mode")
_MODES = {"ro": "select-only", "rw": "simple-update"}
# A run that is shorter than this share of its mode's median did not reach its end.
_FULL_LENGTH = 0.995


class _Amounts(Row):
    def number(self, column: str) -> float:
        if (number := super().number(column)) < 0:
            raise self.problem(f"{column} is negative. Leave it empty.")
        return number


def read_block_bench(folder: Path) -> tuple[Evidence, list[str]]:
    """Whichever of the four files the folder has, and notes on what they mean."""
    try:
        present = {path.name.lower(): path for path in folder.iterdir()}
    except OSError as error:
        raise PagesweepError(
            f"{folder}: {error.strerror}. Give the folder that holds {', '.join(_FIELDS)}."
        ) from None
    files = {n: _read(present[n], fields) if n in present else [] for n, fields in _FIELDS.items()}
    if not any(files.values()):
        raise PagesweepError(
            f"{folder}: no results. Give the folder that holds one of {', '.join(_FIELDS)}."
        )
    evidence = Evidence(read_only={_MODES["ro"]})
    notes = _tpch(evidence, files["queries.csv"], files["load.csv"], files["size.csv"])
    return evidence, notes + _pgbench(evidence, files["results.csv"])


def _read(path: Path, columns: tuple[str, ...]) -> list[Row]:
    text = spreadsheet.read_text(path)
    fitting = (one for one in spreadsheet.first_rows(path, text) if len(one[2]) >= len(columns))
    counts = Counter(delimiter for delimiter, _, _ in fitting)
    delimiter = max(";,\t|", key=counts.__getitem__)
    rows: list[tuple[int, dict[str, str]]] = []
    for line, fields in spreadsheet.rows(path, text, delimiter):
        # Someone may have added a title or a header. Results hold several bare numbers.
        wordy = sum(bool(re.fullmatch(r"[\d.,]+", field)) for field in fields) < 2
        if not rows and wordy and not fields[0][:1].isdigit():
            continue
        if len(fields) < len(columns) or any(fields[len(columns) :]):
            raise problem(
                path,
                line,
                f"expected {len(columns)} fields ({';'.join(columns)}), and found {len(fields)}. "
                "Mend or remove the line.",
            )
        rows.append((line, dict(zip(columns, fields, strict=False))))
    numeric = ((line, text) for line, row in rows for c, text in row.items() if c not in _TEXT)
    numbers = Numbers.of(path, numeric, usual=".")
    return [_Amounts(numbers, line, fields) for line, fields in rows]


def _cell(row: Row, workload: str, **columns: str) -> CellColumns:
    columns |= {column: row.block_size(column) for column in BLOCK_COLUMNS}
    return CellColumns(workload, wal_segment_mb=str(row.whole("wal_segment_mb")), **columns)


def _once(seen: dict[Hashable, int], row: Row, *key: Hashable) -> None:
    first = seen.setdefault((row.numbers.path, *key), row.line)
    if first != row.line:
        text = f"the same run as line {first}. Import each campaign from a folder of its own."
        raise row.problem(text)


def _measured(cell: CellColumns, run: int, metric: str, number: float | None, why: str) -> Value:
    return Value(cell, run, "", metric, number, why if number is None else "ok")


def _tpch(evidence: Evidence, queries: list[Row], load: list[Row], sizes: list[Row]) -> list[str]:
    segments = {row.number("data_segment_gb") for row in (*queries, *load, *sizes)}
    seen: dict[Hashable, int] = {}
    values: list[Value] = []

    def cell_of(row: Row, step: str, run: int) -> CellColumns:
        option = f"data_segment_gb={row.number('data_segment_gb'):g}" if len(segments) > 1 else ""
        cell = _cell(row, "tpch", step=step, options=option)
        _once(seen, row, cell, run)
        return cell

    for row in queries:
        run, seconds = row.whole("run"), row.optional("duration") or None
        cell = cell_of(row, f"q{row.whole('query'):02}", run)
        values.append(_measured(cell, run, "seconds", seconds, "aborted"))
        if row.has("plan_hash"):
            evidence.plans.append(SeenPlan(cell, run, row["plan_hash"].lower()))
        if seconds and row.has("result_hash"):
            evidence.results.append(Result(cell, run, row["result_hash"].lower()))
    for row in load:
        cell = cell_of(row, row.choice("step", LOAD_STEPS), 1)
        seconds = row.optional("duration") or None
        wal = row.optional("wal_bytes") if seconds else None
        values.append(_measured(cell, 1, "seconds", seconds, "aborted"))
        values.append(_measured(cell, 1, "wal_bytes", wal, "unavailable" if seconds else "aborted"))
    for row in sizes:
        cell = cell_of(row, "", 1)
        values += [_measured(cell, 1, size, row.optional(size), "unavailable") for size in _SIZES]
    evidence.values.extend(values)
    trials = dict.fromkeys((value.cell.at(""), value.round) for value in values)
    evidence.trials.extend(TrialRow(cell, run, kind="tpch") for cell, run in trials)
    if not queries:
        return []
    count = len({row.whole("query") for row in queries})
    partial = [f"The files hold {count} of the 22 queries, and `queries` is the sum of those."]
    return (partial if count < 22 else []) + [
        "A query's rounds are successive runs on one load with one ANALYZE, and the first may "
        "have had a colder cache. Each variant was loaded once, so load times have no interval."
    ]


def _pgbench(evidence: Evidence, rows: list[Row]) -> list[str]:
    seen: dict[Hashable, int] = {}
    rounds: Counter[CellColumns] = Counter()
    aborted = 0
    for mode, runs in grouped(rows, lambda row: row.choice("mode", _MODES)).items():
        usual = median(row.optional("duration") or 0 for row in runs)
        for row in sorted(runs, key=lambda row: row.number("start")):
            cell = _cell(row, _MODES[mode], scale=f"{row.number('scale'):.15g}")
            _once(seen, row, cell, row.number("start"))
            rounds[cell] += 1
            tps, seconds = row.optional("tps") or 0, row.optional("duration") or 0
            whole = tps > 0 and seconds > 0 and seconds >= _FULL_LENGTH * usual
            aborted += not whole
            wal = row.optional("wal_bytes") if whole else None
            numbers = {"tps": tps if whole else None, "wal_bytes": wal}
            if mode == "rw":
                numbers["wal_bytes_per_tx"] = None if wal is None else wal / (tps * seconds)
            evidence.values.extend(
                _measured(cell, rounds[cell], metric, number, "unavailable" if whole else "aborted")
                for metric, number in numbers.items()
            )
            evidence.trials.append(
                TrialRow(
                    cell,
                    rounds[cell],
                    kind="pgbench",
                    status="ok" if whole else "aborted",
                    message="" if whole else f"gave {tps:g} tps for {seconds:g} s of {usual:.0f} s",
                    started=row.number("start"),
                    finished=row.optional("end"),
                )
            )
    if not aborted:
        return []
    return [f"Of {len(rows)} pgbench runs, {aborted} ended early and entered no statistic."]
