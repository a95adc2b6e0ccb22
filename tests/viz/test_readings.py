import numpy as np
import pandas as pd
import pytest
import xarray as xr

from airswarm.viz import reading_charts as charts
from airswarm.viz.sections.readings import voxel_pairs, with_wind

START = pd.Timestamp("2025-06-01 10:00")


def log(t_s, **columns):
    return pd.DataFrame({"t_s": t_s, "time": START + pd.to_timedelta(t_s, "s"), "device": "_a", **columns})


def lines(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def test_a_profile_shows_a_slow_sensor_as_a_gap_between_ascent_and_descent():
    t_s = np.arange(201.0)
    height_m = 100 - np.abs(t_s - 100)
    noisy_m = height_m + np.random.default_rng(0).normal(0, 0.5, len(t_s))
    drawn = lines(charts.vertical_profile(log(t_s, height_m=noisy_m, value=np.interp(t_s - 8, t_s, height_m)), ""))
    assert np.median(np.diff(drawn["ascent"])) == pytest.approx(8, abs=1)
    assert np.median(np.diff(drawn["descent"])) == pytest.approx(-8, abs=1)


def test_a_long_time_series_keeps_a_one_second_peak_and_breaks_at_gaps():
    t_s = np.r_[0:20_000, 30_000:50_000].astype(float)
    figure = charts.time_series(log(t_s, value=np.where(t_s == 12_345, 900, 10 + np.sin(t_s))), "")
    drawn = figure.axes[0].lines[0].get_ydata()
    (gap,) = np.flatnonzero(np.isnan(drawn))
    assert (drawn[:gap].max(), drawn[gap + 1 :].max() < 12) == (900, True)
    assert len(drawn) < 2000
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [" _a"]


def test_a_polar_plot_points_where_the_wind_came_from_by_another_devices_vane():
    t_s = 600.0 * np.arange(72)
    direction = 5.0 * np.arange(72)
    mast = log(t_s, wind_speed=3.5, wind_dir=direction).assign(device="mast")
    sensor = log(np.r_[t_s + 20, 1e6], value=np.r_[np.where(np.abs(direction - 90) < 8, 80, 10), 999])
    means, speeds = charts.polar_means(with_wind(pd.concat([mast, sensor])).dropna(subset="value"))
    ring, sector = np.unravel_index(np.nanargmax(means), means.shape)
    assert (22.5 * sector, np.nanmax(means)) == (90, (3 * 80 + 2 * 10) / 5)
    assert speeds[ring] < 3.5 <= speeds[ring + 1]


def test_readings_are_paired_with_the_voxel_that_holds_them():
    mapped = xr.DataArray([[[1.0, 2], [3, 4]]], {"height": [5], "y": [-50, 50], "x": [-50, 50]}, ("height", "y", "x"))
    rows = pd.DataFrame({"x_m": [10, 90, -60, 500], "y_m": [-5, -99, 20, 0], "height_m": 2, "value": [10, 20, 7, 99]})
    pairs = voxel_pairs(rows, mapped, np.array([[-100, 100], [-100, 100], [0, 10]]))
    assert pairs.to_numpy().tolist() == [[15, 2], [7, 3]]
