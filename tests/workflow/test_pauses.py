"""Pauses that no signal tells of."""

import time

import pytest

from pagesweep.host import pauses
from pagesweep.host.pauses import Clocks


@pytest.mark.parametrize(
    ("later", "paused"),
    [
        (Clocks(1, 1, 0), False),
        (Clocks(30, 30, 29), False),  # a long computation
        (Clocks(30, 30, 0), True),  # a frozen container
        (Clocks(30, 1, 0), True),  # a suspend
    ],
)
def test_the_clocks_tell_a_pause_from_work(later, paused):
    assert later.paused_since(Clocks(0, 0, 0)) == paused


@pytest.mark.parametrize("then", [pauses.check, lambda: time.sleep(60)])
def test_a_suspend_breaks_off_the_work_before_anything_is_kept(monkeypatch, then):
    with pytest.raises(pauses.Paused), pauses.noticed():
        monkeypatch.setattr(pauses, "Clocks", lambda: Clocks(wall=time.time() + 30))
        then()
    pauses.check()  # outside, it is no news
