"""42 cells and 5 rounds, with 2% noise and 10% drift between rounds."""

import itertools

import numpy as np
import pytest

from pagesweep.analysis.control import wal_control
from pagesweep.analysis.hosts import compare_hosts
from pagesweep.analysis.model import Evidence
from pagesweep.analysis.series import GridSeries, Series
from pagesweep.analysis.summary import describe_grid, summarise
from pagesweep.core.columns import CellColumns

SIZES = list(itertools.product((8, 1, 2, 4, 16, 32), (8, 1, 2, 4, 16, 32, 64)))
CELLS = [CellColumns("w", data_block_kb=str(data), wal_block_kb=str(wal)) for data, wal in SIZES]
GRIDS = 600
NOISES = ("normal", "heavy tails", "noisy sixth", "noisy sixth with the baseline")


def simulate(rng, noise="normal", truth=1.0, hosts="a", rounds=5):
    shape = (len(CELLS), rounds)
    errors = rng.standard_t(3, shape) / 3**0.5 if noise == "heavy tails" else rng.normal(size=shape)
    errors[{"noisy sixth": slice(7, 14), NOISES[3]: slice(7)}.get(noise, slice(0))] *= 3
    values = 1000 * truth * np.exp(0.02 * errors + rng.normal(0, 0.1, rounds))
    blocks = [(number, hosts[number % len(hosts)]) for number in range(rounds)]
    series = [Series(dict(zip(blocks, row, strict=True)), {}, "ok") for row in values.tolist()]
    return GridSeries(CELLS[0], "tps", dict(zip(CELLS, series, strict=True)))


def gain_in_last_cell(gain):
    return np.array([1.0] * 41 + [gain])[:, None]


def false_alarms(noise, grids=GRIDS):
    rng = np.random.default_rng(1)
    verdicts = ({r.verdict for r in summarise(simulate(rng, noise), 0.02)} for _ in range(grids))
    return np.mean([bool(found & {"better", "worse"}) for found in verdicts])


def power(noise, grids=GRIDS, rounds=5):
    rng = np.random.default_rng(2)
    made = (simulate(rng, noise, gain_in_last_cell(1.1), rounds=rounds) for _ in range(grids))
    return np.mean([list(summarise(grid, 0.02))[-1].verdict == "better" for grid in made])


@pytest.mark.parametrize("noise", NOISES)
def test_without_an_effect_at_most_one_grid_in_twenty_shows_one(noise):
    assert false_alarms(noise) <= 0.05


@pytest.mark.parametrize("noise", NOISES[:3])
def test_a_gain_of_a_tenth_is_found_nine_times_in_ten(noise):
    assert power(noise) >= 0.9


def test_all_intervals_of_a_grid_hold_their_true_ratios_at_once():
    rng = np.random.default_rng(3)
    truth = np.linspace(1, 2, 42)
    covered = []
    for _ in range(300):
        rows = list(summarise(simulate(rng, truth=truth[:, None]), 0.02))
        pairs = zip(rows[1:], truth[1:], strict=True)
        covered.append(all(row.ratio_low <= ratio <= row.ratio_high for row, ratio in pairs))
    assert np.mean(covered) >= 0.95


def test_the_rounds_that_a_grid_asks_for_resolve_the_margin():
    rng = np.random.default_rng(4)
    first = describe_grid(simulate(rng), 0.02)
    assert first.noise == pytest.approx(0.02, rel=0.15)
    assert 0.05 < first.detectable < 0.07
    second = describe_grid(simulate(rng, rounds=first.rounds_needed), 0.02)
    assert second.detectable == pytest.approx(0.02, rel=0.25)


@pytest.mark.parametrize("noise", NOISES[:3])
def test_the_wal_control_and_the_host_check_seldom_fire_by_chance(noise):
    rng = np.random.default_rng(5)
    by_data_size = np.array([data**0.2 for data, _ in SIZES])[:, None]
    studies = [[simulate(rng, noise, by_data_size, "ab", 6) for _ in range(4)] for _ in range(40)]
    assert sum(any(wal_control(grids, Evidence(read_only={"w"}), 0.02)) for grids in studies) <= 2
    assert sum(any(compare_hosts(grids, 0.02)[1]) for grids in studies) <= 4


if __name__ == "__main__":  # the rates in many more grids
    for kind in NOISES:
        print(f"{kind}: {false_alarms(kind, 4000):.1%} false alarms, {power(kind, 4000):.0%} found")
    print(f"normal, 3 rounds: {power('normal', 4000, rounds=3):.0%} found")
