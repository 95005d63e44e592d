"""Keeping passwords out of the copies that are posted with the results."""

import re

from pagesweep.keys.conf import SettingsFile, foreign_because

_NAME = r"[\w.]*(?:password|passwd|passphrase|secret|token|api_?key|access_key|conninfo)\w*"
_QUOTED = r"(?:[Ee]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$\$.*?\$\$)"
# Each has what stays in its group. A comparison such as `password = 'x'` is a query's own.
_WAYS = (
    (rf'(\bpassword"?\s+){_QUOTED}', "'removed'"),  # of a role or a user mapping
    (rf'(\b(?:OPTIONS\s*\(|ADD|SET)\s*"?{_NAME}"?\s+){_QUOTED}', "'removed'"),
    (rf'(,\s*"?{_NAME}"?\s+){_QUOTED}', "'removed'"),
    (rf'(\bALTER\b[^;]{{0,200}}?\bSET\s+"?{_NAME}"?\s*(?:=|TO\b)\s*){_QUOTED}', "'removed'"),
    (rf"(^[ \t]*\\set(?:env)?[ \t]+{_NAME}[ \t]+)[^\r\n]+", "removed"),
    (r"(\b(?:ssl|pg)?password=)(?:''[^'\n]+''|[^\s'\":$]+)", "removed"),  # a connection string
    (
        r"(\b(?:host|dbname|user)\s*=[^'\n]{0,200}\bpassword\s+=\s*)(?:''[^'\n]+''|[^\s'\":$]+)",
        "removed",
    ),
    (r"(://[^\s/:@']{1,100}:)[^\s/@']+(?=@)", "removed"),
)
_PATTERNS = [(re.compile(f"(?ims){way}".encode()), rb"\1" + blank.encode()) for way, blank in _WAYS]


def redacted(script: bytes) -> bytes:
    """SQL without the passwords of roles, user mappings, settings and connection strings."""
    for pattern, replacement in _PATTERNS:
        script = pattern.sub(replacement, script)
    return script


def bare_settings(file: SettingsFile) -> tuple[str, list[str]]:
    """One file with its includes, without comments or what belongs to that installation.

    Also returns the names that the study used and that are left out as secrets.
    """
    lines, secret = [], []
    for name, assignment in file.settings.items():
        value = assignment.value.replace("\\", "\\\\").replace("'", "''")
        if why := foreign_because(name):
            lines.append(f"# {name}: set aside ({why})")
        elif re.fullmatch(_NAME, name) or redacted(value.encode()) != value.encode():
            lines.append(f"# {name}: left out as a secret")
            secret.append(name)
        else:
            lines.append(f"{name} = '{value}'")
    return "".join(f"{line}\n" for line in lines), secret
