import numpy as np
import pandas as pd
import pytest

from airswarm.errors import InputError
from airswarm.learning.forecast.panel import last_reading, later, panel_of


def readings(times, values, **more):
    return pd.DataFrame({"time": pd.to_datetime(times), "device": "a", "pm25": values, **more})


def test_an_hour_is_the_mean_of_the_readings_up_to_its_time():
    panel = panel_of(readings(pd.date_range("2024-01-01 00:15", periods=8, freq="15min"), np.arange(8.0)))
    assert list(panel.times().strftime("%H:%M")) == ["01:00", "02:00"]
    assert panel.values["pm25"].tolist() == [[1.5, 5.5]]


def test_hourly_readings_keep_their_own_minute_and_their_gaps():
    panel = panel_of(readings(["2024-01-01 00:30:02", "2024-01-01 01:30:01", "2024-01-01 03:30:00"], [1, 2, 4]))
    assert list(panel.times().strftime("%H:%M")) == ["00:30", "01:30", "02:30", "03:30"]
    np.testing.assert_array_equal(panel.values["pm25"], [[1, 2, np.nan, 4]])


@pytest.mark.parametrize(("spacing", "step_h"), [("h", 1), ("D", 24)])
@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Kolkata"])
def test_no_step_is_lost_or_doubled_when_the_clocks_change(spacing, step_h, zone):
    times = pd.date_range("2024-03-28", "2024-11-02", freq=spacing, tz=zone)
    panel = panel_of(readings(times, np.arange(len(times))))
    assert panel.step_h == step_h
    assert (panel.times() == times).all()
    assert panel.values["pm25"].tolist() == [list(range(len(times)))]


def test_winds_either_side_of_north_average_to_a_north_wind():
    times = ["2024-01-01 00:40", "2024-01-01 00:50"]
    values = panel_of(readings(times, [1, 1], wind_speed=2.0, wind_dir=[350, 10])).values
    assert (values["wind_east"].item(), values["wind_north"].item()) == pytest.approx((0, -1.97), abs=0.01)


def test_persistence_looks_back_and_targets_look_ahead():
    values = np.array([[np.nan, 1, np.nan, 3]])
    np.testing.assert_array_equal(last_reading(values), [[np.nan, 1, 1, 3]])
    np.testing.assert_array_equal(later(values, [2])[..., 0], [[np.nan, 3, np.nan, np.nan]])


def test_a_stray_date_that_would_fill_the_memory_is_refused(network):
    table = network(stations=100, hours=5)
    table.loc[0, "time"] = pd.Timestamp("1970-01-01")
    with pytest.raises(InputError, match=r"from 1970-01-01 .* over the limit"):
        panel_of(table)
