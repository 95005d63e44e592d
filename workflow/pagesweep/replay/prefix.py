"""The start of a plain log's lines, as `log_line_prefix` makes it."""

import re

# PostgreSQL's own, Debian's, that of RDS, and the one that the manual asks for.
USUAL = ("%m [%p] ", "%m [%p] %q%u@%d ", "%t:%r:%u@%d:[%p]:", "%m [%p] %q%u@%d %v %x %e ")

_ESCAPE = re.compile(r"%(-?\d*)(.?)", re.DOTALL)
_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [\w+-]{1,10}"
_NAME = r".{0,63}?"
_FIELDS = {
    "t": ("time", _TIME),
    "m": ("time", _TIME),
    "n": ("time", r"\d{1,12}\.\d{3}"),
    "c": ("session", r"[0-9a-f]{1,16}\.[0-9a-f]{1,8}"),
    "p": ("pid", r"\d{1,10}"),
    "u": ("role", _NAME),
    "d": ("database", _NAME),
    "v": ("virtual", r"(?:-?\d{1,10}/\d{1,10})?"),
    "x": ("xid", r"\d{1,10}"),
    "e": ("code", r"[0-9A-Z]{5}"),
    "i": ("tag", _NAME),
    "s": ("", _TIME),
    "r": ("", r"(?:\[local\]|[\w.:%-]{1,255}\(\d+\))?"),
    "h": ("", r"(?:\[local\]|[\w.:%-]{0,255})"),
    "L": ("", r"(?:\[\w+\]|[\w.:%-]{0,255})"),
    "l": ("", r"\d{1,19}"),
    "P": ("", r"\d{0,10}"),
    "Q": ("", r"-?\d{1,20}"),
    "a": ("", _NAME),
    "b": ("", _NAME),
    "%": ("", "%"),
}
# With log_error_verbosity = verbose, a message begins with its code.
_SEVERITY = r"(?P<severity>[A-Z]{3,9}[1-5]?):  (?:(?P<told>[0-9][0-9A-Z]{4}|[PX][0X]00\d): )?"


def names_sessions(prefix: str) -> bool:
    return any(letter in ("c", "p") for _, letter in _ESCAPE.findall(prefix))


def prefix_pattern(prefix: str) -> re.Pattern[str]:
    """It has a group for every field, which is empty if the prefix lacks that."""
    parts, closing = _ESCAPE.split(prefix.rstrip(" ")), ""
    unused = {name for name, _ in _FIELDS.values() if name}
    pattern = re.escape(parts[0])
    for width, letter, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        name, field = _FIELDS.get(letter, ("", ""))
        if letter in ("u", "d") and not after[:1].strip():
            field = r"\S{0,63}?"  # or it would swallow the further fields of another prefix
        if letter == "q":  # the rest is only there for a session
            field, closing = "(?:", f"{closing})?"
        elif name in unused:
            field = f"(?P<{name}>{field})"
            unused.remove(name)
        padding = " *+" if width and letter != "q" else ""
        pattern += f"{padding}{field}{padding}{re.escape(after.lstrip(padding[:1]))}"
    empty = "".join(f"(?P<{name}>)" for name in sorted(unused))
    # YAML drops a space at the end of a value without quotes.
    return re.compile(f"{pattern}{closing} *+{_SEVERITY}{empty}")
