import numpy as np
import pandas as pd
import pytest

from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import positions_of, tracks_of
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.validation import validate


def whole(table):
    return table["time"].min(), table["time"].max()


def test_left_out_stations_are_predicted_as_well_as_by_the_best_baseline_and_covered(network):
    scores = validate(network[: 16 * 30], ["pm25"], whole(network[: 16 * 30]), MapSettings()).scores["pm25"]
    assert scores["plume"]["rmse"] < 1.01 * min(scores[method]["rmse"] for method in ("idw", "kriging", "mean"))
    assert 0.8 <= scores["plume"]["interval_90"] <= 0.97


def test_a_stations_gaps_do_not_bias_its_mean(network):
    mine = network["device"] == "s0"
    dirty_hours = mine & (network["pm25"] > network.loc[mine, "pm25"].median())
    estimate = fit_map(network[~dirty_hours], "pm25", whole(network))
    assert estimate.mean(positions_of(network[mine])[:1]) == pytest.approx(network.loc[mine, "pm25"].mean(), rel=0.04)


@pytest.mark.parametrize("method", ["plume", "kriging", "idw"])
def test_a_short_window_is_the_mean_of_its_own_hours(network, method):
    day = network[16 * 100 : 16 * 124]
    means = day.groupby("device").agg({"x_m": "first", "y_m": "first", "pm25": "mean"})
    estimate = fit_map(network, "pm25", whole(day), MapSettings(method=method))
    assert estimate.mean(positions_of(means)) == pytest.approx(means["pm25"].to_numpy(), rel=0.06)


def test_a_single_station_gives_its_own_record(network):
    alone = network[network["device"] == "s3"]
    estimate, place = fit_map(alone, "pm25", whole(alone)), positions_of(alone)
    assert estimate.mean(place[:1]) == pytest.approx(alone["pm25"].mean(), rel=0.01)
    assert estimate.mean(place, alone["time"]) == pytest.approx(alone["pm25"].to_numpy(), rel=0.1)


def test_doubt_grows_with_height_and_in_a_silence(network):
    heard = network[~network["time"].between(*network["time"].iloc[[16 * 100, 16 * 160]])]
    times = network["time"].iloc[[16 * 50, 16 * 50, 16 * 130]]
    mean, sd, _, _ = fit_map(heard, "pm25", whole(network)).predict([[0, 0, 2], [0, 0, 300], [0, 0, 2]], times)
    assert (sd / mean)[0] < (sd / mean)[1:].min()


def test_a_cheap_device_beside_a_station_is_brought_into_line(network):
    beside = network[network["device"] == "s0"]
    cheap = beside.assign(device="cheap", kind="sensor", x_m=beside["x_m"] + 30, pm25=1.7 * beside["pm25"])
    estimate = fit_map(pd.concat([network.assign(kind="station"), cheap]), "pm25", whole(network))
    assert estimate.mean(positions_of(cheap)[:1]) == pytest.approx(beside["pm25"].mean(), rel=0.05)


def test_a_distant_city_changes_nothing(network):
    other = network.assign(
        device=network["device"] + "b", x_m=network["x_m"] + 900_000, pm25=network["pm25"][::-1].to_numpy()
    )
    alone, both = (fit_map(table, "pm25", whole(network)) for table in (network, pd.concat([network, other])))
    assert both.mean([[0, 0, 2]]) == pytest.approx(alone.mean([[0, 0, 2]]))


def test_tracks_are_whole_flights_and_sites(town):
    line = np.column_stack(np.broadcast_arrays(np.arange(6) * 60.0, 0, 30))
    drone = town.table("uav", line, [0, 5, 10, 900, 905, 910])
    station = town.table("station", np.zeros((3, 3)), [0, 60, 7200])
    nameless = town.table("file", np.tile(line[::3], (2, 1)), [0, 0, 60, 60])
    track, moves = tracks_of(pd.concat([drone, station, nameless]))
    assert track.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4, 3, 4]
    assert moves.tolist() == [True] * 6 + [False] * 7


def test_validation_expects_a_slow_sensor_to_report_where_it_has_been(make_town):
    north_m, parts = np.linspace(-1000, 1000, 201), []
    for k in range(4):  # to and fro over a slope of 1 µg/m³ in 10 m, at 10 m/s and with a lag of 8 s
        way = np.column_stack(np.broadcast_arrays(5 * k, (-1) ** k * north_m, 30))
        part = make_town(sources=[]).table(f"uav-{k}", way, 300 * k + np.arange(201), lag_s=8.0)
        parts.append(part.assign(pm25=150 + way[:, 1] / 10 - (-1) ** k * 8 * -np.expm1(-np.arange(201) / 8)))
    scores = validate(pd.concat(parts), ["pm25"], make_town.window, MapSettings(method="kriging")).scores["pm25"]
    assert scores["kriging"]["rmse"] < 2  # taken as instant, every reading would be 8 out


def test_validation_never_sees_the_flight_that_it_predicts(make_town):
    clean = make_town(sources=[])
    readings = clean.flights()[:90].assign(height_m=30.0)
    readings["pm25"] = np.where(readings["device"] == "uav-0", 20.0, 50.0)
    scores = validate(readings, ["pm25"], clean.window, MapSettings(effort="low")).scores["pm25"]
    assert [score["rmse"] for score in scores.values()] == pytest.approx([30] * 5, abs=1.5)
    assert validate(readings[:9], ["pm25"], clean.window, MapSettings()).scores == {}
