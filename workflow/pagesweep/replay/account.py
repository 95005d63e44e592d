"""What `check` says of a log."""

from collections.abc import Iterator

from pagesweep.core.units import show_time
from pagesweep.replay.recording import Recording

_NAMED = 5
_MATTERS = 0.01  # of the statements


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str]) -> str:
    # A name of another encoding cannot be printed as it is.
    shown = ", ".join(names[:_NAMED]).encode(errors="replace").decode()
    return f"{shown} and {len(names) - _NAMED:,} more" if names[_NAMED:] else shown


def _share(part: float, whole: float) -> str:
    return "under 0.1%" if part < whole / 1000 else f"{100 * part / whole:.3g}%"


def holdings(recording: Recording) -> Iterator[str]:
    """Sentences on what will be replayed."""
    log = recording.contents
    roles = [role for role in log.working_roles if role]
    yield (
        f"To replay are {_count(log.transactions, 'transaction')} "
        f"of {_count(log.statements, 'statement')}"
        + (f" in the database {some([log.database])}" if log.database else "")
        + (f", over {show_time(log.seconds)}" if log.seconds >= 1 else "")
        + f", from {_count(log.sessions, 'session')} ({log.at_once:,} at once)"
        + (f" of {some(roles)}." if roles else ", whose roles it does not tell.")
    )
    failed = f", and {log.errors:,} failed" if log.errors else ""
    writes = _share(log.writes, log.statements) if log.writes else "none"
    yield f"Of the statements, {writes} write{failed}."
    if log.unknown > log.writes / 10:
        yield (
            f"{_share(log.unknown, log.writes)} of the writes may reach any table, as through a "
            "function or a trigger, so each waits for all commits before it."
        )
    if log.start:
        yield (
            f"The replay starts where {'the dump' if log.marked else 'a pg_dump'} took its "
            f"snapshot, at {recording.at(log.start)}, after {_count(log.in_dump, 'statement')}."
            + ("" if log.marked else " If the setup is an earlier dump, set `replay_from: start`.")
        )
    if log.only_writes:
        yield "It has no query and no BEGIN, as with `log_statement = mod`."


def omissions(recording: Recording) -> Iterator[tuple[str, bool]]:
    """Sentences on what will not, each with whether a reader of the results must know."""
    log = recording.contents
    own = log.statements + sum(count for count, _ in log.left_out.values())
    if log.partial:
        yield f"the log {log.partial}. It is not the application's load.", True
    for why, (count, place) in log.left_out.items():
        which = f"{_count(count, 'statement')} ({_share(count, own)})"
        sentence = f"{which} cannot be replayed, since {why}. See {recording.at(place)}."
        yield sentence, count >= _MATTERS * own
    if others := sum(log.other_databases.values()):
        which = f"{_count(others, 'statement')} ({_share(others, own + others)} of the log)"
        sentence = f"{which} went to other databases: {some(list(log.other_databases))}."
        yield sentence, others >= _MATTERS * own
    count, place = log.unreadable
    if count:
        sentence = f"{_count(count, 'line')} cut off or unreadable. See {recording.at(place)}."
        yield sentence, count >= _MATTERS * own
