"""The file of steps that resources/replay.c plays. Each leads to the next of its connection."""

import heapq
import os
import struct
from array import array
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.replay.calls import LogCall, Values
from pagesweep.replay.entries import BYTES
from pagesweep.replay.order import Waits

MOST_SESSIONS, MOST_AT_ONCE = 2_000_000, 5_000

# As in resources/replay.c.
_STEP = struct.Struct("=2Q10IB7x")
_WRITERS_AT, _FLAGS_AT = 32, 56
NEW_SESSION, ENDS, SKIPPED, FAILS, STAND_IN, PREPARED, LOOKS_UP = (1 << bit for bit in range(7))

_BUFFER = 4 * MB
_KEPT_TEXTS, _LONGEST_SAMPLE, _SAMPLED_CALLS = 16 * MB, 200, 100
_NULL = struct.pack("!i", -1)


def message(kind: bytes, body: bytes) -> bytes:
    """Of PostgreSQL's protocol."""
    return b"%b%b%b" % (kind, (len(body) + 4).to_bytes(4), body)


@dataclass(slots=True)
class Strand:
    """One session's steps, by their offsets."""

    role: int
    first: int = 0
    last: int = 0
    transactions: int = 0  # of the application, and not skipped


@dataclass(slots=True)
class Parsed:
    """A text of the extended protocol. The log has no types, so those are found from values."""

    number: int
    samples: Values = field(default_factory=list)
    calls: int = 0

    def sample(self, values: Values) -> None:
        """The longest value of each parameter, which is the least likely to suit a wrong type."""
        self.calls += 1
        self.samples += [None] * (len(values) - len(self.samples))
        for index, value in enumerate(values):
            if value is not None and len(value) >= len(self.samples[index] or ""):
                self.samples[index] = value[: _LONGEST_SAMPLE + 1]


def is_whole(sample: str) -> bool:
    return len(sample) <= _LONGEST_SAMPLE


class Tape:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._flushed = file, 0
        self._buffer = bytearray(8)  # no step lies at 0
        self._firsts, self._lasts = array("Q"), array("Q")
        self._working = array("b")
        self._text_size = 0
        self.steps = 0
        self.texts: dict[str, Parsed] = {}

    def sessions(self) -> tuple[int, int]:
        """Those that have work: all, and the most at once."""
        working = np.array(self._working, bool)
        firsts, lasts = (np.sort(np.array(one)[working]) for one in (self._firsts, self._lasts))
        earlier = np.arange(len(firsts)) - np.searchsorted(lasts, firsts)
        return len(firsts), int(earlier.max(initial=0)) + 1

    def write(
        self, strand: Strand, call: LogCall, flags: int, waits: Waits, ends: tuple[int, int]
    ) -> int:
        """Returns the step's offset."""
        self.steps += 1
        text, payload = self._payload(call)
        offset = self._flushed + len(self._buffer)
        if strand.last:
            self._put(strand.last, struct.pack("=Q", offset))
        else:
            strand.first, flags = offset, flags | NEW_SESSION
        strand.last = offset
        flags |= PREPARED if text and call.prepared else 0
        head = 0, call.place, self.steps, len(payload), *waits, *ends, text, strand.role, flags
        self._buffer += _STEP.pack(*head)
        self._buffer += payload
        if len(self._buffer) > _BUFFER:
            self._flush()
        return offset

    def _payload(self, call: LogCall) -> tuple[int, bytes]:
        if call.values is None:
            return 0, message(b"Q", call.text.encode(*BYTES) + b"\0")
        if not (parsed := self.texts.get(call.text)) and self._text_size < _KEPT_TEXTS:
            parsed = self.texts[call.text] = Parsed(len(self.texts) + 1)
        if parsed and parsed.calls < _SAMPLED_CALLS:
            if not parsed.calls:
                self._text_size += len(call.text) + 300 + _LONGEST_SAMPLE * len(call.values)
            parsed.sample(call.values)
        name = b"pagesweep%d" % parsed.number if parsed and call.prepared else b""
        body = [b"\0%b\0\0\0" % name, len(call.values).to_bytes(2)]
        for value in call.values:
            if value is None:
                body.append(_NULL)
            else:
                body += len(data := value.encode(*BYTES)).to_bytes(4), data
        bind = message(b"B", b"".join(body) + b"\0\0")
        if parsed:
            return parsed.number, bind
        return 0, message(b"P", b"\0%b\0\0\0" % call.text.encode(*BYTES)) + bind

    def flag(self, offset: int, flags: int) -> None:
        """Adds to those of a step."""
        at = offset + _FLAGS_AT
        if at >= self._flushed:
            self._buffer[at - self._flushed] |= flags
        else:
            self._put(at, bytes([os.pread(self._file.fileno(), 1, at)[0] | flags]))

    def hold_back(self, offset: int, writers: int) -> None:
        self._put(offset + _WRITERS_AT, struct.pack("=I", writers))

    def close(self, strand: Strand) -> None:
        if strand.first:
            self._firsts.append(strand.first)
            self._lasts.append(strand.last)
            self._working.append(strand.transactions > 0)
        if len(self._firsts) > MOST_SESSIONS:
            raise PagesweepError(
                f"it has over {MOST_SESSIONS:,} sessions, the limit. Take a shorter log."
            )

    def finish(self) -> list[int]:
        """Sessions that follow one another share a connection's place. Returns each first step."""
        firsts: list[int] = []
        lasts: list[int] = []  # a heap
        for index in np.argsort(self._firsts):
            first = self._firsts[index]
            if lasts and lasts[0] < first:
                self._put(heapq.heappop(lasts), struct.pack("=Q", first))
            else:
                firsts.append(first)
            heapq.heappush(lasts, self._lasts[index])
        if len(firsts) > MOST_AT_ONCE:
            raise PagesweepError(
                f"it has {len(firsts):,} sessions at once, and the limit is {MOST_AT_ONCE:,}. "
                "Log with `log_connections = on`, or with %c in `log_line_prefix`."
            )
        self._flush()
        return firsts

    def _put(self, at: int, data: bytes) -> None:
        if at >= self._flushed:
            self._buffer[at - self._flushed : at - self._flushed + len(data)] = data
        else:
            os.pwrite(self._file.fileno(), data, at)

    def _flush(self) -> None:
        self._file.write(self._buffer)
        self._file.flush()
        self._flushed += len(self._buffer)
        self._buffer.clear()
