"""The one way out for a user's text. People post the public files unread.

Nothing here looks for what seems secret: only what is known to be harmless passes. Report, figures
and comparison are made from the tables, and those go through `public` when they are written, and
again when they are read, since an earlier release may have written them.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import yaml

from pagesweep.core.columns import unpaired
from pagesweep.core.placeholders import CUT, with_placeholders

PUBLIC_FILES = ("summary.txt", "details.txt", "answer.json", "report.html", "figures", "tables")
WITHHELD = "(withheld)"
QUERY = "query "  # with a step, the name of the fact that holds its statement

_AMOUNT = re.compile(
    r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})? ?([kMGT]?B|us|ms|s|min|h|d)?|on|off|true|false)?",
    re.IGNORECASE,
)
# The settings whose value is one of PostgreSQL's own words, or names a library, schema or locale.
_WORDED = re.compile(
    r"archive_mode|backslash_quote|bytea_output|compute_query_id|constraint_exclusion|datestyle"
    r"|debug_(io_direct|logical_replication_streaming|parallel_query)|force_parallel_mode"
    r"|default_(table_access_method|text_search_config|toast_compression)|huge_pages(_status)?"
    r"|(default_)?transaction_isolation|(dynamic_)?shared_memory_type|icu_validation_level"
    r"|(file_copy|file_extend|io|recovery_init_sync|wal_sync)_method|intervalstyle|jit_provider"
    r"|(client|log)_min_messages|log_(destination|error_verbosity|min_error_statement|statement)"
    r"|password_encryption|plan_cache_mode|recovery_(prefetch|target_action|target_timeline)"
    r"|session_replication_role|ssl_m(ax|in)_protocol_version|stats_fetch_consistency"
    r"|synchronous_commit|syslog_facility|trace_recovery_messages|track_functions|xml(binary|option)"
    r"|wal_(compression|consistency_checking|level)|(client|server)_encoding|server_version"
    r"|(local|session|shared)_preload_libraries|search_path|(log_)?timezone(_abbreviations)?"
    r"|lc_(collate|ctype|messages|monetary|numeric|time)",
    re.IGNORECASE,
)
# Text that a server has unless the study sets another.
_STOCK = {"(disabled)", "$libdir", "$system", "PostgreSQL", "postgres", "log", "none", "%n %e "}
_STOCK |= {"server.crt", "server.key", "OpenSSL", "prime256v1", "X25519:prime256v1"}
_STOCK |= {"HIGH:MEDIUM:+3DES:!aNULL", "postgresql-%Y-%m-%d_%H%M%S.log", "pgoutput, test_decoding"}
# What a message may say of a failure: these words, with sizes and names.
_HARMLESS = re.compile(
    r'index row size \d+ exceeds (btree version \d+ )?maximum \d+ for index "[^"\n]+"'
    r"|index row requires \d+ bytes, maximum size is \d+"
    r"|row is too big: size \d+, maximum size \d+"
    r"|SP-GiST inner tuple size \d+ exceeds maximum \d+"
    r'|out of bounds for option "(toast_tuple_target|siglen)"'
    r"|[\d,]+ transactions would take [\d,]+ s\. Set `after_transactions`"
    r"|the transactions (wrote nothing|changed no table)\. Remove `after`"
    r"|the server's log tells of no replay|server closed the connection unexpectedly"
    r"|out of (shared )?memory|No space left on device"
    r"|The disk is full|The server did not (start|stop cleanly)|Gave up after waiting"
    r"|The checkpoints did not come in time|pgbench (was aborted|finished no transaction)"
    r"|The dump and the log do not belong together"
    r"|(configure|make) failed|does not build|This is a bug in pagesweep"
)
_IN_THE_LOG = "the reason is in the private logs"
_STOPPED = "`after` has no result: the run was stopped during it. The timed numbers are whole."
_NOT_REFUSED = "Not refused, since trials have finished with it: "


def public(table: str, rows: Iterable[Any]) -> Iterable[Any]:
    """The rows of a table as they may be posted. The one row of `study` is `study.json`."""
    return _TABLES[table](rows) if table in _TABLES else rows


@lru_cache(maxsize=2**12)
def public_value(name: str, value: str) -> str:
    """Of a setting; without a name, of a variable."""
    is_stock = name and "." not in name and value in _STOCK
    return value if is_stock or _AMOUNT.fullmatch(value) or _WORDED.fullmatch(name) else WITHHELD


def public_values(values: Mapping[str, str], key: str) -> dict[str, str]:
    """Of the `settings` or the `variables` of a study."""
    return {n: public_value(n if key == "settings" else "", str(v)) for n, v in values.items()}


def public_query(sql: str, variables: Mapping[str, str]) -> str:
    """A query as it ran. Where a variable's text has become part of it, its name is put back."""
    text = with_placeholders(sql)
    for name, value in sorted(variables.items(), key=lambda pair: -len(pair[1])):
        for spelt in ('"' + value.replace('"', '""') + '"', with_placeholders(value).strip()):
            if re.search(r"\w", spelt) and not _AMOUNT.fullmatch(value):
                # `:name` may complete a word, but many a word ends in a letter or two.
                start = "" if len(spelt) > 3 else r"(?<!\w)"
                text = re.sub(rf"{start}{re.escape(spelt)}(?!\w)", f":{name}", text)
    return text


