"""A mission to look at in Google Earth."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from airswarm.agents.missions.mission import Mission

_BLUE, _RED = "ffb36b0b", "662828d0"  # alpha, blue, green, red


def kml_text(mission: Mission, fences: Sequence[np.ndarray] = ()) -> str:
    """The route, its pad and the `fences`: rings (k, 2) of latitude and longitude."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add(document, "name").text = mission.name
    pad = (mission.lat[0], mission.lon[0], 0)

    route = _placemark(document, "Route")
    style = _add(route, "Style", "LineStyle")
    _add(style, "color").text, _add(style, "width").text = _BLUE, "3"
    line = _add(route, "LineString")
    _add(line, "altitudeMode").text = "relativeToGround"
    _add(line, "coordinates").text = _coordinates(
        [pad, *zip(mission.lat, mission.lon, mission.height_m, strict=True), pad]
    )
    _add(_placemark(document, f"Pad {mission.uav}"), "Point", "coordinates").text = _coordinates([pad])
    for fence in fences:
        zone = _placemark(document, "No-fly zone")
        _add(zone, "Style", "PolyStyle", "color").text = _RED
        ring = _add(zone, "Polygon", "outerBoundaryIs", "LinearRing", "coordinates")
        ring.text = _coordinates((lat, lon, 0) for lat, lon in [fence[0], *fence[::-1]])
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _add(parent: Element, *nested: str) -> Element:
    for tag in nested:
        parent = SubElement(parent, tag)
    return parent


def _placemark(document: Element, name: str) -> Element:
    placemark = _add(document, "Placemark")
    _add(placemark, "name").text = name
    return placemark


def _coordinates(places: Iterable[tuple[float, float, float]]) -> str:
    return " ".join(f"{lon:.7f},{lat:.7f},{height_m:g}" for lat, lon, height_m in places)
