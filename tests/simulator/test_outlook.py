from pathlib import Path

import numpy as np
import pytest

from airswarm import InputError
from airswarm.results.run import load_results
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.idle import idle_notes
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


def test_agencies_federate_by_the_rounds_cohort_and_algorithm():
    def run(**keys):
        brief = {"duration_min": 2, "uavs.count": 0, "map.pollutants": ["pm25"], "privacy.simulate_crypto": True}
        keys = {f"learning.forecast.{key}": value for key, value in {"rounds": 3, "effort": 1, **keys}.items()}
        scenario = load_scenario(EXAMPLE, SMALL | brief | keys)
        results = simulate(scenario)
        return results.summary["forecast"], idle_notes(scenario, results)

    (everyone, notes), (half, _) = run(agencies=4), run(agencies=4, cohort=0.5)
    assert (everyone["federated"]["agencies"], everyone["federated"]["rounds"], notes) == (4, 3, [])
    assert half["federated"]["bytes"] == pytest.approx(everyone["federated"]["bytes"] / 2, rel=0.1)
    assert run(agencies=4, algorithm="fedprox", mu=1)[0]["plus_6h"] != everyone["plus_6h"]
    pooled, [note] = run()
    assert "federated" not in pooled
    assert note.startswith("learning.forecast.rounds did nothing")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stations.count": 0}, "needs stations. Set stations.count"),
        ({"learning.forecast.agencies": 9}, "agencies is 9, but each needs a station and there are 8"),
        ({"learning.forecast.agencies": 3, "learning.forecast.cohort": 0.3}, "cohort invites one of the 3 agencies"),
    ],
)
def test_a_forecast_needs_stations_and_a_round_two_agencies(changes, message):
    with pytest.raises(InputError, match=message):
        simulate(load_scenario(EXAMPLE, SMALL | changes | {"duration_min": 1}))


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"learning.forecast.agencies": 2, "stations.computer.gmac_s": 1e-4}, "rounds of 'forecast' were not opened"),
        ({"uavs.count": 1, "radio.server": "uav-0", "radio.uplink": "lora"}, "no station's archive reached the server"),
    ],
)
def test_the_forecast_needs_the_stations_processors_and_radios(changes, note):
    brief = {"duration_min": 1, "uavs.count": 0, "map.pollutants": ["pm25"], "privacy.simulate_crypto": True}
    scenario = load_scenario(EXAMPLE, SMALL | brief | {"learning.forecast.effort": 0.05} | changes)
    assert note in idle_notes(scenario, simulate(scenario))[0]
