import numpy as np
import pandas as pd
import pytest

from airswarm.learning.mapping.folds import deal_folds
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.validation import validate

START = pd.Timestamp("2025-06-01 09:00")
IDW = MapSettings(method="idw")


def test_flights_and_sites_are_dealt_whole():
    track = np.repeat(np.arange(9), 20)
    folds = deal_folds(track, np.arange(180.0), track < 3, np.random.default_rng(0))
    assert len(folds) == 6
    assert (sum(fold.held for fold in folds) == 1).all()
    assert all((fold.hidden == np.isin(track, track[fold.held])).all() for fold in folds)


@pytest.mark.parametrize(("lag_s", "guard_s"), [(0, 10), (12, 36), (500, 50)])
def test_one_track_is_cut_into_guarded_blocks_with_its_second_instrument(lag_s, guard_s):
    seconds = np.concatenate([np.arange(1200.0), np.arange(0, 1200.0, 4), [0, 600]])
    track = np.repeat([0, 1, 2], [1200, 300, 2])
    folds = deal_folds(track, seconds, track < 2, np.random.default_rng(0), lag_s=lag_s)
    assert (sum(fold.held for fold in folds) == 1).all()
    for held, hidden in folds:
        assert np.count_nonzero(np.diff(seconds[:1200][held[:1200]]) > 1) == 1  # two blocks
        apart_s = np.abs(seconds[held & (track < 2), None] - seconds[~hidden & (track < 2)]).min()
        assert guard_s - 1 <= apart_s <= guard_s + 1
        assert held[-1] == held[-2] == hidden[-1]


def test_one_site_has_no_folds():
    assert deal_folds(np.zeros(99, int), np.arange(99.0), np.zeros(99, bool), np.random.default_rng(0)) == []


@pytest.mark.parametrize("length_m", [20, 2000])
def test_neighbouring_seconds_do_not_flatter_one_drive(length_m):
    """The readings wander with a memory of ten rows, which says nothing about a block away."""
    noise = np.convolve(np.random.default_rng(0).normal(size=609), np.ones(10) / 10**0.5, "valid")
    time = START + pd.to_timedelta(np.arange(600), unit="s")
    drive = pd.DataFrame({"time": time, "device": "car", "x_m": np.linspace(0, length_m, 600), "y_m": 0.0})
    scores, held_out = validate(drive.assign(pm25=30 + noise), ["pm25"], (time[0], time[-1]), IDW)
    assert held_out == "stretches of the track"
    assert min(score["rmse"] for score in scores["pm25"].values()) > 0.9 * noise.std()


def test_an_open_path_is_scored_by_the_mean_along_it():
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(0.0, 101, 10), np.arange(0.0, 101, 10)))
    samplers = pd.DataFrame({"device": np.arange(len(x)).astype(str), "x_m": x, "y_m": y, "ch4": 1300 + x**2 / 10})
    paths = pd.DataFrame({"device": "laser", "x_m": 0.0, "y_m": 50.0, "end_x_m": 100.0, "end_y_m": np.arange(30, 70.0)})
    readings = pd.concat([samplers, paths.assign(ch4=1300 + 1000 / 3)]).assign(time=START)
    scores, held_out = validate(readings, ["ch4"], (START, START), MapSettings(method="kriging"))
    assert held_out == "sites and paths"
    assert scores["ch4"]["kriging"]["rmse"] < 35  # a path is 333 above its start and 83 above its middle
