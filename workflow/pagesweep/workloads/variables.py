"""The `variables` of a `sql` workload. A list of values is an axis."""

import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator, TypeAdapter, ValidationInfo

from pagesweep.axes import AXES
from pagesweep.axes.defined.workload import SCALE
from pagesweep.core.columns import CELL_COLUMNS
from pagesweep.core.context import MAX_POINTS
from pagesweep.dumps.files import form_of, is_dump, opened
from pagesweep.keys.fields import Distinct, Problem, matching, raise_all, reading
from pagesweep.keys.settings import Value

_MENTION = re.compile(rb"""(?<!:):(?:['"]|\{\?)?(\w+)""")
_COMPUTED_INCLUDE = re.compile(rb"\\(ir?|include(_relative)?)\s+\S*[:`]")
_SPAN = "must be whole numbers like {from: 1, to: 500}, with at most a `step` or a `factor`."

Line = Annotated[Value, matching(r"[^\x00-\x1f]*", "one line")]
# The tables join a cell's values with semicolons.
Label = Annotated[Value, matching(r"[^\x00-\x1f;]{1,100}", "1 to 100 characters, and no semicolon")]
_ONE: TypeAdapter[str] = TypeAdapter(Line)
_SEVERAL: TypeAdapter[tuple[str, ...]] = TypeAdapter(Distinct[Label])


def _spelt_out(span: Mapping[str, Any]) -> list[str]:
    whole = all(re.fullmatch(r"-?[0-9]{1,18}", str(value)) for value in span.values())
    if not whole or span.keys() - {"step", "factor"} != {"from", "to"} or len(span) > 3:
        raise ValueError(_SPAN)
    start, end = int(span["from"]), int(span["to"])
    factor, step = int(span.get("factor", 1)), int(span.get("step", "factor" not in span))
    if min(factor, step + 1) < 1 or start * factor + step <= start or end < start:
        raise ValueError("must lead upwards from `from` to `to`. Check its numbers.")
    numbers = itertools.accumulate(itertools.repeat(start), lambda last, _: last * factor + step)
    within = itertools.takewhile(lambda number: number <= end, numbers)
    return list(map(str, itertools.islice(within, MAX_POINTS + 1)))


def _read(given: Any, info: ValidationInfo) -> str | tuple[str, ...]:
    if not isinstance(given, dict | list | tuple):
        return _ONE.validate_python(given)
    values = _spelt_out(given) if isinstance(given, dict) else given
    if len(values) > MAX_POINTS:
        raise ValueError(f"has more than {MAX_POINTS:,} values. Shorten it.")
    for before, value in itertools.pairwise(values):
        if re.fullmatch(r"[1-9]\d{0,2},0\d\d", f"{before},{value}") and not reading(info).earlier:
            raise ValueError(f"a comma splits {before},{value} in two. Write {before}{value}.")
    return _SEVERAL.validate_python(values)


def _free_names(variables: dict[str, Any]) -> dict[str, Any]:
    taken = {*AXES, *CELL_COLUMNS} - {SCALE.name}
    raise_all(
        Problem((name,), f"the results have an axis {name} already. Rename it, like my_{name}.")
        for name in axes_among(variables)
        if name in taken
    )
    return variables


Variables = Annotated[
    dict[
        Annotated[str, matching(r"[A-Za-z_]\w*", "letters, digits and _")],
        Annotated[
            str | tuple[str, ...],
            PlainValidator(_read, json_schema_input_type=Value | list[Value] | dict[str, int]),
            PlainSerializer(lambda given: given),
        ],
    ],
    AfterValidator(_free_names),
]


def axes_among(variables: Mapping[str, str | tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    return {name: values for name, values in variables.items() if isinstance(values, tuple)}


def read_by_setup(names: Iterable[str], files: Iterable[Path]) -> frozenset[str]:
    """Those that psql may fill in. One too many only costs a load."""
    found: set[bytes] = set()
    for path in (one for one in files if form_of(one) == "script" and not is_dump(one)):
        with opened(path) as lines:
            for line in lines:
                if _COMPUTED_INCLUDE.search(line):
                    return frozenset(names)
                found.update(_MENTION.findall(line))
    return frozenset(name for name in names if name.encode() in found)
