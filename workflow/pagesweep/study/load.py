"""From a study file to its plan. Every mistake becomes one line with its place."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pagesweep.core.context import NEWEST_METHOD
from pagesweep.errors import PagesweepError, suggest
from pagesweep.files import ROOT
from pagesweep.keys.document import Document, Place, read_document
from pagesweep.keys.fields import Problem, Problems, Validation
from pagesweep.progress import say
from pagesweep.study.model import Study
from pagesweep.study.plan import Plan, make_plan
from pagesweep.study.resolved import Resolutions
from pagesweep.study.upgrade import Method
from pagesweep.workloads import KINDS

_CURES = {
    "missing": "is missing. Add it.",
    "model_type": "must be keys and values, like {key: value}.",
    "model_attributes_type": "must be keys and values, like {key: value}.",
    "string_type": "must be one value, not a list or mapping.",
    "int_type": "must be one whole number.",
    "int_parsing": "must be a whole number, like 1000.",
    "float_parsing": "must be a number, like 0.5.",
    "bool_parsing": "must be true or false.",
}


def default_study() -> Path:
    own = Path("config/config.yaml")
    return own if own.exists() else ROOT / own


def load_plan(path: Path, overrides: Mapping[str, Any] | None = None) -> Plan:
    """Read a study file; `overrides` are those of Snakemake's `--config`."""
    document = read_document(path)
    return _plan(document, _merged(document.data, overrides or {}))


def plan_of(config: Mapping[str, Any]) -> Plan:
    """From a study that YAML or Python has typed already, as a Snakemake module gets it."""
    document = Document(Path("the module's config"), {}, {})
    return _plan(document, _untyped(document, config, ()))


def _untyped(document: Document, value: Any, place: Place) -> Any:
    if isinstance(value, Mapping):
        return {str(k): _untyped(document, v, (*place, str(k))) for k, v in value.items()}
    if isinstance(value, list | tuple | range):
        return [_untyped(document, item, (*place, n)) for n, item in enumerate(value)]
    if isinstance(value, bool):
        return "on" if value else "off"
    # No release has had a fortieth minor version, so 18.6 can only be itself.
    if (
        isinstance(value, float)
        and place[-1] == "version"
        and str(value)[-2:] in (".1", ".2", ".3")
    ):
        raise document.error(
            place, f"a number cannot tell {value} from {value}0. Put it in quotes."
        )
    return None if value is None else str(value)


def _plan(document: Document, data: Any) -> Plan:
    method = Method.of(data)
    context = Validation(method.defaults, earlier=method.number < NEWEST_METHOD)
    try:
        study = Study.model_validate(data, context=context)
        plan = make_plan(study, method)
        if Resolutions(plan.folder).restore(plan.cells):
            say(f"{plan.folder}/resolved.json was lost, and is restored from the records.")
            return make_plan(study, method)
        return plan
    except ValidationError as error:
        found = (one for part in error.errors() for one in _explain(part))
        raise _together(document.error(_as_typed(data, at), why) for at, why in found) from None
    except (Problem, Problems) as error:
        raise _together(document.error(*one) for one in _each(error, ())) from None


def _each(error: BaseException, place: Place) -> list[tuple[Place, str]]:
    found = error.found if isinstance(error, Problems) else [error]
    return [((*place, *getattr(one, "place", ())), str(one)) for one in found]


def _together(errors: Iterable[PagesweepError]) -> PagesweepError:
    return PagesweepError("\n".join(dict.fromkeys(map(str, errors))))


def _merged(data: Any, override: Any) -> Any:
    if isinstance(override, Mapping):
        own = data if isinstance(data, dict) else {}
        return own | {str(key): _merged(own.get(key), value) for key, value in override.items()}
    if isinstance(override, list):
        return [_merged(None, item) for item in override]
    if isinstance(override, float) and override >= 15:
        # Snakemake has parsed the value already, and 15.20 can no longer be told from 15.2.
        raise PagesweepError(f'--config: put {override} in quotes, like "15.20".')
    return None if override is None else str(override)


def _explain(error: Mapping[str, Any]) -> list[tuple[Place, str]]:
    place: Place = tuple(part for part in error["loc"] if part != "[key]")
    if place[:1] == ("workloads",) and len(place) > 2 and place[2] in KINDS:
        place = (*place[:2], *place[3:])
    cause = error.get("ctx", {}).get("error")
    if error["type"] == "union_tag_invalid":
        place, tag = (*place, "kind"), error["ctx"]["tag"]
        message = f"{tag!r} is no kind of workload. {suggest(tag, KINDS)}"
    elif error["type"] == "union_tag_not_found":
        place, message = (*place, "kind"), f"is missing. {suggest('', KINDS)}"
    elif cause is not None:
        return _each(cause, place)
    else:
        message = _CURES.get(error["type"], error["msg"].replace("Input should", "must") + ".")
    return [(place, message)]


def _as_typed(data: Any, place: Place) -> Place:
    """The place without the index of a list that the user gave as a single value."""
    typed: list[str | int] = []
    for part in place:
        # A pattern's matches are counted as if they had been typed.
        if isinstance(part, int) and not (isinstance(data, list) and part < len(data)):
            continue
        typed.append(part)
        if isinstance(data, dict):
            data = data.get(part)
        elif isinstance(data, list) and isinstance(part, int):
            data = data[part]
    return tuple(typed)
