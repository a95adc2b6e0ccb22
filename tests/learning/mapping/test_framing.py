from datetime import time

import numpy as np
import pandas as pd
import pytest

from airswarm.errors import InputError
from airswarm.learning.mapping.framing import choose_grid, choose_window
from airswarm.learning.mapping.support import supported
from airswarm.learning.mapping.volume import grid_bounds

SITE = np.random.default_rng(0).uniform([0, 0, 1], [30, 30, 12], (40, 3))


@pytest.mark.parametrize(
    ("first", "hours", "start", "end", "window"),
    [
        ("03-01 08:00", 4, "09:00", None, ("03-01 09:00", "03-01 12:00")),
        ("03-01 08:00", 4, "7:00", time(9, 30), ("03-01 08:00", "03-01 09:30")),
        ("03-01 08:00", 4, " 9:00:00", "23:00", ("03-01 09:00", "03-01 12:00")),
        ("03-01 08:00", 4, "08:00Z", None, ("03-01 09:00", "03-01 12:00")),
        ("03-01 22:00", 6, "23:00", "02:00", ("03-01 23:00", "03-02 02:00")),
        ("03-01 22:00", 6, "01:00", None, ("03-02 01:00", "03-02 04:00")),
        ("03-01 00:00", 24, "00:00", "06:00", ("03-01 00:00", "03-01 06:00")),
        ("03-01 00:00", 99, "2024-03-02T22:00", "02:00", ("03-02 22:00", "03-03 02:00")),
    ],
)
def test_a_clock_time_finds_its_day(first, hours, start, end, window):
    times = pd.Series(pd.date_range(f"2024-{first}", periods=6 * hours + 1, freq="10min", tz="Europe/Paris"))
    assert tuple(f"{moment:%m-%d %H:%M}" for moment in choose_window(times, start, end)[0]) == window


@pytest.mark.parametrize(("start", "words"), [("09:00", "as 2024-03-03T09:00"), ("25:00", "not a time")])
def test_a_clock_time_that_cannot_be_placed_is_refused(start, words):
    with pytest.raises(InputError, match=words):
        choose_window(pd.Series(pd.date_range("2024-03-01", periods=60, freq="h")), start, None)


@pytest.mark.parametrize("scale", [0.3, 1, 10, 1000])
def test_the_grid_fits_the_site_at_any_scale(scale):
    grid = choose_grid(SITE * scale)
    assert 30 < np.ptp(grid.x) / scale < 60
    assert 11 < grid.z[-1] / scale < 15
    assert min(len(grid.x), 5 * len(grid.z)) > 40


def test_sensors_at_about_one_height_get_one_layer():
    assert choose_grid(SITE * [3, 3, 0.1]).shape[0] == choose_grid(SITE * [100, 100, 1]).shape[0] == 1


def test_the_grid_takes_in_placed_sources_nearby():
    sources = pd.DataFrame(
        {"x_m": [-50, 5000, 0], "y_m": [10, 0, 90], "height_m": 1.0, "bearing_deg": [np.nan, np.nan, 0]}
    )
    (west, _), (east, north) = grid_bounds(choose_grid(SITE, sources=sources))
    assert west < -55
    assert max(east, north) < 45


def test_a_small_site_says_nothing_of_the_next_field():
    points = np.array([[15, 15, 6], [35, 15, 2], [120, 15, 2], [15, 15, 40]])
    assert supported(SITE, points, grid_bounds(choose_grid(SITE))).tolist() == [True, True, False, False]
