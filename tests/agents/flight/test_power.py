import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.optimize import nnls

from airswarm.agents.flight.aircraft import AIRCRAFT, Aircraft
from airswarm.agents.flight.performance import Performance
from airswarm.agents.flight.power import PowerCurve
from airswarm.agents.flight.settings import SwarmSettings

MAVIC, MATRICE = AIRCRAFT["mavic2"], AIRCRAFT["matrice350"]
SPEEDS = np.arange(0.01, 30, 0.01)


def steady(east_m_s):
    return lambda z: np.zeros((*np.shape(z), 2)) + np.array([east_m_s, 0])


def leg_wh(performance, start, end, wind):
    start, end = np.array([start], float), np.array([end], float)
    return performance.energy_wh(start, end, performance.seconds(start, end, wind), wind)[0]


def test_the_curve_gives_the_values_of_zeng_xu_and_zhang():
    curve = PowerCurve(79.86, 88.63, 0.00924262, 4.03, 20 / 9.81)
    assert curve.power_w(np.array([0, 10, 20])) == pytest.approx([168.49, 126.03, 178.30], abs=0.01)
    assert SPEEDS[curve.power_w(SPEEDS).argmin()] == pytest.approx(10.21, abs=0.02)
    per_metre = curve.power_w(SPEEDS) / SPEEDS
    assert (per_metre.min(), SPEEDS[per_metre.argmin()]) == pytest.approx((8.83, 18.3), abs=0.01)


def test_the_presets_give_the_makers_endurances():
    minutes = 60 * MAVIC.battery_wh / MAVIC.curve().power_w(np.array([0, 25, 50]) / 3.6)
    assert minutes == pytest.approx([29, 31, 18 / 50 * 60], rel=1e-3)
    assert MAVIC.curve().power_w(np.array([0, 10, 20])) == pytest.approx([122.67, 125.07, 303.33], abs=0.02)
    assert 60 * MATRICE.battery_wh / MATRICE.curve().power_w(8) == pytest.approx(55, abs=0.1)


def test_payload_shortens_the_flight():
    assert 60 * MAVIC.battery_wh / MAVIC.curve().loaded(0.2).power_w(0) == pytest.approx(21.5, abs=0.05)
    assert 60 * MATRICE.battery_wh / MATRICE.curve().loaded(1).power_w(8) == pytest.approx(44.3, abs=0.05)


def test_climbing_costs_extra_and_descending_costs_a_hover():
    mavic = Performance.of(SwarmSettings(payload_kg=0))
    assert leg_wh(mavic, (0, 0, 0), (0, 0, 100), steady(0)) == pytest.approx(1.204, abs=0.001)
    assert leg_wh(mavic, (0, 0, 100), (0, 0, 0), steady(0)) == pytest.approx(1.136, abs=0.001)


@pytest.mark.parametrize(("wind_m_s", "radius_km"), [(0, 7.25), (8, 4.03)])
def test_wind_shortens_the_way_out_and_back(wind_m_s, radius_km):
    mavic, ends = Performance.of(SwarmSettings(payload_kg=0, speed_m_s=12)), [(0, 0, 50), (1000, 0, 50)]
    return_wh = leg_wh(mavic, *ends, steady(wind_m_s)) + leg_wh(mavic, *ends[::-1], steady(wind_m_s))
    assert 0.8 * MAVIC.battery_wh / return_wh == pytest.approx(radius_km, abs=0.01)


@pytest.mark.parametrize("end", [(1000, 0, 50), (-1000, 0, 50), (0, 1000, 50)])
def test_no_set_speed_beats_the_one_chosen_for_the_wind(end):
    costs = [
        leg_wh(Performance.of(SwarmSettings(speed_m_s=speed)), (0, 0, 50), end, steady(6))
        for speed in (None, 8, 10, 12, 14, 16, 18)
    ]
    assert costs[0] <= 1.002 * min(costs)


def test_a_curve_fitted_to_unloaded_flights_predicts_the_loaded_ones(data):
    flights = pd.read_csv(data / "m100" / "steady_power_by_flight.csv").dropna(subset=["airspeed_m_s", "power_w"])
    unloaded, loaded = flights[flights["payload_g"] == 0], flights[flights["payload_g"] > 0]
    induced_m_s = np.sqrt(3.68 * 9.81 / (2 * 1.225 * 4 * np.pi * 0.165**2))  # four 13-inch propellers
    terms = [PowerCurve(*unit, induced_m_s, 3.68).power_w(unloaded["airspeed_m_s"]) for unit in np.eye(3)]
    curve = PowerCurve(*nnls(np.column_stack(terms), unloaded["power_w"])[0], induced_m_s, 3.68)
    error = (curve.loaded(loaded["payload_g"] / 1000).power_w(loaded["airspeed_m_s"]) / loaded["power_w"] - 1).abs()
    print(f"{len(unloaded)} flights fitted, {len(loaded)} predicted, mean error {error.mean():.1%}")
    assert len(loaded) > 100
    assert error.mean() <= 0.05


def test_an_aircraft_that_physics_forbids_is_refused():
    with pytest.raises(ValidationError, match="lift alone empties this battery in 73 min"):
        Aircraft(mass_kg=0.905, battery_wh=59.29, hover_min=200, rotor_radius_m=0.11)
