"""Throughput that moves during a timed run."""

DRIFT = 0.05  # from the run's start to its end; less is not told


def still_drifting(change: float) -> str:
    return (
        f"Throughput was still drifting: {change:+.0%} from the start of the timed run to its "
        "end. Warm up for longer."
    )
