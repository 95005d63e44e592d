"""A postgresql.conf as its server reads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from pagesweep.core import units
from pagesweep.core.installation import foreign_because as foreign_because
from pagesweep.errors import PagesweepError
from pagesweep.files import read_text
from pagesweep.keys.fields import Input
from pagesweep.keys.settings import counts_pages

_DEEPEST = 10  # as in PostgreSQL
_LINE = re.compile(
    r"\s*(?:([A-Za-z_][\w.$]*)(?:\s*=\s*|\s+)('(?:[^'\\]|\\.|'')*'|[^\s#'=]+)\s*)?(?:#.*)?",
    re.DOTALL,
)
_ALTERS = re.compile(r"^\s*alter\s+system\s", re.IGNORECASE | re.MULTILINE)
_SQL_WORD = re.compile(r"""--.*|#.*|(?s:/\*.*?\*/)|('(?:[^']|'')*'|"[^"]*"|[^\s;,='"]+|\S)""")


def in_bytes(name: str, value: str) -> str:
    """Where it was written, a bare number of pages meant 8 kB pages."""
    return units.spell_size(round(float(value) * 8192)) if counts_pages(name, value) else value


@dataclass(frozen=True)
class Assignment:
    value: str
    where: str


@dataclass
class SettingsFile:
    path: str
    files: list[Input] = field(default_factory=list)
    settings: dict[str, Assignment] = field(default_factory=dict)  # the last of each name
    absent: list[str] = field(default_factory=list)  # sentences on includes that may be missing
    mistakes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, value: Any) -> "SettingsFile":
        found = cls(Input.read(value).path)
        found._read(path := Path(found.path), 0)
        # What ALTER SYSTEM has written wins, as it does for the server.
        automatic = path.with_name("postgresql.auto.conf")
        if path.name == "postgresql.conf" and automatic.is_file():
            found._read(automatic, 0)
        names = {Path(one.path).name for one in found.files}
        if automatic.name not in names and (data := found.settings.get("data_directory")):
            found.absent.append(
                f"{data.where}: set aside what ALTER SYSTEM has written to {automatic.name} in "
                "that data directory. To keep it, copy that file beside postgresql.conf."
            )
        return found

    def inputs(self) -> list[Input]:
        return self.files

    def _read(self, path: Path, depth: int) -> None:
        if not path.is_file():
            raise ValueError(f"{path} is no file. Name a postgresql.conf.")
        self.files.append(Input.read(str(path)))
        try:
            text = read_text(path, most_mb=1, errors="replace")  # a server takes any comment
        except PagesweepError as error:
            raise ValueError(str(error)) from None
        text = re.sub(r"\r\n?", "\n", text)
        if _ALTERS.search(text):
            for number, words in _statements(text):
                self._alter(words, f"{path}, line {number}")
            return
        for number, line in enumerate(text.split("\n"), 1):
            where = f"{path}, line {number}"
            if not (found := _LINE.fullmatch(line)):
                self.mistakes.append(f"{where}: not `name = value`. Quote a value that has spaces.")
            elif found[1] and found[1].lower().startswith("include"):
                self._include(found[1].lower(), path.parent / _value(found[2]), where, depth + 1)
            elif found[1]:
                self.settings[found[1].lower()] = Assignment(_value(found[2]), where)

    def _alter(self, words: list[str], where: str) -> None:
        match [word.lower().strip('"') for word in words]:
            case ["alter", "system", "reset", "all"]:
                self.settings.clear()
            case ["alter", "system", "reset", name]:
                self.settings.pop(name, None)
            case ["alter", "system", "set", name, "=" | "to", "default"]:
                self.settings.pop(name, None)
            case ["alter", "system", "set", name, "=" | "to", _, *more] if (
                set(more[::2]) <= {","} and len(more) % 2 == 0
            ):
                values = (_sql_value(name, word) for word in words[5::2])
                self.settings[name] = Assignment(", ".join(values), where)
            case ["select", "pg_reload_conf()"]:
                pass
            case _:
                self.mistakes.append(
                    f"{where}: not `ALTER SYSTEM SET name = value;`, as all of this file must be."
                )

    def _include(self, kind: str, path: Path, where: str, depth: int) -> None:
        if depth > _DEEPEST:
            raise ValueError(f"{where}: includes are nested over {_DEEPEST} deep. End the circle.")
        if kind == "include_dir" and path.is_dir():
            for one in sorted(path.glob("[!.]*.conf")):
                self._read(one, depth)
        elif path.exists():
            self._read(path, depth)
        elif kind == "include":
            self.mistakes.append(f"{where}: {path} is missing. Copy it too, or remove this line.")
        else:
            self.absent.append(f"{where}: set aside {kind}, since {path} is not here.")


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each, with the line that it starts on."""
    words: list[str] = []
    line, counted = 1, 0
    for found in _SQL_WORD.finditer(f"{text}\n;"):
        if not words:
            line, counted = line + text.count("\n", counted, found.start()), found.start()
        if found[1] == ";" and words:
            yield line, words
            words = []
        elif found[1] not in (None, ";"):
            words.append(found[1])


def _sql_value(name: str, word: str) -> str:
    """In a list of schemas, each word is one name, and a bare one is folded to lower case."""
    bare = word[1:-1].replace("''", "'") if word[0] in "'\"" else word.lower()
    if name == "search_path" and not re.fullmatch(r"[a-z_][a-z0-9_]*", bare):
        return '"' + bare.replace('"', '""') + '"'
    return bare if word[0] in "'\"" or name == "search_path" else word


def _value(word: str) -> str:
    if word[0] != "'":
        return word
    return re.sub(r"\\(.)|'(')", lambda found: found[1] or found[2], word[1:-1])


SettingsPath = Annotated[
    SettingsFile,
    PlainValidator(SettingsFile.read),
    PlainSerializer(lambda given: given.path, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
