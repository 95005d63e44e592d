"""Giving resources/replay.c its plan, and judging by its report whether log and data agree."""

import contextlib
import math
import struct
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pagesweep.core.record import Notice
from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.postgres.cluster import SUPERUSER, Cluster
from pagesweep.replay.entries import BYTES
from pagesweep.replay.parameter_types import parameter_types
from pagesweep.replay.recorder import NOT_WHOLE
from pagesweep.replay.recording import Recording
from pagesweep.replay.shapes import OUTSIDE

_PROTOCOL = 3 << 16
# A session may wait long for its place in the order.
_PATIENT = "-c idle_in_transaction_session_timeout=0 -c idle_session_timeout=0"
_NO_ERROR, _TOO_LARGE = "00000", "54000"
_OF_THE_RUN, _OF_THE_SCHEMA = "40", ("42", "3F")  # classes of errors
_ENOUGH_LOOKUPS = 20
_CURES = {
    "42501": "Put the file of `pg_dumpall --globals-only` first in `setup`.",
    "42P01": "Check `database`, and that the setup has the roles with their `search_path`.",
    "23503": "A few come of ids that two sessions drew at once; more, of a dump of another time.",
}
_LACKS = "The log also lacks statements or their data, as `pagesweep check` tells."
_TAKE_BOTH = "Take the dump and the log together, as the manual's page on your own database shows."


class Deviation(NamedTuple):
    """Transactions that first went otherwise than in the log with one SQLSTATE."""

    code: str
    count: int  # type: ignore[assignment]
    place: int
    message: str


@dataclass(frozen=True)
class ReplayReport:
    alike: int
    different: int
    lookups: int  # statements that ask for rows by their key
    misses: int
    freed: int  # transactions that had to go on before their turn
    busy_ns: int  # summed over all statements
    differences: list[Deviation]

    @classmethod
    def read(cls, path: Path) -> "ReplayReport":
        totals, *lines = path.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
        words = (line.split(" ", 3) for line in lines)
        found = [Deviation(code, int(n), int(place), said) for code, n, place, said in words]
        alike, different, lookups, misses, freed, busy = map(int, totals.split())
        found.sort(key=lambda one: -one.count)
        return cls(alike, different, lookups, misses, freed, busy, found)


@dataclass
class Replayer:
    """For one replay on a running server."""

    cluster: Cluster
    recording: Recording
    roles: Mapping[str, str]  # by each of the log's, the one to log in as
    tolerance: float

    def __post_init__(self) -> None:
        self._report = self.cluster.home / "replay.report"

    def arguments(self, cycles: int = 0, *, rows: bool = True) -> list[str]:
        """With `rows`, it gives up once the whole log could no longer pass."""
        cluster, log, index = self.cluster, self.recording.contents, self.recording.index()
        with cluster.connect() as connection:
            types = parameter_types(connection, index.texts)
        texts = [
            b"%b\0%b" % (text.encode(*BYTES), struct.pack(f"!H{len(oids)}I", len(oids), *oids))
            for (text, _), oids in zip(index.texts, types, strict=True)
        ]
        roles = (SUPERUSER, *(self.roles.get(role, SUPERUSER) for role in log.roles))
        startups = [_startup(role, cluster.database, _PATIENT) for role in roles]
        startups.append(_startup(SUPERUSER, "template1", f"{_PATIENT} -c statement_timeout=0"))
        most = math.ceil(self._allowed(log.numbered)) if rows else 0
        sizes = array("I", [log.steps, log.numbered, cycles, most, len(startups), len(texts)])
        parts = sizes.tobytes(), array("Q", index.connections).tobytes(), *startups, *texts
        (plan := cluster.home / "replay.plan").touch(0o600)
        plan.write_bytes(b"".join(struct.pack("=I", len(part)) + part for part in parts))
        self._report.touch(0o600)
        self._report.write_bytes(b"")
        return list(map(str, (cluster.socket, self.recording.tape, plan, self._report)))

    @contextlib.contextmanager
    def judged(self, *, rows: bool = True) -> Iterator[None]:
        """Around the run. Without `rows`, only errors that come of the schema count."""
        try:
            yield
        except PagesweepError as error:
            if not self._report.stat().st_size or self.report().alike:
                error.args = (str(error).replace("pgbench", "the replay", 1),)
                raise
        self._judge(self.report(), rows)

    def report(self) -> ReplayReport:
        return ReplayReport.read(self._report)

    def _allowed(self, transactions: int) -> float:
        """Each session may have one under way as the log starts or ends, with its fate unknown."""
        at_the_ends = min(self.recording.contents.at_once, transactions / 10)
        return self.tolerance * transactions + at_the_ends

    def _judge(self, report: ReplayReport, rows: bool) -> None:
        for one in report.differences:
            if one.code == _TOO_LARGE:  # it would do less work than the others
                raise Unsupported(one.message)
        found = [
            one
            for one in report.differences
            if one.code.startswith(_OF_THE_SCHEMA) or (rows and one.code[:2] != _OF_THE_RUN)
        ]
        ran, count = report.alike + report.different, sum(one.count for one in found)
        if count > self._allowed(ran) or (rows and found and not report.alike):
            lines = [f"  {one.count:,} like {self._example(one)}" for one in found[:5]]
            what = f"{count:,} of the first {ran:,} transactions did not end as in the log:"
            log = self.recording.contents
            lacks = [_LACKS] if log.partial or log.left_out.keys() - {OUTSIDE, NOT_WHOLE} else []
            raise _apart([what, *lines, *lacks, _CURES.get(found[0].code, _TAKE_BOTH)])
        most = max(0.5, self.tolerance) * report.lookups
        if rows and report.lookups >= _ENOUGH_LOOKUPS and report.misses > most:
            raise _apart([f"{_missed(report)}.", _TAKE_BOTH])

    def _example(self, one: Deviation) -> str:
        said = f"{one.message} (SQLSTATE {one.code})"
        what = "it failed in the log, and not here" if one.code == _NO_ERROR else said
        return f"{self.recording.at(one.place)}: {what}"

    def notices(self, report: ReplayReport) -> Iterator[Notice]:
        """They are public, so they have no word of the server's."""
        for one in report.differences[:1]:
            how = "lacked the log's error" if one.code == _NO_ERROR else f"had SQLSTATE {one.code}"
            message = (
                f"{report.different:,} transactions did not end as in the log, and are not "
                f"counted. {one.count:,} of them {how}: see {self.recording.at(one.place)}."
            )
            yield {"code": "failed_transactions", "message": message}
        if report.lookups >= _ENOUGH_LOOKUPS and report.misses > report.lookups / 4:
            message = f"{_missed(report)}. If the application's do, the dump is of another time."
            yield {"code": "no_rows", "message": message}


def _missed(report: ReplayReport) -> str:
    return f"{report.misses:,} of {report.lookups:,} statements that ask for a key found no row"


def _apart(lines: list[str]) -> PagesweepError:
    anyway = "To measure them all the same, raise `replay_tolerance`."
    said = "\n".join(lines)
    return PagesweepError(f"The dump and the log do not belong together. {said} {anyway}")


def _startup(role: str, database: str, options: str) -> bytes:
    """It names no encoding, so the session has that of the database."""
    words = "user", role, "database", database, "options", options, "", ""
    body = "\0".join(words).encode(*BYTES)
    return struct.pack("!II", len(body) + 8, _PROTOCOL) + body
