"""pgbench's log of transactions, folded into a histogram as it is written."""

import ctypes
import io
import math
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pagesweep.host import process

_BINS_PER_E = 2000  # neighbouring bins of the histogram are 0.05% apart
_PUNCH_HOLE = 3  # FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE


class Spread:
    """Of latencies in microseconds, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self.count = self.total = self.longest = 0
        self._histogram = np.zeros(30 * _BINS_PER_E, np.int64)

    def take(self, micros: NDArray[np.int64]) -> None:
        self.count += len(micros)
        self.total += int(micros.sum())
        self.longest = max(self.longest, int(micros.max()))
        counts = np.bincount(np.rint(np.log1p(micros.clip(0)) * _BINS_PER_E).astype(np.int64))
        self._histogram[: len(counts)] += counts

    def percentile_ms(self, percent: float) -> float:
        rank = math.ceil(self.count * percent / 100)
        place = int(np.searchsorted(self._histogram.cumsum(), rank))
        return min(round(math.expm1(place / _BINS_PER_E)), self.longest) / 1000


class Latencies(Spread):
    """Those of all logged transactions: also by script, by second and by turn."""

    def __init__(self, began: float, one_in: int = 1) -> None:
        super().__init__()
        self.began, self.one_in = began, one_in
        self.by_script: dict[int, Spread] = defaultdict(Spread)
        self.last_end = 0.0  # in seconds after `began`
        self.count_by_second: Counter[int] = Counter()
        self.total_by_second: Counter[int] = Counter()
        self.turn_ends: list[float] = []  # in seconds after `began`
        self.count_by_turn: Counter[int] = Counter()

    def add(self, log: bytes) -> None:
        """Whole lines of pgbench's log: client, number, microseconds, script, time, fraction."""
        if b"f" in log or b"k" in log:  # failed or skipped, in place of the microseconds
            log = re.sub(rb"(?m)^.*[a-z].*\n", b"", log)
        if not log:
            return
        fields = np.loadtxt(io.BytesIO(log), np.int64, usecols=(2, 3, 4, 5), ndmin=2)
        micros, scripts, whole, part = fields.T
        ends = whole - self.began + part / 1e6
        if self.turn_ends:
            turns, ended = np.unique(np.searchsorted(self.turn_ends, ends), return_counts=True)
            self.count_by_turn.update(dict(zip(turns.tolist(), ended.tolist(), strict=True)))
        self.take(micros)
        for script in np.flatnonzero(np.bincount(scripts)).tolist():
            self.by_script[script].take(micros[scripts == script])
        self.last_end = max(self.last_end, float(ends.max()))
        seconds = np.floor(ends).astype(np.int64)
        first = int(seconds.min())
        counted, summed = np.bincount(seconds - first), np.bincount(seconds - first, micros)
        for offset in np.flatnonzero(counted):
            self.count_by_second[first + int(offset)] += int(counted[offset])
            self.total_by_second[first + int(offset)] += int(summed[offset])

    def accounts_for(self, transactions: int) -> bool:
        """Whether as many were logged as there should be, to six deviations of a sample's size."""
        expected = transactions / self.one_in
        return abs(self.count - expected) <= 6 * math.sqrt(expected * (1 - 1 / self.one_in))


class Logs:
    """pgbench's log files. What has been read is given back, so they never take much memory."""

    def __init__(self, folder: Path, latencies: Latencies) -> None:
        self._folder, self._latencies = folder, latencies
        self._read: Counter[Path] = Counter()

    def consume(self) -> None:
        for path in self._folder.glob("log.*"):
            with path.open("r+b") as file:
                file.seek(self._read[path])
                text = file.read()
                whole = text.rfind(b"\n") + 1
                self._latencies.add(text[:whole])
                self._read[path] += whole
                hole = ctypes.c_int64(0), ctypes.c_int64(self._read[path])
                process.LIBC.fallocate(file.fileno(), _PUNCH_HOLE, *hole)
