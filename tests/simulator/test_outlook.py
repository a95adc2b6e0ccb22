from pathlib import Path

import numpy as np
import pytest

from airswarm import InputError
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.results import load_results
from airswarm.simulator.run import simulate

EXAMPLE = Path(__file__).parents[2] / "examples" / "forecast.yaml"
SMALL = {
    "duration_min": 20,
    "area.cell_m": 300,
    "area.layer_m": 100,
    "uavs.count": 1,
    "map.method": "idw",
    "scoring.baselines": [],
    "learning.forecast": {"history_days": 10, "members": 1, "horizons_h": [2, 6]},
}


def test_the_stations_carry_the_map_into_the_afternoon(tmp_path):
    results = simulate(load_scenario(EXAMPLE, SMALL))
    results.save(tmp_path)
    ahead, now, scores = load_results(tmp_path).outlook, results.field, results.summary["forecast"]
    assert list(ahead["time"].dt.strftime("%H:%M")) == ["11:20", "15:20"]
    afternoon = ahead.isel(time=1)

    def rmse(field, name):
        return float(np.sqrt(((field[name] - afternoon[f"{name}_true"]) ** 2).mean()))

    assert scores["plus_6h"]["rmse"] == pytest.approx(rmse(afternoon, "pm25"), rel=1e-4)
    assert scores["plus_6h"]["persistence"] == pytest.approx(rmse(now, "pm25"), rel=1e-4)
    assert rmse(afternoon, "o3") < 0.7 * rmse(now, "o3")  # the sun makes ozone, and the stations have seen it do so

    assert scores["corrected"]["ground_rmse"] < scores["aerial"]["ground_rmse"]
    assert not results.readings["device"].str.endswith("forecast").any()


def test_forecasts_stand_in_for_stations_that_have_not_yet_reported():
    hourly = {"stations.instrument.interval_s": 3600, "uavs.count": 0, "map.pollutants": ["pm25"]}
    results = simulate(load_scenario(EXAMPLE, SMALL | hourly))
    assert results.summary["readings"]["delivered"] == 0
    assert results.readings["device"].str.endswith("forecast").tolist() == [True] * 8
    assert results.summary["map"]["rmse"] < float(results.field["pm25_true"].mean())


def test_a_forecast_needs_stations():
    with pytest.raises(InputError, match=r"stations\.count"):
        simulate(load_scenario(EXAMPLE, SMALL | {"stations.count": 0, "duration_min": 1}))