def text_axes(axes: Mapping[str, Iterable[str]], key: str = "settings") -> list[str]:
    """For `check`: a line if values that would be withheld label the cells."""
    names = [n for n, own in axes.items() if any(public_values({n: v}, key)[n] != v for v in own)]
    said = f"The values of {', '.join(names)} label the cells, so they stand in the public files."
    return [said] if names else []


def _settings(rows: Iterable[Any]) -> Iterator[Any]:
    for row in rows:
        kept = public_value(row.name, row.value) == row.value
        on_axis = not kept and unpaired(row.cell.settings).get(row.name.lower()) == row.value
        yield row if kept or on_axis else row._replace(value=WITHHELD)


def _trials(rows: Iterable[Any]) -> Iterator[Any]:
    for row in rows:
        refused = row.status == "unsupported" and row.message
        yield row._replace(message=_cause(row.message)) if refused else row


def _warnings(rows: Iterable[Any]) -> Iterator[Any]:
    """Other warnings are pagesweep's own sentences, with numbers and names."""
    for row in rows:
        message = row.message
        if row.code in ("unsupported", "after_failed") and message != _STOPPED:
            lead = re.match(r"This cell cannot run: |`after: \w+` has no result: ", message)
            message = (lead[0] if lead else "") + _cause(message)
        elif "settings" in row.code or row.code == "version_defaults":
            message = re.sub(r"(\S+) = (.*?) \(against (.*?)\)(?=[,.]| and )", _change, message)
        yield row._replace(message=message)


def _change(found: re.Match[str]) -> str:
    name, new, old = found.groups()
    return f"{name} = {public_value(name, new)} (against {public_value(name, old)})"


def _facts(rows: Iterable[Any]) -> Iterator[Any]:
    rows = list(rows)
    built_in = {row.subject for row in rows if row.name == "kind" and row.value != "sql"}
    for row in rows:
        value = row.value
        if row.topic == "storage_settings":
            value = public_value(row.name, value)
        elif row.name in ("settings", "variables"):
            pairs = dict(re.findall(r"([\w.]+)=(.*?)(?:, (?=[\w.]+=)|$)", value))
            value = ", ".join(f"{n}={v}" for n, v in public_values(pairs, row.name).items())
        elif row.name == "source":
            value = ", with ".join(map(_without_login, value.split(", with ")))
        elif row.name == "statement" and row.subject not in built_in:
            value = "\n".join(_statements(value))
        yield row._replace(value=value)


def _statements(text: str) -> Iterator[str]:
    """One on each line. Earlier releases cut them short, also inside a string."""
    for line in text.split("\n"):
        is_ours = re.fullmatch(r"-- (\S+|and \d+ lines more)", line)
        yield line if is_ours else with_placeholders(line) or CUT
        if "\\'" in line:  # it may have been split inside a string
            return


def _counted_statements(rows: Iterable[Any]) -> Iterator[Any]:
    shown = lru_cache(maxsize=2**14)(with_placeholders)
    return (row._replace(text=shown(row.text)) for row in rows)


def _without_login(url: str) -> str:
    return re.sub(r"[?#].*", "", re.sub(r"://.*@", "://", url)) if "://" in url else url


def _cause(message: str, files: Iterable[str] = ()) -> str:
    """Where it failed, and the condition of the SQLSTATE. A server's words can quote a row."""
    places = (re.search(rf"(?<!\S){re.escape(file)}, line \d+", message) for file in files)
    place = min(filter(None, places), key=re.Match.start, default=None)
    harmless = _HARMLESS.search(message)
    what = _condition(message) or (harmless[0] if harmless else _IN_THE_LOG)
    return f"{place[0]}: {what}" if place else what


def _condition(message: str) -> str:
    for code in re.findall(r"SQLSTATE (\w{5})\b", message)[-1:]:
        from psycopg.errors import lookup  # slow, and seldom needed

        with contextlib.suppress(KeyError):  # a function may raise any code
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", lookup(code).__name__).lower()
            return f"{name.rstrip('_').removesuffix('_ext')} (SQLSTATE {code})"
    return ""


def _studies(rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for row in rows:
        keys = None
        with contextlib.suppress(yaml.YAMLError):
            keys = yaml.safe_load(row["lock_yaml"])
        keys = _keys(keys) if isinstance(keys, dict) else {}
        text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, allow_unicode=True)
        files = list(_words(keys.get("workloads")))
        yield row | {
            "lock_yaml": text if keys else "",
            "failed": [cell | {"cause": _cause(cell["cause"], files)} for cell in row["failed"]],
            "set_aside": [
                f"{_NOT_REFUSED}a problem that `pagesweep check` names."
                if note.startswith(_NOT_REFUSED)
                else note
                for note in row["set_aside"]
            ],
        }


def _keys(value: Any, key: str = "") -> Any:
    """Of a study file. The values in `grid` and `baseline`, and in lists, are those of axes."""
    if isinstance(value, list):
        return [_keys(item) for item in value]
    if isinstance(value, dict) and key in ("settings", "variables"):
        axes = {name: one for name, one in value.items() if isinstance(one, list)}
        return public_values(value, key) | axes
    if isinstance(value, dict) and key not in ("grid", "baseline"):
        return {name: _keys(item, name) for name, item in value.items()}
    return _without_login(value) if key == "git" else value


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)


_TABLES: dict[str, Callable[[Iterable[Any]], Iterable[Any]]] = {
    "settings": _settings,
    "trials": _trials,
    "warnings": _warnings,
    "facts": _facts,
    "statements": _counted_statements,
    "statement_summary": _counted_statements,
    "study": _studies,
}
