"""What the setup of a `sql` workload tells of its database, and how that fits the study."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pagesweep.dumps.recipe import Origin, Recipe
from pagesweep.errors import suggest
from pagesweep.keys.fields import Input
from pagesweep.postgres.cluster import DATABASE
from pagesweep.postgres.locales import Locale
from pagesweep.postgres.settings import PAGE_COSTS
from pagesweep.workloads.review import Review

if TYPE_CHECKING:
    from pagesweep.workloads.sql_data import SqlData


@dataclass(frozen=True)
class SetupReview:
    sql: "SqlData"
    review: Review

    def keys_called_for(self) -> dict[str, object]:
        """`database`, `locale`, `encoding` and `data`, as far as they are left to the setup."""
        database = self.sql.database
        if not database and (found := self._database()):
            database = self._unless_measured("database", found, None)
        recipe = self.sql.recipe(database)
        filled = _filled(recipe)
        if database and filled and database not in recipe.origins:
            message = f"the setup puts nothing into {database}. {suggest(database, filled)}"
            self.review.at("database").problem(message)
        origin = recipe.origins.get(database or DATABASE)
        keys = {"database": database} | (self._text_rules(origin) if origin else {})
        self._note(recipe)
        return {**keys, "data": self._data(recipe)}

    def note_overridden_settings(self) -> None:
        """Those that its database or its roles set, and for which the study's own values hold."""
        sql, review = self.sql, self.review
        own = sql.recipe(sql.database).own_settings
        kept = sorted(own & PAGE_COSTS.keys() - {*review.settings_everywhere, *sql.settings})
        if kept and "scaled" in (sql.page_costs or ()):
            cure = "Give its value in `settings` too, which is then scaled."
            review.at("page_costs").problem(f"the database sets {kept[0]} itself. {cure}")
        if names := ", ".join(sorted(review.settings_anywhere & own)):
            review.set_aside.append(f"{sql.name}: the study sets {names}, and not its database.")

    def _database(self) -> str | None:
        """The one that the setup fills, unless that is `postgres`."""
        recipe = self.sql.recipe(None)
        filled = _filled(recipe)
        if len(filled) > 1 and (DATABASE not in filled or recipe.origins[DATABASE].dumped):
            cure = f"Name the one to measure, like `database: {filled[-1]}`."
            self.review.at("setup").problem(f"fills the databases {', '.join(filled)}. {cure}")
            return None
        found = DATABASE if DATABASE in filled else filled[0] if filled else recipe.last
        return recipe.named if found in (DATABASE, "template1") else found

    def _text_rules(self, origin: Origin) -> dict[str, str | None]:
        locale, encoding = self.sql.locale, self.sql.encoding
        if not locale and origin.locale and origin.locale != Locale():
            locale = self._unless_measured("locale", str(origin.locale), "C")
            if locale != "C" and (why := origin.locale.foreign()):
                self.review.at("setup").problem(f"{origin.file}: {why}")
                locale = None
        elif not locale and origin.dumped and not origin.locale:
            self.review.set_aside.append(
                f"{origin.file} tells neither its locale nor its settings, so text is sorted and "
                "indexed under C. Set `locale`, or dump with --create."
            )
        if not encoding and origin.encoding != "UTF8" and "UTF-8" not in (locale or ""):
            encoding = self._unless_measured("encoding", origin.encoding, "UTF8")
        return {"locale": locale, "encoding": encoding}

    def _data(self, recipe: Recipe) -> tuple[Input, ...]:
        """With the files that the scripts are seen to read, so that no edit goes unnoticed."""
        sql = self.sql
        known = [Path(one.path).resolve() for one in sql.inputs()]
        found = [
            path
            for path in dict.fromkeys(recipe.read)
            if not any(map(path.resolve().is_relative_to, known))
        ]
        if found and self._measured_with("data", [one.sha256 for one in sql.data], []):
            self.review.unchecked += [
                f"Edits to {path}, which a script reads. List it in `data`." for path in found
            ]
            return sql.data
        return (*sql.data, *(Input.read(str(path)) for path in found))

    def _measured_with(self, key: str, value: object, absent: object) -> bool:
        name, setup = self.sql.name, [one.sha256 for one in self.sql.setup]
        return any(
            (one.get("name"), one.get("setup"), one.get(key, absent)) == (name, setup, value)
            for one in self.review.measured()
        )

    def _unless_measured(self, key: str, found: str, usual: str | None) -> str | None:
        """A key as the setup calls for it, unless trials have run on that setup without it."""
        if not self._measured_with(key, usual, usual):
            return found
        self.review.set_aside.append(
            f"{self.sql.name} stays with the {key} {usual or DATABASE}, as in its finished trials. "
            f"Its setup has {found}: `{key}: {found}` measures all anew with that."
        )
        return usual

    def _note(self, recipe: Recipe) -> None:
        review = self.review
        review.set_aside += recipe.set_aside
        review.unchecked += recipe.unchecked
        for mistake in recipe.mistakes:
            review.at("setup").problem(mistake)
        if recipe.leaves_holes:
            review.set_aside.append(
                f"{self.sql.name}: set aside the room that the setup's updates and deletes leave "
                "in tables, since each variant loads its result. A fillfactor is kept."
            )
        review.at("setup").needs(recipe.parts)
        review.included += recipe.included
        for major in review.majors:
            if message := recipe.newer_than(major):
                review.at("setup").problem(message)


def _filled(recipe: Recipe) -> list[str]:
    return [name for name, origin in recipe.origins.items() if origin.filled]
