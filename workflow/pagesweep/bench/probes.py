"""A glance at the speed of one point, on a server that is already running."""

from dataclasses import replace

from pagesweep.bench.bench import Bench
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.queries import Procedure, TimedQuery, time_query
from pagesweep.bench.slices import turn_for
from pagesweep.bench.steady import fill_buffers
from pagesweep.errors import PagesweepError

_FEWEST_RUNS = 9  # with three, a noisy host hides a loss of a fifth from the first pass
_SECONDS = (0.2, 1, 5)  # the next is tried if no transaction has ended


def before_probes(bench: Bench, *, steady: bool) -> None:
    if steady:
        with bench.cluster.connect() as connection:
            fill_buffers(connection)
    bench.turn_seconds = turn_for(_SECONDS[0], bench.turns, bench.cluster)


def probe_query(bench: Bench, step: str, query: TimedQuery, procedure: Procedure) -> float:
    """The fastest run, since whatever else the machine does can only add to one."""
    often = replace(procedure, runs=max(_FEWEST_RUNS, procedure.runs))
    return min(time_query(bench, step, query, often), default=procedure.timeout)


def probe_transactions(bench: Bench, load: Load, number: int) -> float:
    """The mean seconds of one. All variants get the same keys, and each probe others."""
    for seconds in _SECONDS[:-1]:
        try:
            return _latency(bench, load, seconds, number)
        except PagesweepError as error:
            if "no transaction" not in str(error):
                raise
    return _latency(bench, load, _SECONDS[-1], number)


def _latency(bench: Bench, load: Load, seconds: float, number: int) -> float:
    return load.clients / drive(bench, load, seconds, warming=1 + number).run.summary.tps
