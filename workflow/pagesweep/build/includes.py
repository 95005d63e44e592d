"""Which C files a changed file can reach through `#include`.

Files are told apart by name alone, and `#if` is ignored. Both err on the side of compiling, and
they cover what a compiler's own list would miss: a new header that hides another.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

_INCLUDE = re.compile(rb"""include(?:_next)?[ \t(]*["<](?:[^">\n]*/)?([^">\n/]+)[">]""")
_COMPUTED = re.compile(
    rb"^[ \t]*+#[ \t]*+include(?:_next)?+(?:[ \t]++[^\s\"<]|[ \t]*+[\\/])", re.MULTILINE
)


def reached(changed: set[str], files: Iterable[tuple[str, bytes]]) -> set[str]:
    """The changed names, and those of the files that include one, at whatever depth."""
    includers = defaultdict(set)
    waiting = set(changed)
    for name, text in files:
        for included in _INCLUDE.findall(text):
            includers[included.decode(errors="replace")].add(name)
        if changed and _COMPUTED.search(text):  # a macro may name any file
            waiting.add(name)
    found: set[str] = set()
    while waiting:
        found |= waiting
        waiting = {one for name in waiting for one in includers[name]} - found
    return found
