"""No-fly zones from GeoJSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError
from shapely.geometry import shape

from airswarm.environment.projection import Projection
from airswarm.errors import InputError

MAX_BYTES = 200_000_000
_RADIUS_KEYS = ("radius_m", "radius")
# Edges are straight in degrees, so long ones are divided before they are projected.
_EDGE_DEG = 0.02
_NEARBY_DEG = 3.0


def read_zones(path: str | Path, projection: Projection) -> shapely.Geometry:
    """All the file's polygons and circles (points with a `radius_m` property) in local metres, as one geometry."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Export only the zones near the flight.")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the no-fly file {path}: {error.strerror}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Export the zones as GeoJSON, in UTF-8.") from error
    zones, number = [], 0
    try:
        to_degrees = _to_degrees(document)
        for number, (geometry, properties) in enumerate(_features(document), 1):  # noqa: B007
            for part in shapely.get_parts(shapely.transform(shape(geometry), to_degrees)):
                zones.append(_zone(part, properties, projection))
    except (ValueError, TypeError, KeyError, AttributeError, CRSError, shapely.errors.ShapelyError) as error:
        cause = error if isinstance(error, ValueError | CRSError) else f"this is not GeoJSON ({error!r})"
        raise InputError(f"{path}{f', feature {number}' if number else ''}: {cause}.") from error
    if not zones:
        raise InputError(f"{path} holds no zones. Draw them as polygons, or leave the no-fly file out.")
    if all(zone.is_empty for zone in zones):
        raise InputError(
            f"no zone in {path} is within {_NEARBY_DEG:g}° of {projection.lat:.4f}, {projection.lon:.4f}. "
            "GeoJSON gives longitude first, then latitude; check that, and that this is the right file."
        )
    return shapely.union_all(zones)


def _to_degrees(document: dict[str, Any]) -> Any:
    """GeoJSON is in degrees, but QGIS and ogr2ogr keep a layer's own system and name it in `crs`."""
    name = (document.get("crs") or {}).get("properties", {}).get("name", "OGC:CRS84")
    transformer = Transformer.from_crs(CRS(name), CRS("OGC:CRS84"), always_xy=True)
    return lambda xy: np.column_stack(transformer.transform(xy[:, 0], xy[:, 1]))


def _features(node: dict[str, Any], properties: dict[str, Any] | None = None) -> Iterator[tuple[Any, dict[str, Any]]]:
    if "type" not in node:
        raise ValueError("there is no 'type', so this is not GeoJSON. Export the zones as GeoJSON")
    if node["type"] == "FeatureCollection":
        for feature in node["features"]:
            yield from _features(feature)
    elif node["type"] == "GeometryCollection":
        for geometry in node["geometries"]:
            yield from _features(geometry, properties)
    elif node["type"] != "Feature":
        yield node, properties or {}
    elif node["geometry"] is not None:
        yield from _features(node["geometry"], node.get("properties"))


def _zone(part: shapely.Geometry, properties: dict[str, Any], projection: Projection) -> shapely.Geometry:
    """One zone in metres; empty if it is far away."""
    lon, lat = shapely.get_coordinates(part).T
    if not ((np.abs(lon) <= 360).all() and (np.abs(lat) <= 90).all()):
        raise ValueError("its coordinates are not longitude, latitude in degrees. Export it in WGS 84 (EPSG:4326)")
    radius_m = 0.0
    if part.geom_type == "Point":
        radius_m = float(next((properties[key] for key in _RADIUS_KEYS if properties.get(key)), 0))
        if not 0 < radius_m < np.inf:
            raise ValueError("a point encloses nothing. Give it a radius_m property, or draw a polygon")
    elif part.geom_type == "LineString" and part.is_closed:
        part = shapely.Polygon(part)
    elif part.geom_type != "Polygon":
        raise ValueError("an open line encloses nothing. Draw the zone as a polygon")
    turns = round((lon.mean() - projection.lon) / 360) if len(lon) else 0
    centre = shapely.Point(projection.lon + 360 * turns, projection.lat)
    nearby = shapely.make_valid(part, method="structure").intersection(centre.buffer(_NEARBY_DEG).envelope)
    local = shapely.transform(
        nearby.segmentize(_EDGE_DEG), lambda xy: np.column_stack(projection.to_xy(xy[:, 1], xy[:, 0]))
    )
    # The polygon that stands for a circle lies outside it.
    return local.buffer(1.002 * radius_m) if radius_m else shapely.make_valid(local)
