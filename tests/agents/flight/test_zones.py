import json
import zipfile

import numpy as np
import pytest
import shapely
from pyproj import Transformer

from airswarm.agents.flight.airspace import Airspace, keep_out
from airswarm.agents.flight.performance import at_cruise
from airswarm.agents.flight.zones import Limit, read_airspace, read_zones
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


def ed269(projection=POLYGON, restriction="PROHIBITED", **limits):
    volume = {"uomDimensions": "M", "lowerVerticalReference": "AGL", "upperVerticalReference": "AGL", **limits}
    return {
        "identifier": "Z1",
        "restriction": restriction,
        "geometry": [{**volume, "horizontalProjection": projection}],
    }


def ed318(geometry=POLYGON, **layer):
    return feature({**geometry, "layer": layer}, name=[{"text": "Z1", "lang": "en"}], type="REQ_AUTHORIZATION")


def kml(inner="", mode="clampToGround", z=0):
    ring = " ".join(f"{lon},{lat},{z}" for lon, lat in RING)
    return (
        '<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder><Placemark><name>Z1</name>'
        f"{inner}<Polygon><extrude>1</extrude><altitudeMode>{mode}</altitudeMode><outerBoundaryIs><LinearRing>"
        f"<coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
        "<Placemark><Point><coordinates>120,30</coordinates></Point></Placemark></Folder></Document></kml>"
    )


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
        ([ed269(), ed269(upperLimit="high")], "feature 2: its upperLimit is 'high'"),
        ([ed269(upperLimit=1, uomDimensions="NM")], "neither M nor FT"),
    ],
)
def test_a_file_that_could_hide_a_zone_is_refused_with_the_cause(tmp_path, document, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, document)


OPEN_SKY = Limit(np.inf)


@pytest.mark.parametrize(
    ("document", "lower", "upper"),
    [
        ({"features": [ed269(lowerLimit=50, upperLimit=120)]}, Limit(50), Limit(120)),
        ([ed269(), ed269(restriction="NO_RESTRICTION")], Limit(0), OPEN_SKY),
        (
            {"UASZoneList": [ed269(uomDimensions="FT", upperLimit=1000, upperVerticalReference="AMSL")]},
            Limit(0),
            Limit(304.8, "sea"),
        ),
        (ed318(lower=100, lowerReference="AMSL", uom="ft"), Limit(30.48, "sea"), OPEN_SKY),
        (ed318(lower=0, upper=300, upperReference="WGS84", uom="m"), Limit(0), Limit(410, "sea")),
        (feature(POLYGON, NAME="Z1", CEILING=200, UNIT="Feet"), Limit(60.96), OPEN_SKY),
        (feature(POLYGON, NAME="Z1", CEILING="0"), Limit(0), OPEN_SKY),
        (feature(POLYGON, NAME="Z1", FLOOR="Surface", CEILING="400' AGL"), Limit(0), OPEN_SKY),
        (
            feature(POLYGON, NAME="Z1", LOWER_VAL="700", LOWER_UOM="FT", LOWER_CODE="SFC", UPPER_VAL="-9998"),
            Limit(213.36),
            OPEN_SKY,
        ),
        (feature(POLYGON, name="Z1", upper_m=40), Limit(0), Limit(40)),
        (kml(), Limit(0), OPEN_SKY),
        (kml(z=60), Limit(0), OPEN_SKY),
        (kml(mode="relativeToGround", z=60), Limit(0), Limit(60)),
        (kml(mode="absolute", z=400), Limit(0), Limit(400, "sea")),
        (kml('<ExtendedData><Data name="CEILING"><value>100</value></Data></ExtendedData>'), Limit(30.48), OPEN_SKY),
    ],
)
def test_height_limits_are_read_as_authorities_publish_them(tmp_path, document, lower, upper):
    path = tmp_path / ("zones.kml" if isinstance(document, str) else "zones.json")
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    (zone,) = read_airspace(path, HERE)
    assert (zone.name, zone.lower.above, zone.upper.above) == ("Z1", lower.above, upper.above)
    assert (zone.lower.height_m, zone.upper.height_m) == pytest.approx((lower.height_m, upper.height_m))
    assert zone.outline.area == pytest.approx(AREA_M2, rel=1e-3)


@pytest.mark.parametrize(
    "document",
    [
        [ed269({"type": "Circle", "center": [120, 30], "radius": 200})],
        [ed269({"type": "Circle", "center": [120, 30], "radius": 656.2}, uomDimensions="FT")],
        ed318({"type": "Point", "coordinates": [120, 30], "extent": {"subType": "Circle", "radius": 200}}, uom="ft"),
    ],
)
def test_published_circles_keep_their_radius(tmp_path, document):
    assert read(tmp_path, document).exterior.distance(shapely.Point(0, 0)) == pytest.approx(200.2, abs=0.2)


def test_a_kmz_is_read_and_a_zone_above_the_ceiling_is_no_wall(tmp_path):
    with zipfile.ZipFile(tmp_path / "zones.kmz", "w") as archive:
        archive.writestr("doc.kml", kml('<ExtendedData><Data name="CEILING"><value>400</value></Data></ExtendedData>'))
    assert read_zones(tmp_path / "zones.kmz", HERE, 150).area == pytest.approx(AREA_M2, rel=1e-3)
    assert read_zones(tmp_path / "zones.kmz", HERE, 120).is_empty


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
