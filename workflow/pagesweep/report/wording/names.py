"""What a study's cells and grids are called: by no more than it takes to tell them apart."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.metrics import describe
from pagesweep.core.statements import is_statement
from pagesweep.core.steps import step_label
from pagesweep.report.deciding.statements import statement_of, statements_by_cell
from pagesweep.report.results import Results
from pagesweep.report.wording.labels import cut, joined, listed

LONGEST_STATEMENT = 68  # characters
# Those of a SELECT or an UPDATE, from the second on.
_COLUMNS = re.compile(r"(?i)^((?:select|update) (?:(?! from | where )[^,(])*,).*? (?=from |where )")
_PATCH = re.compile(r"(?:^|, )(.+?) \(sha256 (\w+)\)")
_OF_A_BUILD = ("version", "source", "compiler", "cflags", "configure")


def panel_columns(results: Results, cell: CellColumns) -> list[str]:
    """Those beside the block sizes in which the variants of its grid may differ."""
    fixed = results.context.baseline.keys() - BLOCK_COLUMNS
    return [column for column in results.varying[cell.workload] if column in fixed]


def condition_columns(results: Results, cell: CellColumns) -> list[str]:
    """Those that tell its grid from the others of its workload."""
    return [c for c in results.varying[cell.workload] if c not in results.context.baseline]


def variant(results: Results, cell: CellColumns) -> str:
    """By what varies within its grid: `4 kB pages`, `4 kB data / 8 kB WAL, build new`."""
    sizes = [column for column in BLOCK_COLUMNS if column in results.varying[cell.workload]]
    return words.variant(cell, [*sizes, *panel_columns(results, cell)] or BLOCK_COLUMNS)


def baseline(results: Results) -> str:
    """With all that it fixes."""
    return words.variant(CellColumns.of(results.context.baseline), results.context.baseline)


def difference(results: Results, cell: CellColumns) -> str:
    """`4 kB pages`, `fix.patch`: only what the baseline has otherwise."""
    columns = words.differing([cell, results.baseline_of(cell)])
    own = patch(results, cell.build) if "build" in columns else ""
    if not own:
        return words.in_a_sentence(cell, columns) or "the baseline"
    namesakes = sum(patch(results, build) == own for build in results.facts["build"])
    if namesakes > 1 or beside_patches(results, cell.build):
        return f"{words.in_a_sentence(cell, columns)} ({own})"
    return joined(words.in_a_sentence(cell, {*columns} - {"build"}), own, between=" and ")


def differences(results: Results, cells: Iterable[CellColumns], most: int) -> str:
    found = list(dict.fromkeys(difference(results, cell) for cell in cells))
    if not any(" and " in name for name in found):
        return listed(found, most)
    return "; ".join([*found[:most], *([f"and {len(found) - most} more"] if found[most:] else [])])


def patch(results: Results, build: str) -> str:
    """The name of its file, if this build has the baseline's patches and just one more."""
    own, base = (
        set(_PATCH.findall(", ".join(_of_build(results, name).get("patches", []))))
        for name in (build, results.context.baseline.get("build", build))
    )
    return PurePath(min(own - base)[0]).name if base < own and len(own - base) == 1 else ""


def is_patch(results: Results, cell: CellColumns) -> bool:
    """Whether the name of a patch is all that it takes to tell it from the baseline."""
    return difference(results, cell) == patch(results, cell.build)


def beside_patches(results: Results, build: str) -> list[str]:
    """What else it has otherwise than the baseline's build."""
    own = _of_build(results, build)
    base = _of_build(results, results.context.baseline.get("build", build))
    return [fact for fact in _OF_A_BUILD if own.get(fact) != base.get(fact)]


def _of_build(results: Results, name: str) -> dict[str, list[str]]:
    return results.facts.get("build", {}).get(name, {})


def panel(results: Results, cell: CellColumns) -> str:
    """The variant without its block sizes: `build new`."""
    return words.in_words(cell, panel_columns(results, cell))


def conditions(results: Results, cell: CellColumns) -> str:
    """`scale 10, 4 clients`."""
    return words.in_words(cell, condition_columns(results, cell))


def _real_conditions(results: Results, cell: CellColumns) -> str:
    return conditions(results, cell.having(shrink="") if cell.value("shrink") else cell)


def _named(results: Results, cell: CellColumns, first: str, *last: str) -> str:
    return words.modelled(cell, joined(first, _real_conditions(results, cell), *last))


def in_full(results: Results, cell: CellColumns) -> str:
    """`olap, scale 10, 4 kB pages, q07`."""
    own = variant(results, cell)
    return _named(results, cell, cell.workload, own, step_label(cell.step))


def row_of_queries(results: Results, cell: CellColumns) -> str:
    """`olap, scale 10, build new`."""
    return _named(results, cell, cell.workload, panel(results, cell))


def grid(results: Results, cell: CellColumns) -> str:
    """`olap, all queries, scale 10`. A COPY workload has one step, which needs no name."""
    step = "" if results.fact(cell.workload, "kind") == ["copy"] else step_label(cell.step)
    return _named(results, cell, joined(cell.workload, step))


def title(results: Results, cell: CellColumns, metric: str) -> str:
    """`olap, all queries, scale 10: time`."""
    return f"{grid(results, cell)}: {describe(metric, cell.step).label}"


def place(results: Results, cell: CellColumns) -> str:
    """Inside a sentence: `rw (4 clients)`."""
    own = _real_conditions(results, cell)
    return words.modelled(cell, f"{cell.workload} ({own})" if own else cell.workload)


def statement(results: Results, cell: CellColumns) -> str:
    """Of the one in a cell's step: its text in short, and its id if another would read the same."""
    if not (row := statement_of(results, cell)):
        return cell.step
    short, others = short_statement(row.text), statements_by_cell(results)[row.cell].values()
    is_alone = all(one is row or short_statement(one.text) != short for one in others)
    return f"`{short}`" if is_alone else f"`{short}` ({row.statement})"


def short_statement(text: str, most: int = LONGEST_STATEMENT) -> str:
    """A list of columns goes first: the tables and conditions tell more."""
    if len(text) > most:
        text = _COLUMNS.sub(r"\1 ... ", text)
    return cut(text, most)


def result(results: Results, cell: CellColumns, metric: str) -> str:
    """Inside a sentence: `throughput in rw (4 clients)`, `time of q02 in olap`."""
    label = describe(metric, cell.step).label
    if is_statement(cell.step):
        label += f" of {statement(results, cell)}"
    elif cell.step:
        step = {"load": "the load", "copy": "COPY"}.get(cell.step) or step_label(cell.step)
        label += f" {'of' if label.endswith('time') else 'by'} {step}"
    return f"{label} in {place(results, cell)}"
