"""SQL with `?` for its constants, and without its comments. Where it is in doubt, the text ends."""

import re
from collections.abc import Iterator

CUT = "..."

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?P<comment>--[^\r\n]*)
    |(?P<block>/\*)
    |(?P<constant>
        [eE]'(?:[^'\\]|\\.|'')*+'
        # Whether \' ends a string depends on a setting.
        |(?:[bBxXnN]|[uU]&)?'(?:[^'\\]|\\[^']|'')*+'
        |\$(?P<tag>(?:[{_LETTER}][{_LETTER}0-9]*+)?)\$.*?\$(?P=tag)\$
        |\.?[0-9](?:[eE][-+][0-9]|[{_LETTER}0-9.])*+)
    |(?P<doubt>(?i:from\s+stdin\b)|[eE]'|\$[{_LETTER}$])
    |(?P<command>\\[A-Za-z]*+(?![;:]))(?:\\\r?\n|[^\n])*+
    |(?P<name>[{_LETTER}][{_LETTER}0-9$]*+|"[^"]*+")
    |(?P<sign>\s++|\$[0-9]++|[^'"])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def with_placeholders(sql: str) -> str:
    """Keywords, names and operators stay. Of a backslash command, only the name does."""
    text = re.sub(r"\?(?:\s*+,\s*+\?){3,}", f"?, {CUT}", "".join(_shown(sql)))
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())


def _shown(sql: str) -> Iterator[str]:
    words: list[str] = []  # of the statement so far
    in_value = False  # of a setting, which needs no quotes
    for kind, text in _tokens(sql):
        word = text.lower()
        if kind == "constant" or (in_value and kind == "name" and word not in ("on", "off")):
            yield "?"
        else:
            yield text
        if word == ";" or kind == "command":
            words, in_value = [], False
        elif word in ("=", "to"):
            in_value |= words[:1] in (["set"], ["alter"]) and "set" in words
        elif kind == "name":
            words.append(word)


def _tokens(sql: str) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(sql):
        token = _TOKEN.match(sql, at)
        if not token or token["doubt"]:
            yield "sign", CUT
            return
        kind = token.lastgroup or ""
        yield ("sign", " ") if kind in ("comment", "block") else (kind, token[kind])
        at = _past_comment(sql, at) if kind == "block" else token.end()


def _past_comment(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)
