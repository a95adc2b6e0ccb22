import json

import numpy as np
import pytest
import shapely
from pyproj import Transformer

from airswarm.agents.flight.airspace import Airspace, keep_out
from airswarm.agents.flight.performance import at_cruise
from airswarm.agents.flight.zones import read_zones
from airswarm.environment.projection import Projection
from airswarm.errors import InputError

HERE = Projection(30.0, 120.0)
RING = [[120.0, 30.0], [120.01, 30.0], [120.01, 30.01], [120.0, 30.01], [120.0, 30.0]]
AREA_M2 = 964.8 * 1108.5  # a hundredth of a degree each way, at 30° north on WGS 84
POLYGON = {"type": "Polygon", "coordinates": [RING]}
IN_UTM = np.column_stack(Transformer.from_crs(4326, 32651, always_xy=True).transform(*np.transpose(RING))).tolist()
NO_BUILDINGS = np.empty((0, 5))


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties or None}


def collection(*geometries, **members):
    return {"type": "FeatureCollection", "features": list(map(feature, geometries)), **members}


def read(tmp_path, document, encoding="utf-8"):
    path = tmp_path / "zones.geojson"
    path.write_text(document if isinstance(document, str) else json.dumps(document), encoding=encoding)
    return read_zones(path, HERE)


@pytest.mark.parametrize(
    "document",
    [
        POLYGON,
        feature(POLYGON),
        collection(POLYGON, None, POLYGON),
        collection({"type": "MultiPolygon", "coordinates": [[RING[::-1]]]}),
        collection({"type": "GeometryCollection", "geometries": [POLYGON]}),
        collection({"type": "Polygon", "coordinates": [[[*corner, 50.0] for corner in RING[:-1]]]}),
        collection({"type": "LineString", "coordinates": RING}),
        collection(POLYGON, crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::4326"}}),
        collection(
            {"type": "Polygon", "coordinates": [IN_UTM]},
            crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32651"}},
        ),
        collection(POLYGON, {"type": "Polygon", "coordinates": [[[-60, -30], [-61, -30], [-61, -31], [-60, -30]]]}),
    ],
)
def test_every_way_of_saving_a_zone_gives_the_same_ground(tmp_path, document):
    zones = read(tmp_path, document)
    assert zones.area == pytest.approx(AREA_M2, rel=1e-3)
    assert zones.bounds[:2] == pytest.approx((0, 0), abs=0.01)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_are_read(tmp_path, encoding):
    assert read(tmp_path, POLYGON, encoding).area == pytest.approx(AREA_M2, rel=1e-3)


def test_circles_and_crossed_outlines_lose_no_ground(tmp_path):
    circle = read(tmp_path, feature({"type": "Point", "coordinates": [120, 30]}, radius=500))
    assert 500 <= circle.exterior.distance(shapely.Point(0, 0)) < 502
    bow_tie = {"type": "Polygon", "coordinates": [[RING[corner] for corner in (0, 2, 1, 3, 0)]]}
    assert read(tmp_path, bow_tie).area == pytest.approx(AREA_M2 / 2, rel=1e-2)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"type": ', "is not JSON"),
        ("[1, 2]", "not GeoJSON"),
        ({"features": [{"geometry": {"rings": [RING]}}]}, "no 'type'"),
        (collection(), "holds no zones"),
        (collection(POLYGON, {"type": "Point", "coordinates": [120, 30]}), "feature 2: a point encloses nothing"),
        (collection({"type": "LineString", "coordinates": RING[:3]}), "open line"),
        (collection({"type": "Polygon", "coordinates": [IN_UTM]}), "not longitude, latitude"),
        (collection({"type": "Polygon", "coordinates": [[corner[::-1] for corner in RING]]}), "not longitude, lat"),
        (collection({"type": "Polygon", "coordinates": [[[30, 12], [31, 12], [31, 13]]]}), "longitude first"),
        (collection({"type": "Polygon", "coordinates": "here"}), "feature 1"),
    ],
)
def test_a_file_that_could_hide_a_zone_is_refused_with_the_cause(tmp_path, document, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, document)


def test_a_leg_takes_the_shortest_way_round_a_zone():
    free = shapely.box(-1000, -1000, 1000, 1000).difference(
        keep_out(shapely.box(-100, -200, 100, 400), NO_BUILDINGS, 120, 1)
    )
    path = Airspace(free, NO_BUILDINGS, 15, 120, 1).connect(at_cruise(np.array([[-500, 0, 50], [500, 0, 50]])))
    assert path[:, :2] == pytest.approx(np.array([[-500, 0], [-100, -200], [100, -200], [500, 0]]), abs=3)


def test_a_leg_hops_over_a_building_and_comes_down_again():
    airspace = Airspace(shapely.box(-1000, -1000, 1000, 1000), np.array([[-20, -20, 20, 20, 60.0]]), 15, 120, 10)
    path = airspace.connect(at_cruise(np.array([[-500, 0, 30], [500, 0, 30]])))
    assert np.interp([-200, -30, 30, 200], path[:, 0], path[:, 2]) == pytest.approx([30, 70, 70, 30])
