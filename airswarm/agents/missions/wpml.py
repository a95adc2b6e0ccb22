"""Missions for DJI Pilot 2 and FlightHub 2, as a `.kmz` in DJI's Waypoint Markup Language (WPML)."""

import io
import zipfile
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from airswarm.agents.missions.mission import Mission
from airswarm.agents.missions.settings import DJI_MODELS

_NAMESPACES = {"xmlns": "http://www.opengis.net/kml/2.2", "xmlns:wpml": "http://www.dji.com/wpmz/1.0.3"}
_STOP_AND_TURN = "toPointAndStopWithDiscontinuityCurvature"
_ABOVE_PAD = "relativeToStartPoint"
_TAKE_OFF_M = (1.2, 20.0)
_HEADING = {
    "waypointHeadingMode": "followWayline",
    "waypointHeadingAngle": 0,
    "waypointPoiPoint": "0.000000,0.000000,0.000000",
    "waypointHeadingPathMode": "followBadArc",  # the shorter way round
    "waypointHeadingPoiIndex": 0,
}


def kmz_bytes(mission: Mission, model: str) -> bytes:
    """The template, which DJI's apps edit, and the wayline, which the aircraft flies. `model` is in `DJI_MODELS`."""
    speed_m_s = round(float(np.median(mission.speed_m_s)), 1)
    config = _config(mission, model, speed_m_s)
    rows = range(len(mission.lat))
    template = {
        "templateType": "waypoint",
        "templateId": 0,
        "waylineCoordinateSysParam": {"coordinateMode": "WGS84", "heightMode": _ABOVE_PAD, "positioningType": "GPS"},
        "autoFlightSpeed": speed_m_s,
        "globalHeight": mission.height_m[0],
        "caliFlightEnable": 0,
        "gimbalPitchMode": "manual",
        "globalWaypointHeadingParam": _HEADING,
        "globalWaypointTurnMode": _STOP_AND_TURN,
        "globalUseStraightLine": 1,
        "Placemark": [_placemark(mission, row, _template_point(mission, row)) for row in rows],
    }
    wayline = {
        "templateId": 0,
        "executeHeightMode": _ABOVE_PAD,
        "waylineId": 0,
        "distance": round(mission.length_m, 1),
        "duration": round(mission.duration_s, 1),
        "autoFlightSpeed": speed_m_s,
        "Placemark": [_placemark(mission, row, _wayline_point(mission, row)) for row in rows],
    }
    # A plan is the same bytes each time, so it carries no clock time.
    documents = {
        "template.kml": {"createTime": 0, "updateTime": 0, "missionConfig": config, "Folder": template},
        "waylines.wpml": {"missionConfig": config, "Folder": wayline},
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, document in documents.items():
            root = Element("kml", _NAMESPACES)
            _fill(root, {"Document": document})
            indent(root)
            text = '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
            archive.writestr(zipfile.ZipInfo(f"wpmz/{name}"), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _config(mission: Mission, model: str, speed_m_s: float) -> dict[str, Any]:
    _, drone, variant, payload = DJI_MODELS[model]
    return {
        "flyToWaylineMode": "safely",
        "finishAction": "goHome",
        # DJI has no rally points. Where the straight way home is barred, the route itself is the safe one.
        "exitOnRCLost": "executeLostAction" if mission.escape.clear_home == 1 else "goContinue",
        "executeRCLostAction": "goBack",
        "takeOffSecurityHeight": np.clip(mission.height_m[0], *_TAKE_OFF_M),
        "globalTransitionalSpeed": speed_m_s,
        "globalRTHHeight": mission.escape.height_m,
        "droneInfo": {"droneEnumValue": drone, "droneSubEnumValue": variant},
        "payloadInfo": {"payloadEnumValue": payload, "payloadSubEnumValue": 0, "payloadPositionIndex": 0},
    }


def _template_point(mission: Mission, row: int) -> dict[str, Any]:
    return {
        "ellipsoidHeight": mission.height_m[row],  # DJI's own files repeat the height here in this height mode
        "height": mission.height_m[row],
        "useGlobalHeight": 0,
        "useGlobalSpeed": 0,
        "waypointSpeed": mission.speed_m_s[row],
        "useGlobalHeadingParam": 1,
        "useGlobalTurnParam": 1,
    }


def _wayline_point(mission: Mission, row: int) -> dict[str, Any]:
    return {
        "executeHeight": mission.height_m[row],
        "waypointSpeed": mission.speed_m_s[row],
        "waypointHeadingParam": _HEADING | {"waypointHeadingAngleEnable": 0},
        "waypointTurnParam": {"waypointTurnMode": _STOP_AND_TURN, "waypointTurnDampingDist": 0},
    }


def _placemark(mission: Mission, row: int, point: dict[str, Any]) -> dict[str, Any]:
    hover = {
        "actionGroupId": int(np.count_nonzero(mission.dwell_s[:row])),
        "actionGroupStartIndex": row,
        "actionGroupEndIndex": row,
        "actionGroupMode": "sequence",
        "actionTrigger": {"actionTriggerType": "reachPoint"},
        "action": {
            "actionId": 0,
            "actionActuatorFunc": "hover",
            "actionActuatorFuncParam": {"hoverTime": mission.dwell_s[row]},
        },
    }
    return {
        "Point": {"coordinates": f"{mission.lon[row]:.7f},{mission.lat[row]:.7f}"},
        "index": row,
        **point,
        "useStraightLine": 1,
        "actionGroup": [hover] * bool(mission.dwell_s[row]),
    }


def _fill(parent: Element, members: dict[str, Any]) -> None:
    """A list repeats its element. KML's own elements are the capitalised ones, and `coordinates`."""
    for name, member in members.items():
        for value in member if isinstance(member, list) else [member]:
            element = SubElement(parent, name if name[0].isupper() or name == "coordinates" else f"wpml:{name}")
            if isinstance(value, dict):
                _fill(element, value)
            else:
                element.text = value if isinstance(value, str) else f"{value:g}"
