"""What a workload's setup files will do, found by reading them."""

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pagesweep.dumps.adapt import NAME, Adapter, name_of, own_setting, pattern
from pagesweep.dumps.archive import Archive, Item, read_archive
from pagesweep.dumps.computing import may_compute
from pagesweep.dumps.files import form_of, is_dump
from pagesweep.dumps.outline import dumped_by, loads_rows, outline
from pagesweep.dumps.parts import Part, parts_of_sql
from pagesweep.dumps.schema import Schema
from pagesweep.errors import PagesweepError
from pagesweep.keys.fields import Input
from pagesweep.postgres.cluster import DATABASE
from pagesweep.postgres.locales import Locale
from pagesweep.postgres.sqltext import SqlStatement, quoted, split_text, unquoted

_CONNECT = pattern(
    r"""\\c(?:onnect)? (?:-reuse-previous=\w+ )?"""
    r"""(?:"dbname='(.*)'"|("[^"]+"|'[^']+'|[^\s;:-][^\s;]*))"""
)
_INCLUDE = pattern(r"\\(ir?|include(?:_relative)?) ('[^']+'|\S+)")
_COPIES_FILE = pattern(r"\\copy [^('\s][^']*? from (?!(?:p?stdin|program)\b)('[^']+'|[^\s;]+)")
# After these, a script may find files that are not there now.
_MAKES_FILES = pattern(r"\\(!|(cd|o|out|gx?|w|write) \S|copy\b.* to )|copy\b.* to '|\\.*`")
_MAKES_TABLE = pattern(
    rf"create (?:(?:unlogged |foreign )?table|materialized view)\b\s*((?:{NAME}\.)?{NAME})?"
)
_COPY = pattern(rf"copy ((?:{NAME}\.)?{NAME})")
_ALTER_SYSTEM = pattern(r"alter system\b")
_LEAVES_HOLES = pattern(r"update (?!pg_catalog\.)|delete |merge ")
_CREATE_DATABASE = pattern(rf"create database ({NAME})(.*)")
_OPTION = pattern(r"(\w+)(?:\s*=\s*| )('[^']*'|\"[^\"]*\"|(?!\w+\s*=)[\w-]+)")
_ENCODING = pattern(r"set client_encoding = '(\w+)'")
_OF_DATABASE = pattern(rf"\b(alter (?:role {NAME} in )?database ){NAME}")
_SESSION = ("ENCODING", "STDSTRINGS", "SEARCHPATH")
# The pages and rows that it counts are those of another page size; ANALYZE follows anyway.
_NEVER_RESTORED = ("STATISTICS DATA", "DATABASE", "DATABASE PROPERTIES")
NO_ALTER_SYSTEM = (
    "ALTER SYSTEM cannot be part of a setup. Put such lines into a file of their own, and name "
    "that in `settings_file`."
)


@dataclass(frozen=True)
class Script:
    path: Path
    edits: tuple[SqlStatement, ...]  # each with the text that takes its place
    rows: tuple[SqlStatement, ...]  # the statements that load rows


@dataclass(frozen=True)
class Restoring:
    archive: Archive
    wanted: tuple[Item, ...]
    owners: bool
    before: str  # SQL for the roles that it names
    session: str  # SQL that a session needs for the rest
    after: str  # SQL for the database's own settings, and for what may name a skipped extension


@dataclass
class Origin:
    """What the files say of one database."""

    file: Path
    locale: Locale | None = None
    encoding: str = "UTF8"
    dumped: bool = False
    filled: bool = False


@dataclass
class Recipe:
    steps: list[Script | Restoring] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)
    last: str = DATABASE  # the database that the files end in
    named: str | None = None  # that of the first archive, if it has settings of its own
    dumped: str | None = None  # the database of the last archive
    schema: Schema = field(default_factory=Schema)
    majors: dict[Path, int] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    own_settings: set[str] = field(default_factory=set)
    included: list[Path] = field(default_factory=list)
    read: list[Path] = field(default_factory=list)  # by scripts, and certainly not made by them
    computes: bool = False  # another run may give other rows
    leaves_holes: bool = False
    mistakes: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def newer_than(self, major: int) -> str | None:
        """Why a server of this version cannot take the dumps."""
        for path, own in self.majors.items():
            if own > major:
                return (
                    f"{path} comes from PostgreSQL {own} or its pg_dump, and cannot be restored "
                    f'into {major}. Set `postgres: {{version: "{own}"}}`.'
                )
        return None


@functools.lru_cache(maxsize=16)
def recipe_for(setup: tuple[Input, ...], database: str | None, skipped: tuple[str, ...]) -> Recipe:
    """Every file starts in `database`. Without one, each starts where the last has ended."""
    reader = _Reader(database, skipped)
    for given in setup:
        reader.read(Path(given.path))
    return reader.recipe


