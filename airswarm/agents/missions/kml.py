"""A mission to look at in Google Earth."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import shapely

from airswarm.agents.missions.fences import REACH_M
from airswarm.agents.missions.mission import Mission
from airswarm.agents.missions.survey import Survey, zone_title

_BLUE, _RED, _AMBER = "ffb36b0b", "662828d0", "4400a0e6"  # alpha, blue, green, red


def kml_text(survey: Survey, mission: Mission) -> str:
    """The route at its true altitudes, with its waypoints, pad, rally points and the zones near it.

    Over level ground of unknown elevation, the route can only be drawn above the viewer's own ground.
    """
    above_sea, projection = survey.corridor.surface.above_sea, survey.site.area.projection
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add(document, "name").text = mission.name
    mode = "absolute" if above_sea else "relativeToGround"
    pad = np.array([[mission.lon[0], mission.lat[0], mission.pad_m]])
    places = np.column_stack([mission.lon, mission.lat, mission.pad_m + mission.height_m])

    route = _placemark(document, "Route" if above_sea else "Route, if the ground is level with the pad")
    style = _add(route, "Style", "LineStyle")
    _add(style, "color").text, _add(style, "width").text = _BLUE, "3"
    _shape(route, "LineString", mode, np.vstack([pad, places, pad]))
    _shape(_placemark(document, f"Pad {mission.uav}"), "Point", "clampToGround", pad)
    for number, (lat, lon, _) in enumerate(mission.escape.rally[1:], 1):
        _shape(_placemark(document, f"Rally {number}"), "Point", "clampToGround", np.array([[lon, lat, 0]]))
    folder = _add(document, "Folder")
    _add(folder, "name").text = "Waypoints"
    for number, place in enumerate(places, 1):
        _shape(_placemark(folder, str(number)), "Point", mode, place[None])
    for zone, how, _ in survey.zones_near(mission, REACH_M):
        outline = shapely.transform(zone.outline, lambda xy: np.column_stack(projection.to_lat_lon(*xy.T)[::-1]))
        for part in shapely.get_parts(shapely.orient_polygons(outline)):
            placemark = _placemark(document, zone_title(zone))
            _add(placemark, "Style", "PolyStyle", "color").text = _RED if how == "round" else _AMBER
            polygon = _add(placemark, "Polygon")
            for hole, ring in enumerate(shapely.get_rings(part)):
                boundary = _add(polygon, "innerBoundaryIs" if hole else "outerBoundaryIs", "LinearRing", "coordinates")
                boundary.text = _coordinates(shapely.get_coordinates(shapely.force_3d(ring), include_z=True))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _add(parent: Element, *nested: str) -> Element:
    for tag in nested:
        parent = SubElement(parent, tag)
    return parent


def _placemark(parent: Element, name: str) -> Element:
    placemark = _add(parent, "Placemark")
    _add(placemark, "name").text = "".join(filter(str.isprintable, name))
    return placemark


def _shape(placemark: Element, kind: str, mode: str, places: np.ndarray) -> None:
    shape = _add(placemark, kind)
    _add(shape, "altitudeMode").text = mode
    _add(shape, "coordinates").text = _coordinates(places)


def _coordinates(places: np.ndarray) -> str:
    return " ".join(f"{lon:.7f},{lat:.7f},{height_m:.1f}" for lon, lat, height_m in places)
