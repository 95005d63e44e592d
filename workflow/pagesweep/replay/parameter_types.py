"""The types of parameters, which no log tells. The server infers most; the rest go by values."""

import re
from collections.abc import Iterator

from psycopg import pq
from psycopg.postgres import types

from pagesweep.postgres.cluster import Connection
from pagesweep.replay.calls import Values
from pagesweep.replay.entries import BYTES
from pagesweep.replay.tape import is_whole

_TEXT, _INT4, _INT8 = (types[name].oid for name in ("text", "int4", "int8"))
_CLOCK = r"\d\d+:\d\d:\d\d(\.\d+)?"
# As the server prints values that it was sent.
_FORMS = {
    r"-?\d{1,18}": _INT8,
    r"-?\d+(\.\d+)?(e[-+]?\d+)?": types["numeric"].oid,
    r"[tf]|true|false": types["bool"].oid,
    r"\d{4}-\d\d-\d\d": types["date"].oid,
    rf"\d{{4}}-\d\d-\d\d[ T]{_CLOCK}": types["timestamp"].oid,
    rf"\d{{4}}-\d\d-\d\d[ T]{_CLOCK}[-+Z].*": types["timestamptz"].oid,
    rf"(-?\d+ (year|mon|day)s? ?)+([-+]?{_CLOCK})?|-?{_CLOCK}": types["interval"].oid,
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": types["uuid"].oid,
    r"\\x[0-9a-f]*": types["bytea"].oid,
    r'\[.*|\{\s*"[^"]*"\s*:.*': types["jsonb"].oid,
    r"\{[-\d,]+\}?": types["int8"].array_oid,
    r"\{.*": types["text"].array_oid,
}
# Ambiguous or undefined function, indeterminate or mismatched type, ambiguous parameter.
_OF_TYPES = (b"42725", b"42883", b"42P18", b"42804", b"42P08", b"42846")
_MOST_TRIED = 20  # parameters, each by itself
_ALL_SCHEMAS = r"""SELECT set_config('search_path', string_agg(quote_ident(nspname), ','), false),
    set_config('client_encoding', current_setting('server_encoding'), false),
    set_config('log_min_messages', 'fatal', false) FROM pg_namespace WHERE nspname !~ '^pg_'"""


def parameter_types(connection: Connection, texts: list[tuple[str, Values]]) -> list[list[int]]:
    """For each text, the oids to parse it with. 0 leaves one to the server. Nothing is run."""
    connection.execute(_ALL_SCHEMAS)
    return [_types(connection.pgconn, text.encode(*BYTES), samples) for text, samples in texts]


def _guess(sample: str | None) -> int:
    fits = (oid for form, oid in _FORMS.items() if re.fullmatch(form, sample or "", re.DOTALL))
    return next(fits, _TEXT)


def _candidates(guesses: list[int]) -> Iterator[list[int]]:
    """Those that tell the server least come first."""
    yield [0] * len(guesses)
    for told in (guesses, [_INT4 if oid == _INT8 else oid for oid in guesses]):
        for index in range(min(len(told), _MOST_TRIED)):
            yield [oid if at == index else 0 for at, oid in enumerate(told)]
        yield [0 if oid == _TEXT else oid for oid in told]
        yield list(told)


def _types(line: pq.abc.PGconn, text: bytes, samples: Values) -> list[int]:
    guesses = list(map(_guess, samples))
    for oids in _candidates(guesses) if samples else ():
        while True:
            result = line.prepare(b"", text, oids)
            code = result.error_field(pq.DiagnosticField.SQLSTATE)
            said = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or b""
            named = [int(one) - 1 for one in re.findall(rb"parameter \$(\d+)", said)]
            wrong = named if code else _unsuitable(line, samples)
            if not (open_ones := [one for one in wrong if oids[one : one + 1] == [0]]):
                break
            for index in open_ones:
                oids[index] = guesses[index]
        if not code:
            return oids
        if code not in _OF_TYPES:  # as for a temporary table
            break
    return []


def _unsuitable(line: pq.abc.PGconn, samples: Values) -> list[int]:
    """The parameters whose values are not of the type that was inferred."""
    inferred, found = line.describe_prepared(b""), []
    for index, sample in enumerate(samples[: inferred.nparams]):
        if sample is not None and is_whole(sample):
            tried = line.exec_params(
                b"SELECT", [sample.encode(*BYTES)], [inferred.param_type(index)]
            )
            if (tried.error_field(pq.DiagnosticField.SQLSTATE) or b"").startswith(b"22"):
                found.append(index)
    return found