class _Reader:
    def __init__(self, database: str | None, skipped: tuple[str, ...]) -> None:
        self.recipe, self._database = Recipe(), database
        self._adapter = Adapter(database or DATABASE, skipped)
        self._conditions = 0  # psql's \if, still open
        self._files_known = True
        self._tables: dict[str, bool] = {}  # by name, whether a dump has made it
        self._encoding = "UTF8"  # pg_dump writes in that of the database, unless told otherwise

    def read(self, path: Path) -> None:
        recipe = self.recipe
        recipe.last = self._database or recipe.last
        if (form := form_of(path)) == "script":
            recipe.steps.append(self._script(path))
        else:
            recipe.steps.append(self._archive(read_archive(path, form)))
        for why, names in self._adapter.aside.items():
            listed = f" ({', '.join(sorted(names))})" if names else ""
            recipe.set_aside.append(f"{path}: set aside {why}{listed}.")
        self._adapter.aside.clear()

    def _origin(self, path: Path, name: str | None = None) -> Origin:
        return self.recipe.origins.setdefault(name or self.recipe.last, Origin(path))

    def _script(self, path: Path) -> Script:
        dump, edits, statements = is_dump(path), [], outline(path)
        self.recipe.majors[path] = dumped_by(path) if dump else 0
        rows = [one for one in statements if loads_rows(one)]
        only_rows = dump and bool(rows) and self._only_rows(one.text for one in statements)
        for statement in statements:
            text = statement.text
            if statement.cut_off and dump:
                raise PagesweepError(
                    f"{path} is cut off, in the rows that begin on line {statement.line}. "
                    "Copy it again."
                )
            if statement.is_command:
                new = self._command(path, text)
            elif loads_rows(statement):
                new = "" if dump and not only_rows and self._of_skipped(text) else text
            elif only_rows and _ENCODING.match(text):  # it follows each \connect
                new = f"{text}; SET session_replication_role = replica"
            else:
                new = self._adapter.adapt(text, dump=dump, empty=not self._origin(path).filled)
            self._learn(path, statement, new, dump)
            if new != text:
                edits.append(replace(statement, text=new if statement.is_command else f"{new};"))
        return Script(path, tuple(edits), tuple(rows))

    def _only_rows(self, texts: Iterable[str]) -> bool:
        """Whether a dump is data-only. A schema written by hand may add columns with defaults."""
        only = not any(map(_MAKES_TABLE.match, texts))
        self.recipe.computes |= only and not all(self._tables.values())
        return only

    def _of_skipped(self, copy: str) -> bool:
        """A whole dump has rows for no tables but its own and those of its extensions."""
        if self._adapter.skipped and (found := _COPY.match(copy)) and found[1] not in self._tables:
            self._adapter.aside["the rows of skipped extensions"].add(found[1])
            return True
        return False

    def _command(self, path: Path, text: str) -> str:
        """An edited script reaches psql through a pipe, which lies in another folder."""
        found = _INCLUDE.match(text)
        if found and "r" in found[1] and not found[2].lstrip("'").startswith(("/", "~")):
            folder = bytes(path.absolute().parent).decode("latin-1").replace("\\", "\\\\")
            return "\\i " + quoted(f"{folder}/", "'") + text[found.start(2) :]
        return text

    def _learn(self, path: Path, statement: SqlStatement, new: str, dump: bool) -> None:
        recipe, text = self.recipe, statement.text
        where = f"{path}, line {statement.line}" if statement.line else str(path)
        if statement.is_command:
            self._conditions += text.count("\\if") - text.count("\\endif")
        if new and not _INCLUDE.match(text):
            recipe.computes |= may_compute(text, dump=dump)
            recipe.leaves_holes |= bool(_LEAVES_HOLES.match(text))
            self._files_known &= not _MAKES_FILES.match(text)
        if found := _CONNECT.match(text):
            word = re.sub(r"\\(.)", r"\1", found[1].replace('""', '"')) if found[1] else found[2]
            recipe.last = name_of(word if found[2] and word[0] in "'\"" else quoted(word))
        elif found := _INCLUDE.match(text):
            self._include(self._file(found[2], path, where, beside="r" in found[1]))
        elif found := _COPIES_FILE.match(text):
            self._file(found[1], path, where, beside=False)
        elif _ALTER_SYSTEM.match(text):
            if not any(one.startswith(f"{path}, ") and "SYSTEM" in one for one in recipe.mistakes):
                recipe.mistakes.append(f"{where}: {NO_ALTER_SYSTEM}")
        elif found := _CREATE_DATABASE.match(text):
            self._describe(self._origin(path, name_of(found[1])), path, found[2])
        elif dump and (found := _ENCODING.match(text)):
            self._encoding = found[1].upper()
        else:
            self._note(new, where)
            if found := _MAKES_TABLE.match(text):
                self._tables[found[1] or ""] = dump
                origin = self._origin(path)
                if dump and not origin.locale:
                    origin.file, origin.dumped, origin.encoding = path, True, self._encoding
                origin.filled = True

    def _note(self, text: str, where: str) -> None:
        self.recipe.parts += parts_of_sql(text, where, certain=not self._conditions)
        self.recipe.schema.learn(text)
        self.recipe.own_settings |= {name for name in [own_setting(text)] if name}
        if re.match(r"create\s+server\b", text, re.IGNORECASE):
            self.recipe.unchecked.append(
                f"{where} defines a foreign server, which any statement on its tables will contact."
            )

    def _file(self, word: str, script: Path, where: str, *, beside: bool) -> Path | None:
        """The file that a script reads, if it is there."""
        name = name_of(word if word[0] == "'" else quoted(word.rstrip(";")))
        name = os.path.expanduser(name)  # noqa: PTH111 (Path's raises)
        if (path := script.parent / name if beside else Path(name)).exists():
            if self._files_known and path.is_file():
                self.recipe.read.append(path)
            return path
        if self._files_known and not self._conditions and not re.search(r"[:`]", word):
            cure = "Copy it too." if beside else "Paths start at the working directory."
            if (near := script.parent / name).exists():
                cure = (
                    "It lies beside the script, but psql looks in the working directory. "
                    f"Write {near}; or, to include a script, \\ir {name}."
                )
            self.recipe.mistakes.append(f"{where}: {path} is missing. {cure}")
        return None

    def _include(self, path: Path | None) -> None:
        """psql reads it as it stands."""
        if not path or not path.is_file():
            self.recipe.computes, self._files_known = True, False
        elif not any(map(path.samefile, self.recipe.included)):
            self.recipe.included.append(path)
            for statement in outline(path):
                self._adapter.learn(statement.text)
                self._learn(path, statement, statement.text, False)

    def _describe(self, origin: Origin, path: Path, options: str) -> None:
        words = _OPTION.findall(re.sub(r"(?i)^\s*with\b", "", options))
        given = {name.lower(): unquoted(value) for name, value in words}
        origin.file, origin.encoding = path, given.get("encoding", "UTF8").upper().replace("-", "")
        provider = given.get("locale_provider", "libc").lower()
        collate = given.get("lc_collate", given.get("locale", "C"))
        ctype = given.get("lc_ctype", given.get("locale", "C"))
        own = given.get(f"{provider}_locale", collate)
        if given.keys() & {"locale", "lc_collate", "lc_ctype", "icu_locale", "builtin_locale"}:
            origin.locale = Locale.of(provider, own, ctype)
        if "icu_rules" in given:
            self.recipe.set_aside.append(f"{path}: set aside the database's ICU_RULES.")

    def _archive(self, archive: Archive) -> Restoring:
        """It goes into the workload's database, whatever the name of its own."""
        path, adapter = archive.path, self._adapter
        self.recipe.majors[path] = archive.major
        self.recipe.dumped = name_of(quoted(archive.database))
        wanted, before, after = [], "", ""
        only_rows = self._only_rows(item.sql for item in archive.items)
        for item in archive.items:
            texts = [one.text for one in split_text(item.sql) if not one.is_command]
            if item.kind == "DATABASE" and (found := _CREATE_DATABASE.match(texts[0])):
                self._describe(self._origin(path), path, found[2])
            elif item.kind == "DATABASE PROPERTIES":
                after += self._properties(archive, texts)
            elif adapter.skipped and item.kind in ("ACL", "SEQUENCE SET"):
                after += "".join(f"{adapter.adapt(text, dump=True)};\n" for text in texts)
            elif item.kind not in _NEVER_RESTORED:
                adapted = [adapter.adapt(text, dump=True) for text in texts]
                if any(adapted) or not (texts or (not only_rows and self._of_skipped(item.copy))):
                    wanted.append(item)
                for text, new in zip(texts, adapted, strict=True):
                    before += new.removesuffix(text) if new.endswith(text) else ""
                    before += _grantor(adapter, text)
                    self._learn(path, SqlStatement(text, 0, 0, 0, 0), new, True)
        absent = {
            word for item in wanted if item.owner and adapter.lacks(word := quoted(item.owner))
        }
        for word in absent:
            adapter.leave_owner(word)
        session = "".join(item.sql for item in archive.items if item.kind in _SESSION)
        return Restoring(archive, tuple(wanted), not absent, before, session, after)

    def _properties(self, archive: Archive, texts: list[str]) -> str:
        adapted = [self._adapter.adapt(text, dump=True) for text in texts]
        settings = [text for text in adapted if own_setting(text)]
        if settings and not self.recipe.named:
            self.recipe.named = name_of(quoted(archive.database))
        if not self._database:
            return ""
        target = quoted(self._database).encode().decode("latin-1")
        for text in settings:
            self._note(text, str(archive.path))
        return "".join(_OF_DATABASE.sub(lambda m: m[1] + target, one) + ";\n" for one in settings)


def _grantor(adapter: Adapter, text: str) -> str:
    """pg_restore runs a grant as the role that gave it."""
    found = re.match(r"SET SESSION AUTHORIZATION (.+)", text)
    return adapter.stand_ins(f"ALTER ROLE {found[1]}") if found else ""
