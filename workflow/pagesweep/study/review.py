"""All that can be learnt of a study's inputs without a server: needs, mistakes and omissions."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.dumps.parts import CONTRIB, Part, parts_of_setting, parts_of_sql
from pagesweep.dumps.recipe import Origin, Recipe, recipe_for
from pagesweep.errors import PagesweepError, suggest
from pagesweep.files import RESULTS
from pagesweep.keys.document import Place
from pagesweep.keys.fields import Problem, raise_all
from pagesweep.postgres.cluster import DATABASE
from pagesweep.postgres.locales import Locale, installed
from pagesweep.postgres.settings import PAGE_COSTS
from pagesweep.study.cells import Cell
from pagesweep.study.method import stored_records
from pagesweep.study.model import Study
from pagesweep.study.sections import Postgres
from pagesweep.study.settings_file import for_workload, keep_settings
from pagesweep.workloads.base import Workload
from pagesweep.workloads.sql import Sql

_INSTALL_LOCALE = "Install it (locale-gen, or your distribution's language pack)"


@dataclass
class Survey:
    study: Study  # with each workload's locale, encoding and database filled in
    sections: list[Postgres] = field(default_factory=list)  # that also build what is needed
    file_settings: dict[str, str] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    _parts: list[tuple[Place, Part]] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)

    @classmethod
    def of(cls, study: Study) -> "Survey":
        survey = cls(study)
        survey._read_settings()
        workloads = tuple(survey._workload(n, one) for n, one in enumerate(study.workloads))
        survey.study = study.model_copy(update={"workloads": workloads})
        survey.sections = [survey._section(n, one) for n, one in enumerate(study.postgres)]
        for notes in (survey.set_aside, survey.unchecked):
            notes[:] = dict.fromkeys(notes)
        return survey

    def refuse(self, cells: Sequence[Cell]) -> None:
        """Raise every problem, but for those of what has been measured: that must still open."""
        if not self._problems:
            return
        measured = {c.workload.name for c in cells if any(stored_records(self._trials / c.key))}
        fatal = []
        for problem in self._problems:
            place = problem.place
            if (
                place[0] == "settings_file"
                or not measured
                or (
                    place[0] == "workloads"
                    and self.study.workloads[int(place[1])].name not in measured
                )
            ):
                fatal.append(problem)
            else:
                self.set_aside.append(f"Not refused, since trials have finished with it: {problem}")
        raise_all(fatal)

    @property
    def _trials(self) -> Path:
        return RESULTS / self.study.study / "trials"

    def _problem(self, place: Place, message: str) -> None:
        self._problems.append(Problem(place, message))

    def _read_settings(self) -> None:
        study = self.study
        if file := study.settings_file:
            kept = keep_settings(
                study, file, lambda module: all(_has(one, module) for one in study.postgres)
            )
            self.file_settings = kept.settings
            self.set_aside += kept.set_aside
            self._problems += [Problem(("settings_file",), one) for one in kept.mistakes]
            self.unchecked.append(f"Whether this machine can start a server with {file.path}.")
        from_file = [(("settings_file",), *setting) for setting in self.file_settings.items()]
        for place, name, value in (*from_file, *study.all_settings()):
            self._parts += [(place, part) for part in parts_of_setting(name, value, name)]
            if name.startswith("lc_") and not installed(value):
                cure = f"{_INSTALL_LOCALE}, or remove this setting."
                self._problem(place, f"this machine lacks the locale {value}. {cure}")
            elif name == "synchronous_standby_names" and value.strip():
                self._problem(place, "there is no standby, so no commit would end. Remove it.")
            elif (name, value) == ("ssl", "on"):
                self._problem(place, "sessions use a local socket, and no SSL. Remove it.")

    def _workload(self, index: int, workload: Workload) -> Workload:
        place = ("workloads", index)
        given = (*place, "locale") if workload.locale else ("locale",) if self.study.locale else ()
        workload = workload.model_copy(update={"locale": workload.locale or self.study.locale})
        if isinstance(workload, Sql):
            try:
                workload = self._own_sql(place, workload)
            except PagesweepError as error:
                raise_all([*self._problems, Problem((*place, "setup"), str(error))])
        self._check_locale(given or (*place, "setup"), Locale.read(workload.locale or "C"))
        for point in workload.points() if self.file_settings else ():
            if decided := self.file_settings.keys() - for_workload(self.file_settings, point):
                names = ", ".join(sorted(decided))
                self.set_aside.append(f"{workload.name} decides {names}, and not settings_file.")
        return workload

    def _check_locale(self, place: Place, locale: Locale) -> None:
        for name in locale.missing():
            near = name.partition(".")[0].replace("_", "-")
            cure = f"{_INSTALL_LOCALE}; or set `locale: icu:{near}`, which sorts much alike."
            self._problem(place, f"this machine lacks the locale {name}. {cure}")
        if locale.provider == "icu":
            self._parts.append((place, Part("library", "icu", "locale")))
        if locale.provider == "builtin" and any((s.major or 17) < 17 for s in self.study.postgres):
            self._problem(place, f"{locale} takes PostgreSQL 17. Use that, or another `locale`.")

    def _own_sql(self, place: Place, sql: Sql) -> Sql:
        self._problems += [Problem((*place, *one.place), str(one)) for one in sql.mistakes()]
        if not sql.database and (database := self._database(place, sql)):
            sql = self._unless_measured(sql, "database", database, None)
        recipe = recipe_for(sql.setup, sql.database)
        filled = [name for name, origin in recipe.origins.items() if origin.filled]
        if sql.database and filled and sql.database not in recipe.origins:
            message = f"the setup puts nothing into {sql.database}. {suggest(sql.database, filled)}"
            self._problem((*place, "database"), message)
        if origin := recipe.origins.get(sql.database or DATABASE):
            sql = self._text_rules(sql, origin)
        self._note_recipe(place, sql, recipe)
        for file, text in sql.texts():
            self._parts += [(place, part) for part in parts_of_sql(text, file, certain=False)]
        self.unchecked.append(f"Whether the SQL of {sql.name} runs. A run tries that first.")
        named = {name for _, name, _ in self.study.all_settings()} & recipe.own_settings
        everywhere = self.study.settings | self.study.grid.settings | sql.settings
        kept = sorted(recipe.own_settings & PAGE_COSTS.keys() - everywhere.keys())
        if kept and "scaled" in (sql.page_costs or ()):
            cure = "Give its value in `settings` too, which is then scaled."
            self._problem((*place, "page_costs"), f"the database sets {kept[0]} itself. {cure}")
        if named and sql.database:
            names = ", ".join(sorted(named))
            self.set_aside.append(f"{sql.name}: the study sets {names}, and not its database.")
            return sql.overriding(named)
        return sql

    def _database(self, place: Place, sql: Sql) -> str | None:
        """The one that the setup fills, unless that is `postgres`."""
        recipe = recipe_for(sql.setup, None)
        filled = [name for name, origin in recipe.origins.items() if origin.filled]
        if len(filled) > 1 and (DATABASE not in filled or recipe.origins[DATABASE].dumped):
            cure = f"Name the one to measure, like `database: {filled[-1]}`."
            self._problem((*place, "setup"), f"fills the databases {', '.join(filled)}. {cure}")
            return None
        found = DATABASE if DATABASE in filled else filled[0] if filled else recipe.last
        return recipe.named if found in (DATABASE, "template1") else found

    def _text_rules(self, sql: Sql, origin: Origin) -> Sql:
        if not sql.locale and origin.locale and origin.locale != Locale():
            sql = self._unless_measured(sql, "locale", str(origin.locale), "C")
        elif not sql.locale and origin.dumped and not origin.locale:
            self.set_aside.append(
                f"{origin.file} tells neither its locale nor its settings, so text is sorted and "
                "indexed under C. Set `locale`, or dump with --create."
            )
        if not sql.encoding and origin.encoding != "UTF8" and "UTF-8" not in (sql.locale or ""):
            sql = self._unless_measured(sql, "encoding", origin.encoding, "UTF8")
        return sql

    def _unless_measured(self, sql: Sql, key: str, found: str, usual: str | None) -> Sql:
        """A key as the setup calls for it, unless trials have run on that setup without it."""
        setup = [one.sha256 for one in sql.setup]
        if any(
            (one.get("name"), one.get("setup"), one.get(key, usual)) == (sql.name, setup, usual)
            for one in self._measured
        ):
            self.set_aside.append(
                f"{sql.name} stays with the {key} {usual or DATABASE}, as in its finished trials. "
                f"Its setup has {found}: `{key}: {found}` measures all anew with that."
            )
            return sql.model_copy(update={key: usual})
        return sql.model_copy(update={key: found})

    @functools.cached_property
    def _measured(self) -> list[dict[str, Any]]:
        """The parameters of each cell that has a finished trial."""
        return list(_parameters(self._trials))

    def _note_recipe(self, place: Place, sql: Sql, recipe: Recipe) -> None:
        self.set_aside += recipe.set_aside
        self.unchecked += recipe.unchecked
        self._parts += [((*place, "setup"), part) for part in recipe.parts]
        known = [Path(one.path).resolve() for one in sql.inputs()]
        for path in recipe.included:
            if not any(path.resolve().is_relative_to(one) for one in known):
                self.unchecked.append(f"Edits to {path}, which a script reads. List it in `data`.")
        for source in self.study.postgres:
            if source.major and (message := recipe.newer_than(source.major)):
                self._problem((*place, "setup"), message)

    def _section(self, index: int, section: Postgres) -> Postgres:
        contrib, libraries = set[str](), set[str]()
        for place, part in self._parts:
            if part.kind == "library":
                libraries.add(part.name)
            elif part.name in CONTRIB:
                contrib.update(CONTRIB[part.name])
            elif part.certain and not _has(section, part.name):
                message = f"{part.where} needs {part.name}, which is not in PostgreSQL's contrib."
                if section.release and not section.patches and not _opaque(section):
                    cure = "Name its source, like `postgres: {extensions: [{path: FOLDER}]}`."
                    self._problem(place, f"{message} {cure}")
                else:
                    self.unchecked.append(f"{message[:-1]}: whether {section.label} has it.")
        try:
            return section.with_needs(contrib, libraries)
        except Problem as problem:
            self._problem(("postgres", index, *problem.place), str(problem))
            return section


def _parameters(trials: Path) -> Iterator[dict[str, Any]]:
    for cell in trials.glob("*/*"):
        for path in stored_records(cell):
            try:
                yield read_record(path)["parameters"]
                break
            except (DamagedRecord, KeyError):
                continue


def _opaque(section: Postgres) -> bool:
    """Whether it has an extension whose name shows only once that is fetched."""
    return any(not one.path or Path(one.path.path).is_file() for one in section.extensions or ())


def _has(section: Postgres, module: str) -> bool:
    if module in CONTRIB or module in section.contrib:
        return True
    for one in section.extensions or ():
        folder = Path(one.path.path if one.path else one.git or "")
        named = module.removeprefix("pg_") in folder.name  # vector in pgvector.git
        if named or (one.path and any(folder.glob(f"{module}.control*"))):
            return True
    return False
