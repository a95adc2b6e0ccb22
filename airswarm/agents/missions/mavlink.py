"""Missions for PX4 and ArduPilot: QGroundControl's `.plan`, and the `QGC WPL 110` text of Mission Planner."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from airswarm.agents.missions.mission import Mission
from airswarm.agents.missions.settings import FIRMWARES

WAYPOINT, RETURN_TO_LAUNCH, TAKE_OFF, CHANGE_SPEED = 16, 20, 22, 178
_ABOVE_SEA, _NO_POSITION, _ABOVE_HOME = 0, 2, 3
_GROUND_SPEED, _KEEP_THROTTLE = 1, -1
_ANY_AUTOPILOT, _QUADROTOR = 0, 2


class _Item(NamedTuple):
    command: int
    frame: int
    params: list[float | None]
    """Seven; None leaves the heading to the autopilot."""


def _items(mission: Mission) -> Iterator[_Item]:
    speed_m_s = None
    for row, place in enumerate(np.column_stack([mission.lat, mission.lon, mission.height_m]).tolist()):
        yield _Item(
            WAYPOINT if row else TAKE_OFF, _ABOVE_HOME, [float(mission.dwell_s[row]) * bool(row), 0, 0, None, *place]
        )
        if row + 1 < len(mission.lat) and mission.speed_m_s[row] != speed_m_s:
            speed_m_s = float(mission.speed_m_s[row])
            yield _Item(CHANGE_SPEED, _NO_POSITION, [_GROUND_SPEED, speed_m_s, _KEEP_THROTTLE, 0, 0, 0, 0])
    # The route has already brought it over the pad; this lands it exactly where it took off.
    yield _Item(RETURN_TO_LAUNCH, _NO_POSITION, [0] * 7)


def plan_text(mission: Mission, firmware: str | None = None) -> str:
    """The `.plan` file, with the fence and the rally points. `firmware` is one of `FIRMWARES`, or any."""
    items = []
    for number, item in enumerate(_items(mission), 1):
        entry: dict[str, Any] = {"type": "SimpleItem", "autoContinue": True, "doJumpId": number, **item._asdict()}
        if item.frame == _ABOVE_HOME:
            entry |= {"AMSLAltAboveTerrain": None, "Altitude": item.params[6], "AltitudeMode": 1}
        items.append(entry)
    speed_m_s = round(float(np.median(mission.speed_m_s)))
    fence = mission.fence
    polygons = [
        {"inclusion": ring is fence.inside, "polygon": ring.tolist(), "version": 1}
        for ring in [fence.inside, *fence.outside]
        if ring is not None
    ]
    circles = [
        {"inclusion": False, "circle": {"center": [lat, lon], "radius": radius_m}, "version": 1}
        for lat, lon, radius_m in fence.circles
    ]
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "airswarm",
        "geoFence": {"circles": circles, "polygons": polygons, "version": 2},
        "rallyPoints": {"points": mission.escape.rally.tolist(), "version": 2},
        "mission": {
            "version": 2,
            "firmwareType": FIRMWARES[firmware] if firmware else _ANY_AUTOPILOT,
            "vehicleType": _QUADROTOR,
            "cruiseSpeed": speed_m_s,
            "hoverSpeed": speed_m_s,
            "globalPlanAltitudeMode": 1,
            "plannedHomePosition": [float(mission.lat[0]), float(mission.lon[0]), mission.pad_m],
            "items": items,
        },
    }
    return json.dumps(plan, indent=4, sort_keys=True, allow_nan=False) + "\n"


def waypoints_text(mission: Mission) -> str:
    """The `QGC WPL 110` file. Its first row is home, which is never flown."""
    home = _Item(WAYPOINT, _ABOVE_SEA, [0, 0, 0, 0, mission.lat[0], mission.lon[0], mission.pad_m])
    lines = ["QGC WPL 110"]
    for row, item in enumerate([home, *_items(mission)]):
        params = [f"{value or 0:.7f}" for value in item.params]
        lines.append("\t".join(map(str, [row, int(row == 0), item.frame, item.command, *params, 1])))
    return "\n".join(lines) + "\n"
