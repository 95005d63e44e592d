"""Whatever the values, an axis holds them, and its labels say what is at their places."""

import random
from itertools import pairwise

import pytest

from pagesweep.core.units import parse_size
from pagesweep.report.figures import scales
from pagesweep.report.figures.page import text_width
from pagesweep.report.figures.scales import Span

NARROWEST = 2.5  # inches


def check(scale, values, read, width=NARROWEST):
    assert scale.low <= min(values)
    assert max(values) <= scale.high
    assert scale.ticks
    for value, label in scale.ticks:
        assert read(label.replace(",", "")) == pytest.approx(value, rel=1e-6, abs=1e-12)
    for (one, left), (other, right) in pairwise(scale.ticks):
        room = width * (scale.place(other) - scale.place(one))
        assert room > text_width(left + right, 7.5) / 2, scale


def percent(label):
    return float(label.rstrip("%")) / 100


def test_amounts():
    rng = random.Random(1)
    for _ in range(200):
        least, most = sorted(10 ** rng.uniform(0, 6) for _ in range(2))
        check(scales.from_zero(least, most), [0, most], float)
        check(scales.from_zero(0, most / 1e6, "share"), [most / 1e6], percent)
        check(scales.from_zero(0, 1024 * most, "bytes"), [1024 * most], parse_size)
        check(scales.logarithmic(least, most), [least, most], float, width=4.5)
        check(scales.logarithmic(2 * least, 2 * most, "bytes"), [2 * most], parse_size, width=4.5)


def test_ratios():
    rng = random.Random(2)
    for _ in range(300):
        ratio = 10 ** (3 * rng.uniform(-1, 1) ** 3)
        scale = scales.around_baseline([Span(ratio, ratio / 1.05, ratio * 1.05)], 0.02)
        check(scale, [ratio], percent)
        assert (scale.origin, "100%") in scale.ticks
        assert scale.place(1) == pytest.approx(0.5)


def test_an_interval_without_ends_runs_off_the_axis_and_flattens_nothing():
    scale = scales.around_baseline([Span(1.1, 0, float("inf"))], 0.02)
    assert scale.high < 2.5
    assert [scale.place(0), scale.place(float("inf"))] == [0, 1]
