import numpy as np
import pytest

import airswarm
from airswarm.environment.projection import Projection

HERE = Projection(47.4, 8.6)
LEAK = {"x_m": [5], "y_m": [-3], "height_m": [1.5], "rate_g_s": [0.4], "within_m": [4]}
STACK = {"x_m": [-300], "y_m": [200], "height_m": [60], "rate_g_s": [9], "within_m": [30]}


@pytest.mark.parametrize(
    ("side_m", "source", "floor_m", "from_deg"), [(60, LEAK, 1, 250), (200, LEAK, 1, 20), (2000, STACK, 30, 135)]
)
def test_mass_balance_on_the_curtain_as_flown_gives_the_sources_rate(
    map_at, sampled, side_m, source, floor_m, from_deg
):
    home = tuple(map(float, HERE.to_lat_lon(-0.4 * side_m, -0.4 * side_m)))
    options = {"terrain": "flat", "planner": "curtain", "floor_m": floor_m}
    plan = airswarm.plan(map_at(HERE.lat, HERE.lon, side_m, **source), home, (3, from_deg), **options)
    lat, lon, height_m = plan.waypoints[["lat", "lon", "height_m"]].to_numpy().T
    x, y = HERE.to_xy(lat, lon)
    turned = (x - source["x_m"][0] + 1j * (y - source["y_m"][0])) * np.exp(1j * np.radians(from_deg + 90))
    rows = (np.abs(np.diff(turned.real)) < 0.1) & (turned.imag[:-1] * turned.imag[1:] < 0)
    assert (turned.real[:-1][rows] < 0).sum() == 1  # the pass for the background
    rows &= turned.real[:-1] > 0
    distance_m, heights_m = turned.real[:-1][rows].mean(), np.unique(height_m[:-1][rows])
    wide_m, deep_m, source_m = 0.12 * distance_m, 0.08 * distance_m, source["height_m"][0]
    assert np.abs(turned.imag[:-1][rows]).min() > 3 * wide_m
    assert rows.sum() >= (2 if source is LEAK else 1) * len(heights_m)
    # A reflected Gaussian plume of unit rate, integrated across each row; the lowest row stands for all beneath it.
    flux = sum(np.exp(-(((heights_m - at_m) / deep_m) ** 2) / 2) for at_m in (source_m, -source_m))
    flux /= np.sqrt(2 * np.pi) * deep_m
    assert np.trapezoid(flux, heights_m) + flux[0] * min(heights_m[0], 2) == pytest.approx(1, abs=0.1)
    assert height_m.min() >= floor_m
    assert plan.warnings == []


def test_a_curtain_above_the_plume_says_so_and_keeps_the_floor(map_at):
    plan = airswarm.plan(map_at(47.4, 8.6, 100, **LEAK), (47.3996, 8.5995), "3@250", terrain="flat", planner="curtain")
    assert plan.waypoints["height_m"].min() == 30
    assert "crosses about 0% of the plume" in plan.warnings[0]
    assert "lower --floor" in plan.warnings[0]


def test_two_aircraft_fly_curtains_of_their_own(map_at):
    options = {"terrain": "flat", "planner": "curtain", "floor_m": 2, "downwind_m": 30}
    plan = airswarm.plan(map_at(47.4, 8.6, 100, **LEAK), (47.3996, 8.5995), "3@270", 2, **options)
    for uav, east_m in ((1, 35), (2, 65)):
        route = plan.waypoints.query(f"uav == {uav} and height_m == 2")
        assert HERE.to_xy(route["lat"], route["lon"])[0].max() == pytest.approx(east_m, abs=0.1)


@pytest.mark.parametrize("sources", [{}, {**LEAK, "x_m": [np.nan], "y_m": [np.nan], "bearing_deg": [40]}])
def test_a_map_with_no_placed_source_gets_a_search_but_no_curtain(map_at, sources):
    mapped = map_at(47.4, 8.6, 150, **sources)
    assert len(airswarm.plan(mapped, (47.4, 8.6), "3@250", terrain="flat").sorties) == 1
    with pytest.raises(airswarm.InputError, match="found the place of none"):
        airswarm.plan(mapped, (47.4, 8.6), "3@250", terrain="flat", planner="curtain")


def test_a_curtain_out_of_range_blames_the_range_and_a_low_floor_keeps_a_high_return(map_at):
    mapped = map_at(47.4, 8.6, 2000, **STACK)
    plan = airswarm.plan(mapped, (47.4, 8.6), "3@135", terrain="flat", planner="curtain", range_m=100, floor_m=5)
    assert "the range" in plan.warnings[-1]
    low = airswarm.plan(map_at(47.4, 8.6, 100), (47.4, 8.6), "3@135", terrain="flat", planner="lawnmower", floor_m=3)
    assert low.sorties["return_m"].tolist() == [30]


def test_a_curtain_for_a_source_known_only_by_its_bearing_says_so(map_at):
    mapped = map_at(47.4, 8.6, 100, **LEAK, bearing_deg=[250])
    plan = airswarm.plan(mapped, (47.3996, 8.5995), "3@250", terrain="flat", planner="curtain", floor_m=1)
    assert ["only the bearing" in warning for warning in plan.warnings] == [True]
