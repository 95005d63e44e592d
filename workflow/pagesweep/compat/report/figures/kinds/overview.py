from pagesweep.compat.report.figures.results import Point


def time_lost(point: Point) -> float:
    """Seconds more than the baseline. A timeout's are unknown, and outrank all that are known."""
    if point.timeouts:
        return float("inf")
    return point.value - point.value / point.ratio if point.value and point.ratio else 0.0
