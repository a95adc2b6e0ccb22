"""No planner, however reckless, makes a fleet break a rule."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from airswarm.agents.fleet.rehearsal import SteadyWind, rehearse
from airswarm.agents.flight.settings import FaultSettings, UavSettings
from airswarm.agents.planners import PLANNERS
from airswarm.environment.area import Area
from airswarm.environment.city import CitySettings, build_city
from airswarm.errors import InputError

AREA = Area(width_m=1200, length_m=900)
DURATION_S = 420


class Reckless:
    """Asks for the ground, the sky and the far distance, and for the same spot as all the others."""

    def route(self, view):
        wild = view.rng.uniform([-1500, -1500, -50, 1], [1500, 1500, 300, 40], (2, 4))
        return [[100, 100, 20, 40], *wild][:: view.rng.choice([-1, 1])]


def random_zones(rng, count):
    """Star-shaped polygons, most of them concave, which may overlap and wall parts of the area off."""
    zones = []
    for _ in range(count):
        angles = (np.arange(7) + rng.random(7)) * 2 * np.pi / 7
        outline = rng.uniform(20, 220, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
        zones.append(shapely.Polygon(outline + rng.uniform(-1, 1, 2) * AREA.half_m))
    return zones


def save_zones(zones, path):
    in_degrees = shapely.transform(zones, lambda xy: np.column_stack(AREA.projection.to_lat_lon(*xy.T)[::-1]))
    features = [{"type": "Feature", "geometry": zone.__geo_interface__} for zone in in_degrees]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def fly_and_check(uavs, wind, city, zones, faults, seed):
    """Follow every UAV at five points a second, between the ticks too."""
    blocked, before, fleet = shapely.union_all(zones), None, None
    shapely.prepare(blocked)
    for fleet in rehearse(uavs, AREA, wind, DURATION_S, city, faults, seed):
        if before is None:
            bases = [[uav.pilot.pad] for uav in fleet.uavs]
        now_s, tracks = fleet.env.now, []
        times_s = np.linspace(now_s - 5, now_s, 26)
        for uav, pads in zip(fleet.uavs, bases, strict=True):
            booked = [flight for sortie in uav.sorties for flight in sortie if flight.times_s[0] < now_s]
            if not booked or not fleet.alive[uav.row] or booked[-1].times_s[-1] <= now_s - 5:
                continue
            flight, rules = booked[-1], uav.settings
            track = flight.at(times_s)
            assert track[-1] == pytest.approx(fleet.position[uav.row], abs=1e-6)
            assert track[0] == pytest.approx(before[uav.row], abs=1e-6)
            pads.append(uav.pilot.pad)
            from_pad_m = np.linalg.norm(track[:, None, :2] - np.array(pads)[:, :2], axis=2).min(1)
            en_route = track[from_pad_m > 1e-3]
            assert from_pad_m.max() <= rules.range_m + 0.1
            assert track[:, 2].max() <= rules.ceiling_m + 1e-6
            assert (en_route[:, 2] >= rules.floor_m - 1e-6).all()
            assert (track[:, 2] >= city.roof_m(track) - 1e-6).all()
            for corner in (uavs.clearance_m - 0.1) * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1], [0, 0]]):
                roof_m = city.roof_m(en_route[:, :2] + corner)
                assert (en_route[:, 2] >= np.where(roof_m > 0, roof_m + uavs.clearance_m, 0) - 1e-6).all()
            assert not blocked.dwithin(shapely.linestrings(track[:, :2]), uavs.clearance_m - 0.1)
            assert np.hypot(*wind.wind(0, track[:, 2]).T).max() <= rules.airframe.wind_limit_m_s + 1e-6
            through_air = np.diff(track[:, :2], axis=0) / 0.2 - wind.wind(0, track[1:, 2])
            assert np.hypot(*through_air.T).max() <= 1.02 * rules.airframe.top_speed_m_s
            aloft = (times_s >= flight.times_s[0]) & (times_s <= flight.times_s[-1])
            tracks.append(np.where(aloft[:, None], track, np.nan))
        if len(tracks) > 1:
            gaps_m = np.array([pdist(moment) for moment in np.swapaxes(tracks, 0, 1)])
            assert not (gaps_m < uavs.separation_m - 1e-6).any()
        assert all(fleet.ledger.charge[uav.row] >= uav.settings.reserve for uav in fleet.uavs)
        before = fleet.position.copy()
    ledger = fleet.ledger
    assert ledger.spent_wh["flight"].sum() <= (uavs.energy_budget_wh or np.inf)
    assert ledger.start_wh + ledger.recharged_wh - sum(ledger.spent_wh.values()) == pytest.approx(ledger.stored_wh)
    assert fleet.summary()["lost"] == sum(fault.kind == "drone" for fault in faults)
    return fleet


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_no_rule_is_broken_in_any_wind_among_any_zones_by_any_fleet(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    planners = [*PLANNERS, *[f"{__name__}:Reckless"] * 3]
    zones = random_zones(rng, rng.integers(0, 6))
    uavs = UavSettings(
        count=int(rng.integers(2, 8)),
        docks=int(rng.integers(1, 3)),
        no_fly=save_zones(zones, tmp_path_factory.mktemp("zones") / "zones.geojson") if zones else None,
        separation_m=rng.uniform(5, 30),
        clearance_m=rng.uniform(3, 15),
        energy_budget_wh=rng.choice([None, 40]),
        reserve=rng.uniform(0.05, 0.4),
        swap_min=0.5,
        launch_min=0,
        swarms={
            name: {
                "aircraft": aircraft,
                "planner": str(rng.choice(planners)),
                "battery_wh": battery_wh * rng.uniform(1, 2),
                "payload_kg": rng.uniform(0, 0.4),
                "range_m": rng.choice([300, 6000]),
                "ceiling_m": rng.uniform(50, 150),
                "speed_m_s": rng.choice([None, 7]),
            }
            for name, aircraft, battery_wh in (("light", "mavic2", 10), ("heavy", "matrice350", 40))
        },
    )
    faults = [FaultSettings(kind=kind, at_min=rng.uniform(0, 5)) for kind in ("drone", "dock") if rng.random() < 0.3]
    wind = SteadyWind(rng.uniform(0, 7), rng.uniform(0, 360), "urban")
    try:
        fleet = fly_and_check(uavs, wind, build_city(AREA, CitySettings(), seed), zones, faults, seed)
    except InputError as error:
        assume("cover the whole area" not in str(error))
        raise
    assume(fleet.sortie.sum())


def test_a_crowd_from_one_dock_keeps_apart_and_all_get_to_fly():
    uavs = UavSettings(count=20, planner=f"{__name__}:Reckless", battery_wh=12, launch_min=0)
    fleet = fly_and_check(uavs, SteadyWind(3, 40, "urban"), build_city(AREA, CitySettings(), 0), [], [], 0)
    assert all(uav.landing_charges for uav in fleet.uavs)
