"""Whether a statement may compute rows, so that running it again could give others.

Any function may hide random() or now(). So only what is known to compute none passes.
"""

from pagesweep.dumps.adapt import pattern

_NEVER = pattern(
    r"(set|reset|grant|revoke|comment|security|analy[sz]e|vacuum|cluster|reindex|checkpoint"
    r"|begin|commit|drop|truncate|create|alter)\b"
    r"|\\(c|connect|(un)?restrict|echo|timing|encoding|set)\b[^`\\]*$"
)
_EXCEPT = pattern(
    r"create (\w+ ){0,2}(table|materialized view)\b(?!.* with no data$)"
    r".*\bas[\s(]+(select|with|values|table|execute)\b"
    r"|alter table\b.* (add (?!(constraint|generated|primary|foreign|unique|check)\b)"
    r"|type\b.* using\b)"
)
# As pg_dump writes them. An archive lists large objects by their bare numbers.
_GIVES_ROWS = pattern(
    r"copy \S.* from stdin$|insert into [^']*? values\b|\d|\\connect\b"
    r"|select pg_catalog\.(set_config|setval|lo_\w+|lowrite)\(|update pg_catalog\."
    r"|select \* from pg_catalog\.pg_restore_"
)


def may_compute(text: str, *, dump: bool) -> bool:
    if dump and _GIVES_ROWS.match(text):
        return False
    return not _NEVER.match(text) or bool(_EXCEPT.match(text))
