"""Profiles. Sampling slows a server, so they are of further work, once the timed part is safe."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import psycopg

from pagesweep.bench.bench import Bench
from pagesweep.core.record import OTHER_FUNCTIONS
from pagesweep.errors import PagesweepError
from pagesweep.host import perf
from pagesweep.host.process import core_count
from pagesweep.progress import log

PROFILE_SECONDS = 10
PROFILE_SEED = 50  # between those of a warm-up and of `after`
_MOST_SYMBOLS = 300
_FAILED = "A profile failed. The timed numbers are whole, and the run's logs say why."

# Around work of about so many seconds.
Sampled = Callable[[float], AbstractContextManager[None]]
# Does some work, of which it has the telling part sampled. Returns the transactions in that.
Work = Callable[[Sampled], float]


def profile_afterwards(bench: Bench, work: Work, step: str = "") -> None:
    """That of a query goes last, since it may need the data that the trial began with."""
    place = len(bench.afterwards) if step else 0
    bench.afterwards.insert(place, lambda: _profile(bench, work, step))


def _profile(bench: Bench, work: Work, step: str) -> None:
    samples = perf.Samples()

    @contextlib.contextmanager
    def sampled(seconds: float) -> Iterator[None]:
        cores = len(bench.cpus.server) if bench.cpus else core_count()
        with perf.sampling(bench.cluster.pid, bench.cluster.home, seconds * cores, samples):
            yield

    # What this work meets says nothing about the timed run.
    warnings, bench.warnings = bench.warnings, []
    try:
        transactions = work(sampled)
    except (PagesweepError, psycopg.Error, OSError) as error:
        log(f"No profile of {step or 'the transactions'}: {error}")
        transactions = 0
    finally:
        bench.warnings = warnings
    if not transactions or not samples.by_symbol:
        bench.warn({"code": "no_profile", "message": _FAILED})
        return
    if not samples.has_kernel and not _may_sample_kernel():
        bench.warn({"code": "no_kernel_profile", "message": perf.NO_KERNEL})
    kept = dict(samples.by_symbol.most_common(_MOST_SYMBOLS))
    if rest := samples.by_symbol.total() - sum(kept.values()):
        kept[OTHER_FUNCTIONS] = rest
    each = samples.microseconds / transactions
    bench.details.setdefault("profile", []).extend(
        {"step": step, "symbol": symbol, "samples": count, "us_per_tx": count * each}
        for symbol, count in kept.items()
    )


def _may_sample_kernel() -> bool:
    """A query that only computes may never be met there."""
    with contextlib.suppress(PagesweepError):
        return perf.trial_samples().has_kernel
    return False
