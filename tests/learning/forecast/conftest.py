import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import airswarm

QUICK = {"members": 1, "effort": 0.3}


def make_network(stations=5, hours=480, seed=0):
    """A west wind carries the air along a row of stations, an hour from each to the next, under a daily rhythm."""
    rng = np.random.default_rng(seed)
    air = lfilter([0.2], [1, -0.9], rng.standard_normal(hours + stations))
    times = pd.date_range("2024-03-01", periods=hours, freq="h")
    rhythm = 0.3 * np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    rows = []
    for station in range(stations):
        log = air[stations - station :][:hours] + rhythm + 0.03 * rng.standard_normal(hours)
        place = {"device": f"s{station}", "lat": 50.0, "lon": 8 + 0.1 * station}
        weather = {"wind_speed": 2.0, "wind_dir": 270.0}
        rows.append(pd.DataFrame({"time": times, **place, "pm25": 30 * np.exp(log), "no2": 20 + 9 * log, **weather}))
    return pd.concat(rows).sort_values(["time", "device"], ignore_index=True)


@pytest.fixture
def network():
    return make_network


@pytest.fixture
def quick():
    """`airswarm.forecast` with hardly any training."""

    def forecast(readings, **options):
        return airswarm.forecast(readings, **QUICK | ({"members": None} if options.get("federated") else {}) | options)

    return forecast
