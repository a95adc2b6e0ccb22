import json

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import airswarm
from airswarm.agents.missions.fences import build_fence
from airswarm.environment.projection import Projection

HERE = Projection(30.0, 120.0)
HOME = (30.0, 120.0)


def in_degrees(shape):
    return shapely.transform(shape, lambda xy: np.column_stack(HERE.to_lat_lon(*xy.T)[::-1]))


@pytest.fixture
def plan_among(map_at, tmp_path, read_plan):
    """Plan a lawnmower among zones, each a shape in metres and its properties."""

    def plan(*zones, **options):
        features = [
            {"type": "Feature", "geometry": shapely.geometry.mapping(in_degrees(shape)), "properties": properties}
            for shape, properties in zones
        ]
        (tmp_path / "zones.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        options |= {"terrain": "flat", "planner": "lawnmower", "no_fly": tmp_path / "zones.json"}
        planned = airswarm.plan(map_at(*HOME, 1600), HOME, "2@270", out=tmp_path / "plan", **options)
        return planned, [read_plan(path, HERE) for path in sorted((tmp_path / "plan").glob("*.plan"))]

    return plan


def assert_fenced(route, zones):
    assert route.fence_points <= 70
    assert route.allowed.buffer(-3).covers(shapely.linestrings(route.xy))
    assert route.allowed.intersection(shapely.union_all(zones)).area < 20  # the files round to a centimetre


def test_height_limits_are_flown_under_and_over_and_are_not_walls(plan_among):
    capped, low = shapely.box(-900, -900, 900, -100), shapely.box(-900, 200, 900, 500)
    _, routes = plan_among((capped, {"CEILING": 200}), (low, {"upper_m": 80}), uavs=2)
    xy, height_m = np.vstack([route.xy for route in routes]), np.concatenate([route.track[:, 2] for route in routes])
    under, over = (height_m[shapely.intersects_xy(zone, *xy.T)] for zone in (capped, low))
    assert min(len(under), len(over)) > 200
    assert 30 <= under.min() < under.max() <= 56.1
    assert 90 <= over.min() <= over.max() <= 115
    assert routes[0].fence_points == 0


@pytest.mark.parametrize(("ground_m", "enters"), [(None, False), (200, True), (280, False)])
def test_a_limit_above_sea_level_is_a_wall_unless_the_ground_is_known_to_leave_room(plan_among, ground_m, enters):
    zone = shapely.box(100, -900, 900, 900)
    _, (route,) = plan_among((zone, {"lower": 260, "lowerReference": "AMSL"}), ground_m=ground_m)
    inside = shapely.intersects_xy(zone, *route.xy.T)
    assert inside.any() == enters
    assert (route.track[inside, 2] <= 55).all()


def test_a_home_under_a_low_limit_is_told_the_floor_that_fits(plan_among):
    with pytest.raises(airswarm.InputError, match="starts 30 m up: lower --floor to 24"):
        plan_among((shapely.box(-200, -200, 200, 200), {"CEILING": 100}))


def test_a_zone_that_surrounds_the_pad_is_a_fence_to_stay_inside(plan_among):
    ring = shapely.Point(0, 0).buffer(700, 32).difference(shapely.Point(50, 0).buffer(450, 32))
    island = shapely.box(150, 100, 250, 200)
    _, (route,) = plan_among((ring, {}), (island, {}))
    assert [polygon["inclusion"] for polygon in route.fence["polygons"]] == [True, False]
    assert_fenced(route, [ring, island])


def test_circles_are_fenced_as_circles(plan_among):
    centres = [shapely.Point(x, y) for x in (-500, 300, 600) for y in (-400, 400)]
    _, (route,) = plan_among(*[(centre, {"radius_m": 90}) for centre in centres])
    assert (len(route.fence["circles"]), route.fence["polygons"]) == (6, [])
    assert_fenced(route, shapely.buffer(centres, 90))


def test_rally_points_keep_a_straight_return_out_of_a_zone(plan_among):
    wall = shapely.box(150, -450, 250, 450)
    plan, (route,) = plan_among((wall, {}))

    def crossing(targets):
        nearest = targets[np.linalg.norm(route.xy[:, None] - targets, axis=2).argmin(1)]
        return shapely.intersects(wall, shapely.linestrings(np.stack([route.xy, nearest], 1))).mean()

    assert crossing(route.xy[:1]) > 0.15
    assert crossing(route.rally) < 0.01
    assert route.rally[0] == pytest.approx(route.xy[0], abs=0.05)
    assert any("straight return" in warning for warning in plan.warnings)


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from([3, 25, 150]))
def test_any_number_of_zones_fits_the_fence_store_and_stays_shut_out(seed, count):
    rng = np.random.default_rng(seed)
    xy = np.vstack([[0, 0], rng.uniform(-1200, 1200, (6, 2)), [2, 0]])
    blobs = [shapely.linestrings(rng.uniform(-1500, 1500, 2) + rng.normal(0, 40, (3, 2))) for _ in range(count)]
    zones = [zone for zone in shapely.buffer(blobs, 25) if zone.distance(shapely.linestrings(xy)) > 11]
    fence = build_fence(zones, xy, HERE)
    inside, *outside = (
        shapely.box(-9e3, -9e3, 9e3, 9e3) if ring is None else shapely.polygons(np.column_stack(HERE.to_xy(*ring.T)))
        for ring in [fence.inside, *fence.outside]
    )
    allowed = inside.difference(shapely.union_all([shapely.Polygon(), *outside]))
    assert sum(len(ring) for ring in [fence.inside, *fence.outside] if ring is not None) <= 70
    assert allowed.buffer(-4).covers(shapely.linestrings(xy))
    assert (fence.left_out, fence.circles) == (0, [])
    assert shapely.area(shapely.intersection(allowed, zones)).sum() < 20


@pytest.mark.parametrize("name", ["ring_round_30N_120E.geojson", "hole_round_30N_120E.geojson"])
def test_the_sample_enclosures_are_fenced(data, map_at, tmp_path, read_plan, name):
    path = data / "field" / name
    airswarm.plan(
        map_at(*HOME, 1600), HOME, "2@270", terrain="flat", planner="lawnmower", no_fly=path, out=tmp_path / "plan"
    )
    zones = shapely.transform(
        shapely.from_geojson(path.read_text()), lambda xy: np.column_stack(HERE.to_xy(*xy.T[::-1]))
    )
    assert_fenced(read_plan(tmp_path / "plan" / "uav1-sortie1.plan", HERE), shapely.get_parts(zones))


def test_the_three_published_samples_are_kept_together(data, map_at, tmp_path, read_plan):
    files = [data / "field" / f"{name}.json" for name in ("ed318_circle", "ed269_polygon", "faa_ceilings")]
    there, options = Projection(30.266, 120.145), {"terrain": "flat", "planner": "lawnmower", "out": tmp_path / "plan"}
    airswarm.plan(map_at(30.27, 120.15, 3000), (30.268, 120.153), "3@250", 2, no_fly=files, **options)
    for path in (tmp_path / "plan").glob("*.plan"):
        route = read_plan(path, there)
        lat, lon, height_m = route.track.T
        between = (lon > 120.14) & (lon < 120.16)
        assert np.hypot(*route.xy.T).min() > 210
        assert not (between & (lat > 30.272) & (lat < 30.284)).any()
        assert height_m[between & (lat > 30.26) & (lat < 30.272)].max() < 200 * 0.3048
