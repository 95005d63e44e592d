"""All that can be learnt of a study's inputs without a server: needs, mistakes and omissions."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.dumps.parts import CONTRIB, Part, parts_of_setting
from pagesweep.keys.fields import Problem, raise_all
from pagesweep.postgres.locales import Locale, installed
from pagesweep.study.cells import Cell
from pagesweep.study.model import Study
from pagesweep.study.sections import Postgres
from pagesweep.study.settings_file import keep_settings
from pagesweep.study.upgrade import Method, stored_records
from pagesweep.workloads.base import Workload
from pagesweep.workloads.review import Review

_INSTALL_LOCALE = "Install it (locale-gen, or your distribution's language pack)"


@dataclass(frozen=True)
class Reviewed:
    study: Study  # with each workload's locale, encoding and database filled in
    sections: list[Postgres]  # that also build what is needed
    file_settings: dict[str, str]
    found: Review


def review_study(study: Study, method: Method) -> Reviewed:
    found = Review(
        majors=[source.major for source in study.postgres if source.major],
        settings_anywhere={name for _, name, _ in study.all_settings()},
        settings_everywhere={*study.settings, *study.grid.settings},
        measured=functools.cache(lambda: list(_parameters(method.precedents(study.folder)))),
    )
    from_file = _file_settings(study, found)
    in_file = [(("settings_file",), *setting) for setting in from_file.items()]
    for place, name, value in (*in_file, *study.all_settings()):
        _setting(name, value, found.at(*place))
    workloads = tuple(_workload(study, one, found, n) for n, one in enumerate(study.workloads))
    sections = [_section(section, found, index) for index, section in enumerate(study.postgres)]
    return Reviewed(study.model_copy(update={"workloads": workloads}), sections, from_file, found)


def refuse_problems(study: Study, found: Review, cells: Sequence[Cell]) -> None:
    """But for those of what has been measured: that must still open."""
    if not found.problems:
        return
    trials = study.folder / "trials"
    measured = {cell.workload.name for cell in cells if any(stored_records(trials / cell.key))}
    fatal = []
    for problem in found.problems:
        key, *below = problem.place
        unmeasured = key == "workloads" and study.workloads[int(below[0])].name not in measured
        if key == "settings_file" or unmeasured or not measured:
            fatal.append(problem)
        else:
            found.set_aside.append(f"Not refused, since trials have finished with it: {problem}")
    raise_all(fatal)


def _file_settings(study: Study, found: Review) -> dict[str, str]:
    if not (file := study.settings_file):
        return {}
    found.file_settings |= {name: one.value for name, one in file.settings.items()}
    found.unchecked.append(f"Whether this machine can start a server with {file.path}.")
    return keep_settings(
        study,
        file,
        found.at("settings_file"),
        can_build=lambda module: all(_has(one, module) for one in study.postgres),
    )


def _setting(name: str, value: str, found: Review) -> None:
    found.needs(parts_of_setting(name, value, name))
    if name.startswith("lc_") and not installed(value):
        cure = f"{_INSTALL_LOCALE}, or remove this setting."
        found.problem(f"this machine lacks the locale {value}. {cure}")
    elif name == "synchronous_standby_names" and value.strip():
        found.problem("there is no standby, so no commit would end. Remove it.")
    elif (name, value) == ("ssl", "on"):
        found.problem("sessions use a local socket, and no SSL. Remove it.")


def _workload(study: Study, given: Workload, found: Review, index: int) -> Workload:
    own = found.at("workloads", index)
    workload = study.inherited(given).reviewed(own)
    origin = own.at("locale") if given.locale else found.at("locale") if study.locale else None
    _locale(Locale.read(workload.locale or "C"), origin or own.at("setup"))
    return workload


def _locale(locale: Locale, found: Review) -> None:
    if why := locale.foreign():
        found.problem(why)
    for name in [] if why else locale.missing():
        near = name.partition(".")[0].replace("_", "-")
        cure = f"{_INSTALL_LOCALE}; or set `locale: icu:{near}`, which sorts much alike."
        found.problem(f"this machine lacks the locale {name}. {cure}")
    if locale.provider == "icu":
        found.needs([Part("library", "icu", "locale")])
    if locale.provider == "builtin" and any(major < 17 for major in found.majors):
        found.problem(f"{locale} takes PostgreSQL 17. Use that, or another `locale`.")


def _section(section: Postgres, found: Review, index: int) -> Postgres:
    contrib, libraries = set[str](), set[str]()
    for place, part in found.parts:
        if part.kind == "library":
            libraries.add(part.name)
        elif part.name in CONTRIB:
            contrib.update(CONTRIB[part.name])
        elif part.certain and not _has(section, part.name):
            message = f"{part.where} needs {part.name}, which is not in PostgreSQL's contrib."
            if section.release and not section.patches and not _opaque(section):
                cure = "Name its source, like `postgres: {extensions: [{path: FOLDER}]}`."
                if place[-1] == "setup":
                    cure += f" If no table needs it, set `skip_extensions: [{part.name}]`."
                found.at(*place).problem(f"{message} {cure}")
            else:
                found.unchecked.append(f"{message[:-1]}: whether {section.label} has it.")
    try:
        return section.with_needs(contrib, libraries)
    except Problem as problem:
        found.at("postgres", index, *problem.place).problem(str(problem))
        return section


def _parameters(cells: Iterable[Path]) -> Iterator[dict[str, Any]]:
    for cell in cells:
        for path in stored_records(cell):
            try:
                yield read_record(path)["parameters"]
                break
            except (DamagedRecord, KeyError):
                continue


def _opaque(section: Postgres) -> bool:
    """Whether it has an extension whose name shows only once that is fetched."""
    return any(not one.path or Path(one.path.path).is_file() for one in section.extensions)


def _has(section: Postgres, module: str) -> bool:
    if module in CONTRIB or module in section.contrib:
        return True
    for one in section.extensions:
        folder = Path(one.path.path if one.path else one.git or "")
        named = module.removeprefix("pg_") in folder.name  # vector in pgvector.git
        if named or (one.path and any(folder.glob(f"{module}.control*"))):
            return True
    return False
