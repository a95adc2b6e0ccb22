import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import mavwp
from rasterio.transform import Affine
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

import airswarm
from airswarm.agents.missions.heights import follow
from airswarm.environment.buildings import read_buildings
from airswarm.environment.projection import Projection

HERE = Projection(-33.4, -70.6)
HARBOUR = (43.7350, 7.4215)


def ground_in(path, method):
    with rasterio.open(path) as file:
        cells, grid = file.read(1, masked=True).astype(float).filled(np.nan), file.transform
    lat, lon = (
        start + (np.arange(count) + 0.5) * step
        for start, step, count in ((grid.f, grid.e, cells.shape[0]), (grid.c, grid.a, cells.shape[1]))
    )
    return lambda places: RegularGridInterpolator((lat, lon), cells, method)(np.asarray(places)[..., :2])


def written_routes(stem):
    """The latitudes, longitudes and heights above the pad in each of a sortie's files."""
    items = json.loads(stem.with_suffix(".plan").read_text())["mission"]["items"]
    loader = mavwp.MAVWPLoader()
    loader.load(str(stem.with_suffix(".waypoints")))
    with zipfile.ZipFile(stem.with_suffix(".kmz")) as archive:
        marks = ElementTree.fromstring(archive.read("wpmz/waylines.wpml")).findall(".//{*}Placemark")
    return [
        [item["params"][4:] for item in items if item["frame"] == 3],
        [(item.x, item.y, item.z) for item in loader.wpoints if item.frame == 3],
        pd.read_csv(stem.with_suffix(".csv")).iloc[:, :3],
        [[*mark.findtext(".//{*}coordinates").split(",")[::-1], mark.findtext("{*}executeHeight")] for mark in marks],
    ]


def assert_within_limits(out, dem, sampled):
    stems = sorted(out.glob("*.plan"))
    assert stems
    for stem in stems:
        line = ElementTree.parse(stem.with_suffix(".kml")).find(".//{*}LineString")
        assert line.findtext("{*}altitudeMode") == "absolute"
        drawn = np.array([place.split(",") for place in line.findtext("{*}coordinates").split()], float)[1:-1]
        for method in ("linear", "nearest"):
            ground = ground_in(dem, method)
            tracks = [track + np.array([0, 0, ground(track[:1])[0]]) for track in map(sampled, written_routes(stem))]
            for track in [*tracks, sampled(drawn[:, [1, 0, 2]])]:
                above_m = track[:, 2] - ground(track)
                assert 30 <= np.nanmin(above_m) <= np.nanmax(above_m) <= 115


@pytest.fixture(scope="module")
def hills(tmp_path_factory):
    """A ridge 170 m high, 450 m east of the origin, and a mesa with sheer sides to the north."""
    lon, lat = np.meshgrid(HERE.lon + (np.arange(160) - 79.5) * 2e-4, HERE.lat - (np.arange(160) - 79.5) * 2e-4)
    x, y = HERE.to_xy(lat, lon)
    cells = 600 + 170 * np.exp(-(((x - 450) / 220) ** 2)) + 250 * (np.hypot(x + 200, y - 550) < 150)
    path, grid = (
        tmp_path_factory.mktemp("dem") / "hills.tif",
        Affine(2e-4, 0, HERE.lon - 0.016, 0, -2e-4, HERE.lat + 0.016),
    )
    with rasterio.open(path, "w", "GTiff", 160, 160, 1, "EPSG:4326", grid, "float32") as file:
        file.write(cells.astype("float32"), 1)
    return path


@pytest.fixture(scope="module")
def over_hills(hills, map_at, tmp_path_factory):
    out = tmp_path_factory.mktemp("plans") / "plan"
    mapped, home = map_at(HERE.lat, HERE.lon, 2000), (HERE.lat, HERE.lon - 0.002)
    return airswarm.plan(mapped, home, "3@0", 2, terrain=hills, planner="lawnmower", out=out), out


def test_every_file_follows_the_ground_over_a_ridge_and_round_a_cliff(over_hills, hills, sampled):
    plan, out = over_hills
    assert_within_limits(out, hills, sampled)
    assert plan.sorties["highest_m"].max() > 190
    assert plan.sorties["landing_charge"].between(0.2, 0.45).all()


def test_aircraft_stay_apart_where_their_routes_cross_on_a_slope(over_hills, read_plan):
    low, high = (read_plan(path, HERE) for path in sorted(over_hills[1].glob("*.plan")))
    points = [np.column_stack([route.xy, route.track[:, 2]]) for route in (low, high)]
    assert KDTree(points[0]).query(points[1])[0].min() > 9.5


