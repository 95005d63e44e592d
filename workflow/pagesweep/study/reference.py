"""The study file's JSON Schema and key reference, both generated from its model."""

import json
from typing import Any

from pagesweep.files import ROOT
from pagesweep.keys.fields import Section
from pagesweep.study.model import Study
from pagesweep.study.sections import Baseline, GridAxes, Postgres, Storage
from pagesweep.workloads import KINDS
from pagesweep.workloads.base import Workload

SCHEMA = ROOT / "config/study.schema.json"
MANUAL = ROOT / "config/README.md"
HEADING = "## Every key\n"


def _as_typed(schema: Any) -> Any:
    """A study file may give one value for a list."""
    if isinstance(schema, list):
        return [_as_typed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    own = {key: _as_typed(value) for key, value in schema.items() if key != "title"}
    if own.get("type") != "array":
        return own
    notes = {key: own.pop(key) for key in ("description", "default") if key in own}
    return {"anyOf": [own, own["items"]], **notes}


def schema_text() -> str:
    schema = _as_typed(Study.model_json_schema())
    # A transaction may be just its file.
    definitions = schema["$defs"]
    definitions["Transaction"] = {"anyOf": [{"type": "string"}, definitions["Transaction"]]}
    return json.dumps(schema, indent=1) + "\n"


def _spell(default: Any) -> str:
    if isinstance(default, tuple):
        return "1 to 22" if len(default) == 22 else ", ".join(filter(None, map(_spell, default)))
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    return f"`{default}`" if default else ""


def _table(title: str, section: type[Section], without: tuple[str, ...] = ()) -> str:
    rows = [
        f"| `{key}` | {'required' if field.is_required() else _spell(field.default)} "
        f"| {field.description} |\n"
        for key, field in section.model_fields.items()
        if key not in without
    ]
    return f"\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n{''.join(rows)}"


def manual_text() -> str:
    """The manual, with all from HEADING on written anew."""
    sections: dict[str, type[Section]] = {
        "postgres": Postgres,
        "grid": GridAxes,
        "baseline": Baseline,
        "storage": Storage,
    }
    return "".join(
        [
            MANUAL.read_text(encoding="utf-8").partition(HEADING)[0],
            HEADING,
            "\n`make reference` writes these tables and `study.schema.json` from the model.\n",
            _table("Top level", Study),
            *(_table(f"`{name}`", section) for name, section in sections.items()),
            _table("Every workload", Workload, ("kind",)),
            *(
                _table(f"`kind: {k}`", one, tuple(Workload.model_fields))
                for k, one in KINDS.items()
            ),
        ]
    )


if __name__ == "__main__":
    SCHEMA.write_text(schema_text(), encoding="utf-8")
    MANUAL.write_text(manual_text(), encoding="utf-8")
