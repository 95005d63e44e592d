"""All that can be learnt of a study's inputs without a server: needs, mistakes and omissions."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.dumps.parts import CONTRIB, Part, parts_of_setting
from pagesweep.files import RESULTS
from pagesweep.keys.document import Place
from pagesweep.keys.fields import Problem, raise_all
from pagesweep.postgres.locales import Locale, installed
from pagesweep.study.cells import Cell
from pagesweep.study.model import Study
from pagesweep.study.sections import Postgres
from pagesweep.study.settings_file import for_workload, keep_settings
from pagesweep.study.upgrade import Method, stored_records
from pagesweep.workloads.base import Workload, points
from pagesweep.workloads.review import Review

_INSTALL_LOCALE = "Install it (locale-gen, or your distribution's language pack)"


@dataclass
class StudyReview:
    study: Study  # with each workload's locale, encoding and database filled in
    method: Method
    sections: list[Postgres] = field(default_factory=list)  # that also build what is needed
    file_settings: dict[str, str] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)
    _parts: list[tuple[Place, Part]] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)

    @classmethod
    def of(cls, study: Study, method: Method) -> "StudyReview":
        review = cls(study, method)
        review._read_settings()
        workloads = tuple(review._workload(n, one) for n, one in enumerate(study.workloads))
        review.study = study.model_copy(update={"workloads": workloads})
        review.sections = [review._section(n, one) for n, one in enumerate(study.postgres)]
        for notes in (review.set_aside, review.unchecked):
            notes[:] = dict.fromkeys(notes)
        return review

    def refuse(self, cells: Sequence[Cell]) -> None:
        """Raise every problem, but for those of what has been measured: that must still open."""
        if not self._problems:
            return
        trials = RESULTS / self.study.study / "trials"
        measured = {c.workload.name for c in cells if any(stored_records(trials / c.key))}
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
        workload = self._by_its_kind(place, workload)
        self._check_locale(given or (*place, "setup"), Locale.read(workload.locale or "C"))
        for point in points(workload) if self.file_settings else ():
            if decided := self.file_settings.keys() - for_workload(self.file_settings, point):
                names = ", ".join(sorted(decided))
                self.set_aside.append(f"{workload.name} decides {names}, and not settings_file.")
        return workload

    def _by_its_kind(self, place: Place, workload: Workload) -> Workload:
        study = self.study
        found = Review(
            majors=[source.major for source in study.postgres if source.major],
            settings_anywhere={name for _, name, _ in study.all_settings()},
            settings_everywhere={*study.settings, *study.grid.settings},
            measured=lambda: self._measured,
        )
        unreadable = []
        try:
            workload = workload.reviewed(found)
        except Problem as problem:
            unreadable.append(problem)
        for one in (*found.problems, *unreadable):
            self._problem((*place, *one.place), str(one))
        if unreadable:
            raise_all(self._problems)
        self._parts += [((*place, *below), part) for below, part in found.parts]
        self.set_aside += found.set_aside
        self.unchecked += found.unchecked
        self.included += found.included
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

    @functools.cached_property
    def _measured(self) -> list[dict[str, Any]]:
        """The parameters of each cell that has a finished trial."""
        return list(_parameters(self.method.precedents(RESULTS / self.study.study)))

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
