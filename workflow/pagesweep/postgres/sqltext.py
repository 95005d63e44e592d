"""Just enough of SQL's lexical rules, and of psql's and pgbench's, to tell statements apart."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_WORD = r"\w\x80-\xff"  # also for bytes of any encoding, read as Latin-1
_TOKEN = re.compile(rf"""--|/\*|[eE]'|\$(?!\d)[{_WORD}]*\$|[{_WORD}][{_WORD}$]*|\\[;:]|\S""")
_REST_OF_ESCAPED = re.compile(r"(?:[^'\\]|\\.|'')*+'", re.DOTALL)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ROUTINE = re.compile(r"create\s+(or\s+replace\s+)?(function|procedure)\b", re.IGNORECASE)
_ROWS_FOLLOW = re.compile(r"\\?copy\b[^']*\bfrom\s+stdin\b", re.IGNORECASE)
_ONE_LINE_INSERT = re.compile(
    r"""INSERT INTO (?:[^'"$;\\/-]++|'[^'\\]*+'|"[^"]*+"|-(?!-))*+(?<=\));\s*"""
)
_NESTING = {"(": 1, ")": -1}
_BLOCKS = {"begin": 1, "case": 1, "end": -1}
# Quoted text, a comment, a subscript or a cast; else a variable, as `:name` or as psql's `:'name'`.
_VARIABLE = re.compile(
    r"""(?P<quoted>\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)"""
    r"""|--[^\n]*|/\*.*?\*/|::+|:(?P<quote>['"]?)(?P<name>[^\W\d]\w*)(?P=quote)""",
    re.DOTALL,
)
_BARE_VARIABLE = re.compile(r"(?<!:):([^\W\d]\w*)")


@dataclass(frozen=True)
class SqlStatement:
    """SQL without its semicolon and the comments around it, or a backslash command."""

    text: str
    line: int
    last_line: int
    start: int  # offsets in the script; the end is past the semicolon and the rows of a COPY
    end: int
    cut_off: bool = False  # the script ends amid its rows

    @property
    def is_command(self) -> bool:
        return self.text.startswith("\\")


def statements(text: str) -> list[str]:
    """The statements of a script, without their semicolons and the comments around them."""
    return [statement.text for statement in split_text(text)]


def split_text(text: str) -> list[SqlStatement]:
    return list(split_script(re.findall(r"[^\n]*\n|[^\n]+", text)))


def split_script(lines: Iterable[str]) -> Iterator[SqlStatement]:
    """Holds one statement in memory at a time, and none of the rows of a COPY."""
    return _Splitter(iter(lines)).run()


class _Splitter:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._line, self._number, self._offset, self._at = "", 0, 0, 0
        self._held: list[str] = []  # the lines of the statement so far, from its start
        self._start: tuple[int, int] | None = None  # its line and offset
        self._end = self._depth = 0
        self._routine = False

    def run(self) -> Iterator[SqlStatement]:
        while self._at < len(self._line) or self._next_line():
            if not self._at and not self._start and _ONE_LINE_INSERT.fullmatch(self._line):
                self._begin(0)  # a dump may hold millions of these
                self._at = self._line.rindex(";") + 1
                self._end = self._offset + self._at - 1
                yield self._finish()
            elif not (token := _TOKEN.search(self._line, self._at)) or token[0] == "--":
                self._at = len(self._line)
            else:
                yield from self._take(token)
        if self._start:
            yield self._finish()

    def _take(self, token: re.Match[str]) -> Iterator[SqlStatement]:
        word = token[0]
        if word == "\\" and self._start:
            self._at = token.start()
            yield self._finish()
            return
        self._at = token.end()
        if word == "/*":
            self._pass_comment()
        elif word == ";" and self._depth <= 0:
            if self._start:
                yield self._finish()
        else:
            if not self._start:
                self._begin(token.start())
            self._pass(word)
            self._end = self._offset + self._at
            if word == "\\":
                yield self._finish()

    def _pass(self, word: str) -> None:
        if word == "\\":
            while self._line.rstrip("\r\n").endswith(" \\") and self._next_line():
                pass
            self._at = len(self._line.rstrip())
        elif word in ("e'", "E'"):
            while not (rest := _REST_OF_ESCAPED.match(self._line, self._at)):
                if not self._next_line():
                    return
            self._at = rest.end()
        elif word in "'\"" or (len(word) > 1 and word[0] == word[-1] == "$"):
            while (found := self._line.find(word, self._at)) < 0:
                if not self._next_line():
                    return
            self._at = found + len(word)
        else:  # semicolons end nothing in the body of a rule, or between BEGIN ATOMIC and END
            self._depth += _NESTING.get(word, self._routine and _BLOCKS.get(word.lower(), 0))

    def _pass_comment(self) -> None:
        depth = 1
        while depth:
            if edge := _COMMENT_EDGE.search(self._line, self._at):
                depth, self._at = depth + (1 if edge[0] == "/*" else -1), edge.end()
            elif not self._next_line():
                return

    def _next_line(self) -> bool:
        self._offset += len(self._line)
        self._line, self._at = next(self._lines, ""), 0
        self._number += bool(self._line)
        if self._start:
            self._held.append(self._line)
        return bool(self._line)

    def _begin(self, column: int) -> None:
        self._start, self._held = (self._number, self._offset + column), [self._line[column:]]
        self._depth, self._routine = 0, bool(_ROUTINE.match(self._line, column))

    def _finish(self) -> SqlStatement:
        assert self._start
        (line, start), self._start = self._start, None
        text, cut_off = "".join(self._held)[: self._end - start], False
        if _ROWS_FOLLOW.match(text):
            while self._next_line() and not (self._line[:2] == "\\." == self._line.rstrip()):
                pass
            self._at, cut_off = len(self._line.rstrip()), not self._line
        return SqlStatement(text, line, self._number, start, self._offset + self._at, cut_off)


@dataclass(frozen=True)
class Mention:
    """Of a variable."""

    name: str
    offset: int
    quoted: bool  # it stands in a string or a quoted name
    in_subscript: bool  # as in `list[1:n]`, where it need be no variable


def mentions(text: str) -> Iterator[Mention]:
    for found in _VARIABLE.finditer(text):
        if found["name"]:
            before = text[: found.start()]
            inside = before.count("[") > before.count("]")
            yield Mention(found["name"], found.start(), bool(found["quote"]), inside)
        for inner in _BARE_VARIABLE.finditer(found["quoted"] or ""):
            yield Mention(inner[1], found.start() + inner.start(), True, False)


def code_of(text: str) -> str:
    """With blanks for its strings and comments, so that offsets stay."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] in ':"' else re.sub(r"[^\n]", " ", found[0])

    return _VARIABLE.sub(blank, text)


def with_values(text: str, variables: dict[str, str]) -> str:
    """As psql fills in its variables."""

    def fill(found: re.Match[str]) -> str:
        value, quote = variables.get(found["name"]), found["quote"]
        if value is None:
            return found[0]
        return quoted(value, quote) if quote else value

    return _VARIABLE.sub(fill, text)


def quoted(text: str, quote: str = '"') -> str:
    return quote + text.replace(quote, quote * 2) + quote


def unquoted(word: str) -> str:
    """The name or the string that a word of SQL stands for."""
    if word[:1] in ("'", '"'):
        return word[1:-1].replace(word[0] * 2, word[0])
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), word)
