"""What SQL and settings call for in a build: extensions, loadable modules and libraries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_OWN_FOLDER = (
    "amcheck auth_delay auto_explain bloom btree_gin btree_gist citext cube dblink dict_int "
    "dict_xsyn earthdistance file_fdw fuzzystrmatch hstore intagg intarray isn lo ltree "
    "pageinspect passwordcheck pg_buffercache pg_freespacemap pg_logicalinspect pg_overexplain "
    "pg_prewarm pg_stat_statements pg_surgery pg_trgm pg_visibility pg_walinspect pgcrypto "
    "pgrowlocks pgstattuple postgres_fdw seg sslinfo tablefunc tcn test_decoding tsm_system_rows "
    "tsm_system_time unaccent uuid-ossp xml2"
)
# For each extension or module that comes with PostgreSQL: its folders under contrib/.
CONTRIB: dict[str, tuple[str, ...]] = {name: (name,) for name in _OWN_FOLDER.split()} | {
    **dict.fromkeys(("autoinc", "insert_username", "moddatetime", "refint"), ("spi",)),
    "earthdistance": ("cube", "earthdistance"),
    "plpgsql": (),
}

_LIBRARIES = {
    "icu": r"""provider\s*=\s*['"]?icu\b|-x-icu"|collate\s+(pg_catalog\.)?"?unicode\b""",
    "lz4": r"compression\W+(to\W+)?lz4\b",
    "zstd": r"wal_compression\W+(to\W+)?zstd\b",
    "liburing": r"io_method\W+io_uring\b",
    "libxml": r"""[\w"]\s+xml\s*([,)[]|not\b|default\b)|::\s*xml\b|\w_to_xml\w*\s*\("""
    r"|\b(xpath\w*|xml(parse|element|table|forest|concat|exists|serialize))\s*\(",
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _LIBRARIES.items()}
_EXTENSION = re.compile(
    r'\bcreate\s+extension\s+(?:if\s+not\s+exists\s+)?"?([\w-]+)', re.IGNORECASE
)
_MODULE = re.compile(r"(?:^load\s+'(?:\$libdir/)?|'\$libdir/)([\w-]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    kind: Literal["library", "module"]
    name: str
    where: str  # a file and line, or a key
    certain: bool = False  # without it, the input fails


def parts_of_sql(text: str, where: str, *, certain: bool = True) -> Iterator[Part]:
    for name, pattern in _PATTERNS.items():
        if pattern.search(text):
            yield Part("library", name, where)
    for found in _EXTENSION.finditer(text):
        yield Part("module", found[1].lower(), where, certain and not found.start())
    for found in _MODULE.finditer(text):
        yield Part("module", found[1], where)


def preloaded(name: str, value: str) -> list[str]:
    """The modules that a setting loads."""
    words = value.split(",") if name.endswith("_preload_libraries") else []
    return [word.strip(' "').removeprefix("$libdir/") for word in words if word.strip(' "')]


def parts_of_setting(name: str, value: str, where: str) -> Iterator[Part]:
    yield from parts_of_sql(f"{name}={value}", where)
    yield from (Part("module", module, where, True) for module in preloaded(name, value))
