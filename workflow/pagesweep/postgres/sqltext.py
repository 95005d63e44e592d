"""Just enough of SQL's lexical rules to tell one statement from several."""

import re

_TOKEN = re.compile(
    r"""--[^\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(\w*)\$.*?\$\1\$|[\w$]+|\S""",
    re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def statements(text: str) -> list[str]:
    """The statements of a script, without their semicolons and the comments around them."""
    found: list[str] = []
    position, start, end = 0, None, 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token[0] == "/*":
            position = _end_of_comment(text, position)
        elif token[0] == ";":
            found += [] if start is None else [text[start:end]]
            start = None
        elif not token[0].startswith("--"):
            start, end = token.start() if start is None else start, position
    return found if start is None else [*found, text[start:end]]


def _end_of_comment(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)
