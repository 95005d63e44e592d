"""Every name that a released manual shows still exists, and the manual still shows it."""

import inspect
import json
import re

import pytest
import typer
import yaml

import pagesweep
from guides.manual import PAGES
from pagesweep.cli import app
from pagesweep.core.columns import CELL_COLUMNS
from pagesweep.core.metrics import METRICS
from pagesweep.core.warnings import CODES
from pagesweep.study.reference import schema_text
from pagesweep.tables.rows import COLUMNS
from project import ROOT

PROMISED = yaml.safe_load((ROOT / "tests/data/promised.yaml").read_text())
SCHEMA = json.loads(schema_text())


def missing(promised, present):
    return [name for name in promised.split() if name not in present]


def sections(node):
    """The keys of each mapping that a value may be, or be a list of."""
    if "$ref" in node:
        node = SCHEMA["$defs"][node["$ref"].rpartition("/")[2]]
    if "properties" in node:
        yield node["properties"]
    for inner in [*node.get("anyOf", []), *node.get("oneOf", []), node.get("items")]:
        yield from sections(inner) if inner else ()


def spellings(param):
    return param.opts + param.secondary_opts


def test_commands_and_their_flags():
    commands = typer.main.get_command(app).commands
    for name, flags in PROMISED["commands"].items():
        present = [flag for param in commands[name].params for flag in spellings(param)]
        assert missing(flags, present) == [], name


def test_keys():
    top = SCHEMA["properties"]
    kinds = {keys["kind"]["const"]: keys for keys in sections(top["workloads"])}
    present = {name: next(sections(node), {}) for name, node in top.items()} | kinds
    present |= {"top": top, "workload": set.intersection(*map(set, kinds.values()))}
    for section, keys in PROMISED["keys"].items():
        assert missing(keys, present[section]) == [], section


def test_columns_keep_their_places():
    assert list(CELL_COLUMNS) == PROMISED["cell_columns"].split()
    for table, columns in PROMISED["columns"].items():
        own = [column for column in COLUMNS[table] if column not in CELL_COLUMNS]
        assert own[: len(columns.split())] == columns.split(), table


@pytest.mark.parametrize(
    ("kind", "present"),
    [
        ("metrics", METRICS),
        ("warnings", CODES),
        ("presets", [path.stem for path in ROOT.glob("config/presets/*.yaml")]),
    ],
)
def test_names(kind, present):
    assert missing(PROMISED[kind], present) == []


def test_python_functions_and_their_parameters():
    for name, promised in PROMISED["python"].items():
        parameters = list(inspect.signature(getattr(pagesweep, name)).parameters)
        assert parameters[: len(promised.split())] == promised.split(), name


def names_in(node):
    return (
        node.split() if isinstance(node, str) else [n for v in node.values() for n in names_in(v)]
    )


def test_the_manual_shows_every_name():
    text = "".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    shown = set(re.findall(r"[\w-]+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))))
    names = [*names_in(PROMISED), *PROMISED["commands"], *PROMISED["columns"], *PROMISED["python"]]
    assert missing(" ".join(names), shown) == []