def test_the_return_height_clears_the_ridge_from_behind_it(over_hills, hills, read_plan):
    plan, out = over_hills
    ground = ground_in(hills, "linear")
    assert plan.sorties["return_m"].max() > 175
    for sortie in plan.sorties.itertuples():
        track = read_plan(out / f"{sortie.file}.plan", HERE).track
        highest_m = ground(np.linspace(track[::10], track[0], 200)).max(0) - ground(track[:1])
        assert (np.maximum(track[::10, 2], sortie.return_m) > highest_m + 9).all()


def test_routes_go_over_houses_and_round_a_tower(map_at, tmp_path, read_plan):
    blocks = {(-300, -20, 300, 20): 55, (-200, 150, 200, 200): 180, (-300, -200, 300, -170): None}
    features = [
        {
            "type": "Feature",
            "properties": {"height": height_m},
            "geometry": shapely.geometry.mapping(
                shapely.transform(shapely.box(*box), lambda xy: np.column_stack(HERE.to_lat_lon(*xy.T)[::-1]))
            ),
        }
        for box, height_m in blocks.items()
    ]
    (tmp_path / "b.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    options = {"terrain": "flat", "osm": tmp_path / "b.geojson", "planner": "lawnmower", "out": tmp_path / "plan"}
    airswarm.plan(map_at(HERE.lat, HERE.lon, 800), (HERE.lat - 0.001, HERE.lon), "2@270", **options)
    route = read_plan(tmp_path / "plan" / "uav1-sortie1.plan", HERE)
    for box, height_m in blocks.items():
        beside = shapely.dwithin(shapely.box(*box), shapely.points(route.xy), 10)
        assert beside.any() == (height_m != 180)
        assert (route.track[beside, 2] >= (height_m or 25) + 10).all()


@pytest.mark.parametrize(
    ("dem", "uavs", "planner"), [("monaco_srtm3.tif", 2, "informative"), ("N43E007.hgt.zip", 1, "lawnmower")]
)
def test_missions_from_monacos_harbour_clear_the_hill_and_the_towers(
    data, map_at, sampled, tmp_path, dem, uavs, planner
):
    dem, osm = data / "places" / dem, data / "places" / "monaco.osm.pbf"
    mapped = map_at(43.738, 7.42, 2400, x_m=[-600, 300], y_m=[500, -200], height_m=[20, 40], rate_g_s=[6, 4])
    plan = airswarm.plan(mapped, HARBOUR, "3@200", uavs, terrain=dem, osm=osm, planner=planner, out=tmp_path / "plan")
    assert_within_limits(tmp_path / "plan", dem, sampled)
    assert plan.sorties["highest_m"].max() > 200
    projection, ground = Projection(*HARBOUR), ground_in(dem, "linear")
    buildings = read_buildings(osm, projection)
    for stem in (tmp_path / "plan").glob("*.plan"):
        track = sampled(written_routes(stem)[0])
        point, building = shapely.STRtree(buildings.footprints).query(
            shapely.points(*projection.to_xy(track[:, 0], track[:, 1])), "dwithin", 5
        )
        above_m = track[point, 2] + ground(track[:1]) - ground(track[point])
        assert np.nanmin(above_m - buildings.height_m[building]) >= 9


@given(st.integers(0, 10_000))
def test_lines_between_waypoints_never_leave_the_corridor(seed):
    rng = np.random.default_rng(seed)
    flown_m, ground_m = 4.0 * np.arange(300), np.cumsum(rng.normal(0, 3, 300))
    floor_m = ground_m + 30 + np.repeat(rng.choice([0, 0, 45], 30), 10)
    ceiling_m = np.maximum(ground_m + np.repeat(rng.choice([56, 115], 6), 50), floor_m)
    rows, altitude_m = follow(flown_m, ground_m + rng.uniform(30, 115), floor_m, ceiling_m, np.array([0, 120, 299]), 10)
    between_m = np.interp(flown_m, flown_m[rows], altitude_m)
    assert {0, 120, 299} <= set(rows)
    assert ((floor_m - 1e-3 <= between_m) & (between_m <= ceiling_m + 1e-3)).all()


def test_a_sortie_from_a_mountain_pays_for_the_thin_air(map_at):
    options = {"terrain": "flat", "planner": "lawnmower"}
    low, high = (
        airswarm.plan(map_at(HERE.lat, HERE.lon, 2000), (HERE.lat, HERE.lon), "0@0", ground_m=m, **options).sorties
        for m in (0, 3000)
    )
    power_w = [(sorties["energy_wh"] / sorties["duration_min"]).item() for sorties in (low, high)]
    assert power_w[1] / power_w[0] == pytest.approx((1.225 / 0.909) ** 0.5, abs=0.02)  # the standard atmosphere
