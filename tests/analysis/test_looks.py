"""Seeded studies with a look after every round: 2% noise, 10% drift, and at most 10 rounds.

Run as a script, it prints the error rates of many more studies.
"""

import csv
import itertools
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

from pagesweep.analysis.contests import Contest
from pagesweep.analysis.series import GridSeries, Series
from pagesweep.analysis.spending import level
from pagesweep.analysis.stopping import scorecard
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext

TALK = Path(__file__).resolve().parents[3] / "shared/reference/talk-grids.csv"
SIZES = list(itertools.product((8, 1, 2, 4, 16, 32), (8, 1, 2, 4, 16, 32, 64)))
NOISES = ("normal", "heavy tails", "noisy sixth", "noisy sixth with the baseline")


@cache
def published(name):
    """One of the talk's grids, as ratios to 8 kB / 8 kB."""
    if not TALK.is_file():
        pytest.skip("the published results are not in ../shared/reference")
    rows = list(csv.reader(TALK.read_text().splitlines()))
    values = {(int(data), int(wal)): float(v) for grid, data, wal, v in rows if grid == name}
    return np.array([values[size] / values[8, 8] for size in SIZES])


def contest(rng, name, truths, noise, sigma, rounds):
    """`truths` has a row for each main result, with the baseline first."""
    truths = np.atleast_2d(truths)
    cells = [CellColumns(name, "", "", *[""] * 9, str(d), str(w)) for d, w in SIZES]
    cells = cells[: truths.shape[1]]
    shape, sixth = (len(cells), rounds), max(1, len(cells) // 6)
    noisy = {NOISES[2]: slice(sixth, 2 * sixth), NOISES[3]: slice(sixth)}.get(noise, slice(0))
    blocks = [(number, "") for number in range(1, rounds + 1)]
    results = []
    for step, truth in enumerate(truths):
        errors = rng.standard_t(3, shape) / 3**0.5 if noise == NOISES[1] else rng.normal(size=shape)
        errors[noisy] *= 3
        values = truth[:, None] * np.exp(sigma * errors + rng.normal(0, 0.1, rounds))
        series = {
            cell.at(str(step)): Series(dict(zip(blocks, row, strict=True)), {}, "ok")
            for cell, row in zip(cells, values.tolist(), strict=True)
        }
        results.append(GridSeries(cells[0].at(str(step)), "tps", series, True))
    return Contest(cells[0], {cell: set(range(1, rounds + 1)) for cell in cells}, results)


def study(rng, grids, noise="normal", sigma=0.02, rounds=10, sequential=True):
    """Its scorecard's rows, and the trials that each grid took.

    Every cell is given all rounds. The looks ignore those after it has settled, so the result is
    that of a study that stopped it.
    """
    found = [contest(rng, f"w{n}", one, noise, sigma, rounds) for n, one in enumerate(grids)]
    card = scorecard(StudyContext("s", rounds=rounds, sequential=sequential), found)
    stops = {cell: at for looks in card.looks.values() for cell, at in looks.stops.items()}
    return card.rows, [sum(stops.get(cell, rounds) for cell in one.rounds) for one in found]


def studies(count, grids, **options):
    rng = np.random.default_rng(1)
    return [study(rng, grids, **options) for _ in range(count)]


def false_alarms(count, grids, wrong=("better", "worse"), **options):
    """A verdict settles its cell, so one that ever showed is there at the end."""
    made = studies(count, grids, **options)
    return np.mean([any(row.verdict in wrong for row in rows) for rows, _ in made])


def gains(count, gain=1.1, **options):
    """The row of the one cell that gains, in studies of nine grids of six cells."""
    grids = [[1, gain, 1, 1, 1, 1], *[np.ones(6)] * 8]
    where = ("w0", *map(str, SIZES[1]))
    return [
        next(row for row in rows if (row.cell.workload, *row.cell[-2:]) == where)
        for rows, _ in studies(count, grids, **options)
    ]


def test_the_levels_spend_their_share_of_the_chance_and_no_more():
    sums = np.random.default_rng(2).normal(size=(200_000, 10)).cumsum(axis=1)
    chances = 2 * ndtr(-abs(sums) / np.sqrt(np.arange(1, 11)))
    crossed = chances[:, 1:] < [level(0.05, rounds, 10) for rounds in range(2, 11)]
    assert crossed.any(axis=1).mean() == pytest.approx(0.03, abs=0.001)
    assert crossed[:, :4].any(axis=1).mean() == pytest.approx(0.03 / 4, abs=0.0005)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("cells", "count"), [(2, 200), (6, 100), (42, 20)])
def test_at_most_one_null_grid_in_twenty_ever_shows_a_verdict(cells, count, noise):
    assert false_alarms(count, [np.ones(cells)], noise=noise) <= 0.05


def test_the_talks_write_grid_takes_at_most_170_of_420_trials():
    assert np.mean([trials for _, trials in studies(30, [published("tps_scale7500_rw")])]) <= 170


@pytest.mark.parametrize("options", [{}, {"sequential": False, "rounds": 5}])
def test_at_most_one_null_study_in_twenty_names_a_winner(options):
    assert false_alarms(40, [np.ones(6)] * 9, ["better"], **options) <= 0.05


def test_a_gain_of_a_tenth_is_found_nine_times_in_ten_among_nine_grids():
    assert np.mean([row.verdict == "better" for row in gains(20)]) >= 0.9


def print_errors():
    for cells, count in ((2, 1000), (6, 1000), (42, 100)):
        rates = {noise: false_alarms(count, [np.ones(cells)], noise=noise) for noise in NOISES}
        print(f"{count} null grids of {cells}:", *(f"{n} {r:.1%};" for n, r in rates.items()))


def print_answers():
    winners = false_alarms(100, [np.ones(6)] * 9, ["better"])
    found = np.mean([row.verdict == "better" for row in gains(50)])
    print(f"Nine grids: {winners:.1%} name a winner; a gain is found {found:.1%}")
    shown = [rows[0].ratio for rows, _ in studies(300, [[1, 1.05, 1, 1, 1, 1]])]
    print(f"A true 1.05 shows as {np.mean(shown):.4f}")


def print_costs():
    def trials(count, grids):
        return np.mean([trials for _, trials in studies(count, grids)], axis=0)

    large, small = published("tps_scale7500_rw"), published("tps_scale100_rw")
    no_images, reads = published("tps_scale7500_rw_fpw_off"), published("tps_scale100_ro")
    print(f"The write grid at scale 7500: {trials(50, [large])[0]:.0f} trials")
    # By scale, with full-page writes and then without; and all again for three segment sizes.
    # Where the talk has no grid, the one that is nearest to its words stands in.
    grids = [*[reads, reads, no_images] * 2, small, large**0.25, large, small, small, no_images]
    each = trials(2, grids * 3).reshape(3, 2, 2, 3).sum(axis=(0, 2))
    print(f"oltp-grid, trials by scale: reads {each[0].round()}, writes {each[1].round()}")
    olap = [published("queries_seconds"), published("load_seconds")]
    print(f"olap-grid: {trials(5, [olap] * 3).sum():.0f} trials")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "answers", "costs"):
        {"errors": print_errors, "answers": print_answers, "costs": print_costs}[part]()
